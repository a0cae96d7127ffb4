#include "ops/product/attention.h"

#include "base/errors.h"
#include "ops/checks.h"
#include "ops/product/matmul.h"

namespace infer::op {

Inferred Attention::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckType(in[0], ElementType::kF32, "the queries"));
  if (in[0].rank() < 2 || in[1].rank() < 2 || in[2].rank() < 2) {
    return Invalid("the queries, keys and values must be matrices");
  }
  const Fact* const sides[] = {&in[0], &in[1]};
  INFER_ASSIGN_OR_RETURN(const std::vector<Fact> scores,
                         MatMul{transpose_q, transpose_k}.Infer({sides}));
  if (in.has(3)) {
    INFER_RETURN_IF_ERROR(CheckType(in[3], ElementType::kF32, "the mask"));
    INFER_ASSIGN_OR_RETURN(const Fact masked, Broadcast(scores[0], in[3]));
    INFER_RETURN_IF_ERROR(CheckShape(masked, scores[0].shape, "the masked scores"));
  }
  const Fact* const weighted[] = {scores.data(), &in[2]};
  return MatMul{false, transpose_v}.Infer({weighted});
}

OpenShapes Attention::InferOpen(Facts in) const {
  const Dims scores = MatMul{transpose_q, transpose_k}.ProductOf(in[0].dims(), in[1].dims());
  if (in.has(3)) Assume(BroadcastDims(scores, in[3].dims()) == scores);
  return {MatMul{false, transpose_v}.ProductOf(scores, in[2].dims())};
}

}  // namespace infer::op
