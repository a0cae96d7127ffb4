// The maximum of bytes over a window: down a whole row at once, and then along it.

#include <algorithm>

#include "kernels/native/convolution/sliding_simd.h"
#include "kernels/native/factories.h"
#include "kernels/native/low_precision/lines_simd.h"
#include "kernels/range_kernel.h"
#include "ops/product/quantized.h"

namespace infer {

MadeKernel MakeBytePool(const KernelRequest& request) {
  const auto* pool = request.op.As<op::Pool>();
  const Fact& x = request.in[0];
  if (pool == nullptr || pool->kind != op::PoolKind::kMax || pool->with_indices ||
      !op::IsByte(x.type) || x.rank() > 4)
    return nullptr;
  const op::WindowAxes axes = Resolve(pool->window, x.shape);
  if (!std::ranges::all_of(axes, simd::IsNeverEmpty)) return nullptr;
  const op::WindowAxis height = axes[x.rank() == 3 ? 2 : 1];
  const op::WindowAxis width = axes[x.rank() == 3 ? 1 : 2];
  const simd::LineRoutines& routines = simd::LineRoutinesFor(request.cpu.isa);
  const auto largest = x.type == ElementType::kU8 ? routines.largest_u8 : routines.largest_i8;
  const int64_t channels = x.shape.back();
  const int64_t row_size = width.in * channels;
  const auto first_of = [](const op::WindowAxis& axis, int64_t index, const simd::Taps& taps) {
    return index * axis.stride - axis.pad_begin + taps.begin * axis.dilation;
  };
  auto kernel = RangeKernel::Create(request, "int8 max pool", Backend::kNative);
  const Region<std::byte> line = kernel->AddScratch<std::byte>(row_size);
  kernel->AddPhase(x.shape[0] * height.out, CostOf(row_size, height.size + width.size) / 16,
                   [=](const Call& call, int64_t begin, int64_t end) {
                     std::byte* out = call.out<std::byte>() + begin * width.out * channels;
                     for (int64_t row = begin; row < end; ++row) {
                       const simd::Taps down =
                           simd::TapsWithin(height, row % height.out, 0, height.in);
                       const int64_t top =
                           row / height.out * height.in + first_of(height, row % height.out, down);
                       largest(call.in<std::byte>(0) + top * row_size, down.count(),
                               height.dilation * row_size, row_size, line.In(call.scratch));
                       for (int64_t column = 0; column < width.out; ++column, out += channels) {
                         const simd::Taps along = simd::TapsWithin(width, column, 0, width.in);
                         largest(line.In(call.scratch) + first_of(width, column, along) * channels,
                                 along.count(), width.dilation * channels, channels, out);
                       }
                     }
                   });
  return kernel;
}

}  // namespace infer
