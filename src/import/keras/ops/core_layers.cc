// Activations, reshapes, Masking, and the layers that act only in training.

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "import/keras/ops/layer_call.h"
#include "import/keras/ops/masked_softmax.h"
#include "import/kit/idioms.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"

namespace infer::keras {
namespace {

Expr ElementsPerExample(Expr x) {
  return Reduce(op::ReduceKind::kProduct, FoldKnownInts(DimsOf(x, 1)), {0}, true);
}

Expr WithBatchOf(Expr x, Expr dims) { return ReshapeKnowing(x, Concat({DimOf(x, 0), dims}, 0)); }

Expr FlattenLayer(const LayerCall& c) {
  Expr x = c.input().x;
  if (c.channels_first()) x = ToChannelsLast(x, std::max(RankOf(x) - 2, 0), true);
  return WithBatchOf(x, ElementsPerExample(x));
}

Expr ReshapeLayer(const LayerCall& c) {
  const Expr x = c.input().x;
  const Ints dims = c.Integers("target_shape");
  const Expr target = IntsConstant(c.builder(), dims);
  const Expr known = Reduce(op::ReduceKind::kProduct, Max(target, 1), {0}, true);
  const bool open = std::ranges::count(dims, kUnknownDim) > 0;
  return WithBatchOf(
      x, open ? Select(Less(target, 0), ElementsPerExample(x) / known, target) : target);
}

Expr PermuteLayer(const LayerCall& c) {
  Ints perm = c.Integers("dims");
  perm.insert(perm.begin(), 0);
  return Transpose(c.input().x, perm);
}

Expr RepeatLayer(const LayerCall& c) {
  const int64_t count = c.Integer("n", 0);
  if (count < 1) return c.Refuse(Invalid("its n cannot be ", count));
  return Expand(Unsqueeze(c.input().x, {1}), IntsConstant(c.builder(), {1, count, 1}));
}

Expr ActivationLayer(const LayerCall& c) {
  const Expr x = c.input().x;
  const std::optional<op::Activation> simple = SimpleActivation(c, c.Option("activation"));
  if (simple && simple->is_identity()) return x;
  // These keep integers as they are.
  if (!IsFloat(x.type()) && simple && simple->kind == op::UnaryKind::kClamp && simple->alpha == 0) {
    return std::isinf(simple->beta) ? Max(x, 0) : Min(Max(x, 0), simple->beta);
  }
  return Finish(c, c.x());
}

Expr SoftmaxLayer(const LayerCall& c) {
  Ints axes = c.Integers("axis");
  if (axes.empty()) axes = {-1};
  // Since Keras 2.14, None means all of them.
  if (c.translation().Since(2, 14) && c.layer().config().has("axis") &&
      c.Option("axis").is_null()) {
    axes = IdentityPermutation(RankOf(c.x()));
  }
  return MaskedSoftmax(c, c.x(), c.uncast_mask(), axes, c.Flag("robust_masking"));
}

Expr PreluLayer(const LayerCall& c) {
  const Expr alpha = c.Weight("alpha");
  for (const int64_t axis : c.Integers("shared_axes")) {
    if (axis > 0 && alpha.fact().dim(axis - 1) != 1) {
      return c.Refuse(Invalid("its alpha is not shared along axis ", axis));
    }
  }
  return Binary(op::BinaryKind::kPRelu, c.x(), alpha);
}

Values MaskingLayer(const LayerCall& c) {
  const Expr x = c.input().x;
  // Reals are compared as the layer's policy rounds them.
  const Expr seen = IsFloat(x.type()) ? Cast(x, c.policy_type()) : Cast(x, ElementType::kF64);
  const Json& given = c.Option("mask_value");
  if (given.is_string()) return {{c.Refuse(WrongKind(Part::kOption, "mask_value", "a number"))}};
  const Expr padding =
      given.is_null() ? ScalarLike(seen, 0) : ConstantIn(c.builder(), given, seen.type());
  const Expr mask =
      ReduceBools(true, Not(Equal(seen, padding)), IntsConstant(c.builder(), {-1}), false);
  return {{Where(Unsqueeze(mask, {-1}), x, 0), mask}};
}

Values IdentityLayer(const LayerCall& c) {
  Values values = c.inputs();
  for (Value& value : values) {
    if (!c.translation().keras3) value = {value.x};
  }
  return values;
}

Expr LayerScaleLayer(const LayerCall& c) {
  c.CheckSize("projection_dim", c.Weight("gamma").fact().dim(0));
  return c.x() * c.Weight("gamma");
}

constexpr auto kKeeps = LayerRule::kKeepsMask;

constexpr LayerRule kCoreRules[] = {
    {"Activation", ActivationLayer, kKeeps},
    // These act only in training.
    {"ActivityRegularization AlphaDropout Dropout GaussianDropout GaussianNoise "
     "SpatialDropout1D SpatialDropout2D SpatialDropout3D StochasticDepth",
     [](const LayerCall& c) { return c.input().x; }, kKeeps},
    {"CustomScaleLayer",
     [](const LayerCall& c) { return c.x() + c.input(1).x * c.Number("scale", 1); }},
    {"ELU",
     [](const LayerCall& c) {
       return Unary(op::UnaryKind::kElu, c.x(), static_cast<float>(c.Number("alpha", 1)));
     },
     kKeeps},
    {"Flatten", FlattenLayer},
    {"Identity", IdentityLayer},
    {"LayerScale", LayerScaleLayer},
    {"LeakyReLU",
     [](const LayerCall& c) {
       const double slope = c.Number("negative_slope", c.Number("alpha", 0.3));
       return Unary(op::UnaryKind::kLeakyRelu, c.x(), static_cast<float>(slope));
     },
     kKeeps},
    {"Masking", MaskingLayer},
    {"Permute", PermuteLayer},
    {"PReLU", PreluLayer, kKeeps},
    {"RepeatVector", RepeatLayer},
    {"Reshape", ReshapeLayer},
    {"Softmax", SoftmaxLayer, kKeeps},
    {"ThresholdedReLU",
     [](const LayerCall& c) { return Where(Less(c.Number("theta", 1), c.x()), c.x(), 0); }, kKeeps},
};

}  // namespace

std::span<const LayerRule> CoreRules() { return kCoreRules; }

}  // namespace infer::keras
