// Fourier transforms, their windows and the mel filter bank.

#include <numbers>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/movement/movement.h"
#include "ops/product/fourier.h"

namespace infer::onnx {
namespace {

Expr AsDouble(Expr x) { return Cast(x, ElementType::kF64); }

// The sum of a0, -a1 cos(t) and a2 cos(2t) over one period.
Expr CosineWindow(const Site& site, double a0, double a1, double a2 = 0) {
  const Expr size = AsSize(site.In(0));
  const Expr period = AsDouble(site.Flag("periodic", true) ? size : size - 1);
  const Expr angle = AsDouble(Iota(size)) * (2 * std::numbers::pi) / period;
  const Expr window =
      Unary(op::UnaryKind::kCos, angle) * -a1 + Unary(op::UnaryKind::kCos, angle * 2) * a2 + a0;
  return Cast(window, site.Type("output_datatype", ElementType::kF32));
}

Expr ImportHammingWindow(Site& site) {
  if (site.opset() < 29) return CosineWindow(site, 25.0 / 46, 21.0 / 46);
  return CosineWindow(site, site.Float("alpha", 0.54F), site.Float("beta", 0.46F));
}

// Gives a real signal, whose last axis is 1, an imaginary part.
Expr AsComplex(Expr x) { return PadAxis(x, -1, 0, DimOf(x, -1) * -1 + 2); }

// Pads or crops an axis, given as a size, to `length`.
Expr FitAxis(Expr x, Expr axis, Expr length) {
  const Expr pads = JoinDims(x.builder(), {0, length - Gather(ShapeOf(x), axis)});
  return Emit(x.builder(), op::Pad{}, {x, pads, {}, axis});
}

Expr ImportDft(Site& site) {
  Builder& builder = site.builder();
  const Expr x = AsComplex(site.In(0));
  const Expr axis = site.opset() < 20  ? IntsConstant(builder, {site.Int("axis", 1)})
                    : site.Optional(2) ? AsSize(site.In(2))
                                       : IntsConstant(builder, {-2});
  const op::Fourier transform = {site.Flag("inverse")};
  const bool half_in = site.Flag("onesided") && transform.inverse;
  const Expr given = Gather(ShapeOf(x), axis);
  const Expr length = site.Optional(1) ? AsSize(site.In(1)) : half_in ? (given - 1) * 2 : given;
  const Expr bins = length / 2 + 1;
  if (!half_in) {
    const Expr y = site.Emit(transform, {FitAxis(x, axis, length), axis});
    return site.Flag("onesided") ? FitAxis(y, axis, bins) : y;
  }
  // The missing bins are the conjugates of those that are neither the first nor the Nyquist bin,
  // and so add the same real part again.
  const Expr whole = site.Emit(transform, {FitAxis(FitAxis(x, axis, bins), axis, length), axis});
  const Expr paired = FitAxis(x, axis, (length + 1) / 2);
  const Expr rest = site.Emit(op::Pad{}, {paired, IntsConstant(builder, {-1, 0}), {}, axis});
  const Expr mirrored = site.Emit(op::Pad{}, {rest, IntsConstant(builder, {1, 0}), {}, axis});
  return Slice(whole + site.Emit(transform, {FitAxis(mirrored, axis, length), axis}), -1, 0, 1);
}

Expr ImportStft(Site& site) {
  Expr signal = site.In(0);
  if (signal.fact().rank() == 2) signal = Unsqueeze(signal, {2});  // As PyTorch exports it.
  const Expr step = AsSize(site.In(1));
  const Expr window = site.Optional(2);
  const Expr length = site.Optional(3) ? AsSize(site.In(3))
                      : window         ? DimOf(window, 0)
                                       : DimOf(signal, 1);
  const Expr starts = Iota((DimOf(signal, 1) - length) / step + 1) * step;
  Expr frames = Gather(signal, Unsqueeze(starts, {1}) + Iota(length), 1);
  if (window) frames = frames * Unsqueeze(window, {1});
  const Expr axis = IntsConstant(site.builder(), {2});
  const Expr spectrum = site.Emit(op::Fourier{}, {AsComplex(frames), axis});
  return site.Flag("onesided", true) ? FitAxis(spectrum, axis, length / 2 + 1) : spectrum;
}

// Triangles whose corners are whole bins, evenly spaced in log(1 + hertz / 700).
Expr ImportMelWeightMatrix(Site& site) {
  const auto number = [&](int index) { return AsDouble(AsScalar(site.In(index))); };
  const auto mel = [&](int index) { return Unary(op::UnaryKind::kLog, number(index) / 700 + 1); };
  const Expr mels =
      AsDouble(Iota(AsSize(site.In(0)) + 2)) * (mel(4) - mel(3)) / (number(0) + 2) + mel(3);
  const Expr hertz = (Unary(op::UnaryKind::kExp, mels) - 1) * 700;
  const Expr corners = Unary(op::UnaryKind::kFloor, hertz * (number(1) + 1) / number(2));
  const Expr left = Slice(corners, 0, 0, -2);
  const Expr peak = Slice(corners, 0, 1, -1);
  const Expr right = Slice(corners, 0, 2, kToTheEnd);

  const Expr bin = Unsqueeze(AsDouble(Iota(AsSize(site.In(1)) / 2 + 1)), {1});
  const Expr slope = Select(Less(bin, peak), (bin - left) / Max(peak - left, 1),
                            (right - bin) / Max(right - peak, 1));
  return Cast(Where(Not(Equal(bin, peak)), Max(slope, 0), 1),
              site.Type("output_datatype", ElementType::kF32));
}

constexpr OpEntry kSignalOps[] = {
    {"BlackmanWindow", [](Site& site) { return CosineWindow(site, 0.42, 0.5, 0.08); }},
    {"DFT", ImportDft},
    {"HammingWindow", ImportHammingWindow},
    {"HannWindow", [](Site& site) { return CosineWindow(site, 0.5, 0.5); }},
    {"MelWeightMatrix", ImportMelWeightMatrix},
    {"STFT", ImportStft},
};

}  // namespace

OpEntries SignalOps() { return kSignalOps; }

}  // namespace infer::onnx
