#include "import/keras/ops/quantization.h"

#include <numbers>
#include <optional>
#include <string_view>

#include "base/errors.h"
#include "import/keras/layer_weights.h"
#include "import/kit/idioms.h"
#include "import/kit/name_list.h"

namespace infer::keras {
namespace {

// Keras's AbsMaxQuantizer.
struct InputRounding {
  double low = -127;
  double high = 127;
  double epsilon = 1e-7;
};

InputRounding RoundingOf(const LayerCall& c, const Json& quantizer) {
  const Layer layer = {.type = quantizer["class_name"].text(), .entry = &quantizer};
  const LayerCall inner = c.Inner(layer, {});
  const Ints range = inner.Integers("value_range");
  const bool own =
      quantizer["module"].text().starts_with("keras") && layer.type == "AbsMaxQuantizer";
  if (!own || range.size() != 2 || inner.Text("output_dtype", "int8") != "int8") {
    c.Refuse(Unsupported("the activation_quantizer ", layer.type, " with these options"));
    return {};
  }
  const InputRounding rounding = {static_cast<double>(range[0]), static_cast<double>(range[1]),
                                  inner.Number("epsilon", 1e-7)};
  inner.RefuseUnread();
  return rounding;
}

// Reads the quantization_config. Gives nothing if only the weights are quantised.
std::optional<InputRounding> InputRoundingOf(const LayerCall& c, std::string_view mode) {
  const Json& settings = c.Option("quantization_config");
  if (settings.is_null()) {
    const bool always = c.type() == "ReversibleEmbedding" || !c.translation().Since(3, 14);
    const bool rounds = mode == "int8" || (mode == "int4" && always);
    return rounds ? std::optional(InputRounding()) : std::nullopt;
  }
  const Layer layer = {.type = settings["class_name"].text(), .entry = &settings};
  if (!IsOneOf(layer.type,
               "Float8QuantizationConfig Int4QuantizationConfig Int8QuantizationConfig")) {
    c.Refuse(Unsupported("the quantization_config '", layer.type, "'"));
  }
  const LayerCall inner = c.Inner(layer, {});
  inner.Integer("block_size", 0);  // The weights' g_idx says the same.
  const Json& quantizer = inner.Option("activation_quantizer");
  inner.RefuseUnread();
  return quantizer.is_null() ? std::nullopt : std::optional(RoundingOf(c, quantizer));
}

Expr RoundedToInt8(Expr x, const Ints& axes, const InputRounding& rounding) {
  const Expr top = Reduce(op::ReduceKind::kMax, Unary(op::UnaryKind::kAbs, x), axes, true);
  const Expr scale = ScalarLike(x, rounding.high) / (top + rounding.epsilon);
  return Min(Max(Unary(op::UnaryKind::kRound, x * scale), rounding.low), rounding.high) / scale;
}

// To the nearest multiple of `scale` that float8_e4m3fn holds.
Expr RoundedToFloat8(Expr x, Expr scale) {
  constexpr double kLargest = 448;
  constexpr int kLeastExponent = -6;
  constexpr int kExponents = 15;
  constexpr int kFractionBits = 3;
  x = Min(Max(x / scale, -kLargest), kLargest);
  // In units of the least step. At a power of two either neighbouring step gives the same result.
  Ints steps;
  for (int i = 0; i < kExponents; ++i) steps.push_back(int64_t{1} << i);
  const Expr size = Max(Unary(op::UnaryKind::kAbs, x) * (1 << -kLeastExponent), 1);
  const Expr octave = Cast(Unary(op::UnaryKind::kLog, size) / std::numbers::ln2, ElementType::kI32);
  const Expr step = Gather(
      Cast(IntsConstant(x.builder(), steps), x.type()) / (1 << (kFractionBits - kLeastExponent)),
      Min(Max(octave, 0), kExponents - 1));
  return Unary(op::UnaryKind::kRound, x / step) * step * scale;
}

// A matrix with two signed values in each byte along an axis, the first in its low half.
Expr Unpacked(Expr bytes, int axis, int64_t size) {
  const auto nibble = [](Expr x) { return Mod(x + 8, ScalarLike(x, 16)) - 8; };
  const Expr pairs = Stack({nibble(bytes), Unary(op::UnaryKind::kFloor, bytes / 16)}, axis + 1);
  const Expr all =
      axis == 0 ? ReshapeTo(pairs, {-1, DimOf(bytes, 1)}) : ReshapeTo(pairs, {DimOf(bytes, 0), -1});
  return Slice(all, axis, 0, size);
}

Expr RealWeight(const LayerCall& c, std::string_view name) {
  const Expr stored = c.StoredWeight(name);
  return stored ? Cast(stored, c.real_type()) : stored;
}

// Scales and zeros for blocks along `axis`, or else a scale that divides.
Expr Dequantized(const LayerCall& c, Expr values, std::string_view name, int axis) {
  const Expr scale = RealWeight(c, Cat(name, "_scale"));
  const Expr zero = RealWeight(c, Cat(name, "_zero"));
  if (!zero) return values / Unsqueeze(scale, {axis});
  const Expr blocks = Cast(c.StoredWeight("g_idx"), ElementType::kI32);
  return (values - Gather(zero, blocks, axis)) * Gather(scale, blocks, axis);
}

Expr Int4Kernel(const LayerCall& c, const Shape& shape) {
  const Expr bytes = RealWeight(c, "kernel");
  if (c.translation().Since(3, 14)) {
    const int64_t columns = c.StoredWeight("kernel_scale").fact().dim(-1);
    return Reshape(Dequantized(c, Unpacked(bytes, 1, columns), "kernel", 0), shape);
  }
  if (c.type() != "Dense" || shape[0] < 0) {
    return c.Refuse(Unsupported("this int4 layer of a Keras before 3.14"));
  }
  return Dequantized(c, Unpacked(bytes, 0, shape[0]), "kernel", 0);
}

Expr UnknownMode(const LayerCall& c, std::string_view mode) {
  return c.Refuse(Unsupported("the quantisation '", mode, "'"));
}

}  // namespace

Expr Contracted(const LayerCall& call, const Contraction& contraction) {
  const std::string_view mode = QuantizationOf(call.layer());
  const Expr x = call.x();
  const std::optional<InputRounding> rounding = InputRoundingOf(call, mode);
  const auto rounded = [&] {
    return rounding ? RoundedToInt8(x, contraction.summed, *rounding) : x;
  };
  Expr y;
  Expr bias = call.Weight("bias");
  if (mode.empty()) {
    y = contraction.product(x, call.Weight("kernel"));
  } else if (mode == "int8") {
    y = contraction.product(rounded(), RealWeight(call, "kernel")) /
        RealWeight(call, "kernel_scale");
  } else if (mode == "int4") {
    y = contraction.product(rounded(), Int4Kernel(call, contraction.kernel_shape));
  } else if (mode == "float8") {
    y = contraction.product(
        RoundedToFloat8(x, RealWeight(call, "inputs_scale")),
        RoundedToFloat8(call.Weight("kernel"), RealWeight(call, "kernel_scale")));
    if (bias && call.policy_type() == ElementType::kF32)
      bias = Widen(Cast(bias, ElementType::kBf16));
  } else {
    return UnknownMode(call, mode);
  }
  if (mode.starts_with("int")) {
    if (const Expr update = call.LowRankUpdate("kernel")) y = y + contraction.product(x, update);
  }
  return bias ? y + bias : y;
}

Expr EmbeddingRows(const LayerCall& call, Expr ids) {
  const std::string_view mode = QuantizationOf(call.layer());
  InputRoundingOf(call, mode);
  if (mode.empty()) return Gather(call.Weight("embeddings"), ids);
  if (mode != "int8" && mode != "int4") return UnknownMode(call, mode);
  Expr rows;
  if (mode == "int8") {
    rows = Cast(Gather(call.StoredWeight("embeddings"), ids), call.real_type()) /
           Unsqueeze(Gather(RealWeight(call, "embeddings_scale"), ids), {-1});
  } else {
    const Expr values = Unpacked(RealWeight(call, "embeddings"), 1, call.Integer("output_dim", 0));
    rows = Gather(Dequantized(call, values, "embeddings", 1), ids);
  }
  const Expr update = call.LowRankUpdate("embeddings");
  return update ? rows + Gather(update, ids) : rows;
}

Expr EmbeddingLogits(const LayerCall& call, Expr x) {
  const std::string_view mode = QuantizationOf(call.layer());
  if (const std::optional<InputRounding> rounding = InputRoundingOf(call, mode)) {
    x = RoundedToInt8(x, {-1}, *rounding);
  }
  const bool tied = call.Flag("tie_weights", true);
  const std::string_view name = tied ? "embeddings" : "reverse_embeddings";
  if (mode.empty()) return MatMul(x, call.Weight(name), false, tied);
  if (mode != "int8" && mode != "int4") return UnknownMode(call, mode);
  const int features = tied ? 1 : 0;
  Expr values = RealWeight(call, name);
  if (mode == "int4") values = Unpacked(values, features, call.Integer("output_dim", 0));
  return MatMul(x, Dequantized(call, values, name, features), false, tied);
}

}  // namespace infer::keras
