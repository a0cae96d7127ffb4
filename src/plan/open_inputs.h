#ifndef INFER_PLAN_OPEN_INPUTS_H_
#define INFER_PLAN_OPEN_INPUTS_H_

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ops/size_algebra.h"
#include "plan/program.h"

namespace infer {

// One input of a segment, during a Run.
struct GivenInput {
  const Shape* shape;
  const void* data;
};
using GivenInputs = absl::FunctionRef<GivenInput(size_t index)>;

// Where the variables of an open plan come from: the dimensions that a segment leaves unknown, and
// the elements of the inputs that its shapes depend on.
//
// An example decides what kind of sizes the plan is for. Dimensions that are 0 or 1 in it stay so,
// and those that are equal stay equal, which gives a plan all the fusions that an exact one has.
class OpenInputs {
 public:
  // Unimplemented if the shapes depend on other values than a few integers.
  static absl::StatusOr<OpenInputs> Of(const Stage& stage, std::span<const Fact> example,
                                       SizeAlgebra& algebra);

  const std::vector<Fact>& facts() const { return facts_; }

  // Sets the variables, and returns whether the inputs are of the example's kind.
  bool Read(GivenInputs inputs, SizeAlgebra& algebra) const;

 private:
  struct Number {
    Dim dim;
    bool is_first;  // It sets the variable, and later ones must agree.
  };

  std::vector<Fact> facts_;
  std::vector<Number> numbers_;  // Each input's dimensions, and then its elements if it has those.
};

}  // namespace infer

#endif  // INFER_PLAN_OPEN_INPUTS_H_
