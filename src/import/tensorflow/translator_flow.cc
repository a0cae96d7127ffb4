// TensorFlow 1's conditionals and loops.
//
// A Switch whose predicate is not known at load leaves all that follows it pending, up to the
// Merges. Those wait until nothing else can be done, and then become one If, whose branches
// translate the pending nodes with the predicate known.

#include <algorithm>
#include <string>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/dims.h"
#include "import/kit/name_list.h"
#include "import/kit/refusal.h"
#include "import/tensorflow/resources.h"
#include "import/tensorflow/translator.h"

namespace infer::tf {

// Nothing if nobody had it computed.
Expr Translator::PredicateOf(int node) const {
  const Edge input = graph_[node].inputs[1];
  for (const Edge edge : {input, graph_.Origin(input)}) {
    const Outcome* outcome = OutcomeOf(edge.node);
    if (IsFed(edge) || (outcome != nullptr && !outcome->values.empty()))
      return scope_.Read(ValueOf(edge));
  }
  return {};
}

// The Switches of an input such as FaceNet's `phase_train` are spread all over a graph. Its layers
// can be fused only if all the rest is translated once for each value, and each flag doubles that.
bool Translator::IsFlag(const Guard& guard) const {
  constexpr size_t kMostFlags = 4;
  const ValueIds& inputs = builder().graph().inputs;
  const bool is_input =
      graph_[guard.origin.node].op.starts_with("Placeholder") && IsFed(guard.origin);
  return assumed_.size() < kMostFlags &&
         (is_input || (outer_ == nullptr && std::ranges::count(inputs, guard.predicate.id()) > 0));
}

Translator::Outcome Translator::Switch(int node) {
  const Expr predicate = PredicateOf(node);
  Outcome outcome;
  if (!predicate) return outcome;
  const Fact fact = predicate.fact();
  const Edge origin = graph_.Origin(graph_[node].inputs[1]);
  if (fact.type != ElementType::kBool || (fact.is_static() && fact.count() != 1)) {
    builder().Fail(Invalid("the predicate '", graph_.NameOf(origin), "' must be one bool, not ",
                           ToString(fact)));
  } else if (!fact.value) {
    outcome = {.guard = {predicate, origin}, .forks = true};
  } else {
    outcome.dead_output = IntegerAt(fact.value, 0) != 0 ? 0 : 1;
    if (schedule_.NeedOf(node) == Need::kValue)
      outcome.values.assign(2, ValueOf(graph_[node].inputs[0]));
  }
  return outcome;
}

// One that `forks` is left to Resolve.
Translator::Outcome Translator::Merge(int node) {
  const std::vector<Edge>& inputs = graph_[node].inputs;
  const bool needs_value = schedule_.NeedOf(node) == Need::kValue;
  std::optional<Guard> guard;
  bool is_one_branch = true;  // All that may come lies in it.
  int live = -1;
  bool blocked = false;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const Outcome input = StateOf(inputs[i]);
    if (input.state == State::kDead) continue;
    blocked |= input.state == State::kBlocked;
    if (input.state == State::kLive && live < 0) live = i;
    if (input.state == State::kPending && !guard) guard = input.guard;
    is_one_branch &= input.state == State::kPending &&
                     input.guard.predicate.id() == guard->predicate.id() &&
                     input.guard.truth == guard->truth;
  }
  if (is_one_branch) return guard ? Outcome{State::kPending, *guard} : Outcome{State::kDead};
  if (!needs_value) return {};
  if (blocked) return {State::kBlocked};
  if (guard) return {.guard = *guard, .forks = true};
  return {.values = {ValueOf(inputs[live]), ScalarConstant(builder(), ElementType::kI32, live)}};
}

// Builds the If for one predicate's Merges, and gives those. One whose Switches have all been met
// comes first, since no more Merges can join it.
std::vector<int> Translator::Resolve(bool only_if_whole) {
  auto found = std::ranges::find_if(
      choices_, [&](const auto& entry) { return switches_left_[entry.second.guard.origin] == 0; });
  if (found == choices_.end() && !only_if_whole) found = choices_.begin();
  if (found == choices_.end()) return {};
  const Choice choice = std::move(choices_.extract(found).mapped());

  std::vector<Edge> outputs;
  for (const int merge : choice.merges) {
    outputs.push_back({merge, 0});
    if (schedule_.indexed_merges.contains(merge)) outputs.push_back({merge, 1});
  }
  const Exprs values = Branch(choice.guard, outputs, {});
  for (const int merge : choice.merges) outcomes_[merge] = {};
  for (size_t i = 0; i < outputs.size(); ++i)
    outcomes_[outputs[i].node].values.push_back(values[i]);
  return choice.merges;
}

Exprs Translator::Branch(const Guard& guard, const std::vector<Edge>& outputs,
                         const std::vector<int>& effects) {
  const std::string name = graph_.NameOf(guard.origin);
  builder().SetSource(Cat("Switch on '", name, "'"));
  std::set<int> writes;
  const auto make = [&](bool truth, Scope& inner) {
    Translator branch(*this, inner, {}, outputs, effects);
    branch.assumed_.emplace_back(guard.predicate, truth);
    Exprs values = branch.Run();
    for (Expr& value : values) {
      const Resources::Resource* variable = inner.resources.Find(value);
      if (variable != nullptr && variable->is_reference) value = inner.Read(value);
    }
    writes.merge(branch.writes_made_);
    return values;
  };
  ChoiceRules rules = {.flag = name};
  for (const Edge output : outputs) rules.lists.push_back(IsList(output));
  Exprs values = Choose(scope_, Within(builder(), guard.predicate), rules, make);
  for (const int node : writes) {
    if (!writes_made_.insert(node).second)
      builder().Fail(Unsupported("'", graph_[node].name,
                                 "' writes in a branch whose Merges depend on each other"));
  }
  values.resize(outputs.size(), Expr(builder(), kNoValue));
  return values;
}

// Whether it is the flow of a TensorArray, or a list of TensorFlow 2, by where it comes from.
bool Translator::IsList(Edge edge) const {
  constexpr int kLongestChain = 256;
  for (int i = 0; i < kLongestChain; ++i) {
    const FlatNode& node = graph_[edge.node];
    if (node.op == "TensorArrayV3") return edge.output == 1;
    if (IsOneOf(node.op, "TensorArrayScatterV3 TensorArraySplitV3 TensorArrayWriteV3") ||
        node.def->Int("T") == kDtVariant)
      return true;
    if (node.inputs.empty() || !(node.Is("Identity") || node.Is("Enter") || node.Is("Switch") ||
                                 node.Is("Merge") || node.Is("Exit")))
      break;
    edge = graph_[node.inputs[0].node].Is("NextIteration") ? node.inputs.back() : node.inputs[0];
  }
  return false;
}

// The first Exit of a loop builds it for all of them.
Translator::Outcome Translator::Exit(int node) {
  const Frame* frame = frames_->OfExit(node);
  if (frame == nullptr) return {.values = {Refuse(builder(), Invalid("it does not end a loop"))}};
  if (exits_.contains(node)) return {.values = exits_[node]};

  std::vector<const Frame::Variable*> variables;
  std::vector<LoopRules::Role> roles;
  std::vector<Edge> nexts;
  Exprs first;
  for (const Frame::Variable& variable : frame->variables) {
    if (schedule_.NeedOf(variable.merge) < Need::kValue) continue;
    variables.push_back(&variable);
    nexts.push_back({variable.next, 0});
    first.push_back(ValueOf({variable.enter, 0}));
    const Edge next = graph_.Origin(graph_[variable.next].inputs[0]);
    const FlatNode& gate = graph_[next.node];
    const bool is_fixed = graph_[variable.enter].def->Int("T") == kDtResource ||
                          (gate.Is("Switch") && gate.inputs.size() == 2 &&
                           gate.inputs[0] == Edge{variable.merge, 0} &&
                           gate.inputs[1].node == frame->condition && !IsFed(next));
    roles.push_back(is_fixed                      ? LoopRules::Role::kFixed
                    : IsList({variable.enter, 0}) ? LoopRules::Role::kList
                                                  : LoopRules::Role::kCarried);
  }

  const auto translate = [&](Scope& inner, const Exprs& values, bool is_body) {
    Feeds feeds;
    // A Merge that is only waited for is there on every trip.
    for (const Frame::Variable& variable : frame->variables)
      feeds[{variable.merge, 0}] = Expr(inner.builder, kNoValue);
    for (size_t i = 0; i < variables.size(); ++i) feeds[{variables[i]->merge, 0}] = values[i];
    const Edge condition = {frame->condition, 0};
    if (is_body) feeds[condition] = ScalarConstant(inner.builder, ElementType::kBool, 1);
    const Sources sources = inner.builder.sources();
    Translator part(*this, inner, std::move(feeds), is_body ? nexts : std::vector{condition}, {});
    Exprs results = part.Run();
    inner.builder.SetSources(sources);
    return results;
  };
  const auto condition = [&](Scope& inner, const Exprs& values) {
    return AsScalar(translate(inner, values, false)[0]);
  };
  const auto body = [&](Scope& inner, const Exprs& values) {
    return translate(inner, values, true);
  };
  const Exprs last = Repeat(scope_, first, {roles, frame->writes, condition, body});
  for (size_t i = 0; i < variables.size(); ++i) {
    for (const int exit : variables[i]->exits) exits_[exit] = {last[i]};
  }
  if (frame->writes) writes_made_.insert(frame->condition);
  if (!exits_.contains(node))
    return {.values = {Refuse(builder(), Invalid("what it passes on is fed inside the loop"))}};
  return {.values = exits_[node]};
}

}  // namespace infer::tf
