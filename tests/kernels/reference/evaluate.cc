#include "tests/kernels/reference/evaluate.h"

#include <cstring>

#include "base/elements.h"
#include "kernels/reference/reference.h"
#include "kernels/weight_forms.h"
#include "tests/support/allocation_counter.h"
#include "tests/support/guarded_buffer.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

absl::StatusOr<std::vector<Tensor>> RunGuarded(const KernelRequest& request,
                                               GuardedBuffer::Side side, int place) {
  INFER_ASSIGN_OR_RETURN(const std::unique_ptr<Kernel> kernel, MakeReferenceKernel(request));
  const Kernel::Traits& traits = kernel->traits();
  std::vector<GuardedBuffer> buffers;
  const auto allocate = [&](size_t bytes) { return buffers.emplace_back(bytes, side).data(); };
  std::vector<void*> outputs(request.out.size());
  for (int i = 0; i < request.out.size(); ++i) outputs[i] = allocate(request.out[i].bytes());
  std::vector<const void*> inputs(std::max(request.in.size(), kMinCallInputs));
  for (int i = 0; i < request.in.size(); ++i) {
    if (!request.in.has(i)) continue;
    const size_t bytes = request.in[i].bytes();
    const bool shares =
        i == place && (traits.in_place >> i & 1U) != 0 && bytes == request.out[0].bytes();
    inputs[i] =
        std::memcpy(shares ? outputs[0] : allocate(bytes), request.in[i].value.data(), bytes);
  }
  const Call call = {inputs.data(), outputs.data(), allocate(traits.workspace_bytes),
                     allocate(traits.scratch_bytes)};
  const AllocationCounter allocations;
  for (int phase = 0; phase < traits.chunks.rank(); ++phase) {
    for (int64_t chunk = traits.chunks[phase] - 1; chunk >= 0; --chunk) {
      INFER_RETURN_IF_ERROR(kernel->Run(call, phase, chunk));
    }
  }
  if (allocations.count() > 0 && !traits.allocates) return Internal("the kernel allocates");
  std::vector<Tensor> results(outputs.size());
  for (int i = 0; i < request.out.size(); ++i) {
    const Fact& fact = request.out[i];
    results[i] =
        Tensor::Copy({fact.type, fact.shape, outputs[i], static_cast<size_t>(fact.count())})
            .value();
  }
  return results;
}

bool SameBytes(const Tensor& a, const Tensor& b) {
  return a.bytes() == b.bytes() && std::memcmp(a.data(), b.data(), a.bytes()) == 0;
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> Evaluate(const Op& op, Facts in) {
  INFER_ASSIGN_OR_RETURN(const std::vector<Fact> facts, op.Infer(in));
  const FactSet out(facts);
  WeightForms forms;
  const KernelRequest request = {op, in, out.facts(), forms};
  INFER_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                         RunGuarded(request, GuardedBuffer::Side::kEnd, -1));
  for (int place = 0; place < std::max(in.size(), 1); ++place) {
    INFER_ASSIGN_OR_RETURN(const std::vector<Tensor> again,
                           RunGuarded(request, GuardedBuffer::Side::kStart, place));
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
