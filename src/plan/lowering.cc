#include "plan/lowering.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/buffer.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "kernels/chain.h"
#include "kernels/copy.h"
#include "kernels/weight_store.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "plan/storage_map.h"

namespace infer {
namespace {

// Moving an element counts as this much work.
constexpr double kFlopsPerElement = 8;

// If the node's result is a run of its first operand's bytes, where that run starts.
std::optional<int64_t> ViewOffset(const Node& node, Facts in) {
  if (op::IsView(node.op)) return 0;
  if (const auto* transpose = node.op.As<op::Transpose>()) {
    if (KeepsOrder(in[0].shape, transpose->PermFor(in[0].rank()))) return 0;
  }
  if (node.op.As<op::Slice>() == nullptr) return std::nullopt;
  const op::SliceAxes axes = op::Slice::Resolve(in);
  int64_t offset = 0;
  bool several = false;  // After an axis that keeps several elements, every axis must be whole.
  for (int i = 0; i < in[0].rank(); ++i) {
    if (axes[i].count > 1 && axes[i].step != 1) return std::nullopt;
    if (several && axes[i].count != in[0].shape[i]) return std::nullopt;
    several |= axes[i].count > 1;
    offset = offset * in[0].shape[i] + axes[i].start;
  }
  return offset * static_cast<int64_t>(SizeOf(in[0].type));
}

}  // namespace

class Lowering {
 public:
  Lowering(const Graph& graph, Target& target)
      : graph_(graph),
        target_(target),
        storage_(graph),
        uses_(graph.CountUses()),
        writers_(graph.values.size()) {}

  absl::StatusOr<std::unique_ptr<Plan>> Run(std::vector<StepValues>* values) && {
    for (const Node& node : graph_.nodes) {
      if (const absl::Status status = AddNode(node); !status.ok())
        return Annotate(status, Describe(node));
    }
    AddOutputs();
    ChainSteps();
    ShareBuffers();
    INFER_RETURN_IF_ERROR(Assemble());
    if (values != nullptr) {
      for (const Draft& draft : drafts_) values->push_back({draft.inputs, draft.outputs});
    }
    return std::move(plan_);
  }

 private:
  // A step before its buffers have addresses.
  struct Draft {
    std::unique_ptr<Kernel> kernel;
    ValueIds inputs;
    ValueIds outputs;
    Sources sources;
    int64_t output_offset = 0;
    int output_slot = 0;  // Where a step with no `outputs` writes.
  };

  const Fact& fact(ValueId id) const { return graph_.values[id]; }

  absl::Status AddNode(const Node& node) {
    if (std::ranges::all_of(node.outputs, [&](ValueId id) { return fact(id).count() == 0; })) {
      return absl::OkStatus();
    }
    const FactList in(graph_, node.inputs);
    if (const std::optional<int64_t> offset = ViewOffset(node, in)) {
      storage_.Alias(node.outputs[0], node.inputs[0], *offset);
      return absl::OkStatus();
    }
    if (const auto* concat = node.op.As<op::Concat>();
        concat != nullptr && AddInPlaceConcat(node, *concat)) {
      return absl::OkStatus();
    }
    INFER_ASSIGN_OR_RETURN(
        std::unique_ptr<Kernel> kernel,
        target_.chooser.Choose({node.op, in, FactList(graph_, node.outputs), *target_.store,
                                target_.cpu, target_.reorder_arithmetic, target_.realtime,
                                &target_.random}));
    if (kernel == nullptr)
      return Unsupported("no kernel for ", node.op.name(), " giving ",
                         ToString(fact(node.outputs[0])));
    if (target_.realtime && kernel->traits().allocates) {
      return NotReady("its kernel may allocate, so the model cannot run under `realtime`");
    }
    ValueIds inputs = node.inputs;
    for (size_t i = 0; i < std::min<size_t>(inputs.size(), 32); ++i) {
      if ((kernel->traits().absorbed >> i & 1U) == 0 || inputs[i] == kNoValue) continue;
      weights_work_ += kFlopsPerElement * static_cast<double>(fact(inputs[i]).count());
      inputs[i] = kNoValue;
    }
    writers_[node.outputs[0]] = kernel.get();
    drafts_.push_back({std::move(kernel), std::move(inputs), node.outputs, node.sources});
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
        copies.push_back(
            {MakeCopyKernel(rows, row_bytes, pitch_bytes), {part}, {whole}, node.sources, offset});
      }
      offset += row_bytes;
    }
    if (any_in_place) std::ranges::move(copies, std::back_inserter(drafts_));
    return any_in_place;
  }

  void AddOutputs() {
    int slot = Plan::kFirstInputSlot + static_cast<int>(graph_.inputs.size());
    for (const ValueId id : graph_.outputs) {
      plan_->outputs_.push_back(fact(id));
      const auto bytes = static_cast<int64_t>(fact(id).bytes());
      if (storage_.IsFree(id)) {
        storage_.PlaceInSlot(id, slot);
      } else if (bytes > 0) {
        drafts_.push_back(
            {.kernel = MakeCopyKernel(1, bytes, bytes), .inputs = {id}, .output_slot = slot});
      }
      ++slot;
    }
  }

  static const RowKernel* RowsOf(const Draft& draft) {
    return dynamic_cast<const RowKernel*>(draft.kernel.get());
  }

  // Joins runs of steps that can hand each other a few rows at a time. A run takes the place of its
  // last step, where all its operands exist.
  void ChainSteps() {
    std::vector<std::vector<int>> runs(drafts_.size());  // By last step.
    std::vector<int> writer(graph_.values.size(), -1);
    for (int step = 0; step < std::ssize(drafts_); ++step) {
      const Draft& draft = drafts_[step];
      if (RowsOf(draft) == nullptr) continue;
      const int before = writer[draft.inputs[0]];
      if (uses_[draft.outputs[0]] == 1) writer[draft.outputs[0]] = step;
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
    Draft chain = {.outputs = drafts_[run.back()].outputs};
    std::vector<std::unique_ptr<RowKernel>> stages;
    for (const int index : run) {
      Draft& draft = drafts_[index];
      draft.inputs.resize(kMinCallInputs, kNoValue);
      if (!stages.empty()) draft.inputs[0] = kNoValue;
      chain.inputs.insert(chain.inputs.end(), draft.inputs.begin(), draft.inputs.end());
      chain.sources = MergeSources(chain.sources, draft.sources);
      stages.emplace_back(static_cast<RowKernel*>(draft.kernel.release()));
    }
    chain.kernel = MakeChain(std::move(stages), target_.cpu);
    return chain;
  }

  void ShareBuffers() {
    for (int step = 0; step < std::ssize(drafts_); ++step) {
      for (const ValueIds* ids : {&drafts_[step].inputs, &drafts_[step].outputs}) {
        for (const ValueId id : *ids) {
          if (id != kNoValue) storage_.Touch(id, step);
        }
      }
    }
    for (int step = 0; step < std::ssize(drafts_); ++step) {
      const Draft& draft = drafts_[step];
      for (size_t i = 0; i < std::min<size_t>(draft.inputs.size(), 32); ++i) {
        const ValueId operand = draft.inputs[i];
        if ((draft.kernel->traits().in_place >> i & 1U) == 0 || operand == kNoValue) continue;
        const auto shares = [&](ValueId id) {
          return id != kNoValue && storage_.ShareBlock(id, operand);
        };
        if (std::ranges::count_if(draft.inputs, shares) == 1 &&
            storage_.TryInPlace(draft.outputs[0], operand, step)) {
          break;
        }
      }
    }
  }

  void AddPatch(int slot, int64_t offset) {
    auto& patches = slot == Plan::kArenaSlot ? plan_->arena_patches_ : plan_->port_patches_;
    patches.push_back({static_cast<int>(plan_->pointers_.size()), slot, offset});
    plan_->pointers_.push_back(nullptr);
  }

  absl::Status AddPointer(ValueId id, int64_t offset, const ArenaLayout& layout) {
    if (id == kNoValue) {
      plan_->pointers_.push_back(nullptr);
      return absl::OkStatus();
    }
    const StorageMap::Address address = storage_.AddressOf(id, layout);
    if (address.slot != StorageMap::kConstant) {
      AddPatch(address.slot, address.offset + offset);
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

  absl::Status Assemble() {
    std::vector<Lifetime> buffers = storage_.Lifetimes();
    size_t workspace = buffers.size();
    const auto most = static_cast<size_t>(target_.limits.max_memory_bytes);
    size_t scratch_bytes = 0;
    for (int step = 0; step < std::ssize(drafts_); ++step) {
      const Kernel::Traits& traits = drafts_[step].kernel->traits();
      if (traits.workspace_bytes > 0) {
        buffers.push_back(
            {static_cast<int64_t>(std::min(traits.workspace_bytes, most)), step, step});
      }
      scratch_bytes = std::max(scratch_bytes, traits.scratch_bytes);
    }
    const ArenaLayout layout = PlanArena(buffers);
    if (static_cast<double>(layout.bytes) +
            static_cast<double>(scratch_bytes) * target_.cpu.cores >=
        static_cast<double>(most)) {
      return Exhausted("these shapes need ", layout.bytes, " bytes and ", scratch_bytes,
                       " more for each thread, and Limits::max_memory_bytes is ", most);
    }
    plan_->scratch_offset_ = layout.bytes;
    plan_->scratch_bytes_ = RoundUp(static_cast<int64_t>(scratch_bytes), kBufferAlignment);

    const auto next = [&] { return static_cast<int>(plan_->pointers_.size()); };
    bool chunked = false;
    double work = 0;
    for (Draft& draft : drafts_) {
      const Kernel::Traits& traits = draft.kernel->traits();
      Step step = {.inputs = next(), .single = traits.chunks == Ints{1}, .sources = draft.sources};
      step.output_shape = fact(draft.outputs.empty() ? draft.inputs[0] : draft.outputs[0]).shape;
      draft.inputs.resize(std::max<size_t>(draft.inputs.size(), kMinCallInputs), kNoValue);
      for (const ValueId id : draft.inputs) INFER_RETURN_IF_ERROR(AddPointer(id, 0, layout));
      step.id = target_.steps_made++;
      step.outputs = next();
      if (draft.outputs.empty()) AddPatch(draft.output_slot, 0);
      for (const ValueId id : draft.outputs)
        INFER_RETURN_IF_ERROR(AddPointer(id, draft.output_offset, layout));
      step.workspace = next();
      AddPatch(Plan::kArenaSlot, traits.workspace_bytes > 0 ? layout.offsets[workspace++] : 0);
      chunked |= std::ranges::any_of(traits.chunks, [](int64_t count) { return count > 1; });
      work += traits.flops + kFlopsPerElement * static_cast<double>(Count(step.output_shape));
      for (const ValueId id : draft.inputs)
        work += id != kNoValue ? kFlopsPerElement * static_cast<double>(fact(id).count()) : 0;
      step.kernel = std::move(draft.kernel);
      plan_->steps_.push_back(std::move(step));
    }
    plan_->parallel_ = chunked && work + weights_work_ >= target_.cpu.waking_flops;
    return absl::OkStatus();
  }

  const Graph& graph_;
  Target& target_;
  StorageMap storage_;
  std::vector<int> uses_;
  std::vector<Kernel*> writers_;  // By value: the kernel whose first result it is.
  std::vector<Draft> drafts_;
  double weights_work_ = 0;
  std::unique_ptr<Plan> plan_ = std::make_unique<Plan>();
};

absl::StatusOr<std::unique_ptr<Plan>> Lower(const Graph& graph, Target& target,
                                            std::vector<StepValues>* values) {
  return Lowering(graph, target).Run(values);
}

}  // namespace infer
