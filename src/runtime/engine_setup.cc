#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "base/replace_file.h"
#include "platform/slow_call.h"
#include "platform/thread_pool.h"
#include "runtime/engine.h"
#include "runtime/model_data.h"
#include "runtime/ports.h"

namespace infer {
namespace {

constexpr int kMostThreads = 4096;

// Exporters also write "?", "-1" or "None" for dimensions that have nothing to do with each other.
bool IsRealName(const std::string& name) {
  return !name.empty() && std::isalpha(static_cast<unsigned char>(name[0])) != 0 && name != "None";
}

absl::StatusOr<std::vector<Update>> FindCarried(const Model& model,
                                                const std::vector<Carry>& carries) {
  std::vector<Update> carried;
  std::vector<bool> is_taken(model.inputs().size() + model.outputs().size());
  for (const Carry& carry : carries) {
    INFER_ASSIGN_OR_RETURN(const int from, model.OutputIndex(carry.output));
    INFER_ASSIGN_OR_RETURN(const int to, model.InputIndex(carry.input));
    const PortInfo& output = model.outputs()[from];
    const PortInfo& input = model.inputs()[to];
    if (output.type != input.type) {
      return Invalid("cannot carry output '", output.name, "', which is ", output.type,
                     ", to input '", input.name, "', which is ", input.type);
    }
    if (is_taken[to] || is_taken[model.inputs().size() + from]) {
      return Invalid("output '", output.name, "' or input '", input.name,
                     "' is in SessionOptions::carry twice");
    }
    is_taken[to] = is_taken[model.inputs().size() + from] = true;
    carried.push_back({to, from});
  }
  return carried;
}

Precision PrecisionFor(const SessionOptions& options, const Cpu& cpu) {
  const bool multiplies_bytes = cpu.isa == Isa::kNeon ? cpu.vnni : cpu.isa != Isa::kScalar;
  const bool is_available = options.precision == Precision::kI8
                                ? multiplies_bytes
                                : cpu.bf16 && options.backend != Backend::kXnnpack;
  return is_available && options.backend != Backend::kReference ? options.precision
                                                                : Precision::kF32;
}

bool HasStrings(const std::vector<Fact>& facts) {
  return std::ranges::any_of(facts, [](const Fact& fact) { return IsString(fact.type); });
}

}  // namespace

Engine::Engine(const Model& model, Target target, std::optional<SlidingProgram> sliding)
    : model_(model),
      input_ports_(ModelData::Of(model).inputs),
      output_ports_(ModelData::Of(model).outputs),
      input_infos_(ModelData::Of(model).all_inputs),
      output_infos_(ModelData::Of(model).all_outputs),
      sliding_(std::move(sliding)),
      machine_{.target = std::move(target),
               .account = MemoryAccount(ModelData::Of(model).limits.max_memory_bytes),
               .control = &control_of_create_},
      executor_(program(), machine_),
      inputs_(input_infos_.size()),
      outputs_(output_infos_.size()) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    inputs_[i].info = &input_infos_[i];
    input_shapes_.push_back(&inputs_[i].shape);
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    outputs_[i].destination.name = output_infos_[i].name;
    executor_.SetDestination(i, &outputs_[i].destination);
    if (IsString(output_infos_[i].type)) string_outputs_.push_back(static_cast<int>(i));
  }
  FindSharedDims();
}

const Program& Engine::program() const {
  return sliding_ ? sliding_->program : ModelData::Of(model_).program;
}

absl::StatusOr<std::unique_ptr<Engine>> Engine::Create(const Model& model,
                                                       const SessionOptions& options,
                                                       RunControl& control, MetShapes& met) {
  if (options.threads < 0 || options.threads > kMostThreads) {
    return Invalid("SessionOptions::threads is ", options.threads, "; expected 0 to ",
                   kMostThreads);
  }
  const ModelData& data = ModelData::Of(model);
  for (const std::string& file : data.files) {
    if (options.tuning_cache.empty() || !IsSameFile(options.tuning_cache, file)) continue;
    return Invalid("SessionOptions::tuning_cache would overwrite '", file,
                   "', a file of the model");
  }
  INFER_ASSIGN_OR_RETURN(KernelChooser chooser, KernelChooser::Create(options));
  INFER_ASSIGN_OR_RETURN(const Cpu cpu, Cpu::Detect());
  INFER_ASSIGN_OR_RETURN(std::vector<Update> carried, FindCarried(model, options.carry));
  const bool has_strings = HasStrings(data.program.registers);
  if (options.realtime && has_strings)
    return NotReady(
        "the model cannot run under `realtime`: it has strings, whose size is not bounded");
  std::optional<SlidingProgram> sliding;
  if (options.backend != Backend::kReference && !has_strings) {
    INFER_ASSIGN_OR_RETURN(sliding, FindSlidingState(data.program, carried));
  }
  for (size_t i = 0; i < data.saved_values.size(); ++i) {
    carried.push_back({static_cast<int>(model.inputs().size() + i),
                       static_cast<int>(model.outputs().size() + i)});
  }
  std::unique_ptr<Engine> engine(
      new Engine(model,
                 {std::move(chooser), data.store.get(), data.limits, cpu,
                  options.reorder_arithmetic, options.realtime, PrecisionFor(options, cpu),
                  /*steps_made=*/0, RandomSeries(options.seed)},
                 std::move(sliding)));

  engine->follows_budget_ = options.threads == 0 && !options.realtime;
  if (engine->follows_budget_ || options.threads > 1) ThreadPool::Get().DetectBudget();
  INFER_RETURN_IF_ERROR(engine->MakeWorkerGroup(
      engine->follows_budget_ ? ThreadPool::Get().budget_threads() : std::max(options.threads, 1)));
  engine->SetUpCarry(carried);
  INFER_RETURN_IF_ERROR(engine->FindBoxes(options));
  for (const SizeBox& box : engine->boxes_) {
    INFER_ASSIGN_OR_RETURN(const CacheFinder finder, engine->PrepareBox(box));
    engine->EmptyCaches(box, finder);
  }
  INFER_RETURN_IF_ERROR(engine->PrepareMet(met));
  engine->RestoreVariables();
  engine->WarmUp();
  engine->machine_.control = &control;
  engine->met_ = &met;
  engine->noted_growths_ = engine->machine_.growths();
  return engine;
}

absl::Status Engine::MakeWorkerGroup(int threads) {
  INFER_ASSIGN_OR_RETURN(machine_.workers,
                         WorkerGroup::Create(std::min(threads, kMostThreads), follows_budget_));
  machine_.target.cpu.cores = machine_.workers->seats();
  return absl::OkStatus();
}

// A budget that shrinks only leaves seats empty. One that grows needs scratch space for more
// threads.
absl::Status Engine::FollowBudget() {
  ThreadPool& pool = ThreadPool::Get();
  pool.FollowBudget();
  if (!follows_budget_ ||
      std::min(pool.budget_threads(), kMostThreads) <= machine_.workers->seats())
    return absl::OkStatus();
  return SlowCall(machine_.target.limits, [&] {
    INFER_RETURN_IF_ERROR(MakeWorkerGroup(pool.budget_threads()));
    machine_.is_steady = false;
    executor_.Forget();
    for (const SizeBox& box : boxes_) INFER_RETURN_IF_ERROR(PrepareBox(box).status());
    return absl::OkStatus();
  });
}

void Engine::SetUpCarry(std::span<const Update> carried) {
  carried_.assign(carried.begin(), carried.end());
  for (const auto [input, output] : carried) {
    outputs_[output].carried_to = input;
    inputs_[input].carried_from = output;
  }
  for (const SlidingState& state : sliding_ ? sliding_->states : std::span<SlidingState>()) {
    const auto [input, output] = state.ports;
    Tape& tape = tapes_.emplace_back(state, input_infos_[input].type, machine_.target.cpu.isa);
    inputs_[input].tape = outputs_[output].tape = &tape;
    executor_.SetDestination(output, &tape.destination());
    if (state.start_output >= 0)
      executor_.SetDestination(state.start_output, &tape.start_destination());
  }
  for (const auto [input, output] : carried) {
    Tape* tape = inputs_[input].tape;
    passes_.push_back(tape != nullptr ? Pass{&executor_.input(input), &tape->destination(), nullptr}
                                      : Pass{&executor_.input(input), &outputs_[output].destination,
                                             &inputs_[input]});
  }
  const std::vector<Stage>& stages = program().stages;
  can_be_steady_ =
      stages.size() == 1 && stages[0].kind == Stage::Kind::kSegment &&
      std::ranges::all_of(stages[0].value_readers, &std::string::empty) &&
      !HasStrings(stages[0].graph.values) && string_outputs_.empty() &&
      std::ranges::all_of(tapes_, [](const Tape& tape) { return tape.slide().start_output < 0; });
}

void Engine::FindSharedDims() {
  std::map<std::string_view, std::pair<int, int>> first;
  for (int input = 0; input < std::ssize(input_infos_); ++input) {
    const PortInfo& info = input_infos_[input];
    if (!info.shape || info.shape->size() != info.dim_names.size()) continue;
    for (int axis = 0; axis < info.shape->rank(); ++axis) {
      if (!IsRealName(info.dim_names[axis])) continue;
      const auto [other, other_axis] =
          first.try_emplace(info.dim_names[axis], input, axis).first->second;
      if (other != input) shared_dims_.push_back({{other, input}, {other_axis, axis}});
    }
  }
}

}  // namespace infer
