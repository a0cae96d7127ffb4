// Element-wise work and means on quantised tensors, with no reals in memory.

#include <algorithm>

#include "kernels/lowered_ops.h"
#include "kernels/native/factories.h"
#include "kernels/native/low_precision/convert_simd.h"
#include "kernels/native/low_precision/lines_simd.h"
#include "kernels/range_kernel.h"
#include "ops/movement/indexing.h"

namespace infer {
namespace {

MadeKernel MakeGridSum(const KernelRequest& request, const lowered::GridSum& sum) {
  const simd::ConvertRoutine routine = simd::ConvertRoutineFor(request.cpu.isa);
  auto kernel = RangeKernel::Create(request, "quantized add", Backend::kNative);
  kernel->mutable_traits().flops = CostOf(request.out[0].count());
  kernel->mutable_traits().in_place = 0b11;
  kernel->AddPhase(
      request.out[0].count(), 4, [routine, sum](const Call& call, int64_t begin, int64_t end) {
        constexpr simd::Format kByte = simd::Format::kByte;
        simd::Conversion conversion = {.columns = end - begin,
                                       .in = {kByte, call.in<uint8_t>(0) + begin, 0, sum.a},
                                       .out = {kByte, call.out<uint8_t>() + begin, 0, sum.result},
                                       .residual = {kByte, call.in<uint8_t>(1) + begin, 0, sum.b}};
        if (!sum.clamp.is_identity()) {
          conversion.low = sum.clamp.alpha;
          conversion.high = sum.clamp.beta;
        }
        routine(conversion);
      });
  return kernel;
}

MadeKernel MakeGridScale(const KernelRequest& request, const lowered::GridScale& op) {
  const int64_t channels = request.in[0].dim(-1);
  const int64_t rows = request.in[0].count() / channels;
  const int64_t each = request.in[0].count() / request.in[1].count();  // The rows with one vector.
  auto kernel = RangeKernel::Create(request, "quantized scale", Backend::kNative);
  kernel->mutable_traits().flops = CostOf(request.out[0].count());
  kernel->mutable_traits().in_place = 0b1;
  kernel->AddPhase(rows, CostOf(channels),
                   [=, routine = simd::ConvertRoutineFor(request.cpu.isa)](
                       const Call& call, int64_t begin, int64_t end) {
                     for (int64_t next = 0; begin < end; begin = next) {
                       next = std::min((begin / each + 1) * each, end);
                       routine({.rows = next - begin,
                                .columns = channels,
                                .in = {simd::Format::kByte, call.in<uint8_t>(0) + begin * channels,
                                       channels, op.x},
                                .out = {simd::Format::kByte, call.out<uint8_t>() + begin * channels,
                                        channels, op.result},
                                .scales = call.in(1) + begin / each * channels});
                     }
                   });
  return kernel;
}

MadeKernel MakeGridMean(const KernelRequest& request, const op::Grid& grid) {
  constexpr int64_t kBlock = 64;  // A cache line of channels.
  const int64_t channels = request.in[0].dim(-1);
  const int64_t pixels = request.in[0].dim(1) * request.in[0].dim(2);
  const int64_t blocks = CeilDiv(channels, kBlock);
  auto kernel = RangeKernel::Create(request, "quantized mean", Backend::kNative);
  kernel->mutable_traits().flops = CostOf(request.in[0].count());
  kernel->AddPhase(
      request.in[0].dim(0) * blocks, CostOf(pixels, kBlock) / 4,
      [=, add = simd::LineRoutinesFor(request.cpu.isa).add_bytes](const Call& call, int64_t begin,
                                                                  int64_t end) {
        for (int64_t item = begin; item < end; ++item) {
          const int64_t first = item % blocks * kBlock;
          const int64_t count = std::min(kBlock, channels - first);
          const uint8_t* in = call.in<uint8_t>(0) + item / blocks * pixels * channels + first;
          int64_t totals[kBlock] = {};
          for (int64_t pixel = 0; pixel < pixels; pixel += simd::kMostAddedLines) {
            uint16_t sums[kBlock];
            add(in + pixel * channels, std::min(simd::kMostAddedLines, pixels - pixel), channels,
                count, -grid.lowest(), sums);
            for (int64_t i = 0; i < count; ++i) totals[i] += sums[i];
          }
          const double factor = static_cast<double>(grid.scale) / static_cast<double>(pixels);
          for (int64_t i = 0; i < count; ++i)
            call.out()[item / blocks * channels + first + i] = static_cast<float>(
                static_cast<double>(totals[i] + pixels * (grid.lowest() - grid.zero)) * factor);
        }
      });
  return kernel;
}

MadeKernel MakeByteTable(const KernelRequest& request) {
  auto kernel = RangeKernel::Create(request, "byte table", Backend::kNative);
  kernel->mutable_traits().flops = CostOf(request.out[0].count());
  kernel->mutable_traits().in_place = 0b10;
  kernel->AddPhase(request.out[0].count(), 1,
                   [look_up = simd::LineRoutinesFor(request.cpu.isa).look_up](
                       const Call& call, int64_t begin, int64_t end) {
                     look_up(call.in<uint8_t>(0), call.in<uint8_t>(1) + begin, end - begin,
                             call.out<uint8_t>() + begin);
                   });
  return kernel;
}

}  // namespace

MadeKernel MakeOnGrids(const KernelRequest& request) {
  if (const auto* sum = request.op.As<lowered::GridSum>()) return MakeGridSum(request, *sum);
  if (const auto* scale = request.op.As<lowered::GridScale>())
    return MakeGridScale(request, *scale);
  if (const auto* mean = request.op.As<lowered::GridMean>()) return MakeGridMean(request, mean->x);
  const bool is_table = request.op.As<op::Gather>() != nullptr && op::IsByte(request.in[0].type) &&
                        request.in[0].shape == Shape{256} && op::IsByte(request.in[1].type);
  return is_table ? MakeByteTable(request) : nullptr;
}

}  // namespace infer
