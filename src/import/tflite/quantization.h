#ifndef INFER_SRC_IMPORT_TFLITE_QUANTIZATION_H_
#define INFER_SRC_IMPORT_TFLITE_QUANTIZATION_H_

// A quantised tensor travels as its integers. An op works on the reals that they stand for, and the
// passes then join each product with the conversions around it.
#include <cstdint>
#include <vector>

#include "graph/expr.h"
#include "import/tflite/flat_file.h"

namespace infer::tflite {

struct Grid {
  // One each, or one for each index along `axis`. None for a tensor of plain numbers.
  std::vector<float> scales;
  Ints zeros;
  int64_t axis = 0;
  int bits = 8;  // Of elements that travel as bytes.

  // Those of a bias are left out unless they are asked for, since wide integers are mostly indices.
  static absl::StatusOr<Grid> Of(const fb::Tensor& tensor, bool even_if_wide = false);
  explicit operator bool() const { return !scales.empty(); }
  bool operator==(const Grid&) const = default;

  Expr ScalesIn(Builder& builder) const;
  // Each gives its operand if there are no scales.
  Expr Reals(Expr integers) const;
  Expr Integers(Expr reals, ElementType type) const;
};

// Weights [..., n] whose blocks along the last axis each have a scale, and perhaps a zero point.
Expr BlockReals(Expr integers, int bits, int64_t block, Expr scales, Expr zeros);

// As LiteRT rounds the activations that meet integer weights: to 8 bits, over the range of each
// entry along the first axis.
struct RoundedRows {
  static RoundedRows Of(Expr x);
  // A product joins these if x has one entry.
  Expr Reals() const;

  Expr x;
  Expr scale;  // These two broadcast to x.
  Expr zero;
  Expr Steps() const;  // The integers, as f32.
};

}  // namespace infer::tflite

#endif  // INFER_SRC_IMPORT_TFLITE_QUANTIZATION_H_
