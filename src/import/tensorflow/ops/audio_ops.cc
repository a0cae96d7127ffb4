// The ops of TensorFlow's speech examples. They compute in f64, as it does: the logarithm of a
// quiet band would show the rounding of f32.

#include <bit>
#include <cmath>
#include <numbers>

#include "base/errors.h"
#include "import/kit/known_ints.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/product/fourier.h"

namespace infer::tf {
namespace {

Expr RealsUpTo(Builder& b, int64_t count) { return AsF64(Iota(IntConstant(b, count))); }

// From [samples, channels] to [channels, frames, bins], under a periodic Hann window.
Expr ImportSpectrogram(const NodeCall& c) {
  Builder& b = c.builder();
  const int64_t window = c.Int("window_size");
  const int64_t stride = c.Int("stride");
  if (window < 2 || stride < 1 || std::max(window, stride) > kMaxElements)
    return c.Fail(Invalid("the window cannot be ", window, " long, with a stride of ", stride));
  const auto length = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(window)));
  const Expr frames =
      Max(DimOf(c[0], 0) + static_cast<double>(stride - window), 0) / static_cast<double>(stride);
  const Expr places =
      Unsqueeze(Iota(frames) * static_cast<double>(stride), {1}) + Iota(IntConstant(b, window));
  const Expr hann =
      Unary(op::UnaryKind::kCos,
            RealsUpTo(b, window) * (2 * std::numbers::pi / static_cast<double>(window))) *
          -0.5 +
      0.5;
  const Expr pieces =
      PadAxis(Gather(AsF64(Transpose(c[0], {1, 0})), places, 1) * hann, 2, 0, length - window);
  const Expr spectrum =
      Emit(b, op::Fourier{}, {PadAxis(Unsqueeze(pieces, {3}), 3, 0, 1), IntConstant(b, 2)});
  const Expr half = Slice(spectrum, 2, 0, length / 2 + 1);
  const Expr power = AsF32(SumOver(half * half, {3}));
  return c.Flag("magnitude_squared") ? power : Sqrt(power);
}

// Triangles that are evenly spaced in mels, then a logarithm and a cosine transform.
Expr ImportMfcc(const NodeCall& c) {
  Builder& b = c.builder();
  const double lower = c.Real("lower_frequency_limit", 20);
  const double upper = c.Real("upper_frequency_limit", 4000);
  const int64_t bands = c.Int("filterbank_channel_count", 40);
  const int64_t coefficients = c.Int("dct_coefficient_count", 13);
  if (!(lower >= 0 && lower < upper) || coefficients < 1 || coefficients > bands)
    return c.Fail(Invalid("it cannot take ", coefficients, " coefficients of ", bands,
                          " bands from ", lower, " to ", upper, " Hz"));
  const auto mels = [](double hertz) { return 1127 * std::log1p(hertz / 700); };
  const double spacing = (mels(upper) - mels(lower)) / (static_cast<double>(bands) + 1);

  const Expr bins = Unsqueeze(AsF64(Iota(DimOf(c[0], 2))), {1});
  const Expr width = AsF64(c[1]) * 0.5 / AsF64(DimOf(c[0], 2) - 1);
  const Expr inside = And(LessOrEqual(RoundDown(ScalarLike(width, lower) / width + 1.5), bins),
                          LessOrEqual(bins, RoundDown(ScalarLike(width, upper) / width)));
  const Expr position =
      (Unary(op::UnaryKind::kLog1p, bins * width / 700) * 1127 - mels(lower)) / spacing;
  const Expr filters = Where(inside, Max(AbsOf(position - RealsUpTo(b, bands) - 1) * -1 + 1, 0), 0);
  const Expr levels = Unary(op::UnaryKind::kLog, Max(MatMul(Sqrt(AsF64(c[0])), filters), 1e-12));
  const auto count = static_cast<double>(bands);
  const Expr angles = Unsqueeze(RealsUpTo(b, bands) + 0.5, {1}) * RealsUpTo(b, coefficients) *
                      (std::numbers::pi / count);
  return AsF32(MatMul(levels, Unary(op::UnaryKind::kCos, angles) * std::sqrt(2 / count)));
}

constexpr OpRule kAudioRules[] = {
    {"AudioSpectrogram", ImportSpectrogram},
    {"Mfcc", ImportMfcc},
};

}  // namespace

std::span<const OpRule> AudioRules() { return kAudioRules; }

}  // namespace infer::tf
