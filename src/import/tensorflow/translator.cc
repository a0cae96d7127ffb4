#include "import/tensorflow/translator.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/errors.h"
#include "import/kit/known_ints.h"
#include "import/kit/name_list.h"
#include "import/kit/refusal.h"
#include "import/tensorflow/inert.h"
#include "import/tensorflow/ops/op_table.h"
#include "import/tensorflow/refusal.h"

namespace infer::tf {
namespace {

std::string SourceOf(const FlatNode& node) { return Cat(node.def->op, " '", node.name, "'"); }

bool IsSwitch(const FlatNode& node) { return node.Is("Switch") && node.inputs.size() == 2; }

// Hands out the steps whose predecessors are done, the earliest first.
class ReadySteps {
 public:
  explicit ReadySteps(const std::vector<Schedule::Step>& steps) : waits_(steps.size()) {
    for (int i = 0; i < std::ssize(steps); ++i) {
      waits_[i] = steps[i].before.size();
      for (const int node : steps[i].before) followers_[node].push_back(i);
      if (waits_[i] == 0) ready_.insert(i);
    }
  }

  bool empty() const { return ready_.empty(); }
  int Take() { return ready_.extract(ready_.begin()).value(); }
  void Finish(int node) {
    for (const int step : followers_[node]) {
      if (--waits_[step] == 0) ready_.insert(step);
    }
  }

 private:
  std::vector<size_t> waits_;
  std::unordered_map<int, std::vector<int>> followers_;  // From a node to steps.
  std::set<int> ready_;
};

}  // namespace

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

Translator::Translator(const Environment& environment, const FlatGraph& graph, Scope& scope,
                       Feeds feeds, std::vector<Edge> outputs)
    : environment_(environment),
      graph_(graph),
      scope_(scope),
      frames_(std::make_shared<Frames>(graph)),
      feeds_(std::move(feeds)),
      outputs_(std::move(outputs)),
      effects_(graph.effects()),
      schedule_(MakeSchedule()) {}

Translator::Translator(const Translator& outer, Scope& scope, Feeds feeds,
                       std::vector<Edge> outputs, std::vector<int> effects)
    : environment_(outer.environment_),
      graph_(outer.graph_),
      scope_(scope),
      outer_(&outer),
      frames_(outer.frames_),
      feeds_(std::move(feeds)),
      outputs_(std::move(outputs)),
      effects_(std::move(effects)),
      assumed_(outer.assumed_),
      schedule_(MakeSchedule()) {}

Schedule Translator::MakeSchedule() {
  const auto is_given = [&](Edge edge) { return IsFed(edge) || OutcomeOf(edge.node) != nullptr; };
  Schedule schedule(graph_, *frames_, outputs_, effects_, is_given);
  if (outer_ != nullptr) builder().Fail(builder().budget().ChargeNodes(std::ssize(schedule.needs)));
  if (schedule.ring)
    builder().Fail(Invalid("node '", graph_[*schedule.ring].name,
                           "' depends on itself, or lies inside a loop"));
  return schedule;
}

std::vector<Edge> Translator::Placeholders() const {
  std::vector<Edge> edges;
  for (const auto& [index, need] : schedule_.needs) {
    const FlatNode& node = graph_[index];
    if (need == Need::kValue && IsOneOf(node.op, "Placeholder PlaceholderV2") &&
        IsSupported(node, environment_.options))
      edges.push_back({index, 0});
  }
  std::ranges::sort(edges);
  return edges;
}

const Expr* Translator::FeedOf(Edge edge) const {
  const auto fed = feeds_.find(edge);
  if (fed != feeds_.end()) return &fed->second;
  return outer_ != nullptr ? outer_->FeedOf(edge) : nullptr;
}

const Translator::Outcome* Translator::OutcomeOf(int node) const {
  const auto found = outcomes_.find(node);
  if (found != outcomes_.end()) return &found->second;
  // What waits for a predicate there is translated again here.
  const Outcome* outer = outer_ != nullptr ? outer_->OutcomeOf(node) : nullptr;
  return outer != nullptr && outer->state != State::kPending && !outer->forks ? outer : nullptr;
}

Expr Translator::ValueOf(Edge edge) const {
  const Expr* given = FeedOf(edge);
  const Outcome* outcome = OutcomeOf(edge.node);
  if (given == nullptr && outcome != nullptr && edge.output < std::ssize(outcome->values))
    given = &outcome->values[edge.output];
  if (given == nullptr)
    return Refuse(builder(), Invalid("the tensor '", graph_.NameOf(edge), "' does not exist"));
  const Expr value = Within(builder(), *given);
  for (const auto& [predicate, truth] : assumed_) {
    if (value.type() == ElementType::kBool && !value.fact().value &&
        Within(builder(), predicate).id() == value.id())
      return {builder(), builder().Constant(Tensor::Copy(std::array{truth},
                                                         Shape::Filled(value.fact().rank(), 1)))};
  }
  return value;
}

// It has no values.
Translator::Outcome Translator::StateOf(Edge edge) const {
  const Outcome* outcome = IsFed(edge) ? nullptr : OutcomeOf(edge.node);
  if (outcome == nullptr) return {};
  if (outcome->forks)
    return {State::kPending, {outcome->guard.predicate, outcome->guard.origin, edge.output == 1}};
  return {edge.output == outcome->dead_output ? State::kDead : outcome->state, outcome->guard};
}

Translator::Outcome Translator::StateOfInputs(const Schedule::Step& step) const {
  const FlatNode& node = graph_[step.node];
  Outcome result;
  const auto add = [&](Outcome other) {
    if (other.state > result.state) result = std::move(other);
  };
  const Frame* frame = frames_->OfExit(step.node);
  for (const Edge input : node.inputs) {
    if (frame == nullptr) add(StateOf(input));
  }
  for (const int control : frame != nullptr ? frame->enters : node.controls) {
    const Outcome* outcome = IsFed({control, 0}) ? nullptr : OutcomeOf(control);
    if (outcome != nullptr) add({outcome->state, outcome->guard});
  }
  if (schedule_.NeedOf(step.node) == Need::kValue && !IsSupported(node, environment_.options))
    add({State::kBlocked});
  return result;
}

Translator::Outcome Translator::Compute(const Schedule::Step& step) {
  const FlatNode& node = graph_[step.node];
  if (node.Is("Merge") || node.Is("Exit") || IsSwitch(node)) builder().Fail(CheckRouting(node));
  if (node.Is("Merge")) return Merge(step.node);
  Outcome outcome = StateOfInputs(step);
  if (outcome.state != State::kLive) return outcome;
  if (IsSwitch(node)) return Switch(step.node);
  if (schedule_.NeedOf(step.node) < Need::kValue) return outcome;
  if (node.Is("Exit")) return Exit(step.node);
  builder().Fail(node.fault);
  if (builder().ok()) outcome.values = TranslateOp(NodeCall(*this, step.node));
  for (Expr& value : outcome.values) value = FoldKnownInts(value);
  if (node.writes) writes_made_.insert(step.node);
  return outcome;
}

// Reads that the graph does not order with a write come before it, as a loss does before the step
// that it is fetched with. Gives the outputs if a flag has decided all the rest.
std::optional<Exprs> Translator::TakeSteps() {
  ReadySteps ready(schedule_.steps);
  std::set<int> writes;
  for (const Schedule::Step& step : schedule_.steps) {
    if (IsSwitch(graph_[step.node])) ++switches_left_[graph_.Origin(graph_[step.node].inputs[1])];
  }
  while (builder().ok()) {
    if (ready.empty()) {
      const std::vector<int> merges = Resolve(/*only_if_whole=*/!writes.empty());
      for (const int merge : merges) ready.Finish(merge);
      if (!merges.empty()) continue;
      if (writes.empty()) break;
    }
    const bool is_due = ready.empty();
    const int index = is_due ? writes.extract(writes.begin()).value() : ready.Take();
    const Schedule::Step& step = schedule_.steps[index];
    const FlatNode& node = graph_[step.node];
    const Frame* frame = frames_->OfExit(step.node);
    if (!is_due && (node.writes || (frame != nullptr && frame->writes)) &&
        StateOfInputs(step).state == State::kLive) {
      writes.insert(index);
      continue;
    }

    builder().SetSource(SourceOf(node));
    const Outcome& outcome = outcomes_[step.node] = Compute(step);
    if (IsSwitch(node)) --switches_left_[graph_.Origin(node.inputs[1])];
    if (outcome.forks && IsFlag(outcome.guard)) return Branch(outcome.guard, outputs_, effects_);
    if (node.Is("Merge") && outcome.forks) {
      Choice& choice = choices_[outcome.guard.predicate.id()];
      choice.guard = outcome.guard;
      choice.merges.push_back(step.node);
    } else {
      ready.Finish(step.node);
    }
  }
  return std::nullopt;
}

Exprs Translator::Run() {
  for (const auto& [edge, value] : feeds_) {
    const FlatNode& node = graph_[edge.node];
    if (!node.def->op.starts_with("Placeholder")) continue;
    builder().SetSource(SourceOf(node));
    builder().Fail(CheckRouting(node));
  }
  std::optional<Exprs> outputs = TakeSteps();
  builder().SetSources(nullptr);
  return outputs ? *std::move(outputs) : Outputs();
}

Exprs Translator::Outputs() {
  if (!builder().ok()) return ExprsOf(builder(), {}, outputs_.size());
  std::vector<Edge> ends = outputs_;
  for (const int effect : effects_) ends.push_back({effect, 0});
  std::vector<int> pending;
  for (const Edge end : ends) {
    const Outcome outcome = StateOf(end);
    if (outcome.state == State::kPending) return Branch(outcome.guard, outputs_, effects_);
    if (outcome.state == State::kBlocked) pending.push_back(end.node);
  }
  for (const Edge output : outputs_) {
    if (StateOf(output).state == State::kDead)
      builder().Fail(Invalid("'", graph_.NameOf(output), "' is in a branch that is not taken"));
  }

  std::set<int> blocked;
  while (!pending.empty()) {
    const int index = pending.back();
    pending.pop_back();
    const Outcome* outcome = OutcomeOf(index);
    if (outcome == nullptr || outcome->state != State::kBlocked || !blocked.insert(index).second)
      continue;
    const Frame* frame = frames_->OfExit(index);
    std::ranges::copy(frame != nullptr ? frame->enters : graph_[index].controls,
                      std::back_inserter(pending));
    for (const Edge input : graph_[index].inputs) {
      if (!IsFed(input)) pending.push_back(input.node);
    }
  }
  if (!blocked.empty()) builder().Fail(RefusalOf(graph_, blocked, outputs_, environment_.options));

  Exprs values;
  for (const Edge output : outputs_) {
    // A node with no result, such as a training op, may be named for what it does.
    const Outcome* outcome = IsFed(output) ? nullptr : OutcomeOf(output.node);
    const bool is_target = outcome != nullptr && outcome->values.empty() && output.output == 0;
    values.push_back(is_target ? ScalarConstant(builder(), ElementType::kBool, 1)
                               : ValueOf(output));
  }
  return values;
}

}  // namespace infer::tf
