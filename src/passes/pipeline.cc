#include "passes/pipeline.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "graph/control_flow.h"
#include "ops/product/quantized.h"
#include "passes/append_rows.h"
#include "passes/rules.h"

namespace infer {
namespace {

// Each list is one sweep. Functions are found before epilogues, which would take them apart.
constexpr Rewriter::Rule kLayoutRules[] = {Simplify, SinkTranspose};
constexpr Rewriter::Rule kQuantizedRules[] = {FuseQuantized, TabulateBytes};
constexpr Rewriter::Rule kFunctionRules[] = {FuseFunctions, FuseSoftmax, FusePad,
                                             TileTransposedConv};
constexpr Rewriter::Rule kLoadFusionRules[] = {FoldScale, FuseEpilogue, FuseQuantizedEpilogue};
constexpr Rewriter::Rule kPrepareFusionRules[] = {FuseAttention, FuseRotary, FuseEpilogue,
                                                  FuseQuantizedEpilogue, HoistSlice};

absl::Status Check([[maybe_unused]] const Graph& graph) {
#ifdef NDEBUG
  return absl::OkStatus();
#else
  return Verify(graph);
#endif
}

absl::StatusOr<Graph> Sweep(Graph graph, std::span<const Rewriter::Rule> rules,
                            const BuildContext& outer, Folding folding = Folding::kCheap) {
  BuildContext context = outer.Renewed(folding);
  INFER_ASSIGN_OR_RETURN(graph, Rewriter::Run(std::move(graph), rules, context));
  INFER_RETURN_IF_ERROR(Check(graph));
  return graph;
}

// A kernel reads its shape operands when it is made, even if its result's shape is known without
// them.
bool IsDynamic(const Graph& graph, const Node& node) {
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    const ValueId id = node.inputs[i];
    if (node.op.IsShapeOperand(i) && id != kNoValue && !graph.values[id].is_known()) return true;
  }
  return node.op.As<op::If>() != nullptr || !std::ranges::all_of(node.outputs, [&](ValueId id) {
           return graph.values[id].is_sized();
         });
}

const Node* FirstDynamicNode(const Graph& graph) {
  const auto dynamic =
      std::ranges::find_if(graph.nodes, [&](const Node& node) { return IsDynamic(graph, node); });
  return dynamic == graph.nodes.end() ? nullptr : &*dynamic;
}

}  // namespace

absl::StatusOr<Graph> OptimizeAtLoad(Graph graph, const BuildContext& context) {
  INFER_ASSIGN_OR_RETURN(graph,
                         Sweep(std::move(graph), kLayoutRules, context, Folding::kKeepQuantized));
  if (std::ranges::any_of(graph.values, [](const Fact& fact) { return op::IsByte(fact.type); })) {
    INFER_ASSIGN_OR_RETURN(
        graph, Sweep(std::move(graph), kQuantizedRules, context, Folding::kKeepQuantized));
  }
  INFER_ASSIGN_OR_RETURN(graph, Sweep(std::move(graph), kFunctionRules, context));
  INFER_ASSIGN_OR_RETURN(graph, Sweep(std::move(graph), kLoadFusionRules, context));
  const auto optimize = [&](Graph& inner) -> absl::Status {
    INFER_ASSIGN_OR_RETURN(inner, OptimizeAtLoad(std::move(inner), context));
    return absl::OkStatus();
  };
  for (Node& node : graph.nodes) INFER_RETURN_IF_ERROR(ChangeSubgraphs(node.op, optimize));
  AppendRowsInLoops(graph);
  return graph;
}

absl::StatusOr<Graph> OptimizeAtPrepare(const Graph& graph, std::span<const Fact> inputs, bool fuse,
                                        const BuildContext& outer) {
  const auto rules = fuse ? kLayoutRules : std::span<const Rewriter::Rule>();
  BuildContext context = outer.Renewed();
  INFER_ASSIGN_OR_RETURN(Graph result, Rewriter::Specialize(graph, inputs, rules, context));
  if (FirstDynamicNode(result) != nullptr) {
    // A shape follows from a constant that seemed too large to fold.
    context = outer.Renewed(Folding::kEverything);
    INFER_ASSIGN_OR_RETURN(result, Rewriter::Specialize(graph, inputs, rules, context));
  }
  if (const Node* node = FirstDynamicNode(result)) {
    return Unsupported(Describe(*node),
                       ": the shape of its result does not follow from its operands");
  }
  INFER_RETURN_IF_ERROR(Check(result));
  if (!fuse) return result;
  INFER_ASSIGN_OR_RETURN(result, Sweep(std::move(result), kFunctionRules, context));
  return Sweep(std::move(result), kPrepareFusionRules, context);
}

}  // namespace infer
