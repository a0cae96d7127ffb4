// Convolutions, pools, matrix products and normalisation.

#include <algorithm>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "import/kit/elementwise.h"
#include "import/kit/idioms.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"
#include "import/kit/name_list.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/normalization.h"
#include "ops/pooling.h"

namespace infer::tf {
namespace {

// Where a node's tensors keep their spatial axes.
struct ImageLayout {
  explicit ImageLayout(const NodeCall& c)
      : spatial(c->op.find("3D") != std::string::npos || c->Text("data_format").size() == 5 ? 3
                                                                                            : 2),
        channels_first(c->Text("data_format").starts_with("NC")) {}

  int first_axis() const { return channels_first ? 2 : 1; }
  Expr In(Expr x) const { return ToChannelsLast(x, spatial, channels_first); }
  Expr Out(Expr x) const { return FromChannelsLast(x, spatial, channels_first); }

  int spatial;
  bool channels_first;
};

// The spatial part of a list for all axes, whose other entries must be `neutral`.
Ints SpatialPart(const NodeCall& c, Ints all, int64_t neutral, std::string_view what) {
  const ImageLayout layout(c);
  if (all.empty()) return all;
  if (all.rank() != layout.spatial + 2) {
    c.builder().Fail(Invalid(what, " cannot be ", all));
    return {};
  }
  if (all[0] != neutral || (layout.channels_first ? all[1] : all.back()) != neutral) {
    c.builder().Fail(Unsupported(what, " ", all, " reaches across batch or channels"));
  }
  return std::span(all).subspan(layout.first_axis(), layout.spatial);
}

op::Window WindowOf(const NodeCall& c) {
  op::Window window = {.strides = SpatialPart(c, c->attr("strides").ints, 1, "strides"),
                       .dilations = SpatialPart(c, c->attr("dilations").ints, 1, "dilations")};
  const std::string_view padding = c->Text("padding");
  if (padding == "SAME") {
    window.padding = op::Padding::kSameUpper;
  } else if (padding == "EXPLICIT") {
    Ints sides[2];
    const std::vector<int64_t>& pairs = c->attr("explicit_paddings").ints;
    for (size_t i = 0; i < pairs.size(); ++i) sides[i % 2].push_back(pairs[i]);
    window.pads_begin = SpatialPart(c, sides[0], 0, "explicit_paddings");
    window.pads_end = SpatialPart(c, sides[1], 0, "explicit_paddings");
  } else if (padding != "VALID") {
    c.builder().Fail(Invalid("the padding cannot be '", padding, "'"));
  }
  return window;
}

// What TensorFlow.js's converter has fused into a node, whose operands follow the first two.
Expr ApplyFusedOps(const NodeCall& c, Expr y) {
  int next = 2;
  for (const std::string& name : c->attr("fused_ops").texts) {
    const Elementwise* function = FindElementwise(name == "BiasAdd" ? "Add" : name);
    if (function != nullptr) {
      y = function->unary != nullptr ? function->unary(y) : function->binary(y, c[next++]);
    } else if (name == "Elu") {
      y = Unary(op::UnaryKind::kElu, y, 1);
    } else if (name == "LeakyRelu") {
      y = Unary(op::UnaryKind::kLeakyRelu, y, c->Real("leakyrelu_alpha", 0.2F));
    } else {
      c.builder().Fail(Unsupported("the fused op ", name));
    }
  }
  return y;
}

Expr ConvolveAs(const NodeCall& c, Expr x, op::Window window) {
  const bool depthwise = c->op.find("Depthwise") != std::string::npos;
  return depthwise ? ConvolveDepthwise(x, c[1], std::move(window))
                   : Convolve(x, c[1], std::move(window));
}

Expr ImportConv(const NodeCall& c) {
  const ImageLayout layout(c);
  return layout.Out(ApplyFusedOps(c, ConvolveAs(c, layout.In(c[0]), WindowOf(c))));
}

Expr ImportConvBackprop(const NodeCall& c) {
  const ImageLayout layout(c);
  Expr size = IndexVector(c[0]);
  if (size.fact().dim(0) != layout.spatial) {
    size = Slice(size, 0, layout.first_axis(), layout.first_axis() + layout.spatial);
  }
  return layout.Out(ConvolveTransposed(layout.In(c[2]), c[1], WindowOf(c), FoldKnownInts(size)));
}

Expr ImportPool(const NodeCall& c) {
  const ImageLayout layout(c);
  op::Window window = WindowOf(c);
  const bool as_inputs = c->op == "MaxPoolV2";
  window.size =
      SpatialPart(c, as_inputs ? ConstantInts(c[1], "ksize") : c->attr("ksize").ints, 1, "ksize");
  if (as_inputs) window.strides = SpatialPart(c, ConstantInts(c[2], "strides"), 1, "strides");
  const auto kind = c->op.starts_with("Max") ? op::PoolKind::kMax : op::PoolKind::kAverage;
  return layout.Out(Emit(c.builder(), op::Pool{kind, std::move(window)}, {layout.In(c[0])}));
}

Expr ImportBiasAdd(const NodeCall& c) {
  const bool first = ImageLayout(c).channels_first;
  const int spatial = first ? std::max(RankOf(c[0]) - 2, 0) : 0;
  return FromChannelsLast(ToChannelsLast(c[0], spatial, first) + c[1], spatial, first);
}

Exprs ImportFusedBatchNorm(const NodeCall& c) {
  const ImageLayout layout(c);
  const Expr x = layout.In(c[0]);
  const float epsilon = c->Real("epsilon", 1e-4F);
  if (!c.Flag("is_training", true)) {
    return {layout.Out(BatchNorm(x, c[3], c[4], c[1], c[2], epsilon)), c[3], c[4]};
  }
  const Ints axes = layout.spatial == 2 ? Ints{0, 1, 2} : Ints{0, 1, 2, 3};
  const Expr wide = Cast(x, c[1].type());
  const Expr mean = Reduce(op::ReduceKind::kMean, wide, axes, false);
  const Expr centred = wide - mean;
  const Expr variance = Reduce(op::ReduceKind::kMean, centred * centred, axes, false);
  // The statistics that it would also give are only for updating variables.
  return {layout.Out(BatchNorm(x, mean, variance, c[1], c[2], epsilon))};
}

Expr ImportGlobalNormalization(const NodeCall& c) {
  return BatchNorm(c[0], c[1], c[2], c.Flag("scale_after_normalization") ? c[4] : Expr(), c[3],
                   c->Real("variance_epsilon"));
}

Expr ImportLrn(const NodeCall& c) {
  const int64_t radius = c->Int("depth_radius", 5);
  const op::Lrn lrn = {radius, radius, c->Real("alpha", 1), c->Real("beta", 0.5F),
                       c->Real("bias", 1)};
  return Emit(c.builder(), lrn, {c[0]});
}

template <op::Interpolation kKind>
Expr ImportResize(const NodeCall& c) {
  return ResizeImage(c[0], c[1], kKind, c.Flag("align_corners"), c.Flag("half_pixel_centers"));
}

Ints BlockOf(const NodeCall& c) {
  const Ints block = ConstantInts(c[1], "the block shape");
  const absl::Status checked = CheckedCount(block).status();
  c.builder().Fail(checked);
  c.builder().Fail(c.builder().budget().CheckRank(block.rank()));
  return c.builder().ok() ? block : Ints{1};
}

// The axes of a tensor that is split as [batch, rows, block, rows, block, ..., rest], in the order
// [block, block, ..., batch, rows, rows, ..., rest].
Ints BlocksFirst(int spatial) {
  Ints perm;
  for (int axis = 0; axis < spatial; ++axis) perm.push_back(2 * axis + 2);
  perm.push_back(0);
  for (int axis = 0; axis < spatial; ++axis) perm.push_back(2 * axis + 1);
  perm.push_back(2 * spatial + 1);
  return perm;
}

Expr ImportSpaceToBatch(const NodeCall& c) {
  Builder& b = c.builder();
  const Ints block = BlockOf(c);
  const Expr x = Pad(c[0], c[2], op::PadMode::kConstant, {}, 1);
  Exprs split = {DimOf(x, 0)};
  Exprs joined = {DimOf(x, 0) * static_cast<double>(Count(block))};
  for (int axis = 0; axis < block.rank(); ++axis) {
    joined.push_back(DimOf(x, axis + 1) / static_cast<double>(block[axis]));
    split.insert(split.end(), {joined.back(), IntsConstant(b, {block[axis]})});
  }
  split.push_back(IntsConstant(b, {-1}));
  joined.push_back(DimsOf(x, block.rank() + 1));
  return ReshapeKnowing(Transpose(Reshape(x, Concat(split, 0)), BlocksFirst(block.rank())),
                        Concat(joined, 0));
}

// TensorFlow writes a dilated convolution as a plain one between SpaceToBatchND and BatchToSpaceND,
// and one along a single axis with ExpandDims and Squeeze around that. Gives nothing for any other
// use of BatchToSpaceND.
Expr AsDilatedConvolution(const NodeCall& c, const Ints& block) {
  std::optional<NodeCall> conv = c.Producer(0);
  Ints squeezed;
  if (conv && (*conv)->op == "Squeeze") {
    squeezed = (*conv)->attr("squeeze_dims").ints;
    if (squeezed.size() != 1) return {};
    conv = conv->Producer(0);
  }
  if (!conv || !IsOneOf((*conv)->op, "Conv2D Conv3D DepthwiseConv2dNative")) return {};
  const ImageLayout layout(*conv);
  op::Window window = WindowOf(*conv);
  if (layout.channels_first || (*conv)->Text("padding") != "VALID" || Count(window.strides) != 1 ||
      Count(window.dilations) != 1) {
    return {};
  }
  window.dilations = block;
  std::optional<NodeCall> start = conv->Producer(0);
  if (!squeezed.empty()) {
    const int rank = layout.spatial + 2;
    if (!start || (*start)->op != "ExpandDims") return {};
    const int64_t axis = (start->ConstantInt(1, "the axis") + rank) % rank;
    if (axis != (squeezed[0] + rank) % rank || axis < 1 || axis > block.rank() + 1) return {};
    window.dilations.insert(window.dilations.begin() + axis - 1, 1);
    start = start->Producer(0);
  }
  if (!start || (*start)->op != "SpaceToBatchND" || BlockOf(*start) != block ||
      window.dilations.rank() != layout.spatial) {
    return {};
  }
  const Expr pads = Cast((*start)[2], ElementType::kI64) - Cast(c[2], ElementType::kI64);
  const Expr x = Unsqueeze(Pad((*start)[0], pads, op::PadMode::kConstant, {}, 1), squeezed);
  return Squeeze(ConvolveAs(*conv, x, std::move(window)), squeezed);
}

Expr ImportBatchToSpace(const NodeCall& c) {
  Builder& b = c.builder();
  const Ints block = BlockOf(c);
  if (const Expr dilated = b.ok() ? AsDilatedConvolution(c, block) : Expr()) return dilated;
  const Expr x = c[0];
  const Expr batch = DimOf(x, 0) / static_cast<double>(Count(block));
  const Expr rows = DimsOf(x, 1, block.rank() + 1);
  const Expr blocks = ReshapeTo(x, {IntsConstant(b, block), batch, rows, -1});
  const Expr joined =
      ReshapeTo(Transpose(blocks, Inverse(BlocksFirst(block.rank()))),
                {batch, rows * IntsConstant(b, block), DimsOf(x, block.rank() + 1)});
  return Pad(joined, c[2] * -1, op::PadMode::kConstant, {}, 1);
}

constexpr OpRule kNetworkRules[] = {
    {"AvgPool AvgPool3D MaxPool MaxPool3D MaxPoolV2", ImportPool},
    {"BatchNormWithGlobalNormalization", ImportGlobalNormalization},
    {"BatchToSpaceND", ImportBatchToSpace},
    {"BiasAdd BiasAddV1", ImportBiasAdd},
    {"Conv2D Conv3D DepthwiseConv2dNative FusedDepthwiseConv2dNative _FusedConv2D", ImportConv},
    {"Conv2DBackpropInput Conv3DBackpropInputV2", ImportConvBackprop},
    {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", ImportFusedBatchNorm},
    {"LRN", ImportLrn},
    {"MatMul _FusedMatMul",
     [](const NodeCall& c) {
       return ApplyFusedOps(c, MatMul(c[0], c[1], c.Flag("transpose_a"), c.Flag("transpose_b")));
     }},
    {"ResizeBicubic", ImportResize<op::Interpolation::kCubic>},
    {"ResizeBilinear", ImportResize<op::Interpolation::kLinear>},
    {"ResizeNearestNeighbor", ImportResize<op::Interpolation::kNearest>},
    {"SpaceToBatchND", ImportSpaceToBatch},
};

}  // namespace

std::span<const OpRule> NetworkRules() { return kNetworkRules; }

}  // namespace infer::tf
