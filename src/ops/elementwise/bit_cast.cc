#include "ops/elementwise/bit_cast.h"

#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {

Inferred BitCast::Infer(Facts in) const {
  const auto from_size = static_cast<int64_t>(SizeOf(in[0].type));
  const auto to_size = static_cast<int64_t>(SizeOf(to));
  Fact result = in[0].Like(to);
  if (from_size != to_size && !regroups) return Invalid(in[0].type, " and ", to, " differ in size");
  if (result.ranked && from_size > to_size) result.shape.push_back(from_size / to_size);
  if (result.ranked && from_size < to_size) {
    if (result.rank() == 0 || !MayEqual(result.dim(-1), to_size / from_size))
      return Invalid("the last axis of ", ToString(in[0]), " does not make one ", to);
    result.shape.pop_back();
  }
  return One(result);
}

OpenShapes BitCast::InferOpen(Facts in) const {
  Dims dims = in[0].dims();
  if (SizeOf(in[0].type) > SizeOf(to)) dims.emplace_back(SizeOf(in[0].type) / SizeOf(to));
  if (SizeOf(in[0].type) < SizeOf(to)) {
    dims.back().Pin();
    dims.pop_back();
  }
  return {dims};
}

}  // namespace infer::op
