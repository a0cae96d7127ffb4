// Quantised models arrive as f32 ops between a Dequantize and a Quantize. These rules make
// QuantizedLinear ops of their products, and keep every rounding that the model spells out.

#include <algorithm>
#include <functional>

#include "base/elements.h"
#include "ops/convolution/pooling.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "ops/product/quantized.h"
#include "passes/pattern.h"
#include "passes/rules.h"

namespace infer {
namespace {

using Quantized = op::QuantizedLinear;
using FoundQuantized = Rewriter::Found<Quantized>;

// A value that is a Dequantize by scalars, and then some nodes that only move elements.
struct Dequantized {
  ValueIds operands;
  std::vector<Node> moves;  // The last first.

  static std::optional<Dequantized> Behind(Rewriter& r, ValueId id) {
    constexpr size_t kMostMoves = 4;
    Dequantized found;
    while (const Node* node = r.builder().producer(id)) {
      if (node->op.As<op::Dequantize>() != nullptr && r.fact(node->inputs[1]).rank() == 0) {
        found.operands = node->inputs;
        return found;
      }
      if (found.moves.size() == kMostMoves ||
          (!op::IsView(node->op) && node->op.As<op::Transpose>() == nullptr))
        break;
      found.moves.push_back(*node);
      id = node->inputs[0];
    }
    return std::nullopt;
  }

  // The value's integers. Where they were quantised only for this, the reals are moved instead.
  ValueId Integers(Rewriter& r) const {
    auto quantize = moves.empty() ? std::nullopt : r.SoleProducer<op::Quantize>(operands[0]);
    ValueId id = quantize ? quantize->inputs[0] : operands[0];
    for (auto move = moves.rbegin(); move != moves.rend(); ++move) {
      ValueIds inputs = move->inputs;
      inputs[0] = id;
      id = r.Emit(move->op, inputs).id();
    }
    return quantize ? r.Emit(op::Quantize{}, {id, quantize->inputs[1], quantize->inputs[2]}).id()
                    : id;
  }
};

Expr EmitQuantized(Rewriter& r, const FoundQuantized& layer) {
  r.Absorb(layer.sources);
  return r.Emit(layer.op, layer.inputs);
}

// One that gives f32 to a single reader.
std::optional<FoundQuantized> OpenQuantized(Rewriter& r, ValueId id) {
  return r.fact(id).type == ElementType::kF32 ? r.SoleProducer<Quantized>(id) : std::nullopt;
}

bool EndsWithBias(const FoundQuantized& layer) {
  return !layer.op.first_rounding && !layer.op.last_rounding && layer.op.activation.is_identity() &&
         layer.input(Quantized::kResidual) == kNoValue;
}

template <typename Product>
Expr MakeQuantized(Rewriter& r, const Node& node, Product product) {
  const auto weights = r.Producer<op::Dequantize>(node.inputs[1]);
  const std::optional<Dequantized> x = Dequantized::Behind(r, node.inputs[0]);
  if (!weights || !x || !Quantized::Suits(product, r.fact(weights->inputs[0])) ||
      !r.fact(weights->inputs[1]).value || !r.fact(weights->inputs[2]).value)
    return {};
  const Shape shape = r.fact(weights->inputs[0]).shape;
  const int axis = Quantized::ChannelAxis(product);
  if (r.fact(weights->inputs[1]).rank() > 0 && (weights->op.axis - axis) % shape.rank() != 0)
    return {};
  const auto by_column = [&](int index) {
    return Expand(r.expr(weights->inputs[index]), IntsConstant(r.builder(), {shape[axis]})).id();
  };
  Quantized layer = {.activation = std::exchange(product.activation, {})};
  layer.product = product;
  ValueIds operands = node.inputs;
  operands.resize(Quantized::kXScale, kNoValue);
  operands[Quantized::kX] = x->Integers(r);
  operands[Quantized::kWeights] = weights->inputs[0];
  operands.insert(operands.end(), {x->operands[1], x->operands[2], by_column(1), by_column(2)});
  return r.Emit(layer, operands);
}

// Dynamic quantisation multiplies the sums by a scale that is known at run time, times a constant.
Expr FoldScales(Rewriter& r, ValueId sums, ValueId factor) {
  std::optional<FoundQuantized> layer = OpenQuantized(r, sums);
  if (!layer || !EndsWithBias(*layer) || layer->input(Quantized::kBias) != kNoValue) return {};
  ValueIds factors = {factor};
  if (const auto product = r.Producer<op::Binary>(factor);
      product && product->op.kind == op::BinaryKind::kMul)
    factors = product->inputs;
  const Fact result = r.fact(sums);
  ValueId& x_scale = layer->inputs[Quantized::kXScale];
  ValueId& weight_scales = layer->inputs[Quantized::kWeightScales];
  for (const ValueId id : factors) {
    if (const Tensor vector = ChannelVectorFor(r.fact(id), result, r.fact(weight_scales).dim(0),
                                               r.builder().budget())) {
      weight_scales = (r.expr(weight_scales) * r.expr(r.builder().Constant(vector))).id();
    } else if (r.fact(id).ranked && r.fact(id).rank() == 0 &&
               ScalarFor(r.fact(x_scale), result) == 1 &&
               op::IsByte(r.fact(layer->inputs[Quantized::kX]).type)) {
      x_scale = id;
    } else {
      return {};
    }
  }
  return EmitQuantized(r, *layer);
}

// A Quantize that only undoes a Dequantize.
Expr SkipRoundTrip(Rewriter& r, const Node& node) {
  const std::optional<Dequantized> x = Dequantized::Behind(r, node.inputs[0]);
  const std::optional<op::Grid> grid = GridOf(r, node.inputs);
  return x && grid && grid == GridOf(r, x->operands) ? r.expr(x->Integers(r)) : Expr();
}

// The largest of some reals on a grid is that of their integers. With a dilation or padding as long
// as the window, there may be none.
Expr PoolIntegers(Rewriter& r, const Node& node, const op::Window& window) {
  const std::optional<Dequantized> x = Dequantized::Behind(r, node.inputs[0]);
  if (!x || !GridOf(r, x->operands) || window.size.rank() > 2 ||
      std::ranges::any_of(window.dilations, [](int64_t step) { return step > 1; }))
    return {};
  for (const Ints* pads : {&window.pads_begin, &window.pads_end}) {
    if (!pads->empty() && !std::ranges::equal(*pads, window.size, std::less())) return {};
  }
  return r.Emit(op::Dequantize{},
                {r.Emit(node.op, {x->Integers(r)}).id(), x->operands[1], x->operands[2]});
}

// Only f32 has a fast kernel for three axes.
Expr PoolAsReals(Rewriter& r, const Node& node, const Fact& result) {
  const ValueId one = ScalarConstant(r.builder(), ElementType::kF32, 1).id();
  const ValueId zero = ScalarConstant(r.builder(), result.type, 0).id();
  const Expr reals = r.Emit(op::Dequantize{}, {node.inputs[0], one, zero});
  return r.Emit(op::Quantize{}, {r.Emit(node.op, {reals.id()}).id(), one, zero});
}

// Makes room for a step after the last rounding.
bool Reopen(FoundQuantized& layer) {
  if (!layer.op.activation.is_identity()) return false;
  if (!layer.op.last_rounding) return true;
  if (layer.op.first_rounding || layer.input(Quantized::kResidual) != kNoValue) return false;
  layer.op.first_rounding = std::exchange(layer.op.last_rounding, std::nullopt);
  return true;
}

Expr FuseQuantizedAddend(Rewriter& r, ValueId product, ValueId addend) {
  std::optional<FoundQuantized> layer = OpenQuantized(r, product);
  if (!layer) return {};
  const Fact result = r.fact(product);
  const Fact other = r.fact(addend);
  if (EndsWithBias(*layer) && layer->input(Quantized::kBias) == kNoValue) {
    if (const Tensor bias =
            ChannelVectorFor(other, result, r.fact(layer->inputs[Quantized::kWeightScales]).dim(0),
                             r.builder().budget())) {
      layer->inputs[Quantized::kBias] = r.builder().Constant(bias);
      return EmitQuantized(r, *layer);
    }
  }
  if (!SameShape(other, result) || layer->input(Quantized::kResidual) != kNoValue ||
      !Reopen(*layer))
    return {};

  // The residual stays in integers if it has some.
  const auto dequantize = r.Producer<op::Dequantize>(addend);
  std::optional<FoundQuantized> sibling = OpenQuantized(r, addend);
  if (const auto grid = dequantize ? GridOf(r, dequantize->inputs) : std::nullopt) {
    layer->op.residual_grid = *grid;
    addend = dequantize->inputs[0];
  } else if (sibling && sibling->op.last_rounding) {
    layer->op.residual_grid = *sibling->op.last_rounding;
    sibling->op.to = layer->op.residual_grid.type;
    const Sources sources = r.builder().sources();
    r.builder().SetSources(sibling->sources);
    addend = r.Emit(sibling->op, sibling->inputs).id();
    r.builder().SetSources(sources);
  }
  layer->inputs[Quantized::kResidual] = addend;
  return EmitQuantized(r, *layer);
}

// The kernel copies its input anyway, and can quantise it on the way.
Expr AbsorbQuantize(Rewriter& r, const Node& node) {
  const auto quantize = r.SoleProducer<op::Quantize>(node.inputs[0]);
  const std::optional<op::Grid> grid =
      op::Grid::Of(r.fact(node.inputs[Quantized::kXScale]), r.fact(node.inputs[Quantized::kXZero]));
  const bool same = quantize && (grid ? grid == GridOf(r, quantize->inputs)
                                      : quantize->inputs[1] == node.inputs[Quantized::kXScale] &&
                                            quantize->inputs[2] == node.inputs[Quantized::kXZero]);
  if (!same) return {};
  // A gate on each channel of a quantised image is better applied to its integers.
  if (const auto gate = r.Producer<op::Binary>(quantize->inputs[0]);
      grid && gate && gate->op.kind == op::BinaryKind::kMul) {
    const auto is_gate = [&](int side) {
      return r.fact(gate->inputs[side]).dim(-2) == 1 &&
             r.Producer<op::Dequantize>(gate->inputs[1 - side]);
    };
    if (is_gate(0) || is_gate(1)) return {};
  }
  ValueIds operands = node.inputs;
  operands[0] = quantize->inputs[0];
  return r.Emit(node.op, operands);
}

}  // namespace

Expr FuseQuantized(Rewriter& r, const Node& node, const Fact& result) {
  if (const auto* conv = node.op.As<op::Conv>()) return MakeQuantized(r, node, *conv);
  if (const auto* matmul = node.op.As<op::MatMul>()) return MakeQuantized(r, node, *matmul);
  if (node.op.As<op::Quantize>() != nullptr) return SkipRoundTrip(r, node);
  if (const auto* pool = node.op.As<op::Pool>()) {
    if (pool->kind != op::PoolKind::kMax) return {};
    if (!op::IsByte(result.type)) return PoolIntegers(r, node, pool->window);
    return pool->window.size.rank() > 2 ? PoolAsReals(r, node, result) : Expr();
  }
  if (node.op.As<op::Cast>() != nullptr && result.type == ElementType::kF32) {
    std::optional<FoundQuantized> layer = r.SoleProducer<Quantized>(node.inputs[0]);
    if (!layer || layer->op.to != ElementType::kI32) return {};
    layer->op.to = ElementType::kF32;  // Bare sums come with scales of 1.
    return EmitQuantized(r, *layer);
  }
  const auto* binary = node.op.As<op::Binary>();
  if (binary == nullptr || binary->kind != op::BinaryKind::kMul) return {};
  const Expr folded = FoldScales(r, node.inputs[0], node.inputs[1]);
  return folded ? folded : FoldScales(r, node.inputs[1], node.inputs[0]);
}

Expr FuseQuantizedEpilogue(Rewriter& r, const Node& node, const Fact& /*result*/) {
  if (node.inputs.empty() || node.inputs[0] == kNoValue) return {};
  if (node.op.As<Quantized>() != nullptr) return AbsorbQuantize(r, node);
  if (const auto* binary = node.op.As<op::Binary>()) {
    if (binary->kind != op::BinaryKind::kAdd) return {};
    const auto [earlier, later] = std::minmax(node.inputs[0], node.inputs[1]);
    const Expr fused = FuseQuantizedAddend(r, later, earlier);
    return fused ? fused : FuseQuantizedAddend(r, earlier, later);
  }
  std::optional<FoundQuantized> layer = r.SoleProducer<Quantized>(node.inputs[0]);
  if (!layer) return {};
  const bool open = layer->op.to == ElementType::kF32;
  if (const auto* unary = node.op.As<op::Unary>()) {
    if (!open || unary->function.kind > op::UnaryKind::kErf || !Reopen(*layer)) return {};
    layer->op.activation = unary->function;
  } else if (node.op.As<op::Quantize>() != nullptr) {
    const std::optional<op::Grid> grid = GridOf(r, node.inputs);
    if (!grid || (layer->op.last_rounding && !Reopen(*layer))) return {};
    layer->op.last_rounding = grid;
    layer->op.to = grid->type;
  } else if (node.op.As<op::Dequantize>() != nullptr &&
             layer->op.last_rounding == GridOf(r, node.inputs)) {
    layer->op.to = ElementType::kF32;
  } else {
    return {};
  }
  return EmitQuantized(r, *layer);
}

}  // namespace infer
