#include "ops/reduction/normalization.h"

#include <algorithm>

#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {
namespace {

absl::Status CheckNormalized(const Fact& x, int64_t axis) {
  INFER_RETURN_IF_ERROR(CheckFloat(x, "the input"));
  return x.ranked ? CheckedAxis(axis, x.rank()).status() : absl::OkStatus();
}

}  // namespace

Inferred Softmax::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckNormalized(in[0], axis));
  return One(in[0].Like());
}

Inferred LayerNorm::Infer(Facts in) const {
  const Fact& x = in[0];
  INFER_RETURN_IF_ERROR(CheckNormalized(x, axis));
  for (int operand = 1; operand < in.size(); ++operand) {
    if (!in.has(operand)) continue;
    const std::string_view what = operand == 1 ? "the scale" : "the bias";
    INFER_RETURN_IF_ERROR(CheckType(in[operand], x.type, what));
    for (int i = 1; x.ranked && i <= in[operand].rank(); ++i) {
      const int64_t dim = in[operand].dim(-i);
      const bool normalized = x.rank() - i >= WrapAxis(axis, x.rank());
      if (dim != 1 && !MayEqual(dim, normalized ? x.dim(-i) : 1)) {
        return Invalid(what, " ", in[operand].shape, " does not broadcast to the axes of ", x.shape,
                       " from ", axis, " on");
      }
    }
  }
  return One(x.Like());
}

OpenShapes LayerNorm::InferOpen(Facts in) const {
  const Dims x = in[0].dims();
  for (int operand = 1; operand < in.size(); ++operand) {
    for (int i = 1; in.has(operand) && i <= in[operand].rank(); ++i) {
      const Dim dim = in[operand].dims().At(-i);
      Assume(dim.Is(1) || dim == x.At(-i));
    }
  }
  return {x};
}

Inferred Lrn::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckNormalized(in[0], -1));
  if (std::min(before, after) < 0 || std::max(before, after) > kMaxElements) {
    return Invalid("a window of ", before, " elements back and ", after, " on is out of range");
  }
  return One(in[0].Like());
}

}  // namespace infer::op
