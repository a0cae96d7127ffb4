// The ops that only move elements, of any type.
#include <algorithm>
#include <optional>
#include <vector>

#include "kernels/lowered_ops.h"
#include "kernels/moved_view.h"
#include "kernels/native/movement/mover.h"
#include "kernels/native/movement/remap.h"
#include "kernels/native/native.h"
#include "kernels/range_kernel.h"
#include "ops/checks.h"
#include "ops/movement/movement.h"

namespace infer {
namespace {

MadeKernel MakeViewCopy(const KernelRequest& request, const MovedView& moved) {
  const Mover mover(moved.view, static_cast<int64_t>(SizeOf(request.in[0].type)), request.cpu.isa);
  auto kernel = RangeKernel::Create(request, moved.name, Backend::kNative);
  kernel->AddPhase(mover.tiles(), CostOf(mover.tile_bytes() + 64),
                   [mover](const Call& call, int64_t begin, int64_t end) {
                     mover.Run(call.in<std::byte>(0), call.out<std::byte>(), begin, end);
                   });
  return kernel;
}

// Each row of the result holds one row of every part.
struct JoinedRows {
  std::pmr::vector<int64_t> starts;  // Of each part, in bytes within a row, and then the row's end.

  int parts() const { return static_cast<int>(starts.size()) - 1; }

  void CopyRows(const Call& call, int64_t begin, int64_t end) const {
    const int64_t pitch = starts.back();
    const int64_t together = CeilDiv(8 << 10, pitch);
    for (; begin < end; begin += together) {
      for (int part = 0; part < parts(); ++part) {
        const int64_t width = starts[part + 1] - starts[part];
        if (width == 0) continue;
        CopySpaced(call.out<std::byte>() + begin * pitch + starts[part], pitch,
                   call.in<std::byte>(part) + begin * width, width, width,
                   std::min(together, end - begin));
      }
    }
  }

  void CopyBytes(const Call& call, int64_t begin, int64_t end) const {
    const int64_t pitch = starts.back();
    int64_t row = begin / pitch;
    auto part =
        static_cast<int>(std::ranges::upper_bound(starts, begin % pitch) - starts.begin()) - 1;
    while (begin < end) {
      const int64_t width = starts[part + 1] - starts[part];
      const int64_t skipped = begin - row * pitch - starts[part];
      const int64_t bytes = std::min(width - skipped, end - begin);
      std::copy_n(call.in<std::byte>(part) + row * width + skipped, bytes,
                  call.out<std::byte>() + begin);
      begin += bytes;
      if (++part == parts()) {
        part = 0;
        ++row;
      }
    }
  }
};

MadeKernel MakeConcat(const KernelRequest& request, const op::Concat& op, bool updates) {
  const Fact& result = request.out[0];
  const int64_t rows = Count(result.shape, 0, op::WrapAxis(op.axis, result.rank()));
  JoinedRows joined = {std::pmr::vector<int64_t>(1, request.memory())};
  joined.starts.reserve(request.in.size() + 1);
  for (int i = 0; i < request.in.size(); ++i)
    joined.starts.push_back(joined.starts.back() +
                            static_cast<int64_t>(request.in[i].bytes()) / rows);
  auto kernel = RangeKernel::Create(request, "concat", Backend::kNative);
  const int64_t pitch = joined.starts.back();
  // Parts of under a cache line are copied down their columns. Others are faster in order.
  if (rows > 1 && pitch <= 1024 && pitch < 64 * int64_t{request.in.size()}) {
    kernel->AddPhase(rows, CostOf(pitch + 4 * int64_t{request.in.size()}),
                     [joined = std::move(joined)](const Call& call, int64_t begin, int64_t end) {
                       joined.CopyRows(call, begin, end);
                     });
    return kernel;
  }
  const bool appends = updates && rows == 1;
  const int64_t kept = appends ? joined.starts[1] : 0;
  if (appends) kernel->AddCopyOfOperand(kept);
  kernel->AddPhase(
      rows * pitch - kept, 1,
      [kept, joined = std::move(joined)](const Call& call, int64_t begin, int64_t end) {
        joined.CopyBytes(call, kept + begin, kept + end);
      });
  return kernel;
}

MadeKernel MakePad(const KernelRequest& request, const op::Pad& op) {
  const Fact& x = request.in[0];
  const op::Pad::Amounts pads = op::Pad::Resolve(request.in);
  absl::InlinedVector<PaddedAxis, kInlineRank> axes(std::max(x.rank(), 1));
  int last = 0;
  for (int i = 0; i < x.rank(); ++i) {
    axes[i] = PaddedAxis::Of(op.mode, x.shape[i], pads[i], pads[x.rank() + i]);
    if (pads[i] != 0 || pads[x.rank() + i] != 0) last = i;
  }
  Remap remap(x, request.out[0].shape, last);
  remap.SetStraightRun(axes[last].added, axes[last].added + axes[last].kept);
  if (last > 0)
    remap.SetStraightRows(axes[last - 1].added, axes[last - 1].added + axes[last - 1].kept);
  if (op.mode == op::PadMode::kConstant) remap.SetConstantMargins();
  auto kernel = RangeKernel::Create(request, "pad", Backend::kNative);
  const bool appends = request.updates && last == 0 && x.rank() > 0 && pads[0] == 0 &&
                       pads[x.rank()] >= 0 && op.mode == op::PadMode::kConstant;
  const int64_t kept = appends ? x.shape[0] : 0;
  if (appends) kernel->AddCopyOfOperand(x.bytes());
  kernel->AddPhase(
      remap.units() - kept, CostOf(remap.unit_bytes()),
      [=](const Call& call, int64_t begin, int64_t end) {
        static constexpr std::byte kZero[sizeof(uint64_t)] = {};
        const std::byte* fill = call.inputs[2] != nullptr ? call.in<std::byte>(2) : kZero;
        remap.Run(call.in<std::byte>(0), fill, call.out<std::byte>(), kept + begin, kept + end,
                  [&](int axis, int64_t i) { return axes[axis].SourceOf(i); });
      });
  return kernel;
}

}  // namespace

MadeKernel MakeNativeCopy(const KernelRequest& request) {
  if (const auto* concat = request.op.As<op::Concat>())
    return MakeConcat(request, *concat, request.updates);
  if (const auto* append = request.op.As<lowered::Append>())
    return MakeConcat(request, {append->axis}, /*updates=*/true);
  if (const auto* pad = request.op.As<op::Pad>()) return MakePad(request, *pad);
  const std::optional<MovedView> moved = MovedView::Of(request);
  if (!moved) return nullptr;
  return MakeViewCopy(request, *moved);
}

}  // namespace infer
