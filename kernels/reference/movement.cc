#include <algorithm>
#include <cstring>
#include <memory_resource>
#include <utility>
#include <vector>

#include "base/permutation.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/bytes.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/operand.h"
#include "kernels/reference/remap.h"
#include "kernels/reference/transposition.h"
#include "kernels/reference/wide.h"
#include "ops/checks.h"
#include "ops/movement/movement.h"

namespace infer::reference {
namespace {

MadeKernel ViewCopyKernel(const KernelRequest& request, std::string_view name,
                          const StridedView& view) {
  const Fact& x = request.in[0];
  const int64_t size = ElementBytes(x);
  auto kernel = RangeKernel::Create(request, name);
  kernel->AddPhase(
      view.size(), CostOf(size),
      [size, source = Operand{x.type, view}](const Call& call, int64_t begin, int64_t end) {
        source.Copy(call.inputs[0], begin, end - begin, call.out<std::byte>() + begin * size);
      });
  return kernel;
}

template <int64_t kSize>
void TransposeTile(const Transposition& plan, int64_t index, const std::byte* from, std::byte* to) {
  const Transposition::Tile tile = plan.TileAt(index);
  // The inner loop runs along the longer side.
  const bool tall = tile.rows > tile.columns;
  const int64_t lines = tall ? tile.columns : tile.rows;
  const int64_t length = tall ? tile.rows : tile.columns;
  const int64_t from_step = (tall ? 1 : plan.from_pitch()) * kSize;
  const int64_t to_step = (tall ? plan.to_pitch() : 1) * kSize;
  for (int64_t i = 0; i < lines; ++i) {
    const std::byte* in = from + (tile.from + i * (tall ? plan.from_pitch() : 1)) * kSize;
    std::byte* out = to + (tile.to + i * (tall ? 1 : plan.to_pitch())) * kSize;
    for (int64_t j = 0; j < length; ++j) std::memcpy(out + j * to_step, in + j * from_step, kSize);
  }
}

MadeKernel Make(const op::Transpose& op, const KernelRequest& request) {
  const Fact& x = request.in[0];
  const StridedView view(request.out[0].shape, Permuted(StridesOf(x.shape), op.PermFor(x.rank())));
  const std::optional<Transposition> plan = Transposition::Of(view);
  if (!plan) return ViewCopyKernel(request, "transpose", view);
  auto kernel = RangeKernel::Create(request, "transpose");
  WithSizedType(ElementBytes(x), [&]<typename T>(T) {
    kernel->AddPhase(plan->tiles(), CostOf(plan->tile_size(), 8),
                     [plan = *plan](const Call& call, int64_t begin, int64_t end) {
                       for (int64_t i = begin; i < end; ++i) {
                         TransposeTile<sizeof(T)>(plan, i, call.in<std::byte>(0),
                                                  call.out<std::byte>());
                       }
                     });
  });
  return kernel;
}

MadeKernel Make(const op::Slice& /*op*/, const KernelRequest& request) {
  Ints strides = StridesOf(request.in[0].shape);
  int64_t origin = 0;
  const op::SliceAxes axes = op::Slice::Resolve(request.in);
  for (int i = 0; i < strides.rank(); ++i) {
    origin += axes[i].start * strides[i];
    strides[i] *= axes[i].step;
  }
  return ViewCopyKernel(request, "slice", {request.out[0].shape, strides, origin});
}

MadeKernel Make(const op::Expand& /*op*/, const KernelRequest& request) {
  const Fact& x = request.in[0];
  return ViewCopyKernel(request, "expand", StridedView::Broadcast(x.shape, request.out[0].shape));
}

MadeKernel Make(const op::Tile& /*op*/, const KernelRequest& request) {
  const Fact& x = request.in[0];
  Shape once;
  Shape repeated;
  for (int i = 0; i < x.rank(); ++i) {
    once.insert(once.end(), {1, x.shape[i]});
    repeated.insert(repeated.end(), {request.out[0].shape[i] / x.shape[i], x.shape[i]});
  }
  return ViewCopyKernel(request, "tile", StridedView::Broadcast(once, repeated));
}

MadeKernel Make(const op::Concat& op, const KernelRequest& request) {
  const Fact& result = request.out[0];
  const int64_t rows = Count(result.shape, 0, op::WrapAxis(op.axis, result.rank()));
  std::pmr::vector<int64_t> starts(1, request.memory());  // Of each part, in bytes within a row.
  starts.reserve(request.in.size() + 1);
  for (int i = 0; i < request.in.size(); ++i) {
    starts.push_back(starts.back() + static_cast<int64_t>(request.in[i].bytes()) / rows);
  }
  auto kernel = RangeKernel::Create(request, "concat");
  const int64_t kept = request.updates && rows == 1 ? starts[1] : 0;
  if (request.updates && rows == 1) kernel->AddCopyOfOperand(kept);
  const int64_t added = rows * starts.back() - kept;
  kernel->AddPhase(
      added, 1, [kept, starts = std::move(starts)](const Call& call, int64_t begin, int64_t end) {
        begin += kept;
        end += kept;
        const int64_t pitch = starts.back();
        const auto parts = static_cast<int>(starts.size()) - 1;
        int64_t row = begin / pitch;
        auto part =
            static_cast<int>(std::ranges::upper_bound(starts, begin % pitch) - starts.begin()) - 1;
        while (begin < end) {
          const int64_t width = starts[part + 1] - starts[part];
          const int64_t skipped = begin - row * pitch - starts[part];
          const int64_t bytes = std::min(width - skipped, end - begin);
          CopyBytes(call.out<std::byte>() + begin, call.in<std::byte>(part) + row * width + skipped,
                    bytes);
          begin += bytes;
          if (++part == parts) {
            part = 0;
            ++row;
          }
        }
      });
  return kernel;
}

MadeKernel Make(const op::Pad& op, const KernelRequest& request) {
  struct Axis {
    int64_t added = 0;    // In front.
    int64_t cropped = 0;  // In front.
    int64_t kept = 1;
  };
  const Fact& x = request.in[0];
  const Ints pads = op::Pad::Resolve(request.in);
  absl::InlinedVector<Axis, kInlineRank> axes(std::max(x.rank(), 1));
  int last = 0;
  for (int i = 0; i < x.rank(); ++i) {
    const int64_t after = pads[x.rank() + i];
    const int64_t cropped = std::max<int64_t>(-pads[i], 0);
    axes[i] = {pads[i] + cropped, cropped, x.shape[i] - cropped + std::min<int64_t>(after, 0)};
    if (pads[i] != 0 || after != 0) last = i;
  }
  Remap remap(x, request.out[0].shape, last);
  remap.SetStraightRun(axes[last].added, axes[last].added + axes[last].kept);
  auto kernel = RangeKernel::Create(request, "pad");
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
                  [&](int at, int64_t i) {
                    const int64_t index = PaddedIndex(op.mode, i - axes[at].added, axes[at].kept);
                    return index == kFill ? kFill : index + axes[at].cropped;
                  });
      });
  return kernel;
}

MadeKernel Make(const op::Range& /*op*/, const KernelRequest& request) {
  const ElementType type = request.out[0].type;
  auto kernel = RangeKernel::Create(request, "range");
  WithWrappingType(type, [&]<typename W>(W) {
    W start = 0;
    W delta = 0;
    Widen(type, request.in[0].value.data(), 0, 1, &start);
    Widen(type, request.in[2].value.data(), 0, 1, &delta);
    kernel->AddPhase(request.out[0].count(), kWideCost,
                     [=](const Call& call, int64_t begin, int64_t end) {
                       ForEachBlock(begin, end, [&](int64_t first, int64_t count) {
                         W values[kBlock];
                         for (int64_t i = 0; i < count; ++i)
                           values[i] = start + static_cast<W>(first + i) * delta;
                         Narrow(type, call.outputs[0], first, count, values);
                       });
                     });
  });
  return kernel;
}

}  // namespace

MadeKernel MakeMovement(const KernelRequest& request) {
  return ForOneOf<op::Transpose, op::Slice, op::Expand, op::Tile, op::Concat, op::Pad, op::Range>(
      request.op, [&](const auto& op) { return Make(op, request); });
}

}  // namespace infer::reference
