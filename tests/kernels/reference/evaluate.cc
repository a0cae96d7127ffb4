#include "tests/kernels/reference/evaluate.h"

#include <algorithm>

#include "base/elements.h"
#include "kernels/reference/reference.h"
#include "kernels/weight_store.h"
#include "tests/support/guarded_run.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

absl::StatusOr<std::vector<Tensor>> RunReference(const KernelRequest& request,
                                                 GuardedBuffer::Side side, int place) {
  INFER_ASSIGN_OR_RETURN(const std::unique_ptr<Kernel> kernel, MakeReferenceKernel(request));
  std::vector<Tensor> operands(request.in.size());
  for (int i = 0; i < request.in.size(); ++i)
    operands[i] = request.in.has(i) ? request.in[i].value : Tensor();
  return RunGuarded(*kernel, operands, request.out, {side, place});
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> Evaluate(const Op& op, Facts in) {
  INFER_ASSIGN_OR_RETURN(const std::vector<Fact> facts, op.Infer(in));
  const FactSet out(facts);
  WeightStore store;
  const KernelRequest request = {op, in, out.facts(), store};
  INFER_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                         RunReference(request, GuardedBuffer::Side::kEnd, -1));
  for (int place = 0; place < std::max(in.size(), 1); ++place) {
    INFER_ASSIGN_OR_RETURN(const std::vector<Tensor> again,
                           RunReference(request, GuardedBuffer::Side::kStart, place));
    if (!std::ranges::equal(results, again, SameBytes)) return Internal("two runs differ");
  }
  return results;
}

absl::StatusOr<std::vector<Tensor>> Evaluate(const Op& op, const Texts& operands) {
  return Evaluate(op, FactSet(operands).facts());
}

testing::AssertionResult Gives(const Op& op, const Texts& operands, const Texts& results) {
  const auto actual = Evaluate(op, operands);
  if (!actual.ok()) return IsOk(actual);
  if (actual->size() != results.size())
    return testing::AssertionFailure() << actual->size() << " results";
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].empty()) continue;
    const Tensor& got = (*actual)[i];
    const Tensor expected = ParseFact(results[i]).value;
    if (auto close = Close(got.view(), expected.view(), 1e-6); !close)
      return close << " in result " << i;
    if (!IsFloat(got.type()) && !SameBytes(got, expected)) {
      return testing::AssertionFailure() << "the low bits of result " << i << " differ";
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace infer::test
