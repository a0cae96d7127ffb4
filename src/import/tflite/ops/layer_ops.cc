// Convolutions, products, pools and resizing.

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"
#include "import/kit/name_list.h"
#include "import/tflite/ops/op_table.h"
#include "ops/convolution/convolution.h"
#include "ops/convolution/pooling.h"
#include "ops/product/quantized.h"

namespace infer::tflite {
namespace {

op::Window WindowOf(const OpCall& c, bool dilates, bool has_depth = false) {
  if (c.Int("padding") > 1) c.Fail(Invalid("its padding is neither SAME nor VALID"));
  op::Window window = {.padding = c.Int("padding") == 0 ? op::Padding::kSameUpper
                                                        : op::Padding::kExplicit};
  for (const std::string_view axis : WordsOf(has_depth ? "d h w" : "h w")) {
    window.strides.push_back(c.Int(Cat("stride_", axis)));
    if (dilates) window.dilations.push_back(c.Int(Cat("dilation_", axis)));
  }
  return window;
}

Expr Biased(Expr x, Expr bias) { return bias ? x + bias : x; }

// The passes do this for reals, but do not see through quantisation.
Expr WithoutPadding(const OpCall& c, op::Window& window) {
  const Expr padded = c[0];
  const fb::Operator* producer = c.Producer(0);
  if (producer == nullptr || window.padding != op::Padding::kExplicit || !c.GridOf(c.Declared(0)) ||
      c.frame().environment().file.NameOf(*producer) != "PAD")
    return padded;
  const OpCall pad(c.frame(), *producer, {});
  const Tensor amounts = pad.Raw(1).fact().value;
  if (amounts.size() != 8 || pad.GridOf(pad.Declared(0)) != c.GridOf(c.Declared(0))) return padded;
  const Ints pads = ConstantInts(IndexVector(pad.Raw(1)), "the padding");
  if (!c.builder().ok() || pads[0] != 0 || pads[1] != 0 || pads[6] != 0 || pads[7] != 0 ||
      std::ranges::min(pads) < 0)
    return padded;
  window.pads_begin = {pads[2], pads[4]};
  window.pads_end = {pads[3], pads[5]};
  return pad[0];
}

// The groups follow from the shapes, since old files have a wrong depth_multiplier.
Expr ImportConv(const OpCall& c) {
  op::Conv conv = {WindowOf(c, true)};
  const Expr x =
      c.IsHybrid(1) ? RoundedRows::Of(c[0]).Reals() : Widen(WithoutPadding(c, conv.window));
  const Expr weights = c.Weights(1, c.name() == "CONV_2D" ? Ints{0, 3, 1, 2} : Ints{3, 0, 1, 2});
  const Fact filter = weights.fact();
  if (!filter.is_static() || filter.rank() != 4 || filter.count() == 0)
    return c.Fail(Unsupported("a filter cannot be ", ToString(filter)));
  const Ints declared = c.Has(0) ? ListOf(c.Declared(0)->shape()) : Ints();
  const int64_t channels =
      x.fact().dim(-1) != kUnknownDim || declared.empty() ? x.fact().dim(-1) : declared.back();
  conv.window.size = {filter.dim(2), filter.dim(3)};
  conv.groups = std::max<int64_t>(channels / filter.dim(1), 1);
  return c.Activate(Emit(c.builder(), conv, {x, weights, c.Bias(2, 0, 1)}));
}

Expr ImportTransposedConv(const OpCall& c) {
  const bool has_depth = c.name() == "CONV_3D_TRANSPOSE";
  const Expr size = Slice(IndexVector(c.Raw(0)), 0, 1, -1);
  const Expr kernel = has_depth ? c[1] : Transpose(c[1], {1, 2, 0, 3});
  Expr x = c[2];
  if (x.type() == c.Raw(2).type() && c.Raw(1).type() == ElementType::kI8)
    x = RoundedRows::Of(x).Reals();
  return c.Activate(Biased(ConvolveTransposed(x, kernel, WindowOf(c, has_depth, has_depth), size),
                           c.Bias(3, 2, 1)));
}

// Each row has a scale of its own, so that and its zero point are applied to the product.
Expr HybridProduct(Expr x, Expr weights) {
  const RoundedRows rows = RoundedRows::Of(x);
  if (x.fact().dim(0) == 1) return MatMul(rows.Reals(), weights, false, true);
  const Grid unit = {{1}, {0}};
  const Expr sums =
      MatMul(unit.Reals(unit.Integers(rows.Steps(), ElementType::kI8)), weights, false, true);
  return (sums - rows.zero * Reduce(op::ReduceKind::kSum, weights, {1}, false)) * rows.scale;
}

Expr ImportFullyConnected(const OpCall& c) {
  if (c.Int("weights_format") != 0)
    return c.Fail(Unsupported("shuffled weights are not supported"));
  const Expr x = Widen(c[0]);
  const Expr weights = c.Weights(1);
  const bool keeps = c.Flag("keep_dims");
  const bool rounds = c.IsHybrid(1) || c.HasBlocks(1);
  if (keeps && !rounds) return c.Activate(Biased(MatMul(x, weights, false, true), c.Bias(2, 0, 1)));
  const Expr rows = x.fact().rank() == 2 && x.fact().dim(1) == weights.fact().dim(1)
                        ? x
                        : ReshapeDims(x, {-1, DimOf(weights, 1)});
  const Expr product =
      c.IsHybrid(1) ? HybridProduct(rows, weights)
                    : MatMul(rounds ? RoundedRows::Of(rows).Reals() : rows, weights, false, true);
  const Expr y = c.Activate(Biased(product, c.Bias(2, 0, 1)));
  return keeps ? ReshapeDims(y, {DimsOf(x, 0, -1), DimOf(weights, 0)}) : y;
}

Expr ImportPool(const OpCall& c) {
  op::Pool pool = {c.name() == "MAX_POOL_2D" ? op::PoolKind::kMax : op::PoolKind::kAverage,
                   WindowOf(c, false)};
  pool.window.size = {c.Int("height"), c.Int("width")};
  if (c.name() == "AVERAGE_POOL_2D" && c.GridOf(c.Declared(0)) &&
      c.GridOf(c.Declared(0)) == c.GridOf(c.DeclaredResult())) {
    // LiteRT averages the integers themselves. Halves are common there, and go away from zero.
    const Expr mean = Emit(c.builder(), pool, {Grid{{1}, {0}}.Reals(c.Raw(0))});
    const Expr y = Grid{{1 - 0x1p-21F}, {0}}.Integers(mean, c.ResultType());
    return c.Activation().is_identity() ? y : c.Activate(c.GridOf(c.Declared(0)).Reals(y));
  }
  const Expr x = c[0];
  if (c.name() != "L2_POOL_2D") return c.Activate(Emit(c.builder(), pool, {x}));
  return c.Activate(Unary(op::UnaryKind::kSqrt, Emit(c.builder(), pool, {x * x})));
}

Expr ImportResize(const OpCall& c) {
  const bool nearest = c.name() != "RESIZE_BILINEAR";
  const Expr x = nearest ? c.Raw(0) : c[0];
  const Expr y =
      ResizeImage(x, c.Raw(1), nearest ? op::Interpolation::kNearest : op::Interpolation::kLinear,
                  c.Flag("align_corners"), c.Flag("half_pixel"));
  return IsFloat(x.type()) || nearest ? y : Cast(Unary(op::UnaryKind::kRound, y), x.type());
}

constexpr OptionsLayout kConv3d = {106,
                                   "padding:c stride_d:i stride_w:i stride_h:i activation:c "
                                   "dilation_d:d dilation_w:d dilation_h:d"};

constexpr OpRule kLayerRules[] = {
    {"AVERAGE_POOL_2D L2_POOL_2D MAX_POOL_2D",
     ImportPool,
     {5, "padding:c stride_w:i stride_h:i width:i height:i activation:c"}},
    {"BATCH_MATMUL",
     +[](const OpCall& c) { return MatMul(c[0], c[1], c.Flag("adj_x"), c.Flag("adj_y")); },
     {101, "adj_x:b adj_y:b -"}},
    {"CONV_2D",
     ImportConv,
     {1, "padding:c stride_w:i stride_h:i activation:c dilation_w:d dilation_h:d -"}},
    {"CONV_3D",
     +[](const OpCall& c) {
       return c.Activate(Biased(Convolve(c[0], c[1], WindowOf(c, true, true)), c.Bias(2)));
     },
     kConv3d},
    {"CONV_3D_TRANSPOSE", ImportTransposedConv, kConv3d},
    {"DEPTHWISE_CONV_2D",
     ImportConv,
     {2, "padding:c stride_w:i stride_h:i - activation:c dilation_w:d dilation_h:d"}},
    {"FULLY_CONNECTED", ImportFullyConnected, {8, "activation:c weights_format:c keep_dims:b - -"}},
    {"RESIZE_BILINEAR", ImportResize, {15, "- - align_corners:b half_pixel:b"}},
    {"RESIZE_NEAREST_NEIGHBOR", ImportResize, {74, "align_corners:b half_pixel:b"}},
    {"TRANSPOSE_CONV",
     ImportTransposedConv,
     {49, "padding:c stride_w:i stride_h:i activation:c -"}},
};

}  // namespace

std::span<const OpRule> LayerRules() { return kLayerRules; }

}  // namespace infer::tflite
