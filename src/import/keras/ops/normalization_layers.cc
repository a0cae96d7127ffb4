#include <algorithm>

#include "base/errors.h"
#include "base/permutation.h"
#include "import/keras/ops/layer_call.h"
#include "import/kit/idioms.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"
#include "ops/normalization.h"

namespace infer::keras {
namespace {

// The layer's axes, sorted and counted from the end.
Ints NormalizedAxes(const LayerCall& c) {
  Ints axes = IntsIn(c.Option("axis"));
  for (int64_t& axis : axes) {
    if (axis >= 0) axis -= RankOf(c.input().x);
    if (axis >= 0 || axis < -c.builder().budget().limits().max_rank) {
      c.Refuse(Invalid("its axis is not one of its input's"));
      return {-1};
    }
  }
  std::ranges::sort(axes);
  return axes;
}

// A weight with one axis for each of `axes`, shaped to broadcast.
Expr AlongAxes(Expr weight, const Ints& axes) {
  if (!weight || axes.empty() || weight.fact().rank() != axes.rank()) return weight;
  Ints added;
  for (int64_t axis = axes.front(); axis < 0; ++axis) {
    if (std::ranges::count(axes, axis) == 0) added.push_back(axis);
  }
  return Unsqueeze(weight, added);
}

Expr MeanSquare(Expr x, const Ints& axes) {
  return Reduce(op::ReduceKind::kMean, x * x, axes, true);
}
Expr Centred(Expr x, const Ints& axes) { return x - Reduce(op::ReduceKind::kMean, x, axes, true); }

Expr ScaleAndShift(Expr x, Expr gamma, Expr beta) {
  if (gamma) x = x * gamma;
  return beta ? x + beta : x;
}

Expr BatchNormLayer(const LayerCall& c) {
  if (c.Flag("renorm")) return c.Refuse(Unsupported("the option renorm"));
  const Expr x = c.x();
  Ints axes = NormalizedAxes(c);
  // As [batch, spatial..., channels], it folds into the convolution before it.
  const int spatial = x.fact().rank() - 2;
  const bool first = spatial > 0 && axes == Ints{-spatial - 1};
  if (first) axes = {-1};
  const auto weight = [&](std::string_view name) { return AlongAxes(c.Weight(name), axes); };
  const Expr y =
      BatchNorm(ToChannelsLast(x, spatial, first), weight("moving_mean"), weight("moving_variance"),
                weight("gamma"), weight("beta"), c.Number("epsilon", 1e-3));
  return FromChannelsLast(y, spatial, first);
}

Expr LayerNormLayer(const LayerCall& c) {
  const Expr x = c.x();
  const Ints axes = NormalizedAxes(c);
  const bool rms = c.type() == "RMSNormalization";
  const double epsilon = c.Number("epsilon", rms ? 1e-6 : 1e-3);
  const Expr gamma = AlongAxes(c.Weight(rms ? "scale" : "gamma"), axes);
  const Expr beta = AlongAxes(c.Weight("beta"), axes);
  if (axes == Ints{-1} && !c.Flag("rms_scaling")) {
    return Emit(c.builder(), op::LayerNorm{-1, static_cast<float>(epsilon), !rms},
                {x, gamma, beta});
  }
  const Expr centred = rms ? x : Centred(x, axes);
  // Despite its name, this option divides by the standard deviation.
  const Expr top = c.Flag("rms_scaling") ? x : centred;
  return ScaleAndShift(top * Rsqrt(MeanSquare(centred, axes) + epsilon), gamma, beta);
}

Expr GroupNormLayer(const LayerCall& c) {
  const int rank = RankOf(c.x());
  const Ints axes = NormalizedAxes(c);
  if (axes.size() != 1 || axes[0] <= -rank) return c.Refuse(Invalid("it needs one channel axis"));
  Ints perm = IdentityPermutation(rank);
  std::rotate(perm.end() + axes[0], perm.end() + axes[0] + 1, perm.end());
  const Expr x = Transpose(c.x(), perm);
  const int64_t given = c.Option("groups").integer();
  const Expr count = given == -1 ? DimOf(x, -1) : IntsConstant(c.builder(), {given});
  const Expr groups = Centred(ReshapeTo(x, {DimOf(x, 0), -1, count, DimOf(x, -1) / count}), {1, 3});
  const Expr y = groups * Rsqrt(MeanSquare(groups, {1, 3}) + c.Number("epsilon", 1e-3));
  return Transpose(
      ScaleAndShift(ReshapeKnowing(y, ShapeOf(x)), c.Weight("gamma"), c.Weight("beta")),
      Inverse(perm));
}

Expr StandardizeLayer(const LayerCall& c) {
  const Ints axes = NormalizedAxes(c);
  const auto statistic = [&](std::string_view name) {
    const Json& given = c.Option(name);
    return AlongAxes(
        given.is_null() ? c.Weight(name) : ConstantIn(c.builder(), given, c.real_type()), axes);
  };
  const Expr deviation = Max(Unary(op::UnaryKind::kSqrt, statistic("variance")), 1e-7);
  const Expr mean = statistic("mean");
  return c.Flag("invert") ? c.x() * deviation + mean : (c.x() - mean) / deviation;
}

constexpr LayerRule kNormalizationRules[] = {
    {"BatchNormalization", BatchNormLayer, LayerRule::kKeepsMask},
    {"GroupNormalization", GroupNormLayer, LayerRule::kKeepsMask},
    {"LayerNormalization", LayerNormLayer, LayerRule::kKeepsMask},
    {"Normalization", StandardizeLayer, LayerRule::kKeepsMask},
    {"RMSNormalization", LayerNormLayer},
    {"UnitNormalization",
     [](const LayerCall& c) { return UnitLength(c, c.x(), NormalizedAxes(c)); },
     LayerRule::kKeepsMask},
};

}  // namespace

Expr UnitLength(const LayerCall& call, Expr x, const Ints& axes) {
  const double least = call.translation().keras3 ? 1e-14 : 1e-12;
  return x * Rsqrt(Max(Reduce(op::ReduceKind::kSum, x * x, axes, true), least));
}

std::span<const LayerRule> NormalizationRules() { return kNormalizationRules; }

}  // namespace infer::keras
