#include "ops/product/matmul.h"

#include <algorithm>

#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {
namespace {

Fact BatchOf(const Fact& operand) {
  Fact batch = Fact::Of(operand.type, {});
  AppendDims(batch.shape, operand.shape, 0, operand.rank() - 2);
  return batch;
}

}  // namespace

Inferred MatMul::Infer(Facts in) const {
  const Fact& a = in[0];
  const Fact& b = in[1];
  INFER_RETURN_IF_ERROR(CheckNumeric(a, "the left side"));
  INFER_RETURN_IF_ERROR(CheckType(b, a.type, "the right side"));
  if ((a.ranked && a.rank() == 0) || (b.ranked && b.rank() == 0)) {
    return Invalid("a matrix product takes no scalar: ", ToString(a), " by ", ToString(b));
  }
  // A vector is the same transposed.
  const int64_t a_depth = a.dim(transpose_a && a.rank() > 1 ? -2 : -1);
  const int64_t b_depth = b.dim(transpose_b || b.rank() == 1 ? -1 : -2);
  if (!MayEqual(a_depth, b_depth)) {
    return Invalid("cannot multiply ", ToString(a), " by ", ToString(b),
                   ": the inner dimensions are ", a_depth, " and ", b_depth);
  }
  const int64_t columns = b.rank() == 1 ? 1 : b.dim(transpose_b ? -2 : -1);
  Fact result = Fact::Unranked(a.type);
  if (a.ranked && b.ranked) {
    INFER_ASSIGN_OR_RETURN(result, Broadcast(BatchOf(a), BatchOf(b)));
    if (a.rank() > 1) result.shape.push_back(a.dim(transpose_a ? -1 : -2));
    if (b.rank() > 1) result.shape.push_back(columns);
  }
  INFER_RETURN_IF_ERROR(CheckOptional(in, 2, Fact::Of(a.type, {columns}), "the bias"));
  INFER_RETURN_IF_ERROR(CheckOptional(in, 3, result, "the residual"));
  return One(result);
}

OpenShapes MatMul::InferOpen(Facts in) const {
  const Dims b = in[1].dims();
  const Dims result = ProductOf(in[0].dims(), b);
  AssumeShape(in, 2, {b.rank() == 1 ? Dim(1) : result.back()});
  AssumeShape(in, 3, result);
  return {result};
}

Dims MatMul::ProductOf(const Dims& a, const Dims& b) const {
  Assume(a.At(transpose_a && a.rank() > 1 ? -2 : -1) ==
         b.At(transpose_b || b.rank() == 1 ? -1 : -2));
  const auto batch = [](const Dims& side) {
    return Dims(side.begin(), side.end() - std::min(side.rank(), 2));
  };
  Dims result = BroadcastDims(batch(a), batch(b));
  if (a.rank() > 1) result.push_back(a.At(transpose_a ? -1 : -2));
  if (b.rank() > 1) result.push_back(b.At(transpose_b ? -2 : -1));
  return result;
}

}  // namespace infer::op
