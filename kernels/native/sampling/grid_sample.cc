#include <algorithm>
#include <array>

#include "kernels/grid_taps.h"
#include "kernels/native/factories.h"
#include "kernels/native/sampling/blend_simd.h"
#include "kernels/range_kernel.h"

namespace infer {
namespace {

struct GridSampler {
  using Tap = ResizeTaps::Tap;

  op::GridSample op;
  simd::BlendRoutine blend;
  int depth;
  std::array<int64_t, 3> sizes;  // The innermost first.
  int64_t channels;
  int64_t points;  // In one image.

  // The four taps of a bilinear point that lies between pixels, as nearly all do.
  bool TapsWithin(const float* point, Tap* taps) const {
    double centres[2];
    for (int i = 0; i < 2; ++i) {
      const double unit = (point[i] + 1.0) / 2;
      const auto size = static_cast<double>(sizes[i]);
      centres[i] = op.align_corners ? unit * (size - 1) : unit * size - 0.5;
      if (!(centres[i] >= 0 && centres[i] < size - 1)) return false;
    }
    const auto x = static_cast<int64_t>(centres[0]);
    const auto y = static_cast<int64_t>(centres[1]);
    const double across = centres[0] - static_cast<double>(x);
    const double down = centres[1] - static_cast<double>(y);
    const int64_t first = y * sizes[0] + x;
    taps[0] = {first, (1 - down) * (1 - across)};
    taps[1] = {first + 1, (1 - down) * across};
    taps[2] = {first + sizes[0], down * (1 - across)};
    taps[3] = {first + sizes[0] + 1, down * across};
    return true;
  }

  size_t AnyTaps(const float* point, Tap* taps) const {
    std::array<GridTaps, 3> axes;
    for (int i = 0; i < depth; ++i) axes[i] = GridTaps::Of(op, point[i], sizes[i]);
    size_t count = 0;
    for (const Tap& z : axes[2].all()) {
      for (const Tap& y : axes[1].all()) {
        for (const Tap& x : axes[0].all())
          taps[count++] = {(z.index * sizes[1] + y.index) * sizes[0] + x.index,
                           z.weight * y.weight * x.weight};
      }
    }
    return count;
  }

  void operator()(const Call& call, int64_t begin, int64_t end) const {
    const bool bilinear = depth == 2 && op.interpolation == op::Interpolation::kLinear;
    while (begin < end) {
      const int64_t image = begin / points;
      const float* in = call.in(0) + image * Count(sizes) * channels;
      for (; begin < std::min(end, (image + 1) * points); ++begin) {
        Tap taps[64];
        const float* point = call.in(1) + begin * depth;
        const size_t count = bilinear && TapsWithin(point, taps) ? 4 : AnyTaps(point, taps);
        blend(in, {taps, count}, channels, /*accumulates=*/false, call.out() + begin * channels);
      }
    }
  }
};

}  // namespace

MadeKernel MakeNativeGridSample(const KernelRequest& request) {
  const auto* op = request.op.As<op::GridSample>();
  if (op == nullptr || request.in[1].type != ElementType::kF32) return nullptr;
  const Fact& x = request.in[0];
  const int64_t points = request.out[0].count() / x.dim(-1);
  GridSampler sampler = {*op,          simd::BlendRoutineFor(request.cpu.isa),
                         x.rank() - 2, {1, 1, 1},
                         x.dim(-1),    points / x.dim(0)};
  for (int i = 0; i < sampler.depth; ++i) sampler.sizes[i] = x.shape[sampler.depth - i];
  auto kernel = RangeKernel::Create(request, "grid sample", Backend::kNative);
  kernel->AddPhase(points, CostOf(16, x.dim(-1) + 16), sampler);
  return kernel;
}

}  // namespace infer
