#include "passes/fold.h"

#include "base/errors.h"
#include "base/permutation.h"
#include "graph/widen_halves.h"
#include "kernels/reference/reference.h"
#include "kernels/run_once.h"
#include "kernels/weight_forms.h"
#include "ops/movement.h"
#include "ops/quantized.h"

namespace infer {
namespace {

// A result may outgrow its operands by this factor, as padded weights do, plus a fixed amount that
// is enough for masks and anchors. Repeats of the first operand do not count.
constexpr double kGrowth = 1.5;
constexpr int64_t kFreeElements = 1 << 18;
// The reference kernels do this much in about a tenth of a second.
constexpr double kMostFlops = 1e8;

template <bool kCheapOnly>
absl::StatusOr<std::vector<Tensor>> Fold(const Op& op, Facts in, Facts out, Budget& budget) {
  std::vector<Tensor> results;
  const auto* transpose = op.As<op::Transpose>();
  if (transpose != nullptr && KeepsOrder(in[0].shape, transpose->PermFor(in[0].rank()))) {
    INFER_ASSIGN_OR_RETURN(results.emplace_back(), in[0].value.Reshaped(out[0].shape));
    return results;
  }

  std::vector<const void*> inputs;
  double elements_in = 0;
  for (int i = 0; i < in.size(); ++i) {
    inputs.push_back(in.has(i) ? in[i].value.data() : nullptr);
    if (in.has(i) && (i == 0 || inputs[i] != inputs[0]))
      elements_in += static_cast<double>(in[i].count());
  }
  double elements_out = 0;
  for (int i = 0; i < out.size(); ++i) elements_out += static_cast<double>(out[i].count());
  if (kCheapOnly && elements_out > kGrowth * elements_in + kFreeElements) return results;

  WeightForms forms;
  std::unique_ptr<Kernel> kernel;
  if (elements_out > 0) {
    INFER_ASSIGN_OR_RETURN(kernel, MakeReferenceKernel({op, in, out, forms}));
    if (kernel == nullptr) return results;
    if (kCheapOnly && kernel->traits().flops > kMostFlops + elements_in) return results;
    INFER_RETURN_IF_ERROR(budget.CheckBytes(kernel->traits().workspace_bytes));
    INFER_RETURN_IF_ERROR(budget.CheckBytes(kernel->traits().scratch_bytes));
  }
  std::vector<void*> outputs;
  for (int i = 0; i < out.size(); ++i) {
    INFER_ASSIGN_OR_RETURN(results.emplace_back(), budget.Allocate(out[i].type, out[i].shape));
    outputs.push_back(results.back().mutable_data());
  }
  if (kernel != nullptr) INFER_RETURN_IF_ERROR(RunOnce(*kernel, std::move(inputs), outputs));
  if (kCheapOnly && NeedsWidening(op, in, results[0])) results.clear();
  return results;
}

}  // namespace

BuildContext FoldingContext(const Limits& limits, Folding folding) {
  if (folding == Folding::kKeepQuantized) {
    return {Budget(limits),
            [](const Op& op, Facts in, Facts out,
               Budget& budget) -> absl::StatusOr<std::vector<Tensor>> {
              if (op.As<op::Dequantize>() != nullptr && in[0].rank() >= 2)
                return std::vector<Tensor>();
              return Fold<true>(op, in, out, budget);
            }};
  }
  return {Budget(limits), folding == Folding::kCheap ? Fold<true> : Fold<false>};
}

}  // namespace infer
