#include <algorithm>
#include <optional>
#include <vector>

#include "graph/expr.h"
#include "ops/elementwise/elementwise.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "ops/product/attention.h"
#include "ops/product/matmul.h"
#include "ops/reduction/normalization.h"
#include "passes/pattern.h"
#include "passes/peel_factor.h"
#include "passes/rules.h"

namespace infer {
namespace {

// Takes `id` back over Select(p == p, p, 0), in either spelling.
bool PeelNanGuard(Rewriter& r, ValueId& id) {
  const auto select = r.SoleProducer<op::Select>(id);
  if (!select) return false;
  const auto negation = r.SoleProducer<op::Unary>(select->inputs[0]);
  const bool negated = negation && negation->op.function.kind == op::UnaryKind::kNot;
  const auto test = r.SoleProducer<op::Binary>(negated ? negation->inputs[0] : select->inputs[0]);
  const ValueId kept = select->inputs[negated ? 2 : 1];
  if (!test || test->op.kind != op::BinaryKind::kEqual || test->inputs != ValueIds{kept, kept} ||
      r.uses(kept) != 3 || ScalarFor(r.fact(select->inputs[negated ? 1 : 2]), r.fact(kept)) != 0) {
    return false;
  }
  id = kept;
  return true;
}

// Takes `id` back over a Dequantize of a Quantize, and gives their grid.
std::optional<op::Grid> PeelRounding(Rewriter& r, ValueId& id) {
  const auto back = r.SoleProducer<op::Dequantize>(id);
  const auto there = back ? r.SoleProducer<op::Quantize>(back->inputs[0]) : std::nullopt;
  if (!there) return std::nullopt;
  const std::optional<op::Grid> grid = GridOf(r, back->inputs);
  if (!grid || grid != GridOf(r, there->inputs)) return std::nullopt;
  id = there->inputs[0];
  return grid;
}

// The grid on which all of a value's elements are known to lie.
std::optional<op::Grid> GridUnder(Rewriter& r, ValueId id) {
  const Node* node = r.builder().producer(id);
  while (node != nullptr && (op::IsView(node->op) || node->op.As<op::Transpose>() != nullptr))
    node = r.builder().producer(node->inputs[0]);
  if (node == nullptr) return std::nullopt;
  if (const auto* linear = node->op.As<op::QuantizedLinear>()) return linear->last_rounding;
  if (node->op.As<op::Dequantize>() == nullptr) return std::nullopt;
  return GridOf(r, node->inputs);
}

// It broadcasts to `scores`, which is the product or a view of it.
struct Mask {
  ValueId id;
  ValueId scores;
  // For the condition of a Select: what it puts in place of a score, where it is that.
  double hiding = 0;
  bool hides_if = false;
};

// scale * product + masks, or with a cap, cap * tanh(scale * product) + masks.
struct Scores {
  Rewriter::Found<op::MatMul> product;
  double scale = 1;
  std::optional<op::Grid> rounding;  // Of the product.
  std::vector<Mask> masks;
  double cap = 0;
};

std::optional<Scores> ScaledProduct(Rewriter& r, ValueId id) {
  double scale = 1;
  while (PeelFactor(r, id, scale)) {
  }
  if (const auto tanh = r.SoleProducer<op::Unary>(id);
      tanh && tanh->op.function.kind == op::UnaryKind::kTanh) {
    std::optional<Scores> capped = ScaledProduct(r, tanh->inputs[0]);
    if (!capped || capped->cap != 0 || capped->rounding || !capped->masks.empty())
      return std::nullopt;
    capped->cap = scale;
    return capped;
  }
  const std::optional<op::Grid> rounding = PeelRounding(r, id);
  const auto product = r.SoleProducer<op::MatMul>(id);
  if (!product || !product->op.activation.is_identity()) return std::nullopt;
  Scores scores = {*product, scale, rounding};
  // An earlier pass may have made a mask this product's bias or residual.
  for (const int index : {2, 3}) {
    if (product->input(index) == kNoValue) continue;
    if (scale != 1 || rounding) return std::nullopt;
    scores.masks.push_back({product->input(index), id});
  }
  return scores;
}

// A Select that replaces scores by so low a number does what adding that number would.
std::optional<Mask> MaskOfSelect(Rewriter& r, ValueId id, ValueId& kept) {
  constexpr double kAbsorbsScores = -1e30;
  const auto select = r.Producer<op::Select>(id);
  for (int side = 1; select && side < 3; ++side) {
    kept = select->inputs[3 - side];
    const double hiding = ScalarFor(r.fact(select->inputs[side]), r.fact(kept)).value_or(0);
    const Fact& condition = r.fact(select->inputs[0]);
    if (hiding <= kAbsorbsScores && SameShape(r.fact(kept), r.fact(id)) && condition.rank() > 0 &&
        condition.dims().back().Is(r.fact(id).dims().back()))
      return Mask{select->inputs[0], id, hiding, side == 1};
  }
  return std::nullopt;
}

// Windowed attention adds a bias for the positions, and then a mask through a view by windows.
std::optional<Scores> FindScores(Rewriter& r, ValueId id, const Fact& weights, int depth = 0) {
  constexpr int kDeepest = 5;
  const Node* node = r.builder().producer(id);
  if (node == nullptr || r.uses(id) != 1 || depth == kDeepest) return std::nullopt;
  if (op::IsView(node->op)) return FindScores(r, node->inputs[0], weights, depth + 1);
  if (ValueId kept = kNoValue; const std::optional<Mask> mask = MaskOfSelect(r, id, kept)) {
    std::optional<Scores> scores = FindScores(r, kept, weights, depth + 1);
    // An earlier mask could push the sum past the lowest number.
    if (!scores || !scores->masks.empty()) return std::nullopt;
    scores->masks.push_back(*mask);
    return scores;
  }
  const auto sum = r.Producer<op::Binary>(id);
  if (!sum || sum->op.kind != op::BinaryKind::kAdd)
    return SameShape(r.fact(id), weights) ? ScaledProduct(r, id) : std::nullopt;
  for (const int side : {0, 1}) {
    const ValueId mask = sum->inputs[1 - side];
    if (!SameShape(r.fact(sum->inputs[side]), r.fact(id)) || r.fact(mask).rank() == 0 ||
        !r.fact(mask).dims().back().Is(r.fact(id).dims().back()))
      continue;
    if (std::optional<Scores> scores = FindScores(r, sum->inputs[side], weights, depth + 1)) {
      scores->masks.push_back({mask, id});
      return scores;
    }
  }
  return std::nullopt;
}

Expr SumOfMasks(Rewriter& r, const std::vector<Mask>& masks, const Fact& weights) {
  Expr sum;
  for (const auto [id, scores, hiding, hides_if] : masks) {
    Expr mask = r.expr(id);
    if (hiding != 0) {
      mask = Select(mask, ScalarLike(r.expr(scores), hides_if ? hiding : 0),
                    ScalarLike(r.expr(scores), hides_if ? 0 : hiding));
    }
    if (!SameShape(r.fact(scores), weights))
      mask = ReshapeToDims(Expand(mask, ShapeOf(r.expr(scores))), weights.dims());
    sum = sum ? sum + mask : mask;
  }
  return sum;
}

}  // namespace

Expr FuseAttention(Rewriter& r, const Node& node, const Fact& result) {
  const auto* last = node.op.As<op::MatMul>();
  if (last == nullptr || last->transpose_a || !last->activation.is_identity() ||
      result.type != ElementType::kF32 ||
      std::ranges::count(node.inputs, kNoValue) + 2 != std::ssize(node.inputs)) {
    return {};
  }
  ValueId weights = node.inputs[0];
  const std::optional<op::Grid> rounding = PeelRounding(r, weights);
  const bool guarded = PeelNanGuard(r, weights);
  const Fact shape = r.fact(weights);
  // A model that was converted from an old opset flattens the operand of its softmax.
  if (const Node* view = r.builder().producer(weights);
      view != nullptr && op::IsView(view->op) && !guarded && r.uses(weights) == 1 &&
      shape.is_static() && r.fact(view->inputs[0]).dim(-1) == shape.dim(-1))
    weights = view->inputs[0];
  const auto softmax =
      guarded ? r.Producer<op::Softmax>(weights) : r.SoleProducer<op::Softmax>(weights);
  if (!softmax || softmax->op.log || (softmax->op.axis + 1) % r.fact(weights).rank() != 0)
    return {};
  const std::optional<Scores> scores = FindScores(r, softmax->inputs[0], shape);
  if (!scores) return {};
  const Rewriter::Found<op::MatMul>& first = scores->product;
  for (const ValueId id : {first.inputs[0], first.inputs[1], node.inputs[1]}) {
    // Constant weights make a dense layer, which has better kernels.
    if (r.fact(id).rank() < 2 || r.fact(id).count() == 0 || r.fact(id).is_constant()) return {};
  }

  std::optional<op::AttentionGrids> grids;
  if (rounding || scores->rounding) {
    // A longer sum of products of two bytes could overflow.
    constexpr int64_t kMostTerms = 1 << 15;
    const auto q = GridUnder(r, first.inputs[0]);
    const auto k = GridUnder(r, first.inputs[1]);
    const auto v = GridUnder(r, node.inputs[1]);
    if (!rounding || !q || !k || !v || scores->cap != 0 || shape.dims().back() > kMostTerms ||
        r.fact(first.inputs[0]).dims().At(first.op.transpose_a ? -2 : -1) > kMostTerms)
      return {};
    grids = {*q, *k, *v, scores->rounding, *rounding};
  }
  r.Absorb(MergeSources(first.sources, softmax->sources));
  return r.Emit(
      op::Attention{first.op.transpose_a, first.op.transpose_b, last->transpose_b,
                    static_cast<float>(scores->scale), guarded, grids,
                    static_cast<float>(scores->cap)},
      {first.inputs[0], first.inputs[1], node.inputs[1], SumOfMasks(r, scores->masks, shape).id()});
}

}  // namespace infer
