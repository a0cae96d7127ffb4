#include "tests/support/plan_audit.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <utility>

#include "base/buffer.h"
#include "base/elements.h"
#include "base/errors.h"
#include "ops/movement/movement.h"
#include "plan/arena_planner.h"
#include "plan/specialize.h"
#include "platform/worker_group.h"
#include "runtime/model_data.h"

namespace infer::test {
namespace {

// Notes the buffers that a kernel is called with.
class Spy final : public Kernel {
 public:
  Spy(std::unique_ptr<Kernel> kernel, Call& seen) : kernel_(std::move(kernel)), seen_(seen) {
    traits_ = kernel_->traits();
  }

  absl::Status Run(const Call& call, int phase, int64_t chunk) override {
    seen_ = call;
    return kernel_->Run(call, phase, chunk);
  }

 private:
  std::unique_ptr<Kernel> kernel_;
  Call& seen_;
};

// Offsets count from the start of one block that holds the inputs, the outputs and the arena. Step
// s spans the times 2s and 2s + 1. Results start at the second, so an operand that ends at the
// first can give its place to one.
class Auditor final : public StepObserver {
 public:
  Auditor(const Graph& graph, const std::vector<StepValues>& values, int threads,
          PlanCensus& census)
      : graph_(graph),
        values_(values),
        threads_(threads),
        census_(census),
        producers_(graph.values.size()),
        joins_(graph.values.size()),
        buffers_of_(graph.values.size()) {
    for (const Node& node : graph.nodes) {
      for (const ValueId id : node.outputs) producers_[id] = &node;
      if (node.op.As<op::Concat>() == nullptr) continue;
      for (const ValueId id : node.inputs) joins_[id] = &node;
    }
    for (const StepValues& step : values) {
      for (const ValueId id : step.inputs) {
        if (id != kNoValue) joins_[id] = nullptr;
      }
    }
  }

  absl::StatusOr<std::vector<Tensor>> Run(Plan& plan, const std::vector<Tensor>& inputs) {
    std::vector<int64_t> ports;
    for (const ValueIds* ids : {&graph_.inputs, &graph_.outputs}) {
      for (const ValueId id : *ids) {
        ports.push_back(size_);
        size_ += RoundUp(BytesOf(id), kBufferAlignment);
      }
    }
    const int64_t arena = std::exchange(size_, size_ + plan.arena_bytes(threads_));
    seat_bytes_ = static_cast<int64_t>(plan.arena_bytes(1) - plan.arena_bytes(0));
    // As a session does, for the vendor kernels that read a little past their inputs.
    INFER_RETURN_IF_ERROR(memory_.Reserve(size_ + kBufferAlignment));
    std::memset(memory_.data(), 0xff, size_);
    std::vector<void*> slots = {memory_.data() + arena};
    for (const int64_t offset : ports) slots.push_back(memory_.data() + offset);
    const int end = 2 * static_cast<int>(values_.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      std::memcpy(memory_.data() + ports[i], inputs[i].data(), inputs[i].bytes());
      buffers_of_[graph_.inputs[i]] = {Add(ports[i], BytesOf(graph_.inputs[i]), -1, end)};
    }
    before_.assign(memory_.data(), memory_.data() + size_);

    for (Step& step : const_cast<std::vector<Step>&>(plan.steps()))
      step.kernel = std::make_unique<Spy>(std::move(step.kernel), call_);
    INFER_ASSIGN_OR_RETURN(const std::unique_ptr<WorkerGroup> workers,
                           WorkerGroup::Create(1, false));
    INFER_RETURN_IF_ERROR(plan.Run(slots.data(), *workers, {.observer = this}));

    std::vector<Tensor> outputs;
    for (const ValueId id : graph_.outputs) {
      const Fact& fact = graph_.values[id];
      const int64_t offset = ports[inputs.size() + outputs.size()];
      if (const auto copy = output_copies_.find(offset);
          copy == output_copies_.end() || copy->second != id) {
        Read(id, offset, end);
      }
      INFER_ASSIGN_OR_RETURN(outputs.emplace_back(),
                             Tensor::Copy({fact.type, fact.shape, memory_.data() + offset,
                                           static_cast<size_t>(fact.count())}));
    }
    INFER_RETURN_IF_ERROR(status_);
    if (HasOverlap(buffers_, {offsets_, size_})) return Internal("buffers in use together overlap");
    INFER_RETURN_IF_ERROR(CheckColumns());
    ++census_.plans;
    return outputs;
  }

  void OnStep(const Step& step, Time /*start*/, Time /*end*/) override {
    const Kernel::Traits& traits = step.kernel->traits();
    const ValueIds& inputs = values_[now_ / 2].inputs;
    const ValueIds& outputs = values_[now_ / 2].outputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::optional<int64_t> offset = OffsetOf(call_.inputs[i]);
      if (inputs[i] == kNoValue || !offset) continue;  // A constant lies outside the block.
      const bool gives_place = i < 32 && (traits.in_place >> i & 1U) != 0 &&
                               call_.inputs[i] == call_.outputs[0] &&
                               BytesOf(inputs[i]) == BytesOf(outputs[0]);
      census_.in_place += gives_place ? 1 : 0;
      Read(inputs[i], *offset, gives_place ? now_ : now_ + 1);
    }
    if (outputs.empty()) {
      const int64_t offset = Claim(call_.outputs[0], BytesOf(inputs[0]));
      Add(offset, BytesOf(inputs[0]), now_ + 1, 2 * static_cast<int>(values_.size()));
      output_copies_[offset] = inputs[0];
    }
    for (size_t i = 0; i < outputs.size(); ++i) WriteResult(outputs[i], inputs, call_.outputs[i]);
    if (const auto bytes = static_cast<int64_t>(traits.workspace_bytes); bytes > 0) {
      Add(Claim(call_.workspace, bytes), bytes, now_, now_ + 1);
      ++census_.workspaces;
    }
    if (const auto bytes = static_cast<int64_t>(traits.scratch_bytes); bytes > 0) {
      const int64_t offset = Claim(call_.scratch, bytes);
      for (int seat = 0; seat < threads_; ++seat)
        Add(offset + seat * seat_bytes_, bytes, now_, now_ + 1);
      ++census_.scratches;
    }
    census_.chains += traits.name.find(" > ") != std::string::npos ? 1 : 0;
    if (size_ > 0 && std::memcmp(before_.data(), memory_.data(), size_) != 0)
      Fail(Cat(traits.name, " writes outside its buffers"));
    now_ += 2;
  }

 private:
  // The parts of a Concat whose rows alternate, each by its first row.
  struct Columns {
    int64_t pitch = 0;
    std::vector<Lifetime> rows;
    std::vector<int64_t> offsets;
  };

  int64_t BytesOf(ValueId id) const { return static_cast<int64_t>(graph_.values[id].bytes()); }
  void Fail(std::string_view what) { status_.Update(Internal("step ", now_ / 2, ": ", what)); }

  std::optional<int64_t> OffsetOf(const void* pointer) const {
    const uintptr_t offset =
        reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(memory_.data());
    if (std::cmp_greater(offset, size_)) return std::nullopt;
    return static_cast<int64_t>(offset);
  }

  size_t Add(int64_t offset, int64_t bytes, int first, int last) {
    // The checker would take an empty buffer inside another for an overlap.
    offsets_.push_back(bytes > 0 ? offset : 0);
    buffers_.push_back({bytes, first, last});
    return buffers_.size() - 1;
  }

  // Lets the present step change these bytes, and gives their offset.
  int64_t Claim(const void* pointer, int64_t bytes) {
    const std::optional<int64_t> offset = OffsetOf(pointer);
    if (!offset || *offset + bytes > size_) {
      Fail("it writes outside the arena and the outputs");
      return 0;
    }
    std::copy_n(memory_.data() + *offset, bytes, before_.begin() + *offset);
    return *offset;
  }

  void WriteResult(ValueId id, const ValueIds& operands, const void* pointer) {
    // A step fills part of a Concat by copying its one operand there, or if no step reads its
    // result.
    const bool copies = producers_[id]->op.As<op::Concat>() != nullptr && operands[1] == kNoValue &&
                        BytesOf(operands[0]) < BytesOf(id);
    const Node* concat = copies ? producers_[id] : joins_[id];
    const int64_t bytes = BytesOf(copies ? operands[0] : id);
    int64_t rows = 1;
    if (concat != nullptr && bytes > 0) {
      const Shape& shape = graph_.values[id].shape;
      rows = Count(shape, 0, (concat->op.As<op::Concat>()->axis + shape.rank()) % shape.rank());
      if (!copies) ++(rows == 1 ? census_.concat_slices : census_.concat_columns);
    }
    if (rows == 1) {
      buffers_of_[id].push_back(Add(Claim(pointer, bytes), bytes, now_ + 1, now_ + 1));
      if (copies) copied_into_.push_back(id);
    } else {
      WriteColumns(concat->outputs[0], static_cast<const std::byte*>(pointer), rows, bytes / rows);
    }
  }

  // All the columns of a Concat count as one buffer, from the first that is written.
  void WriteColumns(ValueId whole, const std::byte* first, int64_t rows, int64_t row_bytes) {
    Columns& columns = columns_[whole];
    columns.pitch = BytesOf(whole) / rows;
    for (int64_t row = 1; row < rows; ++row) Claim(first + row * columns.pitch, row_bytes);
    const int64_t offset = columns.offsets.emplace_back(Claim(first, row_bytes));
    columns.rows.push_back({row_bytes});
    if (buffers_of_[whole].empty())
      buffers_of_[whole] = {Add(offset, BytesOf(whole), now_ + 1, now_ + 1)};
    const size_t buffer = buffers_of_[whole][0];
    offsets_[buffer] = std::ranges::min(columns.offsets);
    buffers_[buffer].last = now_ + 1;
  }

  absl::Status CheckColumns() const {
    for (const auto& [whole, columns] : columns_) {
      const int64_t end = std::ranges::min(columns.offsets) + columns.pitch;
      if (HasOverlap(columns.rows, {columns.offsets, end}))
        return Internal("the parts of a Concat overlap");
    }
    return absl::OkStatus();
  }

  // A value that no step wrote is a view of its first operand, or a Concat of parts that lie in it.
  void CollectBuffers(ValueId id, std::vector<size_t>& buffers) const {
    buffers.insert(buffers.end(), buffers_of_[id].begin(), buffers_of_[id].end());
    const Node* node = producers_[id];
    const bool written = !buffers_of_[id].empty() && std::ranges::count(copied_into_, id) == 0;
    if (node == nullptr || written) return;
    if (node->op.As<op::Concat>() == nullptr) return CollectBuffers(node->inputs[0], buffers);
    for (const ValueId part : node->inputs) CollectBuffers(part, buffers);
  }

  void Read(ValueId id, int64_t offset, int time) {
    const int64_t bytes = BytesOf(id);
    if (bytes == 0) return;
    const Node* node = producers_[id];
    if (node != nullptr && buffers_of_[id].empty() && node->op.As<op::Concat>() == nullptr)
      ++census_.views;
    std::vector<size_t> buffers;
    CollectBuffers(id, buffers);
    std::ranges::sort(buffers);
    buffers.erase(std::ranges::unique(buffers).begin(), buffers.end());
    int64_t found = 0;
    for (const size_t i : buffers) {
      const int64_t shared =
          std::min(offset + bytes, offsets_[i] + buffers_[i].bytes) - std::max(offset, offsets_[i]);
      if (shared <= 0) continue;
      found += shared;
      buffers_[i].last = std::max(buffers_[i].last, time);
    }
    if (found != bytes) Fail(Cat("value ", id, " is read where it was not written"));
  }

  const Graph& graph_;
  const std::vector<StepValues>& values_;
  int threads_;
  PlanCensus& census_;
  // By value.
  std::vector<const Node*> producers_;
  std::vector<const Node*> joins_;  // The Concat that is its only way to a step.
  std::vector<std::vector<size_t>> buffers_of_;

  ValueIds copied_into_;
  std::map<ValueId, Columns> columns_;
  std::map<int64_t, ValueId> output_copies_;  // By offset.
  std::vector<Lifetime> buffers_;
  std::vector<int64_t> offsets_;

  Buffer memory_;
  std::vector<std::byte> before_;  // The block before the present step, but for what it claimed.
  int64_t size_ = 0;
  int64_t seat_bytes_ = 0;
  Call call_;
  int now_ = 0;
  absl::Status status_;
};

absl::StatusOr<std::vector<Tensor>> AuditSegment(const Stage& stage, Target& target,
                                                 const std::vector<Tensor>& inputs,
                                                 PlanCensus& census) {
  std::vector<Fact> facts;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Fact fact = Fact::Of(inputs[i]);
    facts.push_back(stage.value_readers[i].empty() ? fact.Like() : fact);
  }
  INFER_ASSIGN_OR_RETURN(const Graph graph, SpecializeFor(target, stage.graph, facts));
  Placement placement;
  INFER_ASSIGN_OR_RETURN(const std::unique_ptr<Plan> plan, Lower(graph, target, {}, &placement));
  auto outputs = AuditPlan(graph, *plan, placement.steps, target.cpu.cores, inputs, census);
  if (!outputs.ok()) return Annotate(outputs.status(), ToString(graph));
  return outputs;
}

// No results if it meets a Loop.
absl::StatusOr<std::vector<Tensor>> AuditProgram(const Program& program, Target& target,
                                                 std::span<const Tensor> inputs,
                                                 PlanCensus& census) {
  std::vector<Tensor> registers;
  for (const Fact& fact : program.registers) registers.push_back(fact.value);
  for (size_t i = 0; i < program.inputs.size(); ++i) registers[program.inputs[i]] = inputs[i];
  const auto gather = [&](const ValueIds& ids) {
    std::vector<Tensor> tensors;
    for (const ValueId id : ids) tensors.push_back(registers[id]);
    return tensors;
  };
  for (const Stage& stage : program.stages) {
    const std::vector<Tensor> operands = gather(stage.inputs);
    std::vector<Tensor> results;
    if (stage.kind == Stage::Kind::kSegment) {
      INFER_ASSIGN_OR_RETURN(results, AuditSegment(stage, target, operands, census));
    } else if (stage.kind == Stage::Kind::kIf) {
      const bool first = IntegerAt(operands[0], 0) != 0;
      const auto taken = std::span(operands).subspan(first ? 1 : 1 + stage.bodies[0].inputs.size());
      INFER_ASSIGN_OR_RETURN(results,
                             AuditProgram(stage.bodies[first ? 0 : 1], target, taken, census));
    }
    if (results.size() != stage.outputs.size()) return std::vector<Tensor>();
    for (size_t i = 0; i < results.size(); ++i) registers[stage.outputs[i]] = results[i];
  }
  return gather(program.outputs);
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> AuditPlan(const Graph& graph, Plan& plan,
                                              const std::vector<StepValues>& values, int threads,
                                              const std::vector<Tensor>& inputs,
                                              PlanCensus& census) {
  return Auditor(graph, values, threads, census).Run(plan, inputs);
}

absl::Status AuditPlans(const Model& model, const SessionOptions& options,
                        const std::vector<Tensor>& inputs, PlanCensus& census) {
  const ModelData& data = ModelData::Of(model);
  INFER_ASSIGN_OR_RETURN(KernelChooser chooser, KernelChooser::Create(options));
  Target target = {.chooser = std::move(chooser), .store = data.store.get()};
  INFER_ASSIGN_OR_RETURN(target.cpu, Cpu::Detect());
  target.cpu.cores = options.threads;
  return AuditProgram(data.program, target, inputs, census).status();
}

}  // namespace infer::test
