#ifndef INFER_SRC_GRAPH_FOLDING_H_
#define INFER_SRC_GRAPH_FOLDING_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "base/budget.h"
#include "ops/op.h"

namespace infer {

// Computes a node whose operands all have values. It gives no tensors if it has no way to, or if
// that would take more than `most_flops`.
using Evaluator = absl::StatusOr<std::vector<Tensor>> (*)(const Op& op, Facts in, Facts out,
                                                          double most_flops, Budget& budget);

enum class Folding : uint8_t {
  kKeepQuantized,  // As kCheap, but quantised and 16-bit weights stay so, for the rules that look
                   // for them.
  kCheap,  // A result much larger than its operands, or slow to compute, is left to the plan.
  kEverything,
};

// What the builders of one load or one prepare share. Importers and passes get their evaluator
// through it, and so see constants without seeing kernels.
struct BuildContext {
  Budget budget;
  Evaluator evaluator = nullptr;  // Without one, nothing is folded.
  Folding folding = Folding::kCheap;
  // Only a load may. A Run's strings point into constants, and can outlast a plan that owned them.
  bool folds_strings = false;

  // With the whole budget again, for a graph that replaces this context's.
  BuildContext Renewed(Folding how = Folding::kCheap) const {
    return {Budget(budget.limits()), evaluator, how};
  }
};

// Whether the node, whose operands are constants, makes f32 weights of 16-bit or block-coded ones.
bool WidensWeights(const Op& op, Facts in);

// Gives `out` its values, if the operands all have theirs and the context's policy allows.
absl::Status Fold(const Op& op, Facts in, std::vector<Fact>& out, BuildContext& context);

}  // namespace infer

#endif  // INFER_SRC_GRAPH_FOLDING_H_
