// Softmax and the normalisations.

#include "import/onnx/ops/normalization_ops.h"

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/reduction/normalization.h"

namespace infer::onnx {
namespace {

Expr MeanOver(Expr x, Expr axes) { return ReduceOver(op::ReduceKind::kMean, x, axes, true); }

Expr SquareRoot(Expr x) { return Unary(op::UnaryKind::kSqrt, x); }

float Epsilon(const Site& site) { return site.Float("epsilon", 1e-5F); }

// x in the type for its statistics, which is never narrower than f32 or than x's own.
Expr Stashed(const Site& site, Expr x) {
  const bool in_double = site.Type("stash_type", ElementType::kF32) == ElementType::kF64;
  return in_double ? Cast(x, ElementType::kF64) : x;
}

Expr ImportSoftmax(const Site& site, bool log) {
  return AlongSoftmaxAxis(site, [log](Expr x, int64_t axis) { return Softmax(x, axis, log); });
}

Expr ImportBatchNormalization(Site& site) {
  const Expr x = Widen(site.In(0));
  const auto parameter = [&](int index) { return Cast(site.In(index), x.type()); };
  Expr mean = parameter(3);
  Expr variance = parameter(4);
  const double momentum = site.Float("momentum", 0.9F);
  // Before opset 14 it trains if it has more outputs.
  const bool has_more = site.Wants(1) || site.Wants(2) || site.Wants(3) || site.Wants(4);
  if (site.Flag("training_mode") || (site.opset() < 14 && has_more)) {
    if (!site.Flag("spatial", true))
      return site.Fail(Unsupported("training with spatial=0 is not supported"));
    const Expr axes = JoinDims(site.builder(), {0, AxesFrom(x, 2)});
    const Expr centred = x - MeanOver(x, axes);
    mean = ReduceOver(op::ReduceKind::kMean, x, axes, false);
    variance = ReduceOver(op::ReduceKind::kMean, centred * centred, axes, false);
    for (const int i : {1, 2}) {
      const Expr running =
          parameter(i + 2) * momentum + (i == 1 ? mean : variance) * (1 - momentum);
      site.Set(i, Cast(running, site.In(i + 2).type()));
    }
    if (site.opset() < 14) {
      site.Set(3, Cast(mean, site.In(0).type()));
      // ONNX Runtime saves this in the variance's place.
      site.Set(4, Cast(Rsqrt(variance + Epsilon(site)), site.In(0).type()));
    }
  }
  Expr scale = parameter(1) / SquareRoot(variance + Epsilon(site));
  Expr shift = parameter(2) - mean * scale;
  // Otherwise the parameters have a value for each element of a sample. MXNet says so of vectors
  // too.
  const bool by_channel = site.Flag("spatial", true) || scale.fact().rank() == 1;
  if (by_channel && x.fact().rank() != 1) {
    scale = AlongAxis(scale, x, 1);
    shift = AlongAxis(shift, x, 1);
  }
  return Cast(x * scale + shift, site.In(0).type());
}

Expr ScaleChannels(const Site& site, Expr x) {
  return x * AlongAxis(Widen(site.In(1)), x, 1) + AlongAxis(Widen(site.In(2)), x, 1);
}

Expr ImportInstanceNormalization(Site& site) {
  const Expr normal = site.Emit(op::LayerNorm{2, Epsilon(site)}, {Widen(site.In(0))});
  return Cast(ScaleChannels(site, normal), site.In(0).type());
}

Expr ImportGroupNormalization(Site& site) {
  const Expr x = Widen(site.In(0));
  const int64_t groups = site.Positive("num_groups");
  const Expr grouped =
      ReshapeTo(x, {DimOf(x, 0), groups, CountOf(x, 1) / static_cast<double>(groups)});
  const Expr normal =
      Cast(site.Emit(op::LayerNorm{2, Epsilon(site)}, {Stashed(site, grouped)}), x.type());
  // Before opset 21 the scale and bias were for each group.
  return Cast(site.opset() < 21 ? Reshape(ScaleChannels(site, normal), ShapeOf(x))
                                : ScaleChannels(site, Reshape(normal, ShapeOf(x))),
              site.In(0).type());
}

Expr NormalizeLayer(const Site& site, bool subtract_mean) {
  const Expr x = Stashed(site, site.In(0));
  const Expr scale = site.In(1);
  const Expr bias = subtract_mean ? site.Optional(2) : Expr();
  const op::LayerNorm norm = {site.Axis("axis", -1), Epsilon(site), subtract_mean};
  const int64_t axes = norm.axis < 0 ? -norm.axis : x.fact().rank() - norm.axis;
  // ONNX lets both broadcast over the leading axes too, and RMS normalisation change the type.
  const auto fits = [&](Expr operand) {
    return !operand ||
           (operand.type() == x.type() && operand.fact().ranked && operand.fact().rank() <= axes);
  };
  if (fits(scale) && fits(bias)) return site.Emit(norm, {x, scale, bias});
  const Expr factor = Widen(scale);
  const Expr scaled = Cast(site.Emit(norm, {Widen(x)}), factor.type()) * factor;
  return Cast(bias ? scaled + Widen(bias) : scaled, scale.type());
}

Expr ImportLayerNormalization(Site& site) {
  if (site.Wants(1) || site.Wants(2)) {
    const Statistics statistics =
        StatisticsOf(Widen(Stashed(site, site.In(0))), site.Axis("axis", -1), Epsilon(site), true);
    const ElementType stash = site.Type("stash_type", ElementType::kF32);
    site.Set(1, Cast(statistics.mean, stash));
    site.Set(2, Cast(statistics.inverse_deviation, stash));
  }
  return NormalizeLayer(site, true);
}

Expr ImportSimplifiedLayerNormalization(Site& site) {
  if (site.Wants(1))
    site.Set(1, StatisticsOf(Widen(site.In(0)), site.Axis("axis", -1), Epsilon(site), false)
                    .inverse_deviation);
  return NormalizeLayer(site, false);
}

Expr ImportMeanVarianceNormalization(Site& site) {
  const Expr x = Widen(site.In(0));
  const Ints listed = site.Has("axes") ? site.IntList("axes") : Ints{0, 2, 3};
  const Expr axes = listed.empty() ? AxesFrom(x, 0) : IntsConstant(site.builder(), listed);
  const Expr centred = x - MeanOver(x, axes);
  const Expr deviation = SquareRoot(MeanOver(centred * centred, axes));
  return Cast(centred / (deviation + site.Float("epsilon", 1e-9F)), site.In(0).type());
}

Expr ImportLpNormalization(Site& site) {
  const Expr x = Widen(site.In(0));
  const int64_t p = site.Int("p", 2);
  if (p != 1 && p != 2) return site.Fail(Invalid("p must be 1 or 2, not ", p));
  const Expr sum = Reduce(op::ReduceKind::kSum, p == 1 ? Unary(op::UnaryKind::kAbs, x) : x * x,
                          {site.Int("axis", -1)}, true);
  const Expr norm = p == 1 ? sum : SquareRoot(sum);
  return Cast(x / Where(Not(Equal(norm, 0)), norm, 1), site.In(0).type());
}

Expr ImportLrn(Site& site) {
  const Expr given = site.In(0);
  const bool ranked = given.fact().ranked;
  const Expr x = ranked ? given : AroundAxis(given, 1);
  const int rank = RankOf(x);
  const int64_t size = site.Positive("size");
  const op::Lrn lrn = {(size - 1) / 2, size / 2,
                       site.Float("alpha", 1e-4F) / static_cast<float>(size),
                       site.Float("beta", 0.75F), site.Float("bias", 1)};
  const Expr y = ChannelsFirst(site.Emit(lrn, {ChannelsLast(x, rank)}), rank);
  return ranked ? y : Reshape(y, ShapeOf(given));
}

constexpr OpEntry kNormalizationOps[] = {
    {"BatchNormalization", ImportBatchNormalization},
    {"GroupNormalization", ImportGroupNormalization},
    {"InstanceNormalization", ImportInstanceNormalization},
    {"LRN", ImportLrn},
    {"LayerNormalization", ImportLayerNormalization},
    {"LogSoftmax", [](Site& site) { return ImportSoftmax(site, true); }},
    {"LpNormalization", ImportLpNormalization},
    {"MeanVarianceNormalization", ImportMeanVarianceNormalization},
    {"RMSNormalization", [](Site& site) { return NormalizeLayer(site, false); }},
    {"SimplifiedLayerNormalization", ImportSimplifiedLayerNormalization},
    {"Softmax", [](Site& site) { return ImportSoftmax(site, false); }},
};

}  // namespace

Expr AlongSoftmaxAxis(const Site& site, absl::FunctionRef<Expr(Expr x, int64_t axis)> function) {
  const Expr x = site.In(0);
  const int64_t old_axis = site.Axis("axis", 1);
  const bool is_last = old_axis == -1 || (x.fact().ranked && old_axis == x.fact().rank() - 1);
  if (is_last) return function(x, -1);
  if (!site.HasMeaningBefore(13)) return function(x, site.Axis("axis", -1));
  if (x.fact().ranked) site.AxisOf(x, old_axis);
  return Reshape(function(FlattenAt(x, old_axis), -1), ShapeOf(x));
}

Statistics StatisticsOf(Expr x, int64_t axis, float epsilon, bool subtract_mean) {
  const Expr axes = AxesFrom(x, axis);
  const Expr mean = MeanOver(x, axes);
  const Expr centred = subtract_mean ? x - mean : x;
  return {mean, Unary(op::UnaryKind::kReciprocal,
                      SquareRoot(MeanOver(centred * centred, axes) + epsilon))};
}

OpEntries NormalizationOps() { return kNormalizationOps; }

}  // namespace infer::onnx
