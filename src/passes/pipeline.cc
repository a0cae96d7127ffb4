#include "passes/pipeline.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "graph/control_flow.h"
#include "ops/quantized.h"
#include "passes/fold.h"
#include "passes/pack_weights.h"
#include "passes/rules.h"

namespace infer {
namespace {

// Each list is one sweep. Functions are found before epilogues, which would take them apart.
constexpr Rewriter::Rule kLayoutRules[] = {Simplify, SinkTranspose};
constexpr Rewriter::Rule kQuantizedRules[] = {FuseQuantized};
constexpr Rewriter::Rule kFunctionRules[] = {FuseFunctions, FuseSoftmax, FusePad};
constexpr Rewriter::Rule kLoadFusionRules[] = {FoldScale, FuseEpilogue, FuseNarrowEpilogue};
constexpr Rewriter::Rule kPrepareFusionRules[] = {FuseAttention, FuseEpilogue, FuseNarrowEpilogue};

absl::Status Check([[maybe_unused]] const Graph& graph) {
#ifdef NDEBUG
  return absl::OkStatus();
#else
  return Verify(graph);
#endif
}

// A sweep replaces the graph, so it gets the whole budget again.
absl::StatusOr<Graph> Sweep(Graph graph, std::span<const Rewriter::Rule> rules,
                            const Limits& limits, Folding folding = Folding::kCheap) {
  BuildContext context = FoldingContext(limits, folding);
  INFER_ASSIGN_OR_RETURN(graph, Rewriter::Run(std::move(graph), rules, context));
  INFER_RETURN_IF_ERROR(Check(graph));
  return graph;
}

absl::Status OptimizeSubgraph(std::shared_ptr<const Graph>& graph, BuildContext& context) {
  if (graph == nullptr) return absl::OkStatus();
  INFER_ASSIGN_OR_RETURN(Graph optimized, OptimizeAtLoad(*graph, context));
  graph = std::make_shared<const Graph>(std::move(optimized));
  return absl::OkStatus();
}

const Node* FirstDynamicNode(const Graph& graph) {
  const auto dynamic = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return node.op.As<op::If>() != nullptr || !std::ranges::all_of(node.outputs, [&](ValueId id) {
             return graph.values[id].is_static();
           });
  });
  return dynamic == graph.nodes.end() ? nullptr : &*dynamic;
}

}  // namespace

absl::StatusOr<Graph> OptimizeAtLoad(Graph graph, BuildContext& context) {
  const Limits& limits = context.budget.limits();
  INFER_ASSIGN_OR_RETURN(graph,
                         Sweep(std::move(graph), kLayoutRules, limits, Folding::kKeepQuantized));
  if (std::ranges::any_of(graph.values, [](const Fact& fact) { return op::IsByte(fact.type); })) {
    INFER_ASSIGN_OR_RETURN(
        graph, Sweep(std::move(graph), kQuantizedRules, limits, Folding::kKeepQuantized));
  }
  INFER_ASSIGN_OR_RETURN(graph, Sweep(std::move(graph), kFunctionRules, limits));
  INFER_ASSIGN_OR_RETURN(graph, Sweep(std::move(graph), kLoadFusionRules, limits));
  for (Node& node : graph.nodes) {
    if (const auto* choice = node.op.As<op::If>()) {
      op::If optimized = *choice;
      for (op::Branch& branch : optimized.branches) {
        INFER_RETURN_IF_ERROR(OptimizeSubgraph(branch.graph, context));
      }
      node.op = std::move(optimized);
    } else if (const auto* loop = node.op.As<op::Loop>()) {
      op::Loop optimized = *loop;
      INFER_RETURN_IF_ERROR(OptimizeSubgraph(optimized.body, context));
      node.op = std::move(optimized);
    }
  }
  INFER_RETURN_IF_ERROR(PackWeights(graph, limits));
  return graph;
}

absl::StatusOr<Graph> OptimizeAtPrepare(const Graph& graph, std::span<const Fact> inputs,
                                        Backend backend, const Limits& limits) {
  const bool plain = backend == Backend::kReference;
  const auto rules = plain ? std::span<const Rewriter::Rule>() : kLayoutRules;
  BuildContext context = FoldingContext(limits);
  INFER_ASSIGN_OR_RETURN(Graph result, Rewriter::Specialize(graph, inputs, rules, context));
  if (FirstDynamicNode(result) != nullptr) {
    // A shape follows from a constant that seemed too large to fold.
    context = FoldingContext(limits, Folding::kEverything);
    INFER_ASSIGN_OR_RETURN(result, Rewriter::Specialize(graph, inputs, rules, context));
  }
  if (const Node* node = FirstDynamicNode(result)) {
    return Unsupported(Describe(*node),
                       ": the shape of its result does not follow from its operands");
  }
  INFER_RETURN_IF_ERROR(Check(result));
  if (plain) return result;
  INFER_ASSIGN_OR_RETURN(result, Sweep(std::move(result), kFunctionRules, limits));
  return Sweep(std::move(result), kPrepareFusionRules, limits);
}

}  // namespace infer
