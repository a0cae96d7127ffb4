// Pools and other windows, normalisation and losses.

#include <algorithm>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/convolution/pooling.h"
#include "ops/reduction/normalization.h"

namespace infer::tf {
namespace {

Expr MaxAcrossChannels(const NodeCall& c, Expr x, const Ints& size, const Ints& strides) {
  c.Choice("padding", "VALID SAME");
  if (!c.IntList("explicit_paddings").empty() || size != strides || Count(size, 0, 3) != 1) {
    return c.Fail(Unsupported("ksize ", size, " reaches across both space and channels"));
  }
  const Expr groups = DimOf(x, 3) / static_cast<double>(size.back());
  return Reduce(op::ReduceKind::kMax, ReshapeDims(x, {DimsOf(x, 0, 3), groups, size.back()}), {4},
                false);
}

Exprs ImportPool(const NodeCall& c) {
  const ImageLayout layout(c);
  const bool as_inputs = c.op() == "MaxPoolV2";
  const Ints size = as_inputs ? ConstantInts(c[1], "ksize") : c.IntList("ksize");
  const Ints strides = as_inputs ? ConstantInts(c[2], "strides") : c.IntList("strides");
  c.Fail(CheckedCount(size).status());
  if (c.builder().ok() && (as_inputs || c.op() == "MaxPool") && !layout.channels_first &&
      size.rank() == 4 && size[3] > 1) {
    return {MaxAcrossChannels(c, c[0], size, strides)};
  }
  op::Pool pool = {.kind = c.op().starts_with("Max") ? op::PoolKind::kMax : op::PoolKind::kAverage,
                   .window = layout.WindowOf(c),
                   .with_indices = c.op() == "MaxPoolWithArgmax"};
  pool.window.size = layout.SpatialPart(c, size, 1, "ksize");
  pool.window.strides = layout.SpatialPart(c, strides, 1, "strides");
  const Expr x = layout.In(c[0]);
  if (!pool.with_indices) return {layout.Out(Emit(c.builder(), pool, {x}))};
  const Exprs found = EmitAll(c.builder(), pool, {x}, 2);
  Expr places = found[1] * DimOf(x, 3) + Iota(DimOf(x, 3));
  if (c.Flag("include_batch_in_index"))
    places = places + WithTrailingAxes(Iota(DimOf(x, 0)) * CountOf(x, 1), 3);
  return {found[0], Cast(places, c.Type("Targmax", kDtInt64))};
}

op::Window PatchWindowOf(const NodeCall& c, const ImageLayout& layout) {
  op::Window window = layout.WindowOf(c);
  window.dilations = layout.SpatialPart(c, c.IntList("rates"), 1, "rates");
  if (c.Text("padding") == "EXPLICIT") c.Fail(Invalid("the padding cannot be 'EXPLICIT'"));
  return window;
}

Expr ImportPatches(const NodeCall& c) {
  const ImageLayout layout(c);
  op::Window window = PatchWindowOf(c, layout);
  window.size = layout.SpatialPart(c, c.IntList("ksizes"), 1, "ksizes");
  const Expr patches =
      Transpose(WindowsOf(c[0], window),
                layout.spatial == 2 ? Ints{0, 1, 3, 2, 4, 5} : Ints{0, 1, 3, 5, 2, 4, 6, 7});
  return ReshapeDims(
      patches, {DimsOf(patches, 0, layout.spatial + 1), CountOf(patches, layout.spatial + 1)});
}

Expr ImportDilation(const NodeCall& c) {
  const Expr x = c[0];
  op::Window window = PatchWindowOf(c, ImageLayout(c));
  window.size = {c[1].fact().dim(0), c[1].fact().dim(1)};
  const Expr ones = Expand(ScalarConstant(c.builder(), ElementType::kBool, 1),
                           JoinDims(c.builder(), {1, DimsOf(x, 1, 3), 1}));
  const Expr sums = WindowsOf(x, window) + Unsqueeze(c[1], {1});
  return Reduce(op::ReduceKind::kMax, Select(WindowsOf(ones, window), sums, LowestLike(x)), {2, 4},
                false);
}

Expr ImportBiasAdd(const NodeCall& c) {
  const bool first = ImageLayout(c).channels_first;
  if (first && !c[0].fact().ranked) return c[0] + AlongAxis(c[1], c[0], 1);
  const int spatial = first ? std::max(RankOf(c[0]) - 2, 0) : 0;
  return FromChannelsLast(ToChannelsLast(c[0], spatial, first) + c[1], spatial, first);
}

// Gives the result, the mean and variance to keep, and those that its gradient needs.
Exprs ImportFusedBatchNorm(const NodeCall& c) {
  ImageLayout layout(c);
  if (c[0].fact().rank() == 5) layout.spatial = 3;
  const Expr x = layout.In(c[0]);
  const float epsilon = c.Real("epsilon", 1e-4F);
  const float pace = c.Real("exponential_avg_factor", 1);
  const Expr old_mean = c[3];
  const Expr old_variance = c[4];
  if (!c.Flag("is_training", true)) {
    return {layout.Out(BatchNorm(x, old_mean, old_variance, c[1], c[2], epsilon)),
            old_mean,
            old_variance,
            old_mean,
            old_variance,
            old_mean};
  }
  const Ints axes = layout.spatial == 2 ? Ints{0, 1, 2} : Ints{0, 1, 2, 3};
  const Expr wide = Widen(x);
  Expr mean = Reduce(op::ReduceKind::kMean, wide, axes, false);
  const Expr centred = wide - mean;
  Expr variance = Reduce(op::ReduceKind::kMean, centred * centred, axes, false);
  const Expr y =
      centred * (Rsqrt(variance + epsilon) * Cast(c[1], wide.type())) + Cast(c[2], wide.type());
  const Expr count = Cast(CountOf(x, 0, -1), wide.type());
  const Expr own_mean = mean;
  const Expr own_variance = variance;
  variance = variance * (count / Max(count - 1, 1));
  if (pace != 1) {
    mean = old_mean * (1 - pace) + mean * pace;
    variance = old_variance * (1 - pace) + variance * pace;
  }
  return {layout.Out(Cast(y, x.type())), mean, variance, own_mean, own_variance, own_mean};
}

Expr ImportGlobalNormalization(const NodeCall& c) {
  const Expr gamma = c[4];
  return BatchNorm(c[0], c[1], c[2], c.Flag("scale_after_normalization") ? gamma : Expr(), c[3],
                   c.Real("variance_epsilon"));
}

Expr ImportLrn(const NodeCall& c) {
  const int64_t radius = c.Int("depth_radius", 5);
  const op::Lrn lrn = {radius, radius, c.Real("alpha", 1), c.Real("beta", 0.5F), c.Real("bias", 1)};
  return Emit(c.builder(), lrn, {c[0]});
}

// The loss, and its gradient.
Exprs ImportCrossEntropy(const NodeCall& c) {
  const ElementType type = c[0].type();
  Expr logits = Widen(c[0]);
  Expr labels = Widen(c[1]);
  Expr gain;
  if (c.OpHas("Sparse")) {
    const Expr classes = Unsqueeze(labels, {1});
    gain = Emit(c.builder(), op::GatherElements{1},
                {Softmax(logits, 1, true), StrictIndices(classes)});
    labels = Cast(Equal(AsI64(classes), Iota(DimOf(logits, 1))), logits.type());
  } else {
    logits = Expand(logits, ShapeOf(labels));
    gain = labels * Softmax(logits, 1, true);
  }
  return {Cast(Reduce(op::ReduceKind::kSum, gain * -1, {1}, false), type),
          Cast(Softmax(logits, 1) - labels, type)};
}

constexpr OpRule kNetworkRules[] = {
    {"AvgPool AvgPool3D MaxPool MaxPool3D MaxPoolV2 MaxPoolWithArgmax", ImportPool},
    {"BatchNormWithGlobalNormalization", ImportGlobalNormalization},
    {"BiasAdd BiasAddV1", ImportBiasAdd},
    {"Dilation2D", ImportDilation},
    {"ExtractImagePatches ExtractVolumePatches", ImportPatches},
    {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", ImportFusedBatchNorm},
    {"LRN", ImportLrn},
    {"Softmax LogSoftmax",
     [](const NodeCall& c) { return Softmax(c[0], -1, c.op() != "Softmax"); }},
    {"SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", ImportCrossEntropy},
};

}  // namespace

std::span<const OpRule> NetworkRules() { return kNetworkRules; }

}  // namespace infer::tf
