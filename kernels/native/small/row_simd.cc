#include "kernels/native/small/row_simd.h"

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/small/row_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/math-inl.h"
#include "kernels/native/small/row_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

template <int kVectors>
HWY_INLINE void Activate(const op::Activation& function, V (&x)[1][kVectors]) {
  using enum op::UnaryKind;
  const V alpha = Splat(function.alpha);
  if (function.kind == kTanh) {
    Update(x, [](V sum) INFER_LAMBDA { return QuickTanh(sum); });
  } else if (function.kind == kClamp) {
    Update(x, [&](V sum) INFER_LAMBDA { return Clamp(sum, alpha, Splat(function.beta)); });
  } else if (function.kind == kElu) {
    Update(x, [&](V sum) INFER_LAMBDA { return Elu(sum, alpha); });
  } else if (function.kind == kSigmoid) {
    Update(x, [](V sum) INFER_LAMBDA { return Sigmoid(sum); });
  } else {
    Update(x, [&](V sum) INFER_LAMBDA { return LeakyRelu(sum, alpha); });
  }
}

template <int kVectors>
void ComputeColumns(const RowLayer& layer, const float* in, const float* residual, float* out,
                    int64_t column) {
  const int64_t tap_size = layer.depth * kGroup;
  const int64_t panel_size = layer.taps * tap_size;
  RowSums<kVectors> sums([&](int v) INFER_LAMBDA {
    const int64_t at = column + v * kLanes;
    const V bias = hn::LoadU(kD, layer.bias + at);
    return residual != nullptr ? hn::Add(bias, LoadUpTo(residual + at, layer.columns - at)) : bias;
  });
  const float* weights = ColumnOf(layer.panels, panel_size, column);
  for (int64_t tap = 0; tap < layer.taps; ++tap, in += layer.tap_stride, weights += tap_size)
    sums.Add(in, layer.depth, weights, panel_size);
  V x[1][kVectors];
  sums.Total(x);
  if (!layer.activation.is_identity()) Activate(layer.activation, x);
  INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
    const int64_t at = column + v * kLanes;
    StoreUpTo(x[0][v], out + at, layer.room - at);
  }
}

void ComputeRow(const RowLayer& layer, const float* in, const float* residual, float* out,
                int64_t /*column*/) {
  ForEachBlock(layer.columns, [&](int64_t column, auto vectors) INFER_LAMBDA {
    ComputeColumns<vectors>(layer, in, residual, out, column);
  });
}

RowRoutine FindRowRoutine(int64_t columns) {
  RowRoutine found = nullptr;
  ForEachBlock(columns, [&](int64_t column, auto vectors) INFER_LAMBDA {
    found = column == 0 ? ComputeColumns<vectors> : ComputeRow;
  });
  return found;
}

void MapQuickTanh(const op::Activation& /*function*/, const float* in, float* out, int64_t count,
                  int64_t rows, int64_t stride) {
  for (; rows > 0; --rows, in += stride, out += stride)
    MapValues(in, count, out, [](V x, auto /*access*/) INFER_LAMBDA { return QuickTanh(x); });
}

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

RowRoutine RowRoutineFor(Isa isa, int64_t columns) {
  return INFER_FOR_ISA(isa, FindRowRoutine)(columns);
}

UnaryRoutine QuickRoutineFor(Isa isa, op::UnaryKind kind) {
  return kind == op::UnaryKind::kTanh ? INFER_FOR_ISA(isa, MapQuickTanh)
                                      : UnaryRoutineFor(isa, kind);
}

}  // namespace infer::simd
#endif
