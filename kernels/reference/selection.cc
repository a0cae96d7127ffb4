#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/interruption.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/bytes.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/operand.h"
#include "kernels/reference/sort_keys.h"
#include "kernels/reference/wide.h"
#include "ops/reduction/selection.h"

namespace infer::reference {
namespace {

struct Ranked {
  int64_t key;
  int64_t index;

  // The best comes first, and among equals the earliest.
  bool operator<(const Ranked& other) const {
    Interruption::Report(8);
    return key != other.key ? key > other.key : index < other.index;
  }
};

// Sorts the best k of one line to the front of `pool`. Whenever the pool fills, it is cut to its
// best k, and the worst of those then keeps most of the later elements out.
void SelectBest(ElementType type, const void* data, const Lines& lines, int64_t line, bool largest,
                int64_t k, std::span<Ranked> pool) {
  int64_t size = 0;
  int64_t bar = 0;
  bool barred = false;
  const auto cut = [&] {
    std::nth_element(pool.begin(), pool.begin() + (k - 1), pool.begin() + size);
    size = k;
    bar = pool[k - 1].key;
    barred = true;
  };
  ForEachBlock(0, lines.length, [&](int64_t first, int64_t count) {
    int64_t keys[kBlock];
    ReadSortKeys(type, data, lines.Start(line) + first * lines.step, count, keys, lines.step);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t key = largest ? keys[i] : ~keys[i];
      if (barred && key <= bar) continue;
      if (size == std::ssize(pool)) cut();
      pool[size++] = {key, first + i};
    }
  });
  cut();
  std::sort(pool.begin(), pool.begin() + k);
}

struct Box {
  double low[2];
  double high[2];
  double area;

  static Box Of(const double (&values)[4], bool center_point) {
    Box box = {};
    for (int i = 0; i < 2; ++i) {
      const double a = center_point ? values[i] - values[i + 2] / 2 : values[i];
      const double b = center_point ? values[i] + values[i + 2] / 2 : values[i + 2];
      box.low[i] = std::min(a, b);
      box.high[i] = std::max(a, b);
    }
    box.area = (box.high[0] - box.low[0]) * (box.high[1] - box.low[1]);
    return box;
  }

  double Shared(const Box& other, int axis) const {
    return std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]);
  }

  // In f32, so that an overlap that equals an f32 threshold is not above it.
  bool Overlaps(const Box& other, float threshold) const {
    const double height = Shared(other, 0);
    const double width = Shared(other, 1);
    if (!(std::min(height, width) > 0)) return false;
    const double shared = height * width;
    return static_cast<float>(shared / (area + other.area - shared)) > threshold;
  }
};

struct Suppression {
  bool center_point;
  ElementType types[5];
  int64_t classes;
  int64_t boxes;
  Region<Ranked> candidates;
  Region<Box> kept;

  double ScalarOr(const Call& call, int index, double usual) const {
    return call.inputs[index] != nullptr ? LoadReal(types[index], call.inputs[index], 0) : usual;
  }

  // The boxes that pass the score threshold, the best first.
  std::span<Ranked> Rank(const Call& call, int64_t list) const {
    const double least = ScalarOr(call, 4, std::numeric_limits<double>::quiet_NaN());
    Ranked* ranked = candidates.In(call.scratch);
    size_t size = 0;
    ForEachBlock(0, boxes, [&](int64_t first, int64_t count) {
      double scores[kBlock];
      int64_t keys[kBlock];
      Widen(types[1], call.inputs[1], list * boxes + first, count, scores);
      ReadSortKeys(types[1], call.inputs[1], list * boxes + first, count, keys, 1);
      for (int64_t i = 0; i < count; ++i) {
        if (keys[i] != kNanKey && !(scores[i] <= least)) ranked[size++] = {keys[i], first + i};
      }
    });
    std::sort(ranked, ranked + size);
    return {ranked, size};
  }

  // Writes the rows of one class of one batch, and returns how many.
  int64_t Select(const Call& call, int64_t list, int64_t* rows) const {
    const double most = ScalarOr(call, 2, 0);
    const auto threshold = static_cast<float>(ScalarOr(call, 3, 0));
    const int64_t batch = list / classes;
    Box* chosen = kept.In(call.scratch);
    int64_t count = 0;
    for (const Ranked& candidate : Rank(call, list)) {
      if (static_cast<double>(count) >= most) break;
      double values[4];
      Widen(types[0], call.inputs[0], (batch * boxes + candidate.index) * 4, 4, values);
      Interruption::Report(8 * count);
      const Box box = Box::Of(values, center_point);
      if (std::any_of(chosen, chosen + count,
                      [&](const Box& other) { return box.Overlaps(other, threshold); })) {
        continue;
      }
      std::ranges::copy(std::array{batch, list % classes, candidate.index}, rows + 3 * count);
      chosen[count++] = box;
    }
    return count;
  }
};

MadeKernel Make(const op::TopK& op, const KernelRequest& request) {
  const ElementType type = request.in[0].type;
  const int64_t size = ElementBytes(request.in[0]);
  const Lines from = Lines::Along(request.in[0].shape, op.axis);
  const Lines to = Lines::Along(request.out[0].shape, op.axis);
  const int64_t capacity = std::min(from.length, 2 * to.length + 16);
  auto kernel = RangeKernel::Create(request, "top_k");
  const Region<Ranked> scratch = kernel->AddScratch<Ranked>(capacity);
  kernel->AddPhase(from.count, CostOf(kWideCost, from.length + 16 * to.length),
                   [=](const Call& call, int64_t begin, int64_t end) {
                     const std::span<Ranked> pool(scratch.In(call.scratch), capacity);
                     for (int64_t line = begin; line < end; ++line) {
                       SelectBest(type, call.inputs[0], from, line, op.largest, to.length, pool);
                       const std::byte* source = call.in<std::byte>(0) + from.Start(line) * size;
                       for (int64_t i = 0, at = to.Start(line); i < to.length; ++i, at += to.step) {
                         CopyBytes(call.out<std::byte>(0) + at * size,
                                   source + pool[i].index * from.step * size, size);
                         call.out<int64_t>(1)[at] = pool[i].index;
                       }
                     }
                   });
  return kernel;
}

MadeKernel Make(const op::NonZero& /*op*/, const KernelRequest& request) {
  const Fact x = request.in[0].Like();
  auto kernel = RangeKernel::Create(request, "non_zero");
  kernel->AddPhase(x.count(), kInOrder, [x](const Call& call, int64_t begin, int64_t end) {
    int64_t found = 0;
    ForEachBlock(begin, end, [&](int64_t first, int64_t count) {
      double values[kBlock];
      Widen(x.type, call.inputs[0], first, count, values);
      for (int64_t i = 0; i < count; ++i) {
        if (values[i] == 0) continue;
        int64_t* row = call.out<int64_t>(0) + found++ * x.rank();
        int64_t rest = first + i;
        for (int axis = x.rank() - 1; axis > 0; rest /= x.shape[axis--])
          row[axis] = rest % x.shape[axis];
        if (x.rank() > 0) row[0] = rest;
      }
    });
    *call.out<int64_t>(1) = found;
  });
  return kernel;
}

MadeKernel Make(const op::NonMaxSuppression& op, const KernelRequest& request) {
  const Shape& shape = request.in[1].shape;
  const int64_t boxes = shape[2];
  const int64_t lists = boxes == 0 ? 0 : shape[0] * shape[1];
  auto kernel = RangeKernel::Create(request, "non_max_suppression");
  kernel->mutable_traits().flops = CostOf(lists, boxes, boxes);
  Suppression suppression = {
      op.center_point_boxes,         {}, shape[1], boxes, kernel->AddScratch<Ranked>(boxes),
      kernel->AddScratch<Box>(boxes)};
  for (int i = 0; i < request.in.size(); ++i) {
    if (request.in.has(i)) suppression.types[i] = request.in[i].type;
  }
  // Each class fills its own share of the rows, and the gaps are closed afterwards.
  const Region<int64_t> counts = kernel->AddWorkspace<int64_t>(lists);
  kernel->AddPhase(lists, CostOf(4, kWideCost, boxes),
                   [=](const Call& call, int64_t begin, int64_t end) {
                     for (int64_t list = begin; list < end; ++list) {
                       counts.In(call.workspace)[list] =
                           suppression.Select(call, list, call.out<int64_t>(0) + list * boxes * 3);
                     }
                   });
  kernel->AddPhase(lists, kInOrder, [=](const Call& call, int64_t begin, int64_t end) {
    auto* rows = call.out<int64_t>(0);
    int64_t total = 0;
    for (int64_t list = begin; list < end; ++list) {
      const int64_t count = counts.In(call.workspace)[list];
      std::memmove(rows + total * 3, rows + list * boxes * 3, count * 3 * sizeof(int64_t));
      total += count;
    }
    *call.out<int64_t>(1) = total;
  });
  return kernel;
}

}  // namespace

MadeKernel MakeSelection(const KernelRequest& request) {
  return ForOneOf<op::TopK, op::NonZero, op::NonMaxSuppression>(
      request.op, [&](const auto& op) { return Make(op, request); });
}

}  // namespace infer::reference
