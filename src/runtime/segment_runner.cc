#include <algorithm>
#include <cstring>

#include "base/errors.h"
#include "plan/specialize.h"
#include "platform/slow_call.h"
#include "runtime/stage_runner.h"

namespace infer {
namespace {

// The cache holds at most this many plans, and fewer if they are long: about 16 MB of steps. A plan
// holds no activations and no weights of its own.
constexpr size_t kMostPlans = 256;
constexpr size_t kMostSteps = 24'000;
constexpr size_t kFewestPlans = 4;
// Plans made for particular values, such as a count of boxes, rarely come round again.
constexpr size_t kMostValuePlans = 16;

// Keeps the plans of one segment, by the shapes and values that they were made for.
class SegmentRunner final : public StageRunner {
 public:
  SegmentRunner(const Stage& stage, Machine& machine)
      : stage_(stage),
        machine_(machine),
        slots_(Plan::kFirstInputSlot + stage.inputs.size() + stage.outputs.size()) {}

  absl::Status Run(std::span<Register> registers) override {
    if (current_ == nullptr || !Fits(*current_, registers)) [[unlikely]] {
      INFER_RETURN_IF_ERROR(Select(registers));
    }
    void** slot = slots_.data();
    *slot++ = machine_.arena.data();
    for (const ValueId id : stage_.inputs) *slot++ = const_cast<void*>(registers[id].tensor.data);
    Plan& plan = *current_->plan;
    for (size_t i = 0; i < stage_.outputs.size(); ++i) {
      Register& output = registers[stage_.outputs[i]];
      const Fact& fact = plan.outputs()[i];
      INFER_RETURN_IF_ERROR(
          output.destination->Fit(current_->output_bytes[i], fact.type, machine_.account));
      *slot = output.destination->data();
      output.tensor = {fact.type, &fact.shape, *slot++};
    }
    return plan.Run(slots_.data(), *machine_.workers, machine_.control);
  }

  absl::StatusOr<Forecast> Prepare(std::span<const Fact> inputs) override {
    std::vector<Fact> key;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (ByValue(i) && !inputs[i].value) {
        return Forecast{.obstacle = Cat(stage_.value_readers[i],
                                        ": the size of its result depends on the data")};
      }
      key.push_back(ByValue(i) ? inputs[i] : inputs[i].Like());
    }
    Entry* entry =
        Find([&](size_t i) { return TensorRef{key[i].type, &key[i].shape, key[i].value.data()}; });
    if (entry == nullptr) {
      INFER_ASSIGN_OR_RETURN(entry, Make(std::move(key)));
    }
    entry->pinned = true;
    return Forecast{.outcomes = {entry->plan->outputs()}};
  }

  void Forget() override {
    current_ = nullptr;
    entries_.clear();
  }

 private:
  struct Entry {
    std::vector<Fact> inputs;
    std::unique_ptr<Plan> plan;
    std::vector<size_t> output_bytes;
    bool pinned = false;
    uint64_t last_use = 0;
  };

  bool ByValue(size_t input) const { return !stage_.value_readers[input].empty(); }

  template <typename Input>
  static bool Matches(const Entry& entry, Input input) {
    for (size_t i = 0; i < entry.inputs.size(); ++i) {
      const Fact& made_for = entry.inputs[i];
      const TensorRef tensor = input(i);
      if (made_for.shape.size() != tensor.shape->size()) return false;
      for (size_t axis = 0; axis < made_for.shape.size(); ++axis) {
        if (made_for.shape[axis] != (*tensor.shape)[axis]) return false;
      }
      const size_t bytes = made_for.value ? made_for.value.bytes() : 0;
      if (bytes > 0 && std::memcmp(made_for.value.data(), tensor.data, bytes) != 0) return false;
    }
    return true;
  }

  bool Fits(const Entry& entry, std::span<const Register> registers) const {
    return Matches(entry, [&](size_t i) { return registers[stage_.inputs[i]].tensor; });
  }

  template <typename Input>
  Entry* Find(Input input) const {
    const auto found =
        std::ranges::find_if(entries_, [&](const auto& entry) { return Matches(*entry, input); });
    return found == entries_.end() ? nullptr : found->get();
  }

  [[gnu::noinline]] absl::Status Select(std::span<const Register> registers) {
    const auto input = [&](size_t i) { return registers[stage_.inputs[i]].tensor; };
    current_ = Find(input);
    if (current_ == nullptr) {
      std::vector<Fact> key;
      std::string shapes;
      for (size_t i = 0; i < stage_.inputs.size(); ++i) {
        const TensorRef tensor = input(i);
        key.push_back(Fact::Of(tensor.type, *tensor.shape));
        if (machine_.target.realtime) shapes += Cat(" ", *tensor.shape);
        if (!ByValue(i)) continue;
        const auto count = static_cast<size_t>(Count(*tensor.shape));
        INFER_ASSIGN_OR_RETURN(key.back().value,
                               Tensor::Copy({tensor.type, *tensor.shape, tensor.data, count}));
      }
      if (machine_.target.realtime) {
        return NotReady(
            "a realtime session runs only what Create prepared, and it has no plan for the shapes",
            shapes, "; list the inputs' shapes in SessionOptions::shapes");
      }
      INFER_ASSIGN_OR_RETURN(
          current_, SlowCall(machine_.target.limits, [&] { return Make(std::move(key)); }));
    }
    current_->last_use = ++clock_;
    return absl::OkStatus();
  }

  absl::StatusOr<Entry*> Make(std::vector<Fact> inputs) {
    Target& target = machine_.target;
    INFER_ASSIGN_OR_RETURN(const Graph graph, SpecializeFor(target, stage_.graph, inputs));
    auto entry = std::make_unique<Entry>(Entry{.inputs = std::move(inputs)});
    INFER_ASSIGN_OR_RETURN(entry->plan, Lower(graph, target));
    // One more line, for the vendor kernels that read a little past their inputs.
    INFER_RETURN_IF_ERROR(machine_.account.Reserve(
        machine_.arena, entry->plan->arena_bytes(target.cpu.cores) + kBufferAlignment));
    for (const Fact& fact : entry->plan->outputs()) entry->output_bytes.push_back(fact.bytes());
    for (const Step& step : entry->plan->steps())
      machine_.prepared_flops += step.kernel->traits().flops;
    // A model too small to share starts no thread.
    if (entry->plan->parallel()) INFER_RETURN_IF_ERROR(machine_.workers->Staff());
    machine_.parallel |= entry->plan->parallel();
    // Only now, so that the weight forms of an old plan pass to the new one.
    MakeRoomFor(*entry);
    return entries_.emplace_back(std::move(entry)).get();
  }

  void MakeRoomFor(const Entry& entry) {
    const bool by_value = std::ranges::any_of(entry.inputs, &Fact::is_constant);
    const size_t most = std::clamp(kMostSteps / (entry.plan->steps().size() + 1), kFewestPlans,
                                   by_value ? kMostValuePlans : kMostPlans);
    const auto evictable = [](const auto& old) { return !old->pinned; };
    while (std::cmp_greater_equal(std::ranges::count_if(entries_, evictable), most)) {
      entries_.erase(std::ranges::min_element(
          entries_, {}, [](const auto& old) { return std::pair(old->pinned, old->last_use); }));
      current_ = nullptr;
    }
  }

  const Stage& stage_;
  Machine& machine_;
  std::vector<void*> slots_;
  std::vector<std::unique_ptr<Entry>> entries_;
  Entry* current_ = nullptr;
  uint64_t clock_ = 0;
};

}  // namespace

std::unique_ptr<StageRunner> MakeSegmentRunner(const Stage& stage, Machine& machine) {
  return std::make_unique<SegmentRunner>(stage, machine);
}

}  // namespace infer
