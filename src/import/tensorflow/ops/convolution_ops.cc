// Convolutions and matrix products, with what a converter has fused into them.

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/permutation.h"
#include "import/kit/einsum.h"
#include "import/kit/elementwise.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"
#include "import/kit/name_list.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"

namespace infer::tf {
namespace {

op::Window ConvWindowOf(const NodeCall& c, const ImageLayout& layout) {
  op::Window window = layout.WindowOf(c);
  window.dilations = layout.SpatialPart(c, c.IntList("dilations"), 1, "dilations");
  return window;
}

// The operands of the fused ops follow the first two.
Expr ApplyFusedOps(const NodeCall& c, Expr y) {
  if (!c.op().starts_with("_Fused") && !c.op().starts_with("FusedDepthwise")) return y;
  const float epsilon = c.Real("epsilon", 1e-4F);
  const float slope = c.Real("leakyrelu_alpha", 0.2F);
  int next = 2;
  for (const std::string& name : c.ListOf("fused_ops", AttrKind::kText).texts) {
    const Elementwise* function = FindElementwise(name == "BiasAdd" ? "Add" : name);
    if (function != nullptr) {
      y = function->unary != nullptr ? function->unary(y) : function->binary(y, c[next++]);
    } else if (name == "Elu") {
      y = Unary(op::UnaryKind::kElu, y, 1);
    } else if (name == "LeakyRelu") {
      y = Unary(op::UnaryKind::kLeakyRelu, y, slope);
    } else if (name == "GeluExact" || name == "GeluApproximate") {
      y = Unary(name == "GeluExact" ? op::UnaryKind::kGelu : op::UnaryKind::kGeluTanh, y);
    } else if (name == "FusedBatchNorm") {
      y = BatchNorm(y, c[next + 2], c[next + 3], c[next], c[next + 1], epsilon);
      next += 4;
    } else if (name != "NoOp") {
      c.Fail(Unsupported("the fused op ", name));
    }
  }
  return y;
}

Expr ConvolveAs(const NodeCall& c, Expr x, op::Window window) {
  return c.OpHas("Depthwise") ? ConvolveDepthwise(x, c[1], std::move(window))
                              : Convolve(x, c[1], std::move(window));
}

Expr ImportConv(const NodeCall& c) {
  const ImageLayout layout(c);
  if (c.op() == "_FusedConv2D") c.Choice("filter_format", "HWIO");
  return layout.Out(ApplyFusedOps(c, ConvolveAs(c, layout.In(c[0]), ConvWindowOf(c, layout))));
}

// Over any number of axes, and with any number of them for the batch.
Expr ImportGeneralConv(const NodeCall& c) {
  const ImageLayout layout(c);
  const Expr x = c[0];
  const int64_t batch_dims = c.Axis("batch_dims", 1);
  const int64_t channels = x.fact().dim(layout.channels_first ? batch_dims : -1);
  const int64_t groups = c.Int("groups", 1);
  if (groups < 1 || (channels != kUnknownDim && channels / groups != c[1].fact().dim(-2))) {
    return c.Fail(Invalid("the attribute 'groups' is ", groups, " for ", channels, " channels"));
  }
  const Expr flat =
      batch_dims == 1 ? x : ReshapeDims(x, {CountOf(x, 0, batch_dims), DimsOf(x, batch_dims)});
  const Expr y = layout.Out(Convolve(layout.In(flat), c[1], ConvWindowOf(c, layout)));
  return batch_dims == 1 ? y : ReshapeDims(y, {DimsOf(x, 0, batch_dims), DimsOf(y, 1)});
}

Expr ImportPaddedConv(const NodeCall& c) {
  const bool resizes = c.OpHas("Resize");
  Expr x = c[0];
  if (resizes) {
    x = Cast(
        ResizeImage(x, c[1], op::Interpolation::kLinear, c.Flag("resize_align_corners"), false),
        x.type());
  }
  const bool reflects = c.Choice("mode", "SYMMETRIC REFLECT") == "REFLECT";
  x = Pad(x, c[resizes ? 2 : 1], reflects ? op::PadMode::kReflect : op::PadMode::kSymmetric);
  return Convolve(x, c[resizes ? 3 : 2], ImageLayout(c).WindowOf(c));
}

Expr ImportConvBackprop(const NodeCall& c) {
  const ImageLayout layout(c);
  // Two versions take the input itself, in place of its shape.
  Expr size = IsOneOf(c.op(), "Conv2DBackpropInputV2 Conv3DBackpropInput") ? ShapeOf(c[0])
                                                                           : IndexVector(c[0]);
  int64_t channels = kUnknownDim;
  if (size.fact().dim(0) != layout.spatial) {
    const KnownInts known = KnownIntsOf(size);
    if (known.size() > 1)
      channels = known[layout.channels_first ? 1 : known.size() - 1].value_or(kUnknownDim);
    size = Slice(size, 0, layout.first_axis(), layout.first_axis() + layout.spatial);
  }
  const int64_t per_group = c[1].fact().dim(-2);
  Expr kernel = c[1];
  int64_t groups = per_group > 0 && channels > per_group ? channels / per_group : 1;
  if (c.OpHas("Depthwise")) {
    groups = per_group;
    kernel = ReshapeTo(kernel, {DimsOf(kernel, 0, 2), 1, CountOf(kernel, 2)});
  }
  return layout.Out(ConvolveTransposed(layout.In(c[2]), kernel, ConvWindowOf(c, layout),
                                       FoldKnownInts(size), groups));
}

Ints BlockOf(const NodeCall& c) {
  const Ints block = c.op().ends_with("ND") ? ConstantInts(c[1], "the block shape")
                                            : Ints::Filled(2, c.Int("block_size"));
  c.Fail(CheckedCount(block).status());
  c.Fail(c.builder().budget().CheckRank(block.rank()));
  return c.builder().ok() ? block : Ints{1};
}

// The paddings or the crops.
Expr MarginsOf(const NodeCall& c) { return AsI64(c[c.op().ends_with("ND") ? 2 : 1]); }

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
  const Expr x = Pad(c[0], MarginsOf(c), op::PadMode::kConstant, {}, 1);
  Exprs split = {DimOf(x, 0)};
  Exprs joined = {DimOf(x, 0) * static_cast<double>(Count(block))};
  for (int axis = 0; axis < block.rank(); ++axis) {
    joined.push_back(DimOf(x, axis + 1) / static_cast<double>(block[axis]));
    split.insert(split.end(), {joined.back(), IntsConstant(b, {block[axis]})});
  }
  split.push_back(CountOf(x, block.rank() + 1));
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
  if (conv && conv->op() == "Squeeze") {
    squeezed = conv->IntList("squeeze_dims");
    if (squeezed.size() != 1) return {};
    conv = conv->Producer(0);
  }
  if (!conv || !IsOneOf(conv->op(), "Conv2D Conv3D DepthwiseConv2dNative")) return {};
  const ImageLayout layout(*conv);
  op::Window window = ConvWindowOf(*conv, layout);
  if (layout.channels_first || conv->Text("padding") != "VALID" || Count(window.strides) != 1 ||
      Count(window.dilations) != 1) {
    return {};
  }
  window.dilations = block;
  std::optional<NodeCall> start = conv->Producer(0);
  if (!squeezed.empty()) {
    const int rank = layout.spatial + 2;
    if (!start || start->op() != "ExpandDims") return {};
    const int64_t axis = (start->AxisOperand(1) + rank) % rank;
    if (axis != (squeezed[0] + rank) % rank || axis < 1 || axis > block.rank() + 1) return {};
    window.dilations.insert(window.dilations.begin() + axis - 1, 1);
    start = start->Producer(0);
  }
  if (!start || start->op() != "SpaceToBatchND" || BlockOf(*start) != block ||
      window.dilations.rank() != layout.spatial) {
    return {};
  }
  const Expr pads = MarginsOf(*start) - MarginsOf(c);
  const Expr x = Unsqueeze(Pad((*start)[0], pads, op::PadMode::kConstant, {}, 1), squeezed);
  return Squeeze(ConvolveAs(*conv, x, std::move(window)), squeezed);
}

Expr ImportBatchToSpace(const NodeCall& c) {
  Builder& b = c.builder();
  const Ints block = BlockOf(c);
  const Expr x = c[0];
  if (const Expr dilated = b.ok() ? AsDilatedConvolution(c, block) : Expr()) return dilated;
  const Expr batch = DimOf(x, 0) / static_cast<double>(Count(block));
  const Expr rows = DimsOf(x, 1, block.rank() + 1);
  const Expr blocks =
      ReshapeTo(x, {IntsConstant(b, block), batch, rows, CountOf(x, block.rank() + 1)});
  const Expr joined =
      ReshapeDims(Transpose(blocks, Inverse(BlocksFirst(block.rank()))),
                  {batch, rows * IntsConstant(b, block), DimsOf(x, block.rank() + 1)});
  return Pad(joined, MarginsOf(c) * -1, op::PadMode::kConstant, {}, 1);
}

// The operands are converted first, so that narrow integers do not wrap.
Expr ImportBatchMatMul(const NodeCall& c) {
  const ElementType type = c.op() == "BatchMatMulV3" ? c.Type("Tout") : c[0].type();
  return MatMul(Cast(c[0], type), Cast(c[1], type), c.Flag("adj_x"), c.Flag("adj_y"));
}

Expr ImportMatMul(const NodeCall& c) {
  const auto operand = [&](int i) { return c.op() == "SparseMatMul" ? AsF32(c[i]) : c[i]; };
  return ApplyFusedOps(
      c, MatMul(operand(0), operand(1), c.Flag("transpose_a"), c.Flag("transpose_b")));
}

constexpr OpRule kConvolutionRules[] = {
    {"BatchMatMul BatchMatMulV2 BatchMatMulV3", ImportBatchMatMul},
    {"BatchToSpace BatchToSpaceND", ImportBatchToSpace},
    {"Conv", ImportGeneralConv},
    {"Conv2D Conv3D DepthwiseConv2dNative FusedDepthwiseConv2dNative _FusedConv2D", ImportConv},
    {"Conv2DBackpropInput Conv2DBackpropInputV2 Conv3DBackpropInput Conv3DBackpropInputV2 "
     "DepthwiseConv2dNativeBackpropInput",
     ImportConvBackprop},
    {"Einsum XlaEinsum",
     [](const NodeCall& c) {
       return Einsum(std::string(c.Text("equation")), c.List(0, c.size()));
     }},
    {"FusedPadConv2D FusedResizeAndPadConv2D", ImportPaddedConv},
    {"MatMul SparseMatMul _FusedMatMul", ImportMatMul},
    {"SpaceToBatch SpaceToBatchND", ImportSpaceToBatch},
};

}  // namespace

std::span<const OpRule> ConvolutionRules() { return kConvolutionRules; }

}  // namespace infer::tf
