#ifndef INFER_PLAN_OPEN_PLAN_H_
#define INFER_PLAN_OPEN_PLAN_H_

#include <deque>
#include <memory>
#include <optional>
#include <span>

#include "kernels/kernel_home.h"
#include "plan/lowering.h"
#include "plan/open_inputs.h"

namespace infer {

// One plan for all the sizes of a segment's inputs that are of one kind: see OpenInputs. Its graph
// is folded and fused once, with dimensions as expressions.
class OpenPlan {
 public:
  static bool MayLeaveOpen(const Stage& stage);
  // An error, with the reason, if exact plans would be faster.
  static absl::Status CheckIsAsFast(const Graph& segment);

  // Sized for the example, or null if that leaves nothing open. An error may only mean that the
  // segment needs exact plans, and then says why. The target and the stage must outlive it.
  static absl::StatusOr<std::unique_ptr<OpenPlan>> Create(Target& target, const Stage& stage,
                                                          std::span<const Fact> example);

  // Evaluates the dimensions, reshapes the kernels whose sizes changed and moves the buffers. It
  // allocates only for a form of weights that no earlier size needed. Unless it gives true, the
  // plan is not for these inputs, and must not be run before it is sized again.
  absl::StatusOr<bool> Resize(GivenInputs inputs);

  Plan& plan() { return *plan_; }
  const Graph& graph() const { return graph_; }
  const Placement& placement() const { return placement_; }

 private:
  struct OpenStep {
    int index = 0;
    uint32_t absorbed = 0;
    ValueIds watched;  // None if it is to be reshaped every time.
    SizedFacts::List in;
    SizedFacts::List out;
    KernelHome home;
  };

  explicit OpenPlan(Target& target) : target_(target) {}

  absl::Status SettleKernels();
  absl::StatusOr<bool> Reshape(OpenStep& open);
  absl::Status Place();

  Target& target_;
  SizeAlgebra algebra_;
  OpenInputs inputs_;
  Graph graph_;
  SizedFacts facts_;
  Placement placement_;
  std::optional<ArenaStack> stack_;
  std::deque<OpenStep> steps_;  // They outlive the plan's kernels.
  std::unique_ptr<Plan> plan_;
  bool interrupted_ = false;  // Some steps may not have followed `facts_`.
};

}  // namespace infer

#endif  // INFER_PLAN_OPEN_PLAN_H_
