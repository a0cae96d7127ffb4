#include "kernels/native/small/cell_simd.h"

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/small/cell_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/math-inl.h"
#include "kernels/native/small/row_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

using op::CellKind;

// Padded to whole panels. A step reads one of `hidden` and writes the other.
struct States {
  alignas(64) float hidden[2][kMostCellUnits];
  alignas(64) float cell[kMostCellUnits];
};

// A few vectors of units.
template <int kVectors>
class Units {
 public:
  HWY_INLINE Units(const CellLayer& layer, int64_t first)
      : units_(layer.units),
        first_(first),
        panels_(ColumnOf(layer.panels, units_ * kGroup, first)),
        gate_size_(((units_ + kGroup - 1) & -kGroup) * units_),
        bias_(layer.bias),
        room_(layer.may_overrun ? kMostCellUnits : units_),
        cell_clip_(layer.cell_clip) {}

  // A step's time is the longest chain through it, so the gate that starts that chain comes first.
  template <CellKind kKind>
  HWY_INLINE void Advance(const float* gates, const float* before, float* after, float* cell,
                          float* out) const {
    const auto open = [&](int64_t gate, Vectors& x) INFER_LAMBDA {
      Multiply(gate, gates, before, x);
      Update(x, [](V sum) INFER_LAMBDA { return Sigmoid(sum); });
    };
    Vectors state;
    Vectors gate;
    Vectors other;
    if constexpr (kKind == CellKind::kSimple) {
      Multiply(0, gates, before, state);
      Each([&](int v, int64_t) INFER_LAMBDA { state[0][v] = QuickTanh(state[0][v]); });
    } else if constexpr (kKind == CellKind::kGru) {
      open(1, gate);
      open(0, other);
      Multiply(2, nullptr, before, state);
      Each([&](int v, int64_t at) INFER_LAMBDA {
        const V input = hn::LoadU(kD, gates + 2 * units_ + at);
        const V update = QuickTanh(hn::MulAdd(gate[0][v], state[0][v], input));
        state[0][v] = hn::MulAdd(other[0][v], hn::Sub(hn::LoadU(kD, before + at), update), update);
      });
    } else {
      open(0, gate);
      open(2, other);
      Multiply(3, gates, before, state);
      Each([&](int v, int64_t at) INFER_LAMBDA {
        const V kept = hn::Mul(other[0][v], hn::LoadU(kD, cell + at));
        state[0][v] = hn::MulAdd(gate[0][v], QuickTanh(state[0][v]), kept);
        if (cell_clip_ <= std::numeric_limits<float>::max()) {
          const V most = Splat(cell_clip_);
          state[0][v] = hn::IfThenElse(hn::Gt(hn::Abs(state[0][v]), most),
                                       hn::CopySign(most, state[0][v]), state[0][v]);
        }
        hn::StoreU(state[0][v], kD, cell + at);
      });
      open(1, gate);
      Each([&](int v, int64_t)
               INFER_LAMBDA { state[0][v] = hn::Mul(QuickTanh(state[0][v]), gate[0][v]); });
    }
    Each([&](int v, int64_t at) INFER_LAMBDA {
      hn::StoreU(state[0][v], kD, after + at);
      StoreUpTo(state[0][v], out + at, room_ - at);
    });
  }

 private:
  using Vectors = V[1][kVectors];

  template <typename Body>
  HWY_INLINE void Each(Body body) const {
    INFER_UNROLL for (int v = 0; v < kVectors; ++v) body(v, first_ + v * kLanes);
  }

  // With null for `gates`, the input's share is left out.
  HWY_INLINE void Multiply(int64_t gate, const float* gates, const float* before,
                           Vectors& result) const {
    RowSums<kVectors> sums([&](int v) INFER_LAMBDA {
      const int64_t at = first_ + v * kLanes;
      V start = gates != nullptr ? hn::LoadU(kD, gates + gate * units_ + at) : hn::Zero(kD);
      if (bias_ != nullptr) {
        // Only the last vector of a block can end past the units, unless they are narrow.
        const float* bias = bias_ + gate * units_ + at;
        start = hn::Add(start, kLanes >= 8 && v + 1 < kVectors ? hn::LoadU(kD, bias)
                                                               : Part(units_ - at).Load(bias));
      }
      return start;
    });
    sums.Add(before, units_, panels_ + gate * gate_size_, units_ * kGroup);
    sums.Total(result);
  }

  int64_t units_;
  int64_t first_;
  const float* panels_;
  int64_t gate_size_;
  const float* bias_;
  int64_t room_;
  float cell_clip_;
};

template <CellKind kKind, int kVectors>
HWY_NOINLINE void Advance(const CellLayer& layer, const CellWalk& walk, int64_t first_unit,
                          int64_t step, int64_t end, States& states) {
  const Units<kVectors> units(layer, first_unit);
  for (; step < end; ++step) {
    units.template Advance<kKind>(walk.gates + step * layer.gates_stride, states.hidden[step & 1],
                                  states.hidden[~step & 1], states.cell,
                                  walk.out + step * layer.out_stride);
  }
}

template <CellKind kKind>
void Walk(const CellLayer& layer, const CellWalk& walk) {
  constexpr int kStates = kKind == CellKind::kLstm ? 2 : 1;
  const int64_t units = layer.units;
  States states;
  // A block of narrow vectors may end past the units.
  const int64_t padded = kLanes >= 8 ? units : (units + kGroup - 1) & -kGroup;
  INFER_UNROLL for (int i = 0; i < kStates; ++i) {
    const float* first = walk.first[i];
    for (int64_t at = 0; at < padded; at += kLanes) {
      hn::StoreU(first != nullptr ? LoadUpTo(first + at, units - at) : hn::Zero(kD), kD,
                 (i == 0 ? states.hidden[0] : states.cell) + at);
    }
  }
  // Several blocks have to take turns.
  const int64_t together = units <= 4 * kLanes ? walk.steps : 1;
  for (int64_t step = 0; step < walk.steps; step += together) {
    ForEachBlock(units, [&](int64_t first, auto vectors) INFER_LAMBDA {
      Advance<kKind, vectors>(layer, walk, first, step, step + together, states);
    });
  }
  INFER_UNROLL for (int i = 0; i < kStates; ++i) {
    const float* last = i == 0 ? states.hidden[walk.steps & 1] : states.cell;
    for (int64_t at = 0; at < units; at += kLanes)
      StoreUpTo(hn::LoadU(kD, last + at), walk.last[i] + at, units - at);
  }
}

constexpr CellRoutine kWalks[] = {Walk<CellKind::kSimple>, Walk<CellKind::kGru>,
                                  Walk<CellKind::kLstm>};

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

CellRoutine CellRoutineFor(Isa isa, op::CellKind kind) {
  return (*INFER_FOR_ISA(isa, kWalks))[static_cast<int>(kind)];
}

}  // namespace infer::simd
#endif
