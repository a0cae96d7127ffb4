// TopK, NonMaxSuppression and NonZero.
#include "ops/reduction/selection.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <limits>
#include <utility>

#include "base/elements.h"
#include "kernels/interruption.h"
#include "kernels/native/factories.h"
#include "kernels/native/reduction/rank_simd.h"
#include "kernels/range_kernel.h"
#include "ops/checks.h"

namespace infer {
namespace {

// More could not be sorted between two looks at a deadline.
constexpr int64_t kMostSorted = 1 << 17;

MadeKernel MakeTopK(const KernelRequest& request, const op::TopK& op) {
  const Fact& x = request.in[0];
  const auto top = simd::RankRoutinesFor(request.cpu.isa).top(x.type);
  const int64_t length = x.dim(op.axis);
  const int64_t k = request.out[0].dim(op.axis);
  if (top == nullptr || k > kMostSorted || length > std::numeric_limits<int32_t>::max())
    return nullptr;
  const int64_t step = Count(x.shape, op::WrapAxis(op.axis, x.rank()) + 1, x.rank());
  auto kernel = RangeKernel::Create(request, "top k", Backend::kNative);
  const Region<simd::Ranked> scratch =
      kernel->AddScratch<simd::Ranked>(simd::RankRoutines::PoolFor(k));
  kernel->AddPhase(
      x.count() / length, CostOf(8, length + 200 * k),
      [=](const Call& call, int64_t begin, int64_t end) {
        simd::Ranked* pool = scratch.In(call.scratch);
        for (int64_t line = begin; line < end; ++line) {
          const float* in = call.in(0) + line / step * length * step + line % step;
          top(in, length, step, op.largest, k, pool);
          for (int64_t i = 0, at = line / step * k * step + line % step; i < k; ++i, at += step) {
            call.out<int64_t>(1)[at] = simd::PositionOf(pool[i]);
            std::memcpy(call.out() + at, in + simd::PositionOf(pool[i]) * step, sizeof(float));
          }
        }
      });
  return kernel;
}

struct BoxSelector {
  const simd::RankRoutines* routines;
  bool center_point;
  int64_t classes;
  int64_t boxes;
  Region<simd::Ranked> candidates;
  Region<float> kept;

  int64_t stride() const { return boxes + 16; }

  // Writes the rows of one class of one batch, and returns how many.
  int64_t Select(const Call& call, int64_t list, int64_t* rows) const {
    const auto given = [&](int index, float usual) {
      return call.in(index) != nullptr ? *call.in(index) : usual;
    };
    const int64_t most = call.in(2) != nullptr ? *call.in<int64_t>(2) : 0;
    simd::Ranked* heap = candidates.In(call.scratch);
    int64_t left = routines->above({call.in(1) + list * boxes, static_cast<size_t>(boxes)},
                                   given(4, std::numeric_limits<float>::quiet_NaN()), heap);
    std::make_heap(heap, heap + left, std::greater<>());
    simd::BoxColumns chosen = {kept.In(call.scratch), stride(), 0};
    for (; left > 0 && chosen.count < most; --left) {
      std::pop_heap(heap, heap + left, std::greater<>());
      const int64_t index = simd::PositionOf(heap[left - 1]);
      const float* values = call.in(0) + (list / classes * boxes + index) * 4;
      float box[simd::BoxColumns::kFields];
      for (int axis = 0; axis < 2; ++axis) {
        const float a = center_point ? values[axis] - values[axis + 2] / 2 : values[axis];
        const float b = center_point ? values[axis] + values[axis + 2] / 2 : values[axis + 2];
        box[axis] = std::min(a, b);
        box[axis + 2] = std::max(a, b);
      }
      box[4] = (box[2] - box[0]) * (box[3] - box[1]);
      Interruption::Report(chosen.count + 100);
      if (routines->overlaps(box, chosen, given(3, 0))) continue;
      for (int i = 0; i < simd::BoxColumns::kFields; ++i)
        chosen.fields[i * stride() + chosen.count] = box[i];
      std::ranges::copy(std::array{list / classes, list % classes, index},
                        rows + 3 * chosen.count++);
    }
    return chosen.count;
  }
};

MadeKernel MakeSuppression(const KernelRequest& request, const op::NonMaxSuppression& op) {
  for (int i = 0; i < request.in.size(); ++i) {
    if (request.in.has(i) && request.in[i].type != (i == 2 ? ElementType::kI64 : ElementType::kF32))
      return nullptr;
  }
  const Shape& shape = request.in[1].shape;
  const int64_t boxes = shape[2];
  const int64_t lists = shape[0] * shape[1];
  if (boxes > 4 * kMostSorted) return nullptr;
  auto kernel = RangeKernel::Create(request, "suppress", Backend::kNative);
  BoxSelector selector = {&simd::RankRoutinesFor(request.cpu.isa), op.center_point_boxes, shape[1],
                          boxes, kernel->AddScratch<simd::Ranked>(boxes)};
  selector.kept = kernel->AddScratch<float>(simd::BoxColumns::kFields * selector.stride());
  // Each class fills its own share of the rows, and the gaps are closed afterwards.
  const Region<int64_t> counts = kernel->AddWorkspace<int64_t>(lists);
  kernel->AddPhase(lists, CostOf(32, boxes), [=](const Call& call, int64_t begin, int64_t end) {
    for (int64_t list = begin; list < end; ++list)
      counts.In(call.workspace)[list] =
          selector.Select(call, list, call.out<int64_t>(0) + list * boxes * 3);
  });
  kernel->AddPhase(1, kInOrder, [=](const Call& call, int64_t /*begin*/, int64_t /*end*/) {
    auto* rows = call.out<int64_t>(0);
    int64_t& total = *call.out<int64_t>(1) = 0;
    for (int64_t list = 0; list < lists; ++list) {
      const int64_t count = counts.In(call.workspace)[list];
      std::memmove(rows + std::exchange(total, total + count) * 3, rows + list * boxes * 3,
                   count * 3 * sizeof(int64_t));
    }
  });
  return kernel;
}

// It notes a block's columns with no branch on the data, and then writes their rows.
template <typename T>
void ListNonZero(const Shape& shape, const Call& call) {
  constexpr int64_t kBlock = 1024;
  const int last = shape.rank() - 1;
  const int64_t width = shape[last];
  auto* out = call.out<int64_t>(0);
  Ints at = Ints::Filled(last, 0);
  for (const T* row = call.in<T>(0); row != call.in<T>(0) + Count(shape); row += width) {
    for (int64_t first = 0; first < width; first += kBlock) {
      uint16_t columns[kBlock];
      int64_t found = 0;
      for (int64_t i = 0; i < std::min(kBlock, width - first); ++i) {
        columns[found] = i;
        found += row[first + i] != 0 ? 1 : 0;
      }
      for (int64_t i = 0; i < found; ++i) out[i * shape.rank() + last] = first + columns[i];
      for (int axis = 0; axis < last; ++axis) {
        for (int64_t i = 0, place = at[axis]; i < found; ++i) out[i * (last + 1) + axis] = place;
      }
      out += found * (last + 1);
      Interruption::Report(2 * std::min(kBlock, width) + 16);
    }
    for (int axis = last - 1; axis >= 0 && ++at[axis] == shape[axis]; --axis) at[axis] = 0;
  }
  *call.out<int64_t>(1) = (out - call.out<int64_t>(0)) / shape.rank();
}

MadeKernel MakeNonZero(const KernelRequest& request) {
  const Fact& x = request.in[0];
  const auto list = x.type == ElementType::kF32   ? ListNonZero<float>
                    : x.type == ElementType::kI64 ? ListNonZero<int64_t>
                    : x.type == ElementType::kI32 ? ListNonZero<int32_t>
                    : SizeOf(x.type) == 1         ? ListNonZero<uint8_t>
                                                  : nullptr;
  if (list == nullptr || x.rank() == 0) return nullptr;
  auto kernel = RangeKernel::Create(request, "non zero", Backend::kNative);
  kernel->AddPhase(1, kInOrder,
                   [list, shape = x.shape](const Call& call, int64_t /*begin*/, int64_t /*end*/) {
                     list(shape, call);
                   });
  return kernel;
}

}  // namespace

MadeKernel MakeNativeSelection(const KernelRequest& request) {
  if (const auto* op = request.op.As<op::TopK>()) return MakeTopK(request, *op);
  if (const auto* op = request.op.As<op::NonMaxSuppression>()) return MakeSuppression(request, *op);
  return request.op.As<op::NonZero>() != nullptr ? MakeNonZero(request) : nullptr;
}

}  // namespace infer
