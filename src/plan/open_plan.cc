#include "plan/open_plan.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <variant>

#include "base/errors.h"
#include "kernels/copy.h"
#include "kernels/lowered_ops.h"
#include "plan/specialize.h"

namespace infer {
namespace {

// Winograd's tiles, chains and writing into a Concat all need exact shapes, and they gain more than
// planning costs.
bool SlidesOverImages(const Graph& graph, const Node& node) {
  if (node.op.As<op::Resize>() != nullptr) return graph.values[node.outputs[0]].rank() > 3;
  const auto* conv = node.op.As<op::Conv>();
  if (const auto* quantized = node.op.As<op::QuantizedLinear>())
    conv = std::get_if<op::Conv>(&quantized->product);
  return conv != nullptr && conv->window.size.rank() > 1;
}

}  // namespace

absl::Status OpenPlan::CheckIsAsFast(const Graph& segment) {
  const auto images = std::ranges::find_if(
      segment.nodes, [&](const Node& node) { return SlidesOverImages(segment, node); });
  if (images == segment.nodes.end()) return absl::OkStatus();
  return Unsupported(Describe(*images), ": images are faster with a plan for each shape");
}

bool OpenPlan::MayLeaveOpen(const Stage& stage) {
  const auto is_fixed = [&](ValueId id) { return stage.graph.values[id].is_static(); };
  return !std::ranges::all_of(stage.graph.inputs, is_fixed) ||
         !std::ranges::all_of(stage.value_readers, &std::string::empty);
}

absl::StatusOr<std::unique_ptr<OpenPlan>> OpenPlan::Create(Target& target, const Stage& stage,
                                                           std::span<const Fact> example) {
  if (!target.chooser.is_native())
    return Unsupported("only the native back end, untuned, has plans for open sizes");
  std::unique_ptr<OpenPlan> open(new OpenPlan(target));
  INFER_ASSIGN_OR_RETURN(open->inputs_, OpenInputs::Of(stage, example, open->algebra_));
  if (!open->algebra_.has_variables()) return nullptr;

  const auto check = [&] {
    return open->algebra_.overwhelmed() ? Unsupported("its arithmetic on shapes is too involved")
                                        : absl::OkStatus();
  };
  INFER_ASSIGN_OR_RETURN(open->graph_, SpecializeFor(target, stage.graph, open->inputs_.facts()));
  INFER_RETURN_IF_ERROR(check());
  INFER_ASSIGN_OR_RETURN(open->facts_, SizedFacts::Of(open->graph_));
  INFER_ASSIGN_OR_RETURN(
      open->plan_, Lower(open->graph_, open->facts_, target, stage.updates, open->placement_));
  INFER_RETURN_IF_ERROR(check());
  open->stack_.emplace(open->placement_.buffers, open->placement_.layout);
  INFER_RETURN_IF_ERROR(open->SettleKernels());
  return open;
}

absl::Status OpenPlan::SettleKernels() {
  for (int index = 0; index < std::ssize(plan_->steps_); ++index) {
    Step& step = plan_->steps_[index];
    if (!step.open) continue;
    const StepValues& values = placement_.steps[index];
    OpenStep& open = steps_.emplace_back();
    open.index = index;
    open.absorbed = step.kernel->traits().absorbed;
    if (values.node != nullptr) {
      open.in = facts_.OperandsOf(*values.node);
      open.out = facts_.ResultsOf(*values.node);
    }
    // Its views have open sizes of their own.
    if (values.node == nullptr || values.node->op.As<lowered::StridedAttention>() == nullptr) {
      for (const ValueIds* ids : {&values.inputs, &values.outputs}) {
        std::ranges::copy_if(*ids, std::back_inserter(open.watched),
                             [&](ValueId id) { return facts_.is_open(id); });
      }
    }
    // It hands over the forms of its weights.
    const std::unique_ptr<Kernel> first = std::move(step.kernel);
    INFER_RETURN_IF_ERROR(Reshape(open).status());
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> OpenPlan::Resize(GivenInputs inputs) {
  if (!inputs_.Read(inputs, algebra_) || !algebra_.Evaluate()) return false;
  const bool all = std::exchange(interrupted_, true);
  facts_.Update();
  const auto changed = [&](ValueId id) { return facts_.changed(id); };
  for (OpenStep& open : steps_) {
    if (!all && !open.watched.empty() && std::ranges::none_of(open.watched, changed)) continue;
    INFER_ASSIGN_OR_RETURN(const bool fits, Reshape(open));
    if (!fits) return false;
  }
  INFER_RETURN_IF_ERROR(Place());
  interrupted_ = false;
  return true;
}

// The choice of kernel follows the sizes too. Returns whether the placement holds for the new one.
absl::StatusOr<bool> OpenPlan::Reshape(OpenStep& open) {
  Step& step = plan_->steps_[open.index];
  const StepValues& values = placement_.steps[open.index];
  step.kernel.reset();
  open.home.Clear();
  if (values.node == nullptr) {
    const auto bytes = static_cast<int64_t>(facts_[values.inputs[0]].bytes());
    step.kernel = MakeCopyKernel(1, bytes, bytes, &open.home);
  } else {
#ifdef INFER_SANITIZED
    const Inferred results = values.node->op.Infer({open.in});
    if (!results.ok() || !std::ranges::equal(*results, open.out, [](const Fact& a, const Fact* b) {
          return a.shape == b->shape;
        })) {
      return Internal(Describe(*values.node), ": its rule for open sizes disagrees with its own");
    }
#endif
    KernelRequest request = target_.RequestFor(values.node->op, {open.in}, {open.out});
    request.updates = values.updates;
    request.home = &open.home;
    INFER_ASSIGN_OR_RETURN(step.kernel, target_.chooser.Choose(request, /*has_open_sizes=*/true));
    if (step.kernel == nullptr) return false;
  }
  // Now that it is known how much memory the kernel needs, no later size has to free any.
  if (open.home.has_overflowed()) return Reshape(open);
  step.id = target_.steps_made++;
  values.Describe(step, facts_);
  const Kernel::Traits& traits = step.kernel->traits();
  return traits.absorbed == open.absorbed && (values.in_place & ~traits.in_place) == 0 &&
         (!values.updates || traits.starts_with_copy);
}

absl::Status OpenPlan::Place() {
  for (size_t i = 0; i < placement_.buffer_values.size(); ++i) {
    const ValueId id = placement_.buffer_values[i];
    if (facts_.is_open(id)) placement_.buffers[i].bytes = static_cast<int64_t>(facts_[id].bytes());
  }
  stack_->Place(placement_.buffers, placement_.layout);
  for (size_t i = 0; i < graph_.outputs.size(); ++i)
    plan_->outputs_[i].shape = facts_[graph_.outputs[i]].shape;
  return plan_->Settle(placement_.layout, target_);
}

}  // namespace infer
