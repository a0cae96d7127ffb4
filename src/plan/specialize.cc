#include "plan/specialize.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "ops/product/attention.h"
#include "passes/merge_equal_nodes.h"
#include "passes/pipeline.h"
#include "plan/attention_views.h"
#include "plan/element_programs.h"
#include "plan/evaluate.h"
#include "plan/lowering_rules.h"
#include "plan/small_networks.h"
#include "plan/use_bf16.h"

namespace infer {

absl::StatusOr<Graph> SpecializeFor(const Target& target, const Graph& segment,
                                    std::span<const Fact> inputs) {
  const Backend backend = target.chooser.backend();
  BuildContext context = FoldingContext(target.limits);
  INFER_ASSIGN_OR_RETURN(
      Graph graph, OptimizeAtPrepare(segment, inputs, backend != Backend::kReference, context));
  if (std::ranges::any_of(
          graph.nodes, [](const Node& node) { return node.op.As<op::Attention>() != nullptr; })) {
    constexpr Rewriter::Rule kRules[] = {ReadAttentionThroughViews};
    INFER_ASSIGN_OR_RETURN(graph, Rewriter::Run(std::move(graph), kRules, context));
  }
  if (backend != Backend::kReference) {
    constexpr Rewriter::Rule kRules[] = {ComposeMoves, ResizeThroughViews, SeparateAxes,
                                         SumOnGrids};
    context = context.Renewed();
    INFER_ASSIGN_OR_RETURN(graph, Rewriter::Run(std::move(graph), kRules, context));
    MergeEqualNodes(graph);
  }
  if (target.precision == Precision::kBf16) {
    const bool has_winograd = backend != Backend::kOneDnn;
    UseBf16(graph, target.cpu, target.reorder_arithmetic && has_winograd);
  }
  if (target.chooser.is_native()) INFER_RETURN_IF_ERROR(FormSmallNetworks(graph, target));
  if (backend != Backend::kReference) FormElementPrograms(graph);
  return graph;
}

}  // namespace infer
