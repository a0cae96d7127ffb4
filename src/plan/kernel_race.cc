#include "plan/kernel_race.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <limits>

#include "base/buffer.h"
#include "base/errors.h"
#include "kernels/run_once.h"
#include "kernels/weight_store.h"
#include "platform/float_mode.h"

namespace infer {
namespace {

constexpr int kRounds = 5;
// Long enough for the clock, and for a core to settle at the speed that wide vectors allow.
constexpr double kLeastRoundSeconds = 3e-4;
// A kernel this long is timed well enough by two rounds.
constexpr double kLongSeconds = 0.02;

// No zeros, which some kernels skip.
absl::StatusOr<std::shared_ptr<const Tensor>> MadeUpOperand(const Fact& fact) {
  INFER_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(fact.type, fact.shape));
  if (fact.type != ElementType::kF32) {
    // As bf16, two of these bytes are a number near 1.
    std::memset(tensor.mutable_data(), 0x3f, tensor.bytes());
    return std::make_shared<const Tensor>(tensor);
  }
  int phase = 0;
  for (float& value : tensor.mutable_values<float>()) {
    phase = (phase + 37) % 64;
    value = (static_cast<float>(phase) - 31.5F) / 32;
  }
  return std::make_shared<const Tensor>(tensor);
}

absl::StatusOr<double> TimeRound(Kernel& kernel, const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  for (int calls = 1;; ++calls) {
    INFER_RETURN_IF_ERROR(RunChunks(kernel, call));
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    if (taken.count() >= kLeastRoundSeconds) return taken.count() / calls;
  }
}

}  // namespace

absl::StatusOr<std::vector<double>> RaceKernels(const KernelRequest& request,
                                                std::span<const std::unique_ptr<Kernel>> kernels) {
  Buffer result;
  Buffer workspace;
  Buffer scratch;
  INFER_RETURN_IF_ERROR(result.Reserve(request.out[0].bytes()));
  uint32_t absorbed_by_all = ~0U;
  for (const std::unique_ptr<Kernel>& kernel : kernels) {
    INFER_RETURN_IF_ERROR(workspace.Reserve(kernel->traits().workspace_bytes));
    INFER_RETURN_IF_ERROR(scratch.Reserve(kernel->traits().scratch_bytes));
    absorbed_by_all &= kernel->traits().absorbed;
  }
  std::array<std::shared_ptr<const Tensor>, kMinCallInputs> operands;
  std::array<const void*, kMinCallInputs> inputs = {};
  for (int i = 0; i < kMinCallInputs; ++i) {
    if (!request.in.has(i) || (absorbed_by_all >> i & 1U) != 0) continue;
    const Fact& fact = request.in[i];
    INFER_ASSIGN_OR_RETURN(operands[i],
                           fact.is_constant() ? request.store.Plain(fact) : MadeUpOperand(fact));
    inputs[i] = operands[i]->data();
  }
  void* const output = result.data();

  const ScopedFloatMode float_mode;
  std::vector<double> seconds(kernels.size(), std::numeric_limits<double>::infinity());
  for (int round = 0; round < kRounds; ++round) {
    if (round > 1 && std::ranges::max(seconds) > kLongSeconds) break;
    for (size_t k = 0; k < kernels.size(); ++k) {
      std::array<const void*, kMinCallInputs> own = inputs;
      for (int i = 0; i < kMinCallInputs; ++i) {
        if ((kernels[k]->traits().absorbed >> i & 1U) != 0) own[i] = nullptr;
      }
      INFER_ASSIGN_OR_RETURN(
          const double taken,
          TimeRound(*kernels[k], {own.data(), &output, workspace.data(), scratch.data()}));
      seconds[k] = std::min(seconds[k], taken);
    }
  }
  return seconds;
}

}  // namespace infer
