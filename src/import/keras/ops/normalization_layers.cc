#include <algorithm>

#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "import/keras/ops/layer_call.h"
#include "import/kit/idioms.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"
#include "ops/reduction/normalization.h"

namespace infer::keras {
namespace {

// The layer's axes, in its order and counted from the end. None is no axis at all.
Ints NormalizedAxes(const LayerCall& c) {
  if (!c.layer().config().has("axis")) return {-1};
  Ints axes = c.Integers("axis");
  const int most = c.builder().budget().limits().max_rank;
  for (int64_t& axis : axes) {
    if (axis >= 0) axis -= RankOf(c.uncast_input().x);
    if (axis >= 0 || axis < -most || axes.rank() > most) {
      c.Refuse(Invalid("its axis is not one of its input's"));
      return {-1};
    }
  }
  return axes;
}

// A weight with one axis for each of `axes`, shaped to broadcast. Keras reshapes it, and does not
// transpose it, if the axes are out of order.
Expr AlongAxes(Expr weight, const Ints& axes) {
  if (!weight || axes.empty() || weight.fact().rank() != axes.rank()) return weight;
  Shape shape = Shape::Filled(static_cast<int>(-std::ranges::min(axes)), 1);
  for (int i = 0; i < axes.rank(); ++i) shape[shape.rank() + axes[i]] = weight.fact().dim(i);
  return shape == weight.fact().shape ? weight : Reshape(weight, shape);
}

// These layers' weights stay in f32 under a mixed policy, where f16 may not hold a variance.
Expr Statistic(const LayerCall& c, std::string_view name) {
  const Expr stored = c.StoredWeight(name);
  return stored ? Cast(stored, c.real_type()) : stored;
}

// The options by which the weights were listed.
void ReadAffineOptions(const LayerCall& c) {
  c.Flag("center");
  c.Flag("scale");
}

// Keras 3 does not round the input of a layer or group normalisation to the layer's type.
Expr UnroundedInput(const LayerCall& c) {
  const Value input = c.uncast_input();
  if (!c.translation().keras3) return c.x();
  return Cast(input.wide ? input.wide : input.x, c.real_type());
}

// But it rounds the result to the input's type, even if that holds integers.
Expr AsInputRounds(const LayerCall& c, Expr y) {
  const ElementType type = c.uncast_input().x.type();
  return c.translation().Since(3, 11) && !IsFloat(type) ? Cast(Cast(y, type), y.type()) : y;
}

Expr Over(op::ReduceKind kind, Expr x, const Ints& axes) {
  return axes.empty() ? x : Reduce(kind, x, axes, true);
}
Expr MeanOver(Expr x, const Ints& axes) { return Over(op::ReduceKind::kMean, x, axes); }

Expr ScaleAndShift(Expr x, Expr gamma, Expr beta) {
  if (gamma) x = x * gamma;
  return beta ? x + beta : x;
}

Expr LengthAtLeast(Expr x, const Ints& axes, double least_square) {
  return x * Rsqrt(Max(Over(op::ReduceKind::kSum, x * x, axes), least_square));
}

Expr BatchNormLayer(const LayerCall& c) {
  ReadAffineOptions(c);
  const Expr x = c.x();
  // With virtual batches the weights have the input's axes and one more, which `axis` may count.
  const bool ghosts = c.Integer("virtual_batch_size", 0) != 0;
  if (ghosts) c.Integers("axis");
  Ints axes = ghosts ? Ints() : NormalizedAxes(c);
  // As [batch, spatial..., channels], it folds into the convolution before it.
  const int spatial = x.fact().rank() - 2;
  const bool first = spatial > 0 && axes == Ints{-spatial - 1};
  if (first) axes = {-1};
  const auto weight = [&](std::string_view name) {
    const Expr stored = Statistic(c, name);
    return ghosts && stored ? Squeeze(stored, {1}) : AlongAxes(stored, axes);
  };
  const Expr y =
      BatchNorm(ToChannelsLast(x, spatial, first), weight("moving_mean"), weight("moving_variance"),
                weight("gamma"), weight("beta"), c.Number("epsilon", 1e-3));
  return FromChannelsLast(y, spatial, first);
}

Expr LayerNormLayer(const LayerCall& c) {
  ReadAffineOptions(c);
  const Expr x = UnroundedInput(c);
  const Ints axes = NormalizedAxes(c);
  const double epsilon = c.Number("epsilon", 1e-3);
  const auto weight = [&](std::string_view name) {
    const Expr stored = Statistic(c, name);
    return stored.fact().rank() == x.fact().rank() ? stored : AlongAxes(stored, axes);
  };
  // Despite its name, this option divides by the standard deviation.
  const bool uncentred = c.Flag("rms_scaling");
  if (axes == Ints{-1} && !uncentred) {
    return AsInputRounds(c, Emit(c.builder(), op::LayerNorm{-1, static_cast<float>(epsilon)},
                                 {x, weight("gamma"), weight("beta")}));
  }
  const Expr centred = x - MeanOver(x, axes);
  const Expr y = (uncentred ? x : centred) * Rsqrt(MeanOver(centred * centred, axes) + epsilon);
  return AsInputRounds(c, ScaleAndShift(y, weight("gamma"), weight("beta")));
}

// Its scale meets the input's last axes, whichever axes it is for.
Expr RmsNormLayer(const LayerCall& c) {
  const Expr x = c.x();
  const Ints axes = NormalizedAxes(c);
  const double epsilon = c.Number("epsilon", 1e-6);
  const Expr scale = c.Weight("scale");
  const Expr y =
      axes == Ints{-1}
          ? Emit(c.builder(), op::LayerNorm{-1, static_cast<float>(epsilon), false}, {x, scale})
          : x * Rsqrt(MeanOver(x * x, axes) + epsilon) * scale;
  return c.translation().Since(3, 11) ? Cast(y, c.input().x.type()) : y;
}

Expr GroupNormLayer(const LayerCall& c) {
  ReadAffineOptions(c);
  const Expr input = UnroundedInput(c);
  const int rank = RankOf(input);
  const Ints axes = NormalizedAxes(c);
  if (axes.size() != 1 || axes[0] <= -rank) return c.Refuse(Invalid("it needs one channel axis"));
  Ints perm = IdentityPermutation(rank);
  std::rotate(perm.end() + axes[0], perm.end() + axes[0] + 1, perm.end());
  const Expr x = Transpose(input, perm);
  const int64_t given = c.Integer("groups", 32);
  if (given < 1 && given != -1) return c.Refuse(Invalid("its groups cannot be ", given));
  const Expr count = given == -1 ? DimOf(x, -1) : IntsConstant(c.builder(), {given});
  const auto grouped = [&](Expr t) {
    return ReshapeTo(t, {DimOf(x, 0), -1, count, DimOf(x, -1) / count});
  };
  // Only Keras 2, from 2.14 on, weighs each value by a mask.
  const bool weighs = !c.translation().keras3 && c.translation().Since(2, 14);
  Expr weights = weighs ? c.uncast_mask() : Expr();
  if (weights) {
    weights = grouped(Transpose(Expand(Cast(weights, x.type()), ShapeOf(input)), perm));
    const Expr total = Over(op::ReduceKind::kSum, weights, {1, 3});
    weights = Where(Not(Equal(total, 0)), weights / total, 0);
  }
  const auto mean = [&](Expr t) {
    return weights ? Over(op::ReduceKind::kSum, t * weights, {1, 3}) : MeanOver(t, {1, 3});
  };
  const Expr groups = grouped(x);
  const Expr centred = groups - mean(groups);
  const Expr y = centred * Rsqrt(mean(centred * centred) + c.Number("epsilon", 1e-3));
  return AsInputRounds(c, Transpose(ScaleAndShift(ReshapeKnowing(y, ShapeOf(x)),
                                                  Statistic(c, "gamma"), Statistic(c, "beta")),
                                    Inverse(perm)));
}

Values StandardizeLayer(const LayerCall& c) {
  Ints axes = NormalizedAxes(c);
  std::ranges::sort(axes);
  // One that is given may lack the first of those axes, or have more of size one.
  const auto statistic = [&](std::string_view name) {
    const Json& given = c.Option(name);
    if (given.is_string()) return c.Refuse(WrongKind(Part::kOption, name, "a number or an array"));
    Expr values = given.is_null() ? c.Weight(name) : ConstantIn(c.builder(), given, c.real_type());
    if (!values) return c.Refuse(Invalid("it has no ", name));
    const Shape shape = values.fact().shape;
    const int rank = std::min(shape.rank(), axes.rank());
    if (rank < shape.rank()) values = Reshape(values, Shape(std::span(shape).last(rank)));
    return AlongAxes(values, Ints(std::span(axes).last(rank)));
  };
  const Expr deviation = Max(Unary(op::UnaryKind::kSqrt, statistic("variance")), 1e-7);
  const Expr mean = statistic("mean");
  return {{c.Flag("invert") ? c.x() * deviation + mean : (c.x() - mean) / deviation,
           c.translation().keras3 ? c.input().mask : Expr()}};
}

Expr UnitNormLayer(const LayerCall& c) {
  return LengthAtLeast(c.x(), NormalizedAxes(c), c.translation().Since(3, 6) ? 1e-24 : 1e-12);
}

constexpr LayerRule kNormalizationRules[] = {
    {"BatchNormalization", BatchNormLayer, LayerRule::kKeepsMask},
    {"GroupNormalization", GroupNormLayer, LayerRule::kKeepsMask},
    {"LayerNormalization", LayerNormLayer, LayerRule::kKeepsMask},
    {"Normalization", StandardizeLayer},
    {"RMSNormalization", RmsNormLayer},
    {"UnitNormalization", UnitNormLayer, LayerRule::kKeepsMask},
};

}  // namespace

Expr UnitLength(const LayerCall& call, Expr x, const Ints& axes) {
  return LengthAtLeast(x, axes, call.translation().keras3 ? 1e-14 : 1e-12);
}

std::span<const LayerRule> NormalizationRules() { return kNormalizationRules; }

}  // namespace infer::keras
