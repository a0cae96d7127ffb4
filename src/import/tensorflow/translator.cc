#include "import/tensorflow/translator.h"

#include <algorithm>

#include "base/elements.h"
#include "base/errors.h"
#include "graph/control_flow.h"
#include "import/kit/idioms.h"
#include "import/kit/known_ints.h"
#include "import/kit/name_list.h"
#include "import/kit/need_order.h"
#include "import/tensorflow/inert.h"
#include "import/tensorflow/ops/op_table.h"
#include "import/tensorflow/refusal.h"

namespace infer::tf {
namespace {

// Each doubles the rest of the graph.
constexpr size_t kMostRunTimePredicates = 4;

bool IsSwitch(const FlatNode& node) {
  return (node.op == "Switch" || node.op == "RefSwitch") && node.inputs.size() == 2;
}
bool IsMerge(const FlatNode& node) { return node.op == "Merge" || node.op == "RefMerge"; }

// For the nodes that only pass a tensor on, which has the type that it has.
absl::Status CheckRouting(const FlatNode& node) {
  ReadRecord record = RecordOf(*node.def);
  for (const std::string_view name :
       WordsOf(node.op.starts_with("Placeholder") ? "dtype shape" : "T N")) {
    record.Read(Part::kAttribute, name);
    const AttrKind wanted = name == "shape" ? AttrKind::kShape
                            : name == "N"   ? AttrKind::kInt
                                            : AttrKind::kType;
    if (node.def->attrs.contains(name))
      INFER_RETURN_IF_ERROR(CheckKind(name, node.def->attr(name), wanted, false));
  }
  return record.Check();
}

std::string SourceOf(const FlatNode& node) { return Cat(node.def->op, " '", node.name, "'"); }

}  // namespace

Translator::Translator(const Environment& environment, const FlatGraph& graph, Builder& builder,
                       Feeds feeds, std::vector<Edge> outputs)
    : environment_(environment),
      graph_(graph),
      feeds_(std::move(feeds)),
      outputs_(std::move(outputs)),
      outcomes_(graph.size()),
      builders_{&builder} {
  Schedule();
}

std::vector<Edge> Translator::DataInputs(int node) const {
  // This is where a TensorFlow 1 loop closes its ring.
  if (graph_[node].op.ends_with("NextIteration")) return {};
  std::vector<Edge> inputs = graph_[node].inputs;
  std::erase_if(inputs, [&](Edge edge) { return IsFed(edge); });
  return inputs;
}

std::vector<int> Translator::Predecessors(const Step& step) const {
  std::vector<int> nodes;
  // A Merge that is only waited for ends a conditional whose result nobody reads: an assertion.
  if (!step.needs_value && IsMerge(graph_[step.node])) return nodes;
  for (const Edge input : DataInputs(step.node)) nodes.push_back(input.node);
  if (graph_[step.node].op.ends_with("NextIteration")) return nodes;
  for (const int control : graph_[step.node].controls) {
    if (!IsFed({control, 0})) nodes.push_back(control);
  }
  return nodes;
}

void Translator::Schedule() {
  std::vector<Step> roots;
  for (const Edge output : outputs_) {
    if (!IsFed(output)) roots.push_back({output.node, true});
  }
  for (const int effect : graph_.effects()) roots.push_back({effect, false});

  std::vector<bool> reached(graph_.size());
  std::vector<bool> needed(graph_.size());
  for (std::vector<Step> pending = roots; !pending.empty();) {
    Step step = pending.back();
    pending.pop_back();
    // Only its translation tells whether it would take the branch that writes.
    step.needs_value |= graph_[step.node].writes && !WritesVariable(graph_[step.node].op);
    if (step.needs_value ? needed[step.node] : reached[step.node]) continue;
    reached[step.node] = true;
    needed[step.node] = step.needs_value;
    const FlatNode& node = graph_[step.node];
    for (const int other : Predecessors(step)) pending.push_back({other, false});
    for (const Edge input : DataInputs(step.node)) {
      if (step.needs_value || (IsSwitch(node) && input == node.inputs[1])) {
        pending.push_back({input.node, true});
      }
    }
  }

  std::vector<int> root_nodes;
  for (const Step& root : roots) root_nodes.push_back(root.node);
  const NeedOrder order = OrderByNeed(graph_.size(), root_nodes,
                                      [&](int node) { return Predecessors({node, needed[node]}); });
  if (order.ring)
    builder().Fail(Invalid("node '", graph_[*order.ring].name, "' depends on itself"));
  for (const int node : order.nodes) steps_.push_back({node, needed[node]});
}

std::vector<Edge> Translator::Placeholders() const {
  std::vector<Edge> edges;
  for (const Step& step : steps_) {
    const FlatNode& node = graph_[step.node];
    if (step.needs_value && IsOneOf(node.op, "Placeholder PlaceholderV2") &&
        IsSupported(node, environment_.options)) {
      edges.push_back({step.node, 0});
    }
  }
  std::ranges::sort(edges);
  return edges;
}

Expr Translator::Captured(Expr value) const {
  auto level = std::ranges::find(builders_, &value.builder());
  while (++level != builders_.end()) value = {**level, (*level)->Capture(value.id())};
  return value;
}

Expr Translator::ValueOf(Edge edge) const {
  const auto fed = feeds_.find(edge);
  const Exprs& values = outcomes_[edge.node].values;
  if (fed == feeds_.end() && edge.output >= std::ssize(values)) {
    return Refuse(builder(), Invalid("the tensor '", graph_.NameOf(edge), "' does not exist"));
  }
  const Expr value = Captured(fed != feeds_.end() ? fed->second : values[edge.output]);
  for (const auto& [predicate, truth] : assumed_) {
    if (value.type() == ElementType::kBool && Captured(predicate).id() == value.id()) {
      return ScalarConstant(builder(), ElementType::kBool, truth ? 1 : 0);
    }
  }
  return value;
}

Translator::State Translator::StateOf(Edge edge) const {
  if (IsFed(edge)) return State::kLive;
  const Outcome& outcome = outcomes_[edge.node];
  return edge.output == outcome.dead_output ? State::kDead : outcome.state;
}

Translator::State Translator::StateOfInputs(const Step& step) const {
  const FlatNode& node = graph_[step.node];
  if (node.op.ends_with("NextIteration")) return State::kBlocked;
  std::vector<State> states;
  for (const Edge input : node.inputs) states.push_back(StateOf(input));
  for (const int control : node.controls) states.push_back(outcomes_[control].state);
  if (std::ranges::count(states, State::kDead) > 0) return State::kDead;
  const bool blocked = std::ranges::count(states, State::kBlocked) > 0 || WritesVariable(node.op) ||
                       (step.needs_value && !IsSupported(node, environment_.options));
  return blocked ? State::kBlocked : State::kLive;
}

Translator::Outcome Translator::Merge(const FlatNode& node) const {
  Outcome outcome = {.state = State::kDead};
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const State state = StateOf(node.inputs[i]);
    if (state == State::kBlocked) return {.state = state};
    if (state == State::kDead || outcome.state == State::kLive) continue;
    outcome = {.values = {ValueOf(node.inputs[i]),
                          ScalarConstant(builder(), ElementType::kI32, static_cast<double>(i))}};
  }
  return outcome;
}

Translator::Outcome Translator::Compute(const Step& step) {
  const FlatNode& node = graph_[step.node];
  if (IsMerge(node) || IsSwitch(node)) builder().Fail(CheckRouting(node));
  if (IsMerge(node)) return step.needs_value ? Merge(node) : Outcome();
  Outcome outcome = {.state = StateOfInputs(step)};
  if (outcome.state != State::kLive) return outcome;
  if (IsSwitch(node)) {
    const Ints predicate = ConstantInts(ValueOf(node.inputs[1]), "the predicate");
    if (predicate.size() != 1) builder().Fail(Invalid("the predicate must be one value"));
    outcome.dead_output = predicate == Ints{0} ? 1 : 0;
    if (step.needs_value) outcome.values.assign(2, ValueOf(node.inputs[0]));
  } else if (step.needs_value) {
    builder().Fail(node.fault);
    if (builder().ok()) outcome.values = TranslateOp(NodeCall(*this, step.node));
    for (Expr& value : outcome.values) value = FoldKnownInts(value);
  }
  return outcome;
}

Exprs Translator::Run() {
  for (const auto& [edge, value] : feeds_) {
    const FlatNode& node = graph_[edge.node];
    if (!node.def->op.starts_with("Placeholder")) continue;
    builder().SetSource(SourceOf(node));
    builder().Fail(CheckRouting(node));
  }
  return RunFrom(0);
}

Exprs Translator::RunFrom(size_t first_step) {
  for (size_t i = first_step; i < steps_.size() && builder().ok(); ++i) {
    const FlatNode& node = graph_[steps_[i].node];
    builder().SetSource(SourceOf(node));
    if (IsSwitch(node) && StateOfInputs(steps_[i]) == State::kLive) {
      const Expr predicate = ValueOf(node.inputs[1]);
      if (!predicate.fact().value) return RunBothWays(i, predicate);
    }
    outcomes_[steps_[i].node] = Compute(steps_[i]);
  }
  builder().SetSources(nullptr);
  return Outputs();
}

// The Switches of one predicate are spread all over a graph, as FaceNet's are by `phase_train`. So
// everything from here on is translated once for each of its values, under a single If.
Exprs Translator::RunBothWays(size_t step, Expr predicate) {
  const std::string name = graph_.NameOf(graph_.Origin(graph_[steps_[step].node].inputs[1]));
  if (predicate.type() != ElementType::kBool) builder().Fail(Invalid("'", name, "' is no bool"));
  if (assumed_.size() == kMostRunTimePredicates) {
    builder().Fail(Unsupported("more than ", kMostRunTimePredicates, " predicates of Switch nodes ",
                               "are known only at run time; fix '", name,
                               "' with LoadOptions::constants"));
  }
  if (!builder().ok()) return Outputs();
  std::vector<absl::StatusOr<Subgraph>> branches;
  for (const bool truth : {true, false}) {
    Builder nested = builder().Nested();
    Translator branch = *this;
    branch.builders_.push_back(&nested);
    branch.assumed_.emplace_back(predicate, truth);
    branches.push_back(nested.FinishNested(IdsOf(branch.RunFrom(step))));
  }
  builder().SetSources(nullptr);
  if (!branches[0].ok() && !branches[1].ok()) builder().Fail(branches[1].status());
  for (const int i : {0, 1}) {
    // A training branch that cannot run must not keep the other from loading.
    if (!absl::IsUnimplemented(branches[i].status())) continue;
    branches[i] =
        Invalid("where '", name, "' is ",
                i == 0 ? "true: " : "false: ", std::string(branches[i].status().message()));
  }
  builder().SetSource(Cat("Switch on '", name, "'"));
  return ExprsOf(builder(),
                 EmitIf(builder(), predicate.id(), std::move(branches[0]), std::move(branches[1])),
                 outputs_.size());
}

Exprs Translator::Outputs() const {
  std::vector<int> pending = graph_.effects();
  for (const Edge output : outputs_) {
    if (!IsFed(output)) pending.push_back(output.node);
    if (StateOf(output) != State::kDead) continue;
    builder().Fail(Invalid("'", graph_.NameOf(output), "' is in a branch that is not taken"));
  }
  std::set<int> blocked;
  while (!pending.empty()) {
    const int node = pending.back();
    pending.pop_back();
    if (outcomes_[node].state != State::kBlocked || !blocked.insert(node).second) continue;
    std::ranges::copy(Predecessors({node, true}), std::back_inserter(pending));
  }
  if (!blocked.empty()) builder().Fail(RefusalOf(graph_, blocked, outputs_, environment_.options));
  Exprs values;
  for (const Edge output : outputs_) values.push_back(ValueOf(output));
  return values;
}

}  // namespace infer::tf
