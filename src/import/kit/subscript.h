#ifndef INFER_SRC_IMPORT_KIT_SUBSCRIPT_H_
#define INFER_SRC_IMPORT_KIT_SUBSCRIPT_H_

#include <cstdint>
#include <vector>

#include "graph/expr.h"

namespace infer {

// One entry of a Python subscript.
struct Subscript {
  enum class Kind : uint8_t { kRange, kIndex, kNewAxis, kEllipsis };
  Kind kind = Kind::kRange;
  // i64 vectors of one element. Either may be left out of a range.
  Expr begin;
  Expr end;
  int64_t step = 1;
};
Expr Subscripted(Expr x, const std::vector<Subscript>& subscripts);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_SUBSCRIPT_H_
