#ifndef INFER_SRC_IMPORT_KIT_RAGGED_H_
#define INFER_SRC_IMPORT_KIT_RAGGED_H_

#include "graph/expr.h"

// Rows of different lengths, whose elements lie one after another along a first axis.
namespace infer {

// All of these are i64 vectors.
struct Rows {
  static Rows OfCounts(Expr counts);
  static Rows OfStarts(Expr starts);
  // From each element's row, which must not decrease, and the number of rows.
  static Rows OfIds(Expr ids, Expr count);

  Expr total() const;
  Expr longest() const;
  // For each element, its row and its place in that.
  Expr Ids() const;
  Expr Places(Expr ids) const;

  Expr counts;
  Expr starts;  // With the end of the last row.
};

struct Ragged {
  // [rows, width, an element's axes...]. Longer rows are cut, and shorter ones get the scalar
  // `fill`.
  Expr Padded(Expr width, Expr fill) const;
  // As a sparse matrix: the coordinates [elements, 2], and the shape.
  Expr Coordinates() const;
  Expr DenseShape() const;

  Expr values;
  Rows rows;
};

// `value`, or a failure of the Run with that message unless all of the bools in `holds` are true.
Expr Require(Expr holds, Expr value, std::string_view message);

// The positions that put a vector in rising order. Equals keep theirs.
Expr SortOrder(Expr keys);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_RAGGED_H_
