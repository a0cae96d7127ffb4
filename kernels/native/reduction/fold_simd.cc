#include "kernels/native/reduction/fold_simd.h"

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <type_traits>

#include "kernels/interruption.h"
#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/reduction/fold_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/keys-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

using op::ReduceKind;

// Calls `body(begin, end)` on pieces of a line, between which a Run can stop.
template <typename Body>
HWY_INLINE void InPieces(int64_t length, int64_t width, Body body) {
  const int64_t piece = std::max<int64_t>((1 << 11) / width, 1);
  for (int64_t begin = 0; begin < length; begin += piece) {
    const int64_t end = std::min(begin + piece, length);
    body(begin, end);
    Interruption::Report((end - begin) * width);
  }
}

// The type in which T is summed. Integers wrap.
template <typename T>
using SumOfType =
    typename std::conditional_t<std::is_floating_point_v<T>, std::type_identity<double>,
                                std::make_unsigned<T>>::type;

template <typename T, ReduceKind kKind>
struct Fold {
  static constexpr bool kCompares = kKind == ReduceKind::kMax || kKind == ReduceKind::kMin;
  using Total = std::conditional_t<kCompares, T, SumOfType<T>>;
  static constexpr Total kNeutral = kKind == ReduceKind::kMax   ? std::numeric_limits<T>::lowest()
                                    : kKind == ReduceKind::kMin ? std::numeric_limits<T>::max()
                                                                : kKind == ReduceKind::kProduct;

  static HWY_INLINE Total Join(Total a, Total b) {
    if constexpr (kCompares) return kKind == ReduceKind::kMax ? std::max(a, b) : std::min(a, b);
    return kKind == ReduceKind::kProduct ? a * b : a + b;
  }

  static void Run(const AxisLines& lines) {
    const auto* in = static_cast<const T*>(lines.in);
    const int64_t count = lines.count;
    Total totals[AxisLines::kMost];
    std::fill_n(totals, count, kNeutral);
    for (int64_t line = 0; lines.step == 1 && line < count; ++line, in += lines.length) {
      InPieces(lines.length, 1, [&](int64_t begin, int64_t end) INFER_LAMBDA {
        Total total = kNeutral;
        if constexpr (std::is_floating_point_v<T>) {
          // The compiler may not reorder these itself.
          std::array<Total, 16> parts;
          parts.fill(kNeutral);
          for (; begin + 16 <= end; begin += 16) {
            for (int i = 0; i < 16; ++i) parts[i] = Join(parts[i], in[begin + i]);
          }
          for (const Total part : parts) total = Join(total, part);
        }
        for (int64_t i = begin; i < end; ++i) total = Join(total, in[i]);
        totals[line] = Join(totals[line], total);
      });
    }
    InPieces(lines.step == 1 ? 0 : lines.length, count,
             [&](int64_t begin, int64_t end) INFER_LAMBDA {
               for (; begin < end; ++begin, in += lines.step) {
                 INFER_INDEPENDENT for (int64_t i = 0; i < count; ++i) totals[i] =
                     Join(totals[i], in[i]);
               }
             });
    const double divisor = kKind == ReduceKind::kMean ? static_cast<double>(lines.length) : 1;
    for (int64_t i = 0; i < count; ++i)
      static_cast<T*>(lines.out)[i] = static_cast<T>(totals[i] / static_cast<Total>(divisor));
  }
};

template <typename T, ReduceKind... kKinds>
FoldRoutines::Reduce ReduceAmong(ReduceKind kind) {
  FoldRoutines::Reduce found = nullptr;
  ((found = kind == kKinds ? Fold<T, kKinds>::Run : found), ...);
  return found;
}

template <ReduceKind kKind>
void FoldBools(const AxisLines& lines) {
  Fold<uint8_t, kKind>::Run(lines);
  for (uint8_t& result : std::span(static_cast<uint8_t*>(lines.out), lines.count))
    result = result != 0;
}

FoldRoutines::Reduce FindReduce(ReduceKind kind, ElementType type) {
  using enum ReduceKind;
  switch (type) {
    case ElementType::kBool:
      return kind == kMax ? FoldBools<kMax> : kind == kMin ? FoldBools<kMin> : nullptr;
    case ElementType::kU8:
      return ReduceAmong<uint8_t, kMax, kMin>(kind);
    case ElementType::kI8:
      return ReduceAmong<int8_t, kMax, kMin>(kind);
    case ElementType::kI32:
      return ReduceAmong<int32_t, kSum, kMax, kMin, kProduct>(kind);
    case ElementType::kI64:
      return ReduceAmong<int64_t, kSum, kMax, kMin, kProduct>(kind);
    case ElementType::kF32:
      return ReduceAmong<float, kProduct>(kind);
    case ElementType::kF64:
      return ReduceAmong<double, kSum, kMean, kProduct>(kind);
    default:
      return nullptr;
  }
}

template <typename T>
class Contest {
 public:
  explicit HWY_INLINE Contest(const op::ArgReduce& op)
      : flip_(op.largest ? 0 : -1), last_(op.last_of_equals) {
    constexpr T kInfinity = std::numeric_limits<T>::infinity();
    if (op.nan_loses) of_nan_ = Key<T>(op.largest ? -kInfinity : kInfinity, flip_, 0);
  }

  // It finds the best piece first, and searches only that.
  HWY_INLINE int64_t InRow(const T* in, int64_t length) const {
    K best = kWorst;
    int64_t first = 0;
    int64_t after = 0;
    InPieces(length, 8, [&](int64_t begin, int64_t end) INFER_LAMBDA {
      K most = kWorst;
      for (int64_t i = begin; i < end; ++i) most = std::max(most, Key(in[i], flip_, of_nan_));
      if (begin > 0 && (most < best || (most == best && !last_))) return;
      best = most;
      first = begin;
      after = end;
    });
    const auto size = static_cast<K>(after - first);
    const K order = last_ ? -1 : 0;
    K found = std::numeric_limits<K>::max();
    for (K i = 0; i < size; ++i) {
      const K misses = Key(in[first + i], flip_, of_nan_) != best;
      found = std::min<K>(found, (i ^ order) + misses * 1024);
    }
    return first + (found ^ order);
  }

  HWY_INLINE void InColumns(const AxisLines& lines) const {
    const auto* in = static_cast<const T*>(lines.in);
    const int64_t count = lines.count;
    K best[AxisLines::kMost];
    K places[AxisLines::kMost];
    std::fill_n(best, count, kWorst);
    std::fill_n(places, count, last_ ? lines.length - 1 : 0);
    InPieces(lines.length, count, [&](int64_t begin, int64_t end) INFER_LAMBDA {
      for (; begin < end; ++begin) {
        const auto place = static_cast<K>(last_ ? lines.length - 1 - begin : begin);
        const T* row = in + place * lines.step;
        INFER_INDEPENDENT for (int64_t i = 0; i < count; ++i) {
          const K key = Key(row[i], flip_, of_nan_);
          const K wins = -static_cast<K>(key > best[i]);
          places[i] += (place - places[i]) & wins;
          best[i] = std::max(best[i], key);
        }
      }
    });
    std::copy_n(places, count, static_cast<int64_t*>(lines.out));
  }

 private:
  using K = KeyOf<T>;
  static constexpr K kWorst = std::numeric_limits<K>::lowest();

  K flip_;
  K of_nan_ = std::numeric_limits<K>::max();
  bool last_;
};

template <typename T>
void FindPositions(const op::ArgReduce& op, const AxisLines& lines) {
  const Contest<T> contest(op);
  if (lines.step != 1) return contest.InColumns(lines);
  for (int64_t i = 0; i < lines.count; ++i)
    static_cast<int64_t*>(lines.out)[i] =
        contest.InRow(static_cast<const T*>(lines.in) + i * lines.length, lines.length);
}

FoldRoutines::Position FindPosition(ElementType type) {
  switch (type) {
    case ElementType::kU8:
      return FindPositions<uint8_t>;
    case ElementType::kI32:
      return FindPositions<int32_t>;
    case ElementType::kI64:
      return FindPositions<int64_t>;
    case ElementType::kF32:
      return FindPositions<float>;
    default:
      return nullptr;
  }
}

template <typename T>
void Accumulate(const op::CumSum& op, const AxisLines& lines) {
  const int64_t step = op.reverse ? -lines.step : lines.step;
  const int64_t origin = op.reverse ? (lines.length - 1) * lines.step : 0;
  const auto* in = static_cast<const T*>(lines.in) + origin;
  auto* out = static_cast<T*>(lines.out) + origin;
  const int64_t count = lines.count;
  const bool exclusive = op.exclusive;
  const auto add = [&](SumOfType<T>& sum, int64_t at) INFER_LAMBDA {
    const SumOfType<T> before = sum;
    sum += in[at];
    out[at] = static_cast<T>(exclusive ? before : sum);
  };
  for (int64_t line = 0; lines.step == 1 && line < count; ++line) {
    SumOfType<T> sum = 0;
    InPieces(lines.length, 1, [&](int64_t begin, int64_t end) INFER_LAMBDA {
      for (; begin < end; ++begin) add(sum, line * lines.length + begin * step);
    });
  }
  if (lines.step == 1) return;
  SumOfType<T> sums[AxisLines::kMost];
  std::fill_n(sums, count, 0);
  InPieces(lines.length, count, [&](int64_t begin, int64_t end) INFER_LAMBDA {
    for (; begin < end; ++begin) {
      INFER_INDEPENDENT for (int64_t i = 0; i < count; ++i) add(sums[i], begin * step + i);
    }
  });
}

FoldRoutines::Accumulate FindAccumulate(ElementType type) {
  switch (type) {
    case ElementType::kI32:
      return Accumulate<int32_t>;
    case ElementType::kI64:
      return Accumulate<int64_t>;
    case ElementType::kF32:
      return Accumulate<float>;
    case ElementType::kF64:
      return Accumulate<double>;
    default:
      return nullptr;
  }
}

constexpr FoldRoutines kRoutines = {FindReduce, FindPosition, FindAccumulate};

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

const FoldRoutines& FoldRoutinesFor(Isa isa) { return *INFER_FOR_ISA(isa, kRoutines); }

}  // namespace infer::simd
#endif
