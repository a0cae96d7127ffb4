#include <algorithm>
#include <cmath>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "graph/control_flow.h"
#include "platform/float_mode.h"
#include "runtime/engine.h"
#include "runtime/model_data.h"

namespace infer {
namespace {

bool IsStatic(const PortInfo& port) {
  return port.shape && std::ranges::count(*port.shape, kUnknownDim) == 0;
}

// Whether running the node could call the caller's code or advance a random sequence.
bool HasEffects(const Node& node) {
  const auto* choice = node.op.As<op::If>();
  if (choice == nullptr) return node.op.impure();
  return std::ranges::any_of(choice->branches, [](const op::Branch& branch) {
    return branch.graph && std::ranges::any_of(branch.graph->nodes, HasEffects);
  });
}

// Whether running it changes nothing that the caller could see, and soon ends.
bool IsPlain(const Program& program) {
  return std::ranges::all_of(program.stages, [](const Stage& stage) {
    return stage.kind != Stage::Kind::kLoop && std::ranges::all_of(stage.bodies, IsPlain) &&
           std::ranges::all_of(stage.value_readers, &std::string::empty) &&
           std::ranges::none_of(stage.graph.nodes, HasEffects);
  });
}

constexpr int64_t kMostCounts = 3;
constexpr int64_t kFewestCountValues = 8;

struct ProgramSize {
  int64_t nodes = 0;
  int64_t counts = 0;

  void Add(const Program& program) {
    for (const Stage& stage : program.stages) {
      nodes += std::ssize(stage.graph.nodes) + 1;
      counts += std::ssize(stage.counts);
      for (const Program& body : stage.bodies) Add(body);
    }
  }
};

}  // namespace

// Every input's fact. One that neither the set nor the model fixes is not static.
absl::StatusOr<std::vector<Fact>> Engine::FactsFor(const ShapeSet& set) const {
  std::vector<Fact> facts;
  for (const PortInfo& info : input_infos_) {
    facts.push_back(IsStatic(info) ? Fact::Of(info.type, *info.shape) : Fact::Unranked(info.type));
  }
  for (const InputShape& entry : set) {
    INFER_ASSIGN_OR_RETURN(const int index, model_.InputIndex(entry.input));
    INFER_RETURN_IF_ERROR(CheckShape(input_infos_[index], entry.shape).status());
    facts[index] = Fact::Of(facts[index].type, entry.shape);
  }
  return facts;
}

absl::Status Engine::FindBoxes(const SessionOptions& options) {
  INFER_ASSIGN_OR_RETURN(const std::vector<Fact> most, FactsFor(options.max_shapes));
  std::vector<int> bounded;
  for (const InputShape& entry : options.max_shapes)
    bounded.push_back(input_ports_.Find(entry.input));
  std::ranges::sort(bounded);
  bounded.erase(std::ranges::unique(bounded).begin(), bounded.end());
  std::vector<SizeBox> ranges;
  for (const ShapeSet& set : options.shapes.empty() ? std::vector<ShapeSet>(1) : options.shapes) {
    INFER_ASSIGN_OR_RETURN(const std::vector<Fact> facts, FactsFor(set));
    SizeBox range(facts);
    for (const int input : bounded) range.Bound(input, input_infos_[input], most[input].shape);
    if (!range.is_bounded() || std::ranges::all_of(facts, &Fact::ranked)) {
      INFER_RETURN_IF_ERROR(AddBox(
          SizeBox(facts),
          !options.shapes.empty() ? "it needs a shape in every set of SessionOptions::shapes"
          : options.realtime ? "`realtime` needs its shape in SessionOptions::shapes or max_shapes"
                             : ""));
    } else {
      TakeFirstShapes(facts);
    }
    if (range.is_bounded() && std::ranges::count(ranges, range) == 0) ranges.push_back(range);
  }
  for (SizeBox& range : ranges) {
    INFER_RETURN_IF_ERROR(
        AddBox(std::move(range), "it needs a shape in SessionOptions::max_shapes too"));
  }
  return absl::OkStatus();
}

// An input keeps the first shape that it is given.
void Engine::TakeFirstShapes(const std::vector<Fact>& facts) {
  for (size_t i = 0; i < facts.size(); ++i) {
    Input& input = inputs_[i];
    if (!facts[i].ranked || std::exchange(input.has_shape, true)) continue;
    input.shape = facts[i].shape;
    input.size = facts[i].count();
    if (input.carried_from >= 0) input.state = Input::State::kOwned;
  }
}

// A box that lacks an input is an error if there is a remedy to name.
absl::Status Engine::AddBox(SizeBox box, std::string_view remedy) {
  const std::vector<Fact>& facts = box.largest();
  TakeFirstShapes(facts);
  for (size_t i = 0; i < facts.size(); ++i) {
    const size_t bytes = std::max(facts[i].ranked ? facts[i].bytes() : 0, inputs_[i].bytes());
    if (inputs_[i].has_shape)
      INFER_RETURN_IF_ERROR(machine_.account.Reserve(inputs_[i].buffer, bytes));
  }
  const auto open = std::ranges::find(facts, false, &Fact::ranked);
  if (open != facts.end()) {
    if (remedy.empty()) return absl::OkStatus();
    const PortInfo& info = input_infos_[open - facts.begin()];
    return Invalid("input '", info.name, "' is ",
                   info.shape ? ToString(*info.shape) : "of unknown rank", ", so ", remedy);
  }
  std::vector<const Shape*> shapes;
  shapes.reserve(facts.size());
  for (const Fact& fact : facts) shapes.push_back(&fact.shape);
  INFER_RETURN_IF_ERROR(CheckSharedDims(shapes));
  boxes_.push_back(std::move(box));
  return absl::OkStatus();
}

absl::StatusOr<CacheFinder> Engine::PrepareBox(const SizeBox& box) {
  // Sizing a plan takes some 0.3 microseconds for each node.
  constexpr int64_t kMostNodesToSize = 1 << 21;
  constexpr int64_t kFewestPoints = 1 << 11;
  ProgramSize size = {.nodes = 32};
  size.Add(program());
  const int64_t most_points = std::max(kMostNodesToSize / size.nodes, kFewestPoints);
  const bool tries_counts = (machine_.target.realtime || box.is_bounded()) && size.counts > 0 &&
                            size.counts <= kMostCounts;
  absl::Status first_error;
  absl::Status fatal;
  bool any_fits = false;
  CacheFinder finder(box, carried_);
  const auto visit = [&](const std::vector<Fact>& facts, int64_t points) {
    machine_.rehearsal = {.points = points};
    if (tries_counts) {
      // Each outcome is held until it has been followed.
      const double share =
          std::min(static_cast<double>(most_points) / static_cast<double>(points), 1e4);
      machine_.rehearsal.count_values = std::max<int64_t>(
          std::llround(std::pow(share, 1 / static_cast<double>(size.counts))), kFewestCountValues);
    }
    const absl::StatusOr<Forecast> forecast = Prepare(facts);
    if (forecast.ok() && !forecast->outcomes.empty()) finder.Add(facts, forecast->outcomes[0]);
    any_fits |= forecast.ok();
    // The model need not take every size within a bound.
    (absl::IsInvalidArgument(forecast.status()) ? first_error : fatal).Update(forecast.status());
    return fatal.ok() && (!forecast.ok() || forecast->obstacle.empty());
  };
  INFER_RETURN_IF_ERROR(
      box.Visit(shared_dims_, tries_counts ? most_points / 16 : most_points, visit));
  INFER_RETURN_IF_ERROR(any_fits || !fatal.ok() ? fatal : first_error);
  return finder;
}

absl::Status Engine::PrepareMet(MetShapes& met) {
  ProgramSize size;
  size.Add(program());
  machine_.rehearsal = {.was_met = true,
                        .count_values = size.counts <= kMostCounts ? kFewestCountValues : 0};
  for (const MetShapes::Inputs& inputs : met.List()) {
    // A model that does not take them, or not their largest counts, fails only the Runs that have
    // them.
    std::vector<Fact> facts = inputs;
    for (const Tensor& saved : ModelData::Of(model_).saved_values)
      facts.push_back(Fact::Of(saved.type(), saved.shape()));
    const absl::Status status = Prepare(std::move(facts)).status();
    if (!absl::IsInvalidArgument(status) && !(size.counts > 0 && absl::IsResourceExhausted(status)))
      INFER_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Fact>> Engine::Rehearse(const ShapeSet& set) {
  INFER_ASSIGN_OR_RETURN(std::vector<Fact> facts, FactsFor(set));
  for (size_t i = 0; i < facts.size(); ++i) {
    if (facts[i].ranked) continue;
    if (!inputs_[i].has_shape) return NotReady("input '", input_infos_[i].name, "' has no value");
    facts[i] = Fact::Of(facts[i].type, inputs_[i].shape);
  }
  // Sizing a plan changes the shapes that the last results show, and a tape may move.
  succeeded_ = false;
  inputs_changed_ = true;
  machine_.rehearsal = {.points = 2};
  INFER_ASSIGN_OR_RETURN(Forecast forecast, Prepare(std::move(facts), /*shows_state=*/false));
  noted_growths_ = machine_.growths();
  return forecast.outcomes.empty() ? std::vector<Fact>() : std::move(forecast.outcomes[0]);
}

// The outcomes have the shapes that the model declares.
absl::StatusOr<Forecast> Engine::Prepare(std::vector<Fact> facts, bool shows_state) {
  for (const Tape& tape : tapes_) {
    Shape& shape = facts[tape.slide().ports.input].shape;
    shape = tape.Kept(shape);
  }
  INFER_ASSIGN_OR_RETURN(Forecast forecast, executor_.Prepare(facts));
  const bool realtime = machine_.target.realtime;
  if (realtime && !forecast.obstacle.empty()) {
    return NotReady("the model cannot run under `realtime`: ", forecast.obstacle);
  }
  const auto too_deep = [](const Fact& fact) { return fact.shape.size() > kInlineRank; };
  for (std::vector<Fact>& outcome : forecast.outcomes) {
    if (realtime &&
        (std::ranges::any_of(facts, too_deep) || std::ranges::any_of(outcome, too_deep))) {
      return NotReady("`realtime` takes inputs and outputs up to rank ", kInlineRank);
    }
    INFER_RETURN_IF_ERROR(ReserveOutputs(facts, outcome, shows_state));
  }
  return forecast;
}

absl::Status Engine::ReserveOutputs(const std::vector<Fact>& facts, std::vector<Fact>& outcome,
                                    bool shows_state) {
  // Carried state may be in use, if the number of threads has changed.
  const auto reserve = [&](Buffer& buffer, size_t bytes) {
    return machine_.account.Reserve(buffer, bytes, buffer.capacity());
  };
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Output& output = outputs_[i];
    Fact& result = outcome[i];
    if (Tape* tape = output.tape) {
      Buffer& buffer = tape->destination().buffer;
      const size_t room = tape->slides() ? Destination::RoomToSlide(
                                               facts[output.carried_to].bytes(), result.bytes())
                                         : result.bytes();
      INFER_RETURN_IF_ERROR(shows_state ? reserve(buffer, room)
                                        : machine_.account.ReserveUntouched(buffer, room));
      int64_t start = tape->slide().start;
      if (const int computed = tape->slide().start_output; computed >= 0) {
        INFER_RETURN_IF_ERROR(reserve(tape->start_destination().buffer, sizeof(int64_t)));
        if (outcome[computed].value) start = IntegerAt(outcome[computed].value, 0);
      }
      result.shape =
          tape->Declared(result.shape, Tape::RowsFrom(start, tape->RowsOf(result.shape)));
      if (!shows_state) continue;
    }
    size_t bytes = result.bytes();
    if (const int to = output.carried_to; to >= 0) {
      // The two buffers change places, so each must hold either.
      bytes = std::max(bytes, facts[to].bytes());
      INFER_RETURN_IF_ERROR(reserve(inputs_[to].buffer, bytes));
    }
    INFER_RETURN_IF_ERROR(reserve(output.destination.buffer, bytes));
  }
  return absl::OkStatus();
}

void Engine::EmptyCaches(const SizeBox& box, const CacheFinder& finder) {
  for (size_t i = 0; i < carried_.size(); ++i) {
    Input& input = inputs_[carried_[i].input];
    if (input.shape != box.largest()[carried_[i].input].shape || !input.growing_axes.empty())
      continue;
    input.growing_axes = finder.AxesOf(i);
    input.shape = input.EmptyShape();
    input.size = Count(input.shape);
  }
}

// A small model's first Run would otherwise be mostly page faults on code and misses on weights. A
// large one would not notice them, and would pay for a whole Run here.
void Engine::WarmUp() {
  constexpr double kMostFlops = 2e7;
  if (machine_.prepared_flops > kMostFlops || !IsPlain(program())) return;
  // Not every kind of work counts as flops.
  control_of_create_.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  const auto run = [&](const std::vector<Fact>& facts) -> absl::Status {
    for (size_t i = 0; i < facts.size(); ++i) {
      const Input& input = inputs_[i];
      executor_.input(i) = {facts[i].type, &facts[i].shape, input.buffer.data()};
      if (input.tape == nullptr) continue;
      INFER_RETURN_IF_ERROR(
          input.tape->Load(facts[i].shape, input.buffer.data(), machine_.account));
      executor_.input(i) = input.tape->state();
    }
    const ScopedFloatMode float_mode;
    return executor_.Run();
  };
  // Zeros need not be valid input.
  for (const SizeBox& box : boxes_) {
    run(box.largest()).IgnoreError();
    if (box.is_bounded()) run(box.Ones()).IgnoreError();
    machine_.workers->Dismiss();
  }
}

}  // namespace infer
