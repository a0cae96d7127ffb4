#include <algorithm>

#include "kernels/range_kernel.h"
#include "kernels/reference/functions.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/operand.h"
#include "kernels/reference/sort_keys.h"
#include "kernels/reference/wide.h"
#include "ops/reduction/reduction.h"

namespace infer::reference {
namespace {

// The result is rows of `width` neighbours, each of which folds the elements of `reduced`.
struct Reduction {
  op::ReduceKind kind;
  Operand reduced;
  StridedView rows;
  int64_t width;

  op::BinaryKind Step() const {
    using enum op::BinaryKind;
    constexpr op::BinaryKind kSteps[] = {kAdd, kAdd, kMax, kMin, kMul};
    return kSteps[static_cast<int>(kind)];
  }

  template <typename W>
  W Neutral() const {
    if (kind == op::ReduceKind::kMax) return Lowest<W>(reduced.type);
    if (kind == op::ReduceKind::kMin) return Highest<W>(reduced.type);
    return kind == op::ReduceKind::kProduct ? 1 : 0;
  }

  // With no neighbours to work on side by side, it keeps a block of partial results instead.
  template <typename W>
  W FoldAlone(const std::byte* data) const {
    W partial[kBlock];
    W values[kBlock];
    const int64_t size = reduced.view.size();
    int64_t live = std::min(size, kBlock);
    if (live == 0) return Neutral<W>();
    reduced.Read(data, 0, live, partial);
    ForEachBlock(live, size, [&](int64_t first, int64_t count) {
      reduced.Read(data, first, count, values);
      Combine(Step(), partial, values, count);
    });
    for (; live > 1; live -= live / 2)
      Combine(Step(), partial, partial + (live - live / 2), live / 2);
    return partial[0];
  }

  template <typename W>
  void FoldNeighbours(const std::byte* data, int64_t count, W* results) const {
    std::fill_n(results, count, Neutral<W>());
    reduced.view.ForEach(0, reduced.view.size(), [&](int64_t /*done*/, int64_t offset) {
      W values[kBlock];
      Widen(reduced.type, data, offset, count, values);
      Combine(Step(), results, values, count);
    });
  }

  template <typename W>
  void Run(const Call& call, int64_t begin, int64_t end) const {
    const auto size = static_cast<W>(reduced.view.size());
    while (begin < end) {
      const int64_t column = begin % width;
      const int64_t count = std::min({kBlock, width - column, end - begin});
      const std::byte* data =
          call.in<std::byte>(0) + (rows.OffsetOf(begin / width) + column) * SizeOf(reduced.type);
      W results[kBlock];
      if (width == 1) {
        results[0] = FoldAlone<W>(data);
      } else {
        FoldNeighbours(data, count, results);
      }
      if (kind == op::ReduceKind::kMean && (size != 0 || std::floating_point<W>)) {
        for (int64_t i = 0; i < count; ++i) results[i] /= size;
      }
      Narrow(reduced.type, call.outputs[0], begin, count, results);
      begin += count;
    }
  }
};

// That of the infinity which is never preferred to a number.
int64_t LosingKey(const op::ArgReduce& op, ElementType type) {
  double storage = 0;
  StoreReal(type, &storage, 0, op.largest ? Lowest<double>(type) : Highest<double>(type));
  int64_t key = 0;
  ReadSortKeys(type, &storage, 0, 1, &key, 1);
  return op.largest ? key : ~key;
}

int64_t PositionOfBest(const op::ArgReduce& op, ElementType type, const void* data,
                       const Lines& lines, int64_t line, int64_t nan_key) {
  int64_t best = std::numeric_limits<int64_t>::min();
  int64_t position = 0;
  ForEachBlock(0, lines.length, [&](int64_t first, int64_t count) {
    int64_t keys[kBlock];
    ReadSortKeys(type, data, lines.Start(line) + first * lines.step, count, keys, lines.step);
    for (int64_t i = 0; i < count; ++i) {
      const bool nan = keys[i] == kNanKey && IsFloat(type);
      const int64_t key = nan ? nan_key : op.largest ? keys[i] : ~keys[i];
      if (key > best || (key == best && op.last_of_equals)) {
        best = key;
        position = first + i;
      }
    }
  });
  return position;
}

MadeKernel Make(const op::Reduce& op, const KernelRequest& request) {
  const Fact& x = request.in[0];
  const Ints axes = op.Resolve(request.in);
  const int64_t last = axes.empty() ? -1 : axes.back();
  Ints kept = x.shape;
  Ints reduced = Ints::Filled(x.rank(), 1);
  for (const int64_t axis : axes) std::swap(kept[axis], reduced[axis]);
  std::fill(kept.begin() + last + 1, kept.end(), 1);
  const Ints strides = StridesOf(x.shape);
  const Reduction reduction = {
      op.kind, {x.type, {reduced, strides}}, {kept, strides}, Count(x.shape, last + 1, x.rank())};
  const auto run = WithWideType(x.type, []<typename W>(W) { return &Reduction::Run<W>; });
  // A chunk has enough neighbours to fill cache lines.
  const int64_t grain = std::min<int64_t>(reduction.width, 64);
  const int64_t count = request.out[0].count();
  auto kernel = RangeKernel::Create(request, "reduce");
  kernel->mutable_traits().flops = CostOf(x.count());
  kernel->AddPhase(CeilDiv(count, grain), CostOf(kWideCost, grain, Count(reduced)),
                   [=](const Call& call, int64_t begin, int64_t end) {
                     (reduction.*run)(call, begin * grain, std::min(end * grain, count));
                   });
  return kernel;
}

MadeKernel Make(const op::ArgReduce& op, const KernelRequest& request) {
  const ElementType type = request.in[0].type;
  const Lines lines = Lines::Along(request.in[0].shape, op.axis);
  const int64_t nan_key = op.nan_loses && IsFloat(type) ? LosingKey(op, type) : kNanKey;
  auto kernel = RangeKernel::Create(request, "arg_reduce");
  kernel->AddPhase(lines.count, CostOf(kWideCost, lines.length),
                   [=](const Call& call, int64_t begin, int64_t end) {
                     for (int64_t line = begin; line < end; ++line) {
                       call.out<int64_t>()[line] =
                           PositionOfBest(op, type, call.inputs[0], lines, line, nan_key);
                     }
                   });
  return kernel;
}

MadeKernel Make(const op::CumSum& op, const KernelRequest& request) {
  const ElementType type = request.in[0].type;
  const Lines lines = Lines::Along(request.in[0].shape, IntegerAt(request.in[1].value, 0));
  const int64_t step = op.reverse ? -lines.step : lines.step;
  const int64_t origin = op.reverse ? (lines.length - 1) * lines.step : 0;
  auto kernel = RangeKernel::Create(request, "cumsum");
  kernel->mutable_traits().in_place = 1;
  WithWrappingType(type, [&]<typename W>(W) {
    kernel->AddPhase(lines.count, CostOf(kWideCost, lines.length),
                     [=](const Call& call, int64_t begin, int64_t end) {
                       for (int64_t line = begin; line < end; ++line) {
                         W sum = 0;
                         ForEachBlock(0, lines.length, [&](int64_t first, int64_t count) {
                           const int64_t start = lines.Start(line) + origin + first * step;
                           W values[kBlock];
                           Widen(type, call.inputs[0], start, count, values, step);
                           for (int64_t i = 0; i < count; ++i) {
                             const W before = sum;
                             sum += values[i];
                             values[i] = op.exclusive ? before : sum;
                           }
                           Narrow(type, call.outputs[0], start, count, values, step);
                         });
                       }
                     });
  });
  return kernel;
}

}  // namespace

MadeKernel MakeReduction(const KernelRequest& request) {
  return ForOneOf<op::Reduce, op::ArgReduce, op::CumSum>(
      request.op, [&](const auto& op) { return Make(op, request); });
}

}  // namespace infer::reference
