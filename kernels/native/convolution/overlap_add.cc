#include "ops/convolution/overlap_add.h"

#include <algorithm>
#include <ranges>

#include "base/errors.h"
#include "kernels/interruption.h"
#include "kernels/native/factories.h"
#include "kernels/native/sampling/blend_simd.h"
#include "kernels/range_kernel.h"

namespace infer {
namespace {

struct OverlappingPlanes {
  op::OverlapAdd::Axes axes;
  simd::AddRowsRoutine add;
  int64_t taps;
  int64_t places;
  int64_t pixels;

  // The places along one axis at which a tap falls inside the image.
  struct Stretch {
    int64_t count;
    int64_t in_step;
    int64_t out_step;
  };

  // `stretch` is the outermost of `rank`, which are listed from the innermost on.
  void Add(const Stretch* stretch, size_t rank, const float* in, float* out) const {
    const auto [count, in_step, out_step] = *stretch;
    if (rank == 2 && stretch[-1].out_step == 1) {
      add(in, in_step, count, stretch[-1].count, out, out_step);
    } else if (rank > 1) {
      for (int64_t i = 0; i < count; ++i)
        Add(stretch - 1, rank - 1, in + i * in_step, out + i * out_step);
    } else if (out_step == 1) {
      add(in, 0, 1, count, out, 0);
    } else {
      for (int64_t i = 0; i < count; ++i) out[i * out_step] += in[i];
    }
  }

  void AddTap(int64_t tap, const float* in, float* out) const {
    Stretch stretches[kInlineRank];
    Stretch* next = stretches;
    int64_t in_step = 1;
    int64_t out_step = 1;
    for (const op::WindowAxis& axis : std::views::reverse(axes)) {
      const int64_t shift = tap % axis.size * axis.dilation - axis.pad_begin;
      const int64_t first = CeilDiv(std::max<int64_t>(-shift, 0), axis.stride);
      const int64_t end =
          std::min(axis.out, CeilDiv(std::max<int64_t>(axis.in - shift, 0), axis.stride));
      if (first >= end) return;
      in += first * in_step;
      out += (first * axis.stride + shift) * out_step;
      *next++ = {end - first, in_step, std::min(axis.stride, axis.in) * out_step};
      in_step *= axis.out;
      out_step *= axis.in;
      tap /= axis.size;
    }
    Add(next - 1, axes.size(), in, out);
  }

  void operator()(const Call& call, int64_t begin, int64_t end) const {
    for (int64_t plane = begin; plane < end; ++plane) {
      float* out = call.out() + plane * pixels;
      std::fill_n(out, pixels, 0.0F);
      for (int64_t tap = 0; tap < taps; ++tap) {
        AddTap(tap, call.in(0) + (plane * taps + tap) * places, out);
        Interruption::Report(places + 64);
      }
    }
  }
};

}  // namespace

MadeKernel MakeNativeOverlapAdd(const KernelRequest& request) {
  const auto* op = request.op.As<op::OverlapAdd>();
  const Shape& shape = request.out[0].shape;
  if (op == nullptr || shape.size() > kInlineRank) return nullptr;
  INFER_ASSIGN_OR_RETURN(op::OverlapAdd::Axes axes, op->Resolve(request.in));
  const Fact& x = request.in[0];
  const OverlappingPlanes planes = {std::move(axes), simd::AddRowsRoutineFor(request.cpu.isa),
                                    x.dim(1) / shape[1], x.dim(2), Count(shape, 2, shape.rank())};
  auto kernel = RangeKernel::Create(request, "overlap add", Backend::kNative);
  kernel->mutable_traits().flops = CostOf(x.count());
  kernel->AddPhase(shape[0] * shape[1],
                   sizeof(float) * (CostOf(planes.taps, planes.places) + CostOf(planes.pixels)),
                   planes);
  return kernel;
}

}  // namespace infer
