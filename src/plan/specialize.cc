#include "plan/specialize.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/errors.h"
#include "ops/product/attention.h"
#include "passes/merge_equal_nodes.h"
#include "passes/pipeline.h"
#include "plan/attention_views.h"
#include "plan/element_programs.h"
#include "plan/evaluate.h"
#include "plan/join_products.h"
#include "plan/lowering_rules.h"
#include "plan/skip_padding.h"
#include "plan/small_networks.h"
#include "plan/use_bf16.h"
#include "plan/widen_convs.h"

namespace infer {
namespace {

template <typename T>
bool Holds(const Graph& graph) {
  return std::ranges::any_of(graph.nodes,
                             [](const Node& node) { return node.op.As<T>() != nullptr; });
}

}  // namespace

absl::StatusOr<Graph> SpecializeFor(const Target& target, const Graph& segment,
                                    std::span<const Fact> inputs) {
  const Backend backend = target.chooser.backend();
  BuildContext context = FoldingContext(target.limits);
  INFER_ASSIGN_OR_RETURN(
      Graph graph, OptimizeAtPrepare(segment, inputs, backend != Backend::kReference, context));
  if (Holds<op::Attention>(graph)) {
    constexpr Rewriter::Rule kRules[] = {ReadAttentionThroughViews};
    INFER_ASSIGN_OR_RETURN(graph, Rewriter::Run(std::move(graph), kRules, context));
  }
  if (backend != Backend::kReference) {
    constexpr Rewriter::Rule kRules[] = {ComposeMoves, ResizeThroughViews, SeparateAxes,
                                         SumOnGrids,   ScaleOnGrids,       MeanOnGrid};
    context = context.Renewed();
    INFER_ASSIGN_OR_RETURN(graph, Rewriter::Run(std::move(graph), kRules, context));
    MergeEqualNodes(graph);
  }
  const bool is_bf16 = target.precision == Precision::kBf16;
  const bool is_bf16_on_amx = is_bf16 && target.chooser.UsesAmx(target.cpu, target.realtime);
  if (is_bf16) {
    const bool has_winograd = backend != Backend::kOneDnn && !is_bf16_on_amx;
    UseBf16(graph, target.cpu, target.reorder_arithmetic && has_winograd);
  }
  if (target.chooser.is_native()) INFER_RETURN_IF_ERROR(FormSmallNetworks(graph, target));
  if (target.chooser.is_native() && target.reorder_arithmetic) {
    if (Holds<op::Conv>(graph)) {
      context = context.Renewed();
      INFER_ASSIGN_OR_RETURN(
          graph, Rewriter::RunOne(std::move(graph), std::bind_front(WidenConv, std::cref(target)),
                                  context));
    }
    SkipPadding(graph, is_bf16_on_amx);
  }
  if (backend != Backend::kReference) FormElementPrograms(graph);
  GatherSiblings(graph);
  return graph;
}

}  // namespace infer
