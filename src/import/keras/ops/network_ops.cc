// Inline ops that do a layer's work on tensors: convolution, pooling, norms and attention.

#include <algorithm>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/op_call.h"
#include "import/keras/ops/type_promotion.h"
#include "import/keras/ops/windows.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"
#include "import/kit/name_list.h"
#include "ops/reduction/normalization.h"

namespace infer::keras {
namespace {

// keras.backend.epsilon(), which no file records.
constexpr double kKerasEpsilon = 1e-7;

bool OpIsChannelsFirst(const OpCall& c) {
  return c.keras3() ? c.layer().channels_first() : c.Text("data_format").starts_with("NC");
}

template <Expr (*kOp)(const OpCall&, Expr, int)>
Expr SpatialOp(const OpCall& c) {
  const int spatial = RankOf(c.x()) - 2;
  if (spatial < 1) return c.Refuse(Invalid(ToString(c.x().fact()), " has no spatial axes"));
  const bool first = OpIsChannelsFirst(c);
  return FromChannelsLast(kOp(c, ToChannelsLast(c.x(), spatial, first), spatial), spatial, first);
}

// TensorFlow's lists may also have entries for the batch and the channels.
Ints TensorFlowPerAxis(const OpCall& c, Parameter parameter, int spatial) {
  Ints values = c.Integers(parameter);
  if (values.size() <= 1) return Ints::Filled(spatial, values.empty() ? 1 : values[0]);
  if (values.rank() != spatial + 2) return values;
  const auto channels = OpIsChannelsFirst(c) ? values.begin() + 1 : values.end() - 1;
  if (values[0] != 1 || *channels != 1)
    c.Refuse(Unsupported("a window across the batch or the channels"));
  values.erase(channels);
  values.erase(values.begin());
  return values;
}

op::Window TensorFlowWindow(const OpCall& c, int spatial) {
  const std::string_view padding = c.Text("padding", "VALID");
  if (!IsOneOf(padding, "SAME VALID")) c.Refuse(Invalid("the padding cannot be '", padding, "'"));
  return {.strides = TensorFlowPerAxis(c, "strides stride", spatial),
          .dilations = TensorFlowPerAxis(c, "dilations dilation_rate rate", spatial),
          .padding = padding == "SAME" ? op::Padding::kSameUpper : op::Padding::kExplicit};
}

Expr ConvolutionOp(const OpCall& c, Expr x, int spatial) {
  c.Flag("use_cudnn_on_gpu");
  const Expr kernel =
      c.Operand({1, "kernel depthwise_kernel filters filter depthwise_filter"}, x.type());
  op::Window window = c.keras3() ? KernelWindow(c.layer(), kernel) : TensorFlowWindow(c, spatial);
  if (!IsOneOf(c.name(), "DepthwiseConv SeparableConv depthwise_conv2d separable_conv2d")) {
    return Convolve(x, kernel, std::move(window));
  }
  const Expr y = ConvolveDepthwise(x, kernel, std::move(window));
  const Expr pointwise = c.Operand({2, "pointwise_kernel pointwise_filter"}, x.type());
  return pointwise ? Convolve(y, pointwise, {}) : y;
}

template <op::PoolKind kKind>
Expr PoolingOp(const OpCall& c, Expr x, int spatial) {
  if (c.name().starts_with("Adaptive")) return AdaptivelyPooled(c.layer(), kKind, x, spatial);
  if (c.keras3()) return Pooled(c.layer(), kKind, x, spatial);
  op::Window window = TensorFlowWindow(c, spatial);
  window.size = TensorFlowPerAxis(c, "ksize", spatial);
  return Emit(c.builder(), op::Pool{kKind, std::move(window)}, {x});
}

template <Expr (*kMove)(Expr, int64_t)>
Expr BlocksOp(const OpCall& c, Expr x, int /*spatial*/) {
  return kMove(x, c.Integer("block_size", 0));
}

Expr BiasAddOp(const OpCall& c) {
  const Exprs both = c.Promoted({c.Find({0, "value"}), c.Find("bias")}, Promotion::kStrong);
  return both[0] + (OpIsChannelsFirst(c) ? AlongAxis(both[1], both[0], 1) : both[1]);
}

Expr BatchNormOp(const OpCall& c) {
  const Expr x = c.x();
  const int64_t axis = c.Integer("axis", -1);
  const auto statistic = [&](Parameter parameter) {
    const Expr values = c.Operand(parameter, x.type());
    return values && axis != -1 ? AlongAxis(values, x, axis) : values;
  };
  return BatchNorm(x, statistic({1, "mean"}), statistic({2, "variance"}), statistic({4, "scale"}),
                   statistic({3, "offset"}), c.Number("epsilon variance_epsilon", 1e-3));
}

Expr LayerNormOp(const OpCall& c) {
  if (!IsFloat(c.x().type())) return c.Refuse(Unsupported("a norm of ", c.x().type()));
  const Expr x = Widen(c.x());
  const Ints axes = ListedAxes(c, x);
  const auto mean = [&](Expr values) { return Reduce(op::ReduceKind::kMean, values, axes, true); };
  const bool rms = c.name() == "RMSNorm";
  const bool uncentred = c.Flag("rms_scaling");
  const Expr centred = rms ? x : x - mean(x);
  Expr y = (uncentred ? x : centred) *
           Rsqrt(mean(centred * centred) + c.Number("epsilon", kKerasEpsilon));
  const auto spread = [&](Expr values) {
    if (rms || RankOf(values) == RankOf(x) || axes.empty()) return values;
    Exprs dims(RankOf(x), IntsConstant(c.builder(), {1}));
    for (int axis = 0; axis < std::ssize(dims); ++axis) {
      if (std::ranges::count(axes, axis) > 0) dims[axis] = DimOf(x, axis);
    }
    return dims.empty() || axes == Ints{dims.size() - 1} ? values
                                                         : Reshape(values, Concat(dims, 0));
  };
  if (const Expr gamma = c.Operand({1, "gamma scale"}, x.type())) y = y * spread(gamma);
  if (const Expr beta = c.Operand({2, "beta"}, x.type()); beta && !uncentred) y = y + spread(beta);
  return Cast(y, c.x().type());
}

Expr AttentionOp(const OpCall& c) {
  Builder& b = c.builder();
  // Another way to the same result.
  c.Flag("flash_attention");
  Exprs heads = c.Promoted({c.Find({0, "query"}), c.Find({1, "key"}), c.Find({2, "value"})},
                           Promotion::kStrong);
  const ElementType type = heads[0].type();
  for (Expr& part : heads) {
    part = Transpose(Widen(part), {0, 2, 1, 3});
    const Expr count = DimOf(heads[0], 1);
    if (part.fact().dim(1) != heads[0].fact().dim(1))
      part = Gather(part, Iota(count) / (count / DimOf(part, 1)), 1);
  }
  const ElementType real = heads[0].type();
  const Expr scale = c.Operand({5, "scale"}, real);
  Expr scores = MatMul(heads[0], heads[1], false, true) *
                (scale ? scale : Rsqrt(Cast(DimOf(heads[1], 3), real)));
  if (const Expr bias = c.Operand({3, "bias"}, type)) scores = scores + Widen(bias);
  Expr allowed = c.Operand({4, "mask"}, ElementType::kBool);
  if (c.Flag("is_causal")) {
    const Expr past = LessOrEqual(Iota(DimOf(scores, 3)), Unsqueeze(Iota(DimOf(scores, 2)), {1}));
    allowed = allowed ? And(allowed, past) : past;
  }
  if (allowed)
    scores = Select(allowed, scores, ScalarConstant(b, real, -0.7 * HighestOf(ElementType::kF32)));
  return Cast(Transpose(MatMul(Softmax(scores, -1), heads[2]), {0, 2, 1, 3}), type);
}

Expr ResponseNormOp(const OpCall& c) {
  const int64_t radius = c.Integer("depth_radius", 5);
  const auto number = [&](Parameter name, double usual) {
    return static_cast<float>(c.Number(name, usual));
  };
  return Emit(c.builder(),
              op::Lrn{radius, radius, number("alpha", 1), number("beta", 0.5), number("bias", 1)},
              {c.x()});
}

Expr TransposedConvolutionOp(const OpCall& c, Expr x, int spatial) {
  const int64_t first = OpIsChannelsFirst(c) ? 2 : 1;
  const Expr size = FoldKnownInts(Slice(c.Indices("output_shape"), 0, first, first + spatial));
  return ConvolveTransposed(x, c.Operand("filters filter", x.type()), TensorFlowWindow(c, spatial),
                            size);
}

Expr TransposedKerasOp(const OpCall& c, Expr x, int /*spatial*/) {
  return ConvolvedTransposed(c.layer(), x, c.Operand({1, "kernel"}, x.type()));
}

constexpr OpRule kNetworkOps[] = {
    {"AdaptiveAveragePool AveragePool avg_pool avg_pool1d avg_pool2d avg_pool3d",
     SpatialOp<PoolingOp<op::PoolKind::kAverage>>},
    {"AdaptiveMaxPool MaxPool max_pool max_pool1d max_pool2d max_pool3d",
     SpatialOp<PoolingOp<op::PoolKind::kMax>>},
    {"BatchNorm batch_normalization", BatchNormOp},
    {"Conv DepthwiseConv SeparableConv atrous_conv2d conv1d conv2d conv3d convolution "
     "depthwise_conv2d separable_conv2d",
     SpatialOp<ConvolutionOp>},
    {"DepthToSpace depth_to_space", SpatialOp<BlocksOp<DepthToSpace>>},
    {"DotProductAttention", AttentionOp},
    {"LayerNorm RMSNorm", LayerNormOp},
    {"SpaceToDepth space_to_depth", SpatialOp<BlocksOp<SpaceToDepth>>},
    {"bias_add", BiasAddOp},
    {"local_response_normalization", ResponseNormOp},
    {"atrous_conv2d_transpose conv1d_transpose conv2d_transpose conv3d_transpose conv_transpose",
     SpatialOp<TransposedConvolutionOp>},
    {"ConvTranspose", SpatialOp<TransposedKerasOp>},
};

}  // namespace

std::span<const OpRule> NetworkOps() { return kNetworkOps; }

}  // namespace infer::keras
