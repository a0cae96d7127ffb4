#ifndef INFER_PLAN_SIZE_REFUSAL_H_
#define INFER_PLAN_SIZE_REFUSAL_H_

#include <memory>
#include <span>

#include "plan/open_inputs.h"
#include "plan/target.h"

namespace infer {

// Why a segment does not take some sizes. It tells in a microsecond whether others fail in the same
// place, where trying to plan for them would take a millisecond.
class SizeRefusal {
 public:
  // Null unless the segment's graph is invalid for the example.
  static std::unique_ptr<SizeRefusal> Of(const Target& target, const Stage& stage,
                                         std::span<const Fact> example);

  // OK if it cannot tell.
  absl::Status Check(GivenInputs inputs);

 private:
  SizeAlgebra algebra_;
  OpenInputs inputs_;
  absl::Status error_;
};

}  // namespace infer

#endif  // INFER_PLAN_SIZE_REFUSAL_H_
