#ifndef INFER_OPS_ELEMENTWISE_ROTARY_H_
#define INFER_OPS_ELEMENTWISE_ROTARY_H_

#include <cstdint>
#include <string_view>

#include "ops/op.h"

namespace infer::op {

// (x, cos, sin): turns pairs among the first `width` entries of x's last axis, or among all if that
// is 0. The tables have one shape and x's rank, with an entry for each pair on their last axis, and
// broadcast along the others.
struct Rotary {
  static constexpr std::string_view kName = "Rotary";
  static constexpr Arity kArity = {3};

  int64_t width = 0;
  bool interleaved = false;  // A pair is two neighbours, and not one entry from each half.
  // Each entry has its own cosine and sine, in its own place: x * cos + partner * sin.
  bool by_entry = false;
  INFER_FIELDS(width, interleaved, by_entry)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_OPS_ELEMENTWISE_ROTARY_H_
