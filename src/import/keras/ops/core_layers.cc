// Dense, activations, merges, reshapes and wrappers.

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "import/keras/evaluator.h"
#include "import/keras/ops/layer_call.h"
#include "import/kit/einsum.h"
#include "import/kit/idioms.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"

namespace infer::keras {
namespace {

// A layer without weights leaves integers as they are.
Expr Autocast(const LayerCall& c, Expr x) { return IsFloat(x.type()) ? Cast(x, c.real_type()) : x; }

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
  const Expr target = IntsConstant(c.builder(), IntsIn(c.Option("target_shape")));
  const Expr known = Reduce(op::ReduceKind::kProduct, Max(target, 1), {0}, true);
  const bool open = std::ranges::count(IntsIn(c.Option("target_shape")), kUnknownDim) > 0;
  return WithBatchOf(
      x, open ? Select(Less(target, 0), ElementsPerExample(x) / known, target) : target);
}

Expr PermuteLayer(const LayerCall& c) {
  Ints perm = IntsIn(c.Option("dims"));
  perm.insert(perm.begin(), 0);
  return Transpose(c.input().x, perm);
}

Expr ReluLayer(const LayerCall& c) {
  const Expr x = c.x();
  const auto top =
      static_cast<float>(c.Number("max_value", std::numeric_limits<float>::infinity()));
  const double slope = c.Number("negative_slope", 0);
  const double threshold = c.Number("threshold", 0);
  const Expr clamped = Unary(op::UnaryKind::kClamp, x, 0, top);
  if (slope == 0 && threshold == 0) return clamped;
  return Select(Less(threshold, x), std::isinf(top) ? x : clamped, (x - threshold) * slope);
}

Expr SoftmaxLayer(const LayerCall& c) {
  const Expr mask = c.input().mask;
  const Expr x = mask ? Where(mask, c.x(), -1e9) : c.x();
  const Ints axes = IntsIn(c.Option("axis"));
  Expr y;
  if (axes.size() <= 1) {
    y = Softmax(x, axes.empty() ? -1 : axes[0]);
  } else {
    const Expr powers = Unary(op::UnaryKind::kExp, x - Reduce(op::ReduceKind::kMax, x, axes, true));
    y = powers / Reduce(op::ReduceKind::kSum, powers, axes, true);
  }
  return mask && c.translation().keras3 ? Where(mask, y, 0) : y;
}

Values EmbeddingLayer(const LayerCall& c) {
  const Expr given = c.input().x;
  const Expr ids = IsInteger(given.type()) ? given : Cast(given, ElementType::kI32);
  return {
      {Gather(c.Weight("embeddings"), ids), c.Flag("mask_zero") ? Not(Equal(given, 0)) : Expr()}};
}

Values MaskingLayer(const LayerCall& c) {
  const Expr mask = ReduceBools(true, Not(Equal(c.x(), c.Number("mask_value", 0))),
                                IntsConstant(c.builder(), {-1}), false);
  return {{Where(Unsqueeze(mask, {-1}), c.x(), 0), mask}};
}

// Keras 3 keeps a step that any input has, and Keras 2 one that all have.
Expr MergedMask(const LayerCall& c) {
  const bool keras3 = c.translation().keras3;
  Expr merged;
  for (const Value& input : c.inputs()) {
    if (!input.mask && keras3) return {};
    if (!input.mask) continue;
    const auto kind = keras3 ? op::BinaryKind::kOr : op::BinaryKind::kAnd;
    merged = merged ? Binary(kind, merged, input.mask) : input.mask;
  }
  return merged;
}

template <op::BinaryKind kKind>
Values MergeLayer(const LayerCall& c) {
  int rank = 0;
  for (const Value& input : c.inputs()) rank = std::max(rank, input.x.fact().rank());
  // Keras lines up the batch axes, where NumPy would line up the last.
  const auto operand = [&](size_t index) {
    Expr x = Autocast(c, c.input(index).x);
    for (int r = x.fact().rank(); r > 0 && r < rank; ++r) x = Unsqueeze(x, {1});
    return x;
  };
  Expr y = operand(0);
  for (size_t i = 1; i < c.inputs().size(); ++i) y = Binary(kKind, y, operand(i));
  if (c.type() == "Average") y = y / static_cast<double>(c.inputs().size());
  return {{y, MergedMask(c)}};
}

Values ConcatenateLayer(const LayerCall& c) {
  const int64_t axis = c.Option("axis").is_number() ? c.Option("axis").integer() : -1;
  Exprs parts = {Autocast(c, c.input().x)};
  for (size_t i = 1; i < c.inputs().size(); ++i) parts.push_back(Autocast(c, c.input(i).x));
  const Expr y = Concat(parts, axis);
  if (std::ranges::none_of(c.inputs(), [](const Value& input) { return !!input.mask; }))
    return {{y}};
  Exprs masks;
  for (const auto& [x, mask, wide] : c.inputs()) {
    masks.push_back(mask ? Expand(Unsqueeze(mask, {-1}), ShapeOf(x))
                         : FilledLike(x, ElementType::kBool, 1));
  }
  return {{y, ReduceBools(c.translation().keras3, Concat(masks, axis),
                          IntsConstant(c.builder(), {-1}), false)}};
}

Expr DotLayer(const LayerCall& c) {
  const Ints axes = IntsIn(c.Option("axes"));
  if (axes.empty()) return c.Refuse(Invalid("it has no axes"));
  Exprs sides;
  Exprs dims = {DimOf(c.input().x, 0)};
  for (const size_t i : {0, 1}) {
    Expr x = Cast(c.input(i).x, c.real_type());
    const int rank = RankOf(x);
    const int64_t given = i == 0 ? axes.front() : axes.back();
    const int64_t axis = given < 0 ? given + rank : given;
    if (axis < 1 || axis >= rank) return c.Refuse(Invalid("it cannot sum over axis ", given));
    Ints perm = IdentityPermutation(rank);
    std::rotate(perm.begin() + axis, perm.begin() + axis + 1, perm.end());
    x = Transpose(x, perm);
    if (c.Flag("normalize")) x = UnitLength(c, x, {-1});
    dims.push_back(DimsOf(x, 1, -1));
    sides.push_back(ReshapeTo(x, {DimOf(x, 0), -1, DimOf(x, -1)}));
  }
  const Expr y = ReshapeKnowing(MatMul(sides[0], sides[1], false, true), Concat(dims, 0));
  return y.fact().rank() == 1 ? Unsqueeze(y, {1}) : y;
}

Expr TimeDistributedLayer(const LayerCall& c) {
  Builder& b = c.builder();
  const Expr x = c.input().x;
  const Expr steps = ReshapeKnowing(x, JoinDims(b, {-1, DimsOf(x, 2)}));
  const Expr y = Apply(c.Inner(c.layer().children[0], {{steps}}))[0].x;
  return ReshapeKnowing(y, Concat({DimsOf(x, 0, 2), DimsOf(y, 1)}, 0));
}

Expr RescalingLayer(const LayerCall& c) {
  const Expr y = c.x() * ConstantIn(c.builder(), c.Option("scale"), c.real_type());
  const Json& offset = c.Option("offset");
  if (!offset.is_array() && offset.number() == 0) return y;
  return y + ConstantIn(c.builder(), offset, c.real_type());
}

constexpr auto kKeeps = LayerRule::kKeepsMask;

constexpr LayerRule kCoreRules[] = {
    {"Activation", [](const LayerCall& c) { return Finish(c, c.x()); }, kKeeps},
    // These act only in training.
    {"ActivityRegularization AlphaDropout Dropout GaussianDropout GaussianNoise Identity "
     "SpatialDropout1D SpatialDropout2D SpatialDropout3D StochasticDepth",
     [](const LayerCall& c) { return c.input().x; }, kKeeps},
    {"RandomBrightness RandomContrast RandomFlip RandomRotation RandomTranslation RandomZoom",
     [](const LayerCall& c) { return c.x(); }},
    {"Add Average", MergeLayer<op::BinaryKind::kAdd>},
    {"Concatenate", ConcatenateLayer},
    {"CustomScaleLayer",
     [](const LayerCall& c) { return c.x() + c.input(1).x * c.Number("scale", 1); }},
    {"Dense",
     [](const LayerCall& c) {
       c.CheckSize("units", c.Weight("kernel").fact().dim(1));
       return Finish(c, MatMul(c.x(), c.Weight("kernel")));
     },
     kKeeps},
    {"Dot", DotLayer},
    {"EinsumDense",
     [](const LayerCall& c) {
       return Finish(c, Einsum(c.Option("equation").text(), {c.x(), c.Weight("kernel")}));
     }},
    {"ELU",
     [](const LayerCall& c) {
       return Unary(op::UnaryKind::kElu, c.x(), static_cast<float>(c.Number("alpha", 1)));
     },
     kKeeps},
    {"Embedding", EmbeddingLayer},
    {"Flatten", FlattenLayer},
    {"LayerScale", [](const LayerCall& c) { return c.x() * c.Weight("gamma"); }},
    {"LeakyReLU",
     [](const LayerCall& c) {
       const double slope = c.Number("negative_slope", c.Number("alpha", 0.3));
       return Unary(op::UnaryKind::kLeakyRelu, c.x(), static_cast<float>(slope));
     },
     kKeeps},
    {"Masking", MaskingLayer},
    {"Maximum", MergeLayer<op::BinaryKind::kMax>},
    {"Minimum", MergeLayer<op::BinaryKind::kMin>},
    {"Multiply", MergeLayer<op::BinaryKind::kMul>},
    {"Permute", PermuteLayer},
    {"PReLU",
     [](const LayerCall& c) { return Binary(op::BinaryKind::kPRelu, c.x(), c.Weight("alpha")); },
     kKeeps},
    {"ReLU", ReluLayer, kKeeps},
    {"RepeatVector",
     [](const LayerCall& c) {
       return Expand(Unsqueeze(c.input().x, {1}),
                     IntsConstant(c.builder(), {1, c.Option("n").integer(), 1}));
     }},
    {"Rescaling", RescalingLayer, kKeeps},
    {"Reshape", ReshapeLayer},
    {"Softmax", SoftmaxLayer, kKeeps},
    {"Subtract", MergeLayer<op::BinaryKind::kSub>},
    {"ThresholdedReLU",
     [](const LayerCall& c) { return Where(Less(c.Number("theta", 1), c.x()), c.x(), 0); }, kKeeps},
    {"TimeDistributed", TimeDistributedLayer, kKeeps},
};

}  // namespace

std::span<const LayerRule> CoreRules() { return kCoreRules; }

}  // namespace infer::keras
