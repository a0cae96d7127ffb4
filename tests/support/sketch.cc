#include "tests/support/sketch.h"

#include "base/errors.h"
#include "graph/control_flow.h"
#include "passes/rewriter.h"
#include "plan/evaluate.h"
#include "runtime/model_data.h"
#include "tests/support/op_text.h"

namespace infer::test {
namespace {

ValueIds IdsOf(const Exprs& values) {
  ValueIds ids;
  for (const Expr value : values) ids.push_back(value.id());
  return ids;
}

Exprs ExprsOf(Builder& builder, const ValueIds& ids) {
  Exprs values;
  for (const ValueId id : ids) values.emplace_back(builder, id);
  return values;
}

std::vector<PortInfo> PortsOf(const Graph& graph, const ValueIds& ids, const std::string& name) {
  std::vector<PortInfo> ports;
  for (const ValueId id : ids) {
    const Fact& fact = graph.values[id];
    ports.push_back({ports.empty() ? name : Cat(name, ports.size()), fact.type});
    if (fact.ranked) ports.back().shape = fact.shape;
  }
  return ports;
}

}  // namespace

Sketch::Sketch(const Limits& limits) : context_(FoldingContext(limits)) {}

Expr Sketch::Input(std::string_view fact, std::vector<std::string> dim_names) {
  dim_names_.push_back(std::move(dim_names));
  return {builder_, builder_.Input(ParseFact(fact))};
}

Expr Sketch::Constant(std::string_view fact) { return Constant(ParseFact(fact).value); }

Exprs Sketch::If(Expr condition, const Exprs& operands, const Body& if_true, const Body& if_false) {
  Builder& outer = condition.builder();
  const auto branch = [&](const Body& body) {
    Builder inner = outer.Nested();
    Exprs captured;
    for (const Expr operand : operands) captured.emplace_back(inner, inner.Capture(operand.id()));
    return inner.FinishNested(IdsOf(body(captured)));
  };
  return ExprsOf(outer, EmitIf(outer, condition.id(), branch(if_true), branch(if_false)));
}

Exprs Sketch::Loop(Expr trips, const Exprs& carried, const Body& body) {
  Builder& outer = trips.builder();
  Builder inner = outer.Nested();
  inner.Input(Fact::Of(ElementType::kI64, {}));
  const Expr go_on(inner, inner.Input(Fact::Of(ElementType::kBool, {})));
  Exprs operands;
  for (const Expr value : carried) operands.emplace_back(inner, inner.Input(value.fact()));
  Exprs results = body(operands);
  results.insert(results.begin(), go_on);
  return ExprsOf(outer, EmitLoop(outer, trips.id(), kNoValue, IdsOf(carried),
                                 inner.FinishNested(IdsOf(results))));
}

absl::StatusOr<Graph> Sketch::Finish(const Exprs& outputs) {
  return builder_.Finish(IdsOf(outputs));
}

absl::StatusOr<Model> Sketch::Build(const Exprs& outputs) {
  INFER_ASSIGN_OR_RETURN(Graph graph, Finish(outputs));
  return ModelOf(std::move(graph), context_.budget.limits(), dim_names_);
}

absl::StatusOr<Model> ModelOf(Graph graph, const Limits& limits,
                              const std::vector<std::vector<std::string>>& dim_names) {
  ImportedModel model = {.inputs = PortsOf(graph, graph.inputs, "x"),
                         .outputs = PortsOf(graph, graph.outputs, "y")};
  for (size_t i = 0; i < dim_names.size(); ++i) model.inputs[i].dim_names = dim_names[i];
  model.graph = std::move(graph);
  BuildContext context = FoldingContext(limits);
  return ModelData::Make(std::move(model), context);
}

absl::StatusOr<std::vector<Tensor>> Interpret(const Graph& graph,
                                              const std::vector<Tensor>& inputs) {
  std::vector<Fact> constants;
  for (const Tensor& input : inputs) constants.push_back(Fact::Of(input));
  BuildContext context = FoldingContext({}, Folding::kEverything);
  INFER_ASSIGN_OR_RETURN(const Graph folded, Rewriter::Specialize(graph, constants, {}, context));
  if (!folded.nodes.empty()) return Internal(Describe(folded.nodes[0]), " did not fold");
  std::vector<Tensor> outputs;
  for (const ValueId id : folded.outputs) outputs.push_back(folded.values[id].value);
  return outputs;
}

}  // namespace infer::test
