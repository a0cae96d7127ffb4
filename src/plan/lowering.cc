#include "plan/lowering.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <unordered_set>
#include <utility>

#include "base/errors.h"
#include "kernels/chain.h"
#include "kernels/copy.h"
#include "kernels/weight_store.h"
#include "ops/movement/movement.h"
#include "plan/join_products.h"
#include "plan/storage_map.h"
#include "plan/views.h"

namespace infer {

class Lowering {
 public:
  Lowering(const Graph& graph, const SizedFacts& facts, Target& target)
      : graph_(graph),
        facts_(facts),
        target_(target),
        storage_(graph),
        uses_(graph.CountUses()),
        writers_(graph.values.size()) {}

  absl::StatusOr<std::unique_ptr<Plan>> Run(std::span<const Update> updates,
                                            Placement& placement) && {
    std::vector<std::vector<const Node*>> versions;
    for (const auto [input, output] : updates) {
      versions.push_back(UpdatesBetween(graph_, graph_.inputs[input], graph_.outputs[output]));
      updating_.insert(versions.back().begin(), versions.back().end());
    }
    for (const Node& node : graph_.nodes) {
      if (const absl::Status status = AddNode(node); !status.ok())
        return Annotate(status, Describe(node));
    }
    AddOutputs();
    ChainSteps();
    FindLifetimes();
    for (size_t i = 0; i < updates.size(); ++i) PlaceUpdate(updates[i], versions[i]);
    ShareBuffers();
    INFER_RETURN_IF_ERROR(Assemble(placement));
    return std::move(plan_);
  }

 private:
  // A step before its buffers have addresses.
  struct Draft {
    std::unique_ptr<Kernel> kernel;
    StepValues values;
    Sources sources;
    bool open = false;
    int64_t output_offset = 0;
    int output_slot = 0;  // Where a step with no outputs writes.
  };

  const Fact& fact(ValueId id) const { return facts_[id]; }
  int OutputSlot(size_t index) const {
    return Plan::kFirstInputSlot + static_cast<int>(graph_.inputs.size() + index);
  }

  absl::Status AddNode(const Node& node) {
    if (std::ranges::all_of(node.outputs, [&](ValueId id) { return fact(id).count() == 0; })) {
      return absl::OkStatus();
    }
    if (const std::optional<int64_t> offset = ViewOffset(graph_, node)) {
      storage_.Alias(node.outputs[0], node.inputs[0], *offset);
      return absl::OkStatus();
    }
    const auto is_open = [&](ValueId id) { return facts_.is_open(id); };
    const bool open =
        std::ranges::any_of(node.inputs, is_open) || std::ranges::any_of(node.outputs, is_open);
    const bool updates = updating_.contains(&node);
    if (const auto* concat = node.op.As<op::Concat>();
        concat != nullptr && !open && !updates && AddInPlaceConcat(node, *concat)) {
      return absl::OkStatus();
    }
    const SizedFacts::List in = facts_.OperandsOf(node);
    const SizedFacts::List out = facts_.ResultsOf(node);
    KernelRequest request = target_.RequestFor(node.op, {in}, {out});
    request.updates = updates;
    INFER_ASSIGN_OR_RETURN(std::unique_ptr<Kernel> kernel, target_.chooser.Choose(request, open));
    if (kernel == nullptr)
      return Unsupported("no kernel for ", node.op.name(), " giving ",
                         ToString(fact(node.outputs[0])));
    if (target_.realtime && kernel->traits().allocates) {
      return NotReady("its kernel may allocate, so the model cannot run under `realtime`");
    }
    StepValues values = {.inputs = node.inputs,
                         .outputs = node.outputs,
                         .node = &node,
                         .updates = updates && kernel->traits().starts_with_copy};
    for (size_t i = 0; i < std::min<size_t>(values.inputs.size(), 32); ++i) {
      if ((kernel->traits().absorbed >> i & 1U) == 0 || values.inputs[i] == kNoValue) continue;
      values.absorbed_elements +=
          static_cast<double>(fact(std::exchange(values.inputs[i], kNoValue)).count());
    }
    if (!open) writers_[node.outputs[0]] = kernel.get();
    drafts_.push_back({std::move(kernel), std::move(values), node.sources, open});
    return absl::OkStatus();
  }

  // Returns false, having done nothing, if no part can be written in place.
  bool AddInPlaceConcat(const Node& node, const op::Concat& concat) {
    const ValueId whole = node.outputs[0];
    const Shape& shape = fact(whole).shape;
    const int64_t axis = concat.axis < 0 ? concat.axis + shape.rank() : concat.axis;
    const int64_t rows = Count(shape, 0, axis);
    const auto pitch_bytes = static_cast<int64_t>(fact(whole).bytes()) / rows;
    std::vector<Draft> copies;
    bool any_in_place = false;
    int64_t offset = 0;
    for (const ValueId part : node.inputs) {
      const auto row_bytes = static_cast<int64_t>(fact(part).bytes()) / rows;
      if (row_bytes == 0) continue;
      // A part with gaps between its rows can have no other reader.
      if (storage_.IsFree(part) && (rows == 1 || (axis == shape.rank() - 1 && uses_[part] == 1 &&
                                                  writers_[part] != nullptr &&
                                                  writers_[part]->SetOutputPitch(shape.back())))) {
        storage_.PlaceInside(part, whole, offset);
        any_in_place = true;
      } else {
        copies.push_back({MakeCopyKernel(rows, row_bytes, pitch_bytes),
                          {{part}, {whole}},
                          node.sources,
                          false,
                          offset});
      }
      offset += row_bytes;
    }
    if (any_in_place) std::ranges::move(copies, std::back_inserter(drafts_));
    return any_in_place;
  }

  void AddOutputs() {
    int slot = OutputSlot(0);
    for (const ValueId id : graph_.outputs) {
      plan_->outputs_.push_back(fact(id));
      const auto bytes = static_cast<int64_t>(fact(id).bytes());
      if (storage_.IsFree(id)) {
        storage_.PlaceInSlot(id, slot);
      } else if (bytes > 0) {
        drafts_.push_back({.kernel = MakeCopyKernel(1, bytes, bytes),
                           .values = {{id}},
                           .open = facts_.is_open(id),
                           .output_slot = slot});
      }
      ++slot;
    }
  }

  static const RowKernel* RowsOf(const Draft& draft) {
    return draft.open ? nullptr : dynamic_cast<const RowKernel*>(draft.kernel.get());
  }

  // Joins runs of steps that can hand each other a few rows at a time. A run takes the place of its
  // last step, where all its operands exist.
  void ChainSteps() {
    std::vector<std::vector<int>> runs(drafts_.size());  // By last step.
    std::vector<int> writer(graph_.values.size(), -1);
    for (int step = 0; step < std::ssize(drafts_); ++step) {
      const Draft& draft = drafts_[step];
      if (RowsOf(draft) == nullptr) continue;
      const int before = writer[draft.values.inputs[0]];
      if (uses_[draft.values.outputs[0]] == 1) writer[draft.values.outputs[0]] = step;
      if (before >= 0) runs[step] = std::exchange(runs[before], {});
      runs[step].push_back(step);
    }
    for (const std::span<const int> run : runs) {
      if (run.size() < 2) continue;
      std::vector<const RowKernel*> stages;
      for (const int index : run) stages.push_back(RowsOf(drafts_[index]));
      for (const Interval part : ChooseChains(stages, target_.cpu)) {
        drafts_[run[part.end - 1]] = Chain(run.subspan(part.begin, part.size()));
      }
    }
    std::erase_if(drafts_, [](const Draft& draft) { return draft.kernel == nullptr; });
  }

  Draft Chain(std::span<const int> run) {
    Draft chain = {.values = {.outputs = drafts_[run.back()].values.outputs}};
    std::vector<std::unique_ptr<RowKernel>> stages;
    for (const int index : run) {
      Draft& draft = drafts_[index];
      draft.values.inputs.resize(kMinCallInputs, kNoValue);
      if (!stages.empty()) draft.values.inputs[0] = kNoValue;
      chain.values.inputs.insert(chain.values.inputs.end(), draft.values.inputs.begin(),
                                 draft.values.inputs.end());
      chain.values.absorbed_elements += draft.values.absorbed_elements;
      chain.sources = MergeSources(chain.sources, draft.sources);
      stages.emplace_back(static_cast<RowKernel*>(draft.kernel.release()));
    }
    chain.kernel = MakeChain(std::move(stages), target_.cpu);
    return chain;
  }

  void FindLifetimes() {
    for (int step = 0; step < std::ssize(drafts_); ++step) {
      for (const ValueIds* ids : {&drafts_[step].values.inputs, &drafts_[step].values.outputs}) {
        for (const ValueId id : *ids) {
          if (id != kNoValue) storage_.Touch(id, step);
        }
      }
    }
  }

  // Puts every version of a value in its output's slot, if none is read once it is overwritten.
  void PlaceUpdate(const Update& update, const std::vector<const Node*>& nodes) {
    const int slot = OutputSlot(update.output);
    if (nodes.empty() || storage_.AddressOf(graph_.outputs[update.output]).slot != slot) return;
    bool overwritten = false;
    for (const Node* node : nodes) {
      const auto draft =
          std::ranges::find(drafts_, node, [](const Draft& d) { return d.values.node; });
      if (draft == drafts_.end() || !draft->values.updates) return;
      const ValueId old_version = node->inputs[0];
      overwritten |= !Appends(*node);
      if (overwritten && (storage_.LastTouch(old_version) != draft - drafts_.begin() ||
                          !ReadsOnce(*draft, old_version)))
        return;
      if (node != nodes.back() && !storage_.IsFree(old_version)) return;
    }
    for (const Node* node : nodes) {
      if (node != nodes.back()) storage_.PlaceInSlot(node->inputs[0], slot);
    }
    plan_->updates_.push_back(update);
  }

  bool ReadsOnce(const Draft& draft, ValueId operand) const {
    return std::ranges::count_if(draft.values.inputs, [&](ValueId id) {
             return id != kNoValue && storage_.ShareBlock(id, operand);
           }) == 1;
  }

  void ShareBuffers() {
    for (int step = 0; step < std::ssize(drafts_); ++step) {
      Draft& draft = drafts_[step];
      for (size_t i = 0; i < std::min<size_t>(draft.values.inputs.size(), 32); ++i) {
        const ValueId operand = draft.values.inputs[i];
        if ((draft.kernel->traits().in_place >> i & 1U) == 0 || operand == kNoValue) continue;
        const ValueId result = draft.values.outputs[0];
        // The slot of an update still holds an input.
        const bool saves_copy = draft.kernel->traits().starts_with_copy && plan_->updates_.empty();
        if (ReadsOnce(draft, operand) &&
            (storage_.TryInPlace(result, operand, step) ||
             (saves_copy && storage_.TryInSlot(result, operand, step)))) {
          draft.values.in_place = 1U << i;
          break;
        }
      }
    }
  }

  void AddPatch(int slot, int64_t offset, int buffer = -1) {
    auto& patches = slot == Plan::kArenaSlot ? plan_->arena_patches_ : plan_->port_patches_;
    patches.push_back({static_cast<int>(plan_->pointers_.size()), slot, offset});
    if (slot == Plan::kArenaSlot) plan_->arena_places_.push_back({buffer, offset});
    plan_->pointers_.push_back(nullptr);
  }

  absl::Status AddPointer(ValueId id, int64_t offset) {
    if (id == kNoValue) {
      plan_->pointers_.push_back(nullptr);
      return absl::OkStatus();
    }
    const StorageMap::Address address = storage_.AddressOf(id);
    if (address.slot != StorageMap::kConstant) {
      AddPatch(address.slot, address.offset + offset, address.buffer);
      return absl::OkStatus();
    }
    INFER_ASSIGN_OR_RETURN(std::shared_ptr<const Tensor> plain,
                           target_.store->Plain(fact(address.constant)));
    // The table also holds outputs, so it is not const; kernels see inputs as const again.
    plan_->pointers_.push_back(static_cast<std::byte*>(const_cast<void*>(plain->data())) +
                               address.offset);
    plan_->constants_.push_back(std::move(plain));
    return absl::OkStatus();
  }

  absl::Status Assemble(Placement& placement) {
    std::vector<Lifetime>& buffers = placement.buffers;
    placement.buffer_values = storage_.NumberBuffers();
    for (const ValueId id : placement.buffer_values)
      buffers.push_back(storage_.LifetimeOf(id, static_cast<int64_t>(fact(id).bytes())));

    const auto next = [&] { return static_cast<int>(plan_->pointers_.size()); };
    const Node* before = nullptr;
    for (Draft& draft : drafts_) {
      StepValues& values = placement.steps.emplace_back(std::move(draft.values));
      Step step = {.inputs = next(),
                   .id = target_.steps_made++,
                   .sources = draft.sources,
                   .open = draft.open};
      step.has_sibling_before =
          before != nullptr && values.node != nullptr && AreSiblings(graph_, *before, *values.node);
      before = values.node;
      values.Describe(step, facts_);
      values.inputs.resize(std::max<size_t>(values.inputs.size(), kMinCallInputs), kNoValue);
      for (const ValueId id : values.inputs) INFER_RETURN_IF_ERROR(AddPointer(id, 0));
      step.outputs = next();
      if (values.outputs.empty()) AddPatch(draft.output_slot, 0);
      for (const ValueId id : values.outputs)
        INFER_RETURN_IF_ERROR(AddPointer(id, draft.output_offset));
      step.workspace = next();
      const auto bytes =
          static_cast<int64_t>(std::min(draft.kernel->traits().workspace_bytes,
                                        static_cast<size_t>(target_.limits.max_memory_bytes)));
      const bool has_own = !step.open && bytes > 0;
      AddPatch(Plan::kArenaSlot, 0,
               has_own ? static_cast<int>(buffers.size()) : std::numeric_limits<int>::max());
      const auto index = static_cast<int>(plan_->steps_.size());
      if (has_own) buffers.push_back({bytes, index, index});
      step.kernel = std::move(draft.kernel);
      plan_->steps_.push_back(std::move(step));
    }
    placement.layout = PlanArena(buffers);
    return plan_->Settle(placement.layout, target_);
  }

  const Graph& graph_;
  const SizedFacts& facts_;
  Target& target_;
  StorageMap storage_;
  std::vector<int> uses_;
  std::vector<Kernel*>
      writers_;  // By value: the kernel whose first result it is, unless it is open.
  std::unordered_set<const Node*> updating_;
  std::vector<Draft> drafts_;
  std::unique_ptr<Plan> plan_ = std::make_unique<Plan>();
};

void StepValues::Describe(Step& step, const SizedFacts& facts) const {
  step.output_shape = facts[outputs.empty() ? inputs[0] : outputs[0]].shape;
  step.elements = absorbed_elements + static_cast<double>(Count(step.output_shape));
  for (const ValueId id : inputs)
    step.elements += id != kNoValue ? static_cast<double>(facts[id].count()) : 0;
}

absl::StatusOr<std::unique_ptr<Plan>> Lower(const Graph& graph, const SizedFacts& facts,
                                            Target& target, std::span<const Update> updates,
                                            Placement& placement) {
  return Lowering(graph, facts, target).Run(updates, placement);
}

absl::StatusOr<std::unique_ptr<Plan>> Lower(const Graph& graph, Target& target,
                                            std::span<const Update> updates, Placement* placement) {
  INFER_ASSIGN_OR_RETURN(const SizedFacts facts, SizedFacts::Of(graph));
  Placement unwanted;
  return Lower(graph, facts, target, updates, placement != nullptr ? *placement : unwanted);
}

}  // namespace infer
