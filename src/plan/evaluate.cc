#include "plan/evaluate.h"

#include "base/elements.h"
#include "base/errors.h"
#include "kernels/native/native.h"
#include "kernels/reference/reference.h"
#include "kernels/run_once.h"
#include "kernels/string_heap.h"
#include "kernels/weight_store.h"

namespace infer {
namespace {

absl::StatusOr<std::vector<Tensor>> Evaluate(const Op& op, Facts in, Facts out, double most_flops,
                                             Budget& budget) {
  std::vector<Tensor> results;
  bool has_elements = false;
  for (int i = 0; i < out.size(); ++i) has_elements |= out[i].count() > 0;
  WeightStore store;
  StringHeap strings(budget.limits().max_memory_bytes);
  std::unique_ptr<Kernel> kernel;
  if (has_elements) {
    const KernelRequest request = {
        .op = op, .in = in, .out = out, .store = store, .strings = &strings};
    if (!request.has_strings()) {
      INFER_ASSIGN_OR_RETURN(kernel, MakeNativeCopy(request));
    }
    if (kernel == nullptr) {
      INFER_ASSIGN_OR_RETURN(kernel, MakeReferenceKernel(request));
    }
    if (kernel == nullptr || kernel->traits().flops > most_flops) return results;
    INFER_RETURN_IF_ERROR(budget.CheckBytes(kernel->traits().workspace_bytes));
    INFER_RETURN_IF_ERROR(budget.CheckBytes(kernel->traits().scratch_bytes));
  }
  std::vector<const void*> inputs;
  for (int i = 0; i < in.size(); ++i) inputs.push_back(in.has(i) ? in[i].value.data() : nullptr);
  std::vector<void*> outputs;
  for (int i = 0; i < out.size(); ++i) {
    INFER_ASSIGN_OR_RETURN(results.emplace_back(), budget.Allocate(out[i].type, out[i].shape));
    outputs.push_back(results.back().mutable_data());
  }
  if (kernel != nullptr) INFER_RETURN_IF_ERROR(RunOnce(*kernel, std::move(inputs), outputs));
  for (Tensor& result : results) {
    if (!IsString(result.type())) continue;
    INFER_ASSIGN_OR_RETURN(result, budget.OwnStrings(result));
  }
  return results;
}

}  // namespace

BuildContext FoldingContext(const Limits& limits, Folding folding) {
  return {Budget(limits), Evaluate, folding};
}

}  // namespace infer
