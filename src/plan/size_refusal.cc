#include "plan/size_refusal.h"

#include <utility>

#include "absl/strings/match.h"
#include "base/errors.h"
#include "plan/specialize.h"

namespace infer {

std::unique_ptr<SizeRefusal> SizeRefusal::Of(const Target& target, const Stage& stage,
                                             std::span<const Fact> example) {
  auto refusal = std::make_unique<SizeRefusal>();
  SizeAlgebra& algebra = refusal->algebra_;
  absl::StatusOr<OpenInputs> inputs = OpenInputs::Of(stage, example, algebra);
  if (!inputs.ok()) return nullptr;
  refusal->inputs_ = *std::move(inputs);
  refusal->error_ = SpecializeFor(target, stage.graph, refusal->inputs_.facts()).status();
  if (!absl::IsInvalidArgument(refusal->error_) || algebra.overwhelmed()) return nullptr;
  // A rewrite may have tried an op and done without. The error is then about fixed sizes.
  if (!absl::EndsWith(refusal->error_.message(), algebra.RepeatFailedRule().message()))
    algebra.NoteFailedRule(nullptr);
  return refusal;
}

// Sizes that meet the conditions take the same way through the graph, up to the rule that failed.
absl::Status SizeRefusal::Check(GivenInputs inputs) {
  if (!inputs_.Read(inputs, algebra_) || !algebra_.Evaluate()) return absl::OkStatus();
  return algebra_.has_failed_rule() ? algebra_.RepeatFailedRule() : error_;
}

}  // namespace infer
