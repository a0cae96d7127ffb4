#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>
#include <utility>

#include "base/errors.h"
#include "base/replace_file.h"
#include "graph/control_flow.h"
#include "platform/float_mode.h"
#include "platform/slow_call.h"
#include "platform/thread_pool.h"
#include "runtime/model_data.h"
#include "runtime/ports.h"
#include "runtime/session_impl.h"

namespace infer {
namespace {

constexpr int kMostThreads = 4096;

bool IsStatic(const PortInfo& port) {
  return port.shape && std::ranges::count(*port.shape, kUnknownDim) == 0;
}

// Exporters also write "?", "-1" or "None" for dimensions that have nothing to do with each other.
bool IsRealName(const std::string& name) {
  return !name.empty() && std::isalpha(static_cast<unsigned char>(name[0])) != 0 && name != "None";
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

}  // namespace

absl::StatusOr<Session> Session::Create(const Model& model, const SessionOptions& options) {
  return SlowCall(ModelData::Of(model).limits, [&]() -> absl::StatusOr<Session> {
    INFER_ASSIGN_OR_RETURN(std::unique_ptr<Impl> impl, Impl::Create(model, options));
    return Session(std::move(impl));
  });
}

Session::Impl::Impl(const Model& model, Target target)
    : model_(model),
      input_ports_(ModelData::Of(model).inputs),
      output_ports_(ModelData::Of(model).outputs),
      input_infos_(model.inputs()),
      output_infos_(model.outputs()),
      machine_{std::move(target), MemoryAccount(ModelData::Of(model).limits.max_memory_bytes)},
      executor_(ModelData::Of(model).program, machine_),
      inputs_(input_infos_.size()),
      outputs_(output_infos_.size()) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    inputs_[i].info = &input_infos_[i];
    input_shapes_.push_back(&inputs_[i].shape);
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    outputs_[i].destination.name = output_infos_[i].name;
    executor_.SetDestination(i, &outputs_[i].destination);
  }
  FindSharedDims();
}

absl::StatusOr<std::unique_ptr<Session::Impl>> Session::Impl::Create(
    const Model& model, const SessionOptions& options) {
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
  const bool has_bf16 =
      cpu.bf16 && options.backend != Backend::kXnnpack && options.backend != Backend::kReference;
  std::unique_ptr<Impl> impl(new Impl(
      model, {std::move(chooser), &data.store, data.limits, cpu, options.reorder_arithmetic,
              options.realtime, has_bf16 ? options.precision : Precision::kF32}));

  impl->follows_budget_ = options.threads == 0 && !options.realtime;
  if (impl->follows_budget_ || options.threads > 1) ThreadPool::Get().DetectBudget();
  INFER_RETURN_IF_ERROR(impl->MakeWorkerGroup(
      impl->follows_budget_ ? ThreadPool::Get().budget_threads() : std::max(options.threads, 1)));
  for (const Carry& carry : options.carry) INFER_RETURN_IF_ERROR(impl->SetUpCarry(carry));
  INFER_RETURN_IF_ERROR(impl->PrepareKnownShapes(options.shapes));
  impl->WarmUp();
  return impl;
}

absl::Status Session::Impl::MakeWorkerGroup(int threads) {
  INFER_ASSIGN_OR_RETURN(machine_.workers,
                         WorkerGroup::Create(std::min(threads, kMostThreads), follows_budget_));
  machine_.target.cpu.cores = machine_.workers->seats();
  return absl::OkStatus();
}

// A budget that shrinks only leaves seats empty. One that grows needs scratch space for more
// threads.
absl::Status Session::Impl::FollowBudget() {
  ThreadPool& pool = ThreadPool::Get();
  pool.FollowBudget();
  if (!follows_budget_ ||
      std::min(pool.budget_threads(), kMostThreads) <= machine_.workers->seats())
    return absl::OkStatus();
  return SlowCall(machine_.target.limits, [&] {
    INFER_RETURN_IF_ERROR(MakeWorkerGroup(pool.budget_threads()));
    executor_.Forget();
    for (const std::vector<Fact>& facts : prepared_)
      INFER_RETURN_IF_ERROR(executor_.Prepare(facts).status());
    return absl::OkStatus();
  });
}

absl::Status Session::Impl::SetUpCarry(const Carry& carry) {
  INFER_ASSIGN_OR_RETURN(const int from, model_.OutputIndex(carry.output));
  INFER_ASSIGN_OR_RETURN(const int to, model_.InputIndex(carry.input));
  const PortInfo& output = output_infos_[from];
  const PortInfo& input = input_infos_[to];
  if (output.type != input.type) {
    return Invalid("cannot carry output '", output.name, "', which is ", output.type,
                   ", to input '", input.name, "', which is ", input.type);
  }
  if (outputs_[from].carried_to >= 0 || inputs_[to].carried_from >= 0) {
    return Invalid("output '", output.name, "' or input '", input.name,
                   "' is in SessionOptions::carry twice");
  }
  outputs_[from].carried_to = to;
  inputs_[to].carried_from = from;
  has_carry_ = true;
  return absl::OkStatus();
}

void Session::Impl::FindSharedDims() {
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

// Every input's fact. One that neither the set nor the model fixes is not static.
absl::StatusOr<std::vector<Fact>> Session::Impl::FactsFor(const ShapeSet& set) const {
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

absl::Status Session::Impl::PrepareKnownShapes(const std::vector<ShapeSet>& sets) {
  for (const ShapeSet& set : sets.empty() ? std::vector<ShapeSet>(1) : sets) {
    INFER_ASSIGN_OR_RETURN(std::vector<Fact> facts, FactsFor(set));
    for (size_t i = 0; i < facts.size(); ++i) {
      Input& input = inputs_[i];
      if (!facts[i].ranked) continue;
      INFER_RETURN_IF_ERROR(machine_.account.Reserve(input.buffer, facts[i].bytes()));
      input.prepared.push_back(facts[i].shape);
      if (std::exchange(input.has_shape, true)) continue;
      input.shape = facts[i].shape;
      input.size = facts[i].count();
      if (input.carried_from >= 0) input.state = Input::State::kOwned;
    }
    const auto open = std::ranges::find(facts, false, &Fact::ranked);
    if (open == facts.end()) {
      INFER_RETURN_IF_ERROR(Prepare(facts));
      prepared_.push_back(std::move(facts));
    } else if (!sets.empty() || machine_.target.realtime) {
      const PortInfo& info = input_infos_[open - facts.begin()];
      return Invalid(
          "input '", info.name, "' is ", info.shape ? ToString(*info.shape) : "of unknown rank",
          ", so ",
          sets.empty() ? "`realtime` needs its shape in" : "it needs a shape in every set of",
          " SessionOptions::shapes");
    }
  }
  return absl::OkStatus();
}

absl::Status Session::Impl::Prepare(const std::vector<Fact>& facts) {
  std::vector<const Shape*> shapes;
  shapes.reserve(facts.size());
  for (const Fact& fact : facts) shapes.push_back(&fact.shape);
  INFER_RETURN_IF_ERROR(CheckSharedDims(shapes));
  INFER_ASSIGN_OR_RETURN(const Forecast forecast, executor_.Prepare(facts));
  const bool realtime = machine_.target.realtime;
  if (realtime && !forecast.obstacle.empty()) {
    return NotReady("the model cannot run under `realtime`: ", forecast.obstacle);
  }
  const auto too_deep = [](const Fact& fact) { return fact.shape.size() > kInlineRank; };
  for (const std::vector<Fact>& outcome : forecast.outcomes) {
    if (realtime &&
        (std::ranges::any_of(facts, too_deep) || std::ranges::any_of(outcome, too_deep))) {
      return NotReady("`realtime` takes inputs and outputs up to rank ", kInlineRank);
    }
    for (size_t i = 0; i < outcome.size(); ++i) {
      size_t bytes = outcome[i].bytes();
      if (const int to = outputs_[i].carried_to; to >= 0) {
        // The two buffers change places, so each must hold either.
        bytes = std::max(bytes, facts[to].bytes());
        INFER_RETURN_IF_ERROR(machine_.account.Reserve(inputs_[to].buffer, bytes));
      }
      INFER_RETURN_IF_ERROR(machine_.account.Reserve(outputs_[i].destination.buffer, bytes));
    }
  }
  return absl::OkStatus();
}

// A small model's first Run would otherwise be mostly page faults on code and misses on weights. A
// large one would not notice them, and would pay for a whole Run here.
void Session::Impl::WarmUp() {
  constexpr double kMostFlops = 2e7;
  if (machine_.prepared_flops > kMostFlops || !IsPlain(ModelData::Of(model_).program)) return;
  // Not every kind of work counts as flops.
  machine_.control.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  for (const std::vector<Fact>& facts : prepared_) {
    for (size_t i = 0; i < facts.size(); ++i) {
      executor_.input(i) = {facts[i].type, &facts[i].shape, inputs_[i].buffer.data()};
    }
    const ScopedFloatMode float_mode;
    executor_.Run().IgnoreError();  // Zeros need not be valid input.
    machine_.workers->Dismiss();
  }
  machine_.control.deadline.reset();
}

}  // namespace infer
