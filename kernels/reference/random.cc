#include <cmath>
#include <numbers>
#include <random>

#include "kernels/random_series.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/wide.h"
#include "ops/elementwise/random.h"

namespace infer::reference {
namespace {

// The standard fixes this engine's sequence but not its distributions', so those are written here.
double DrawUniform(std::mt19937_64& engine, int bits) {
  return static_cast<double>(engine() >> (64 - bits)) / static_cast<double>(uint64_t{1} << bits);
}

double DrawNormal(std::mt19937_64& engine) {
  const double radius = std::sqrt(-2 * std::log(1 - DrawUniform(engine, 53)));
  return radius * std::cos(2 * std::numbers::pi * DrawUniform(engine, 53));
}

// With more bits than the type holds, a draw could round up to 1.
int SignificandBits(ElementType type) {
  constexpr int kBits[] = {11, 8, 24, 53};
  return kBits[static_cast<int>(type) - static_cast<int>(ElementType::kF16)];
}

MadeKernel Make(const op::Random& op, const KernelRequest& request) {
  auto kernel = RangeKernel::Create(request, "random");
  const std::shared_ptr<std::mt19937_64> engine =
      request.random != nullptr ? request.random->Of(op) : RandomSeries().Of(op);
  kernel->AddPhase(
      request.out[0].count(), kInOrder, [op, engine](const Call& call, int64_t begin, int64_t end) {
        ForEachBlock(begin, end, [&](int64_t first, int64_t count) {
          double values[kBlock];
          for (int64_t i = 0; i < count; ++i) {
            values[i] =
                op.normal ? DrawNormal(*engine) : DrawUniform(*engine, SignificandBits(op.type));
          }
          Narrow(op.type, call.outputs[0], first, count, values);
        });
        return absl::OkStatus();
      });
  return kernel;
}

}  // namespace

MadeKernel MakeRandom(const KernelRequest& request) {
  const auto* op = request.op.As<op::Random>();
  return op != nullptr ? Make(*op, request) : nullptr;
}

}  // namespace infer::reference
