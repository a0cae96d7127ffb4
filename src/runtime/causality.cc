#include "runtime/causality.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "ops/movement/indexing.h"
#include "ops/reduction/normalization.h"
#include "passes/rewriter.h"
#include "plan/evaluate.h"

namespace infer {
namespace {

// Whether a matrix of [query, key] treats the last key in one way for the first query, and in
// another for the last. Masks of reals use numbers from 10,000 up.
bool HidesLastKey(const Tensor& mask, int64_t tokens, int64_t keys) {
  const auto is_set = [&](int64_t query) {
    const double value = RealAt(mask, query * keys + keys - 1);
    return IsFloat(mask.type()) ? std::abs(value) > 9000 : value != 0;
  };
  return is_set(0) != is_set(tokens - 1);
}

}  // namespace

absl::StatusOr<Graph> ForShapes(const Graph& step, const ShapeSet& shapes, const Limits& limits) {
  std::vector<Fact> inputs;
  for (const ValueId id : step.inputs)
    std::ranges::replace(inputs.emplace_back(step.values[id]).shape, kUnknownDim, 7);
  for (const auto& [input, shape] : shapes) inputs[Port(input).index()].shape = shape;
  BuildContext context = FoldingContext(limits);
  return Rewriter::Specialize(step, inputs, {}, context);
}

absl::StatusOr<Trial> TryStep(const Graph& step, const ShapeSet& shapes, int64_t tokens,
                              int64_t past, const Limits& limits) {
  INFER_ASSIGN_OR_RETURN(const Graph graph, ForShapes(step, shapes, limits));
  int64_t embedding_rows = 0;
  for (const Node& node : graph.nodes) {
    const auto* gather = node.op.As<op::Gather>();
    if (gather == nullptr || !graph.values[node.inputs[0]].is_constant() ||
        graph.values[node.inputs[1]].is_constant())
      continue;
    const int64_t rows = graph.values[node.inputs[0]].dim(gather->axis);
    embedding_rows = embedding_rows == 0 ? rows : std::min(embedding_rows, rows);
  }

  const int64_t keys = past + tokens;
  const auto is_scores = [&](const Fact& fact) {
    return fact.dim(-2) == tokens && fact.dim(-1) == keys;
  };
  const auto attends = [&](const Node& node) {
    const Fact& result = graph.values[node.outputs[0]];
    return node.op.As<op::Softmax>() != nullptr && (!result.is_static() || result.dim(-1) == keys);
  };
  const auto hides = [&](const Fact& fact) {
    return fact.value && fact.count() > 0 && is_scores(fact) &&
           HidesLastKey(fact.value, tokens, keys);
  };
  return Trial{
      graph.values[graph.outputs[0]].Like(),
      std::ranges::any_of(graph.nodes, attends) && std::ranges::none_of(graph.values, hides),
      embedding_rows};
}

}  // namespace infer
