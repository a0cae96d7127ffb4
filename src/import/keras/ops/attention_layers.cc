#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "base/permutation.h"
#include "import/keras/ops/layer_call.h"
#include "import/keras/ops/masked_softmax.h"
#include "import/kit/idioms.h"
#include "import/kit/known_ints.h"
#include "import/kit/name_list.h"
#include "ops/movement/reshape.h"

namespace infer::keras {
namespace {

// Either may be left out.
Expr BothMasks(Expr a, Expr b) { return a && b ? And(a, b) : a ? a : b; }

// Which keys each query may see by their distance, as [queries, keys]. Left out if all may.
Expr DistanceMask(const LayerCall& c, Expr queries, Expr keys) {
  const bool asked = c.Flag("use_causal_mask");
  const bool causal = c.Flag("causal") || asked;
  const int64_t window = c.Integer("sliding_window", 0);
  if (!causal && window == 0) return {};
  const Expr back = Unsqueeze(Iota(queries), {1}) - Iota(keys);
  return BothMasks(
      causal ? Less(-1, back) : Expr(),
      window != 0 ? Less(Unary(op::UnaryKind::kAbs, back), static_cast<double>(window)) : Expr());
}

Expr MaskArgument(const LayerCall& c, std::string_view name) {
  const Expr given = c.TensorOf(c.Keyword(name));
  return given ? Cast(given, ElementType::kBool) : given;
}

// Gives the last `replaced` axes other sizes.
Expr WithLastAxes(Expr x, int replaced, Ints dims) {
  dims.insert(dims.begin(), std::max(RankOf(x) - replaced, 0), 0);
  return Emit(x.builder(), op::Reshape{true}, {x, IntsConstant(x.builder(), dims)});
}

// The first `summed` axes of the part's kernel meet the last of x, and the others take its place.
Expr Project(const LayerCall& c, Expr x, std::string_view part, int summed) {
  const Expr kernel = c.Weight("kernel", part);
  const Shape shape = kernel.fact().shape;
  if (shape.rank() < 3) return c.Refuse(Invalid("its ", part, " kernel cannot be ", shape));
  const int64_t rows = Count(shape, 0, summed);
  if (summed > 1) x = WithLastAxes(x, summed, {rows});
  Expr y = MatMul(Cast(x, c.real_type()), Reshape(kernel, Shape{rows, -1}));
  if (const Expr bias = c.Weight("bias", part)) y = y + Reshape(bias, Shape{-1});
  return shape.rank() == summed + 1 ? y : WithLastAxes(y, 1, std::span(shape).subspan(summed));
}

struct AttentionOperands {
  Value query;
  Value value;
  Value key;
};

AttentionOperands OperandsOf(const LayerCall& c) {
  AttentionOperands operands = {c.input(), c.Autocast(c.ValueOf(c.ArgumentAt(1, "value"))),
                                c.Autocast(c.ValueOf(c.ArgumentAt(2, "key")))};
  if (!operands.value.x) operands.value = c.input(1);
  if (!operands.key.x) operands.key = {operands.value.x};
  return operands;
}

// Which keys each query may see, without the axis of the heads. Left out if all may.
Expr PairMask(const LayerCall& c, const AttentionOperands& operands) {
  const Translation& version = c.translation();
  Expr of_query = operands.query.mask;
  Expr of_value = operands.value.mask;
  Expr of_key = operands.key.mask;
  const auto given_or = [&](std::string_view name, Expr own) {
    const Expr given = MaskArgument(c, name);
    return given ? given : own;
  };
  if (version.keras3) {
    const Expr given = given_or("query_mask", of_query);
    // From 3.8 on, this layer overwrites that argument with the query's own mask.
    if (!c.layer().takes_masks || !version.Since(3, 8)) of_query = given;
    of_value = given_or("value_mask", of_value);
    of_key = given_or("key_mask", of_key);
  } else if (!version.Since(2, 10)) {
    of_query = of_value = of_key = {};
  } else if (c.uncast_input().x.type() != c.policy_type()) {
    of_query = {};  // The cast has made a new tensor.
  }
  Expr mask = of_query ? Unsqueeze(of_query, {version.keras3 ? -1 : 2}) : of_query;
  for (const Expr keys : {of_value, of_key}) {
    if (keys) mask = BothMasks(mask, Unsqueeze(keys, {version.keras3 ? -2 : 1}));
  }
  const Expr near = DistanceMask(c, DimOf(operands.query.x, 1), DimOf(operands.value.x, 1));
  if (near) mask = BothMasks(mask, Unsqueeze(near, {0}));
  return BothMasks(mask, MaskArgument(c, "attention_mask"));
}

// Of the projections, which have `rank` axes and end in heads and features.
Ints AttendedAxes(const LayerCall& c, int rank) {
  Ints axes = c.Integers("attention_axes");
  for (int axis = 1; c.Option("attention_axes").is_null() && axis < rank - 2; ++axis)
    axes.push_back(axis);
  for (int64_t& axis : axes) {
    if (axis < 0) axis += c.translation().Since(3, 12) ? rank - 1 : rank;
  }
  const auto is_valid = [&](int64_t axis) {
    return axis >= 0 && axis < rank - 1 && std::ranges::count(axes, axis) == 1;
  };
  if (!axes.empty() && axes.rank() < rank && std::ranges::all_of(axes, is_valid)) return axes;
  c.Refuse(Invalid("it cannot attend over the axes ", axes));
  return {};
}

void CheckHeadSizes(const LayerCall& c, const Fact& query, const Fact& value) {
  for (const std::string_view name : {"num_heads", "num_query_heads"})
    c.CheckSize(name, query.dim(-2));
  for (const std::string_view name : {"key_dim", "head_dim"}) c.CheckSize(name, query.dim(-1));
  c.CheckSize("num_key_value_heads", value.dim(-2));
  c.CheckSize("value_dim", value.dim(-1));
  c.Integers("output_shape");  // The last kernel has it.
}

// Grouped heads are repeated up to `count`.
Expr RepeatedHeads(Expr x, int64_t count) {
  const int64_t own = x.fact().dim(1);
  if (own < 1 || own >= count) return x;
  const int64_t repeats = count / own;
  return Gather(x, Iota(IntsConstant(x.builder(), {count})) / static_cast<double>(repeats), 1);
}

Values MultiHeadLayer(const LayerCall& c) {
  Translation& translation = c.translation();
  const AttentionOperands operands = OperandsOf(c);
  Expr q = Project(c, operands.query.x, "query", 1);
  Expr k = Project(c, operands.key.x, "key", 1);
  Expr v = Project(c, operands.value.x, "value", 1);
  CheckHeadSizes(c, q.fact(), v.fact());
  const int rank = RankOf(q);
  const bool returns_scores = c.Flag("return_attention_scores");
  // Keras 3 has a second way to compute this, which differs where a query may see nothing.
  const bool fused =
      translation.Since(3, 7) && rank == 4 && !returns_scores && c.Number("dropout", 0) <= 0;
  Ints axes = AttendedAxes(c, rank);
  if (!c.builder().ok()) return {};
  if (fused) axes = {1};

  // The other axes, then those attended to as one, then the features.
  Ints perm = IdentityPermutation(rank - 1);
  perm.erase(std::remove_if(perm.begin(), perm.end(),
                            [&](int64_t axis) { return std::ranges::count(axes, axis) > 0; }),
             perm.end());
  const int others = perm.rank();
  perm.insert(perm.end(), axes.begin(), axes.end());
  perm.push_back(rank - 1);
  q = Transpose(q, perm);
  k = Transpose(k, perm);
  v = Transpose(v, perm);
  if (!c.layer().takes_masks) {
    k = RepeatedHeads(k, q.fact().dim(1));
    v = RepeatedHeads(v, q.fact().dim(1));
  }
  const auto shaped = [&](Expr x, const Exprs& dims) {
    return axes.size() == 1 ? x : ReshapeKnowing(x, Concat(dims, 0));
  };
  const auto flat = [&](Expr x) {
    return shaped(x, {DimsOf(x, 0, others), CountOf(x, others, -1), DimOf(x, -1)});
  };
  const Expr scores = MatMul(flat(q) * (1 / std::sqrt(static_cast<double>(q.fact().dim(-1)))),
                             flat(k), false, true);
  const Exprs pairs = {DimsOf(scores, 0, others), DimsOf(q, others, -1), DimsOf(k, others, -1)};

  Expr mask = PairMask(c, operands);
  const int pair_rank = others + 2 * axes.rank();
  for (int r = mask ? RankOf(mask) : pair_rank; r < pair_rank; ++r) {
    mask = Unsqueeze(mask, {-2 * axes.rank() - 1});
  }
  const bool robust = c.Flag("softmax_robust_masking");
  Expr weights;
  if (!mask || fused) {
    weights = Softmax(mask ? Where(mask, scores, kHiddenScore) : scores, -1);
  } else {
    Ints last;
    for (int axis = -axes.rank(); axis < 0; ++axis) last.push_back(axis);
    weights =
        shaped(MaskedSoftmax(c, shaped(scores, pairs), mask, last, robust), {ShapeOf(scores)});
  }
  Expr mixed = MatMul(weights, flat(v));
  mixed = Transpose(shaped(mixed, {DimsOf(mixed, 0, others), DimsOf(q, others, -1), DimOf(v, -1)}),
                    Inverse(perm));
  if (c.Flag("use_gate")) {
    mixed = mixed * Unary(op::UnaryKind::kSigmoid, Project(c, operands.query.x, "gate", 1));
  }
  Values results = {{Project(c, mixed, "attention_output", 2),
                     translation.Since(2, 10) ? operands.query.mask : Expr()}};
  if (returns_scores) results.push_back({shaped(weights, pairs)});
  for (const Value& operand : {operands.query, operands.value, operands.key}) {
    const bool taken = c.layer().takes_masks && translation.Since(3, 8) && operand.object != 0;
    if (taken) translation.changed_masks[operand.object] = {};
  }
  return results;
}

Expr PairScores(const LayerCall& c, Expr query, Expr key) {
  const Expr scale = c.Flag("use_scale") ? c.Weight("scale") : Expr();
  const bool additive = c.type() == "AdditiveAttention";
  const std::string_view mode = c.Text("score_mode", "dot");
  if (!IsOneOf(mode, "dot concat"))
    return c.Refuse(Invalid("the score_mode cannot be '", mode, "'"));
  if (!additive && mode == "dot") {
    const Expr products = MatMul(query, key, false, true);
    return scale ? products * scale : products;
  }
  const Expr sums = Unsqueeze(query, {-2}) + Unsqueeze(key, {-3});
  const Expr terms = Unary(op::UnaryKind::kTanh, scale && !additive ? sums * scale : sums);
  const Expr total =
      Reduce(op::ReduceKind::kSum, scale && additive ? terms * scale : terms, {-1}, false);
  return additive ? total : total * c.Weight("concat_score_weight");
}

Values AttentionLayer(const LayerCall& c) {
  const Value query = c.input(0);
  const Value value = c.input(1);
  const auto real = [&](const Value& operand) { return Cast(operand.x, c.real_type()); };
  const Expr scores = PairScores(c, real(query), real(c.input(c.input_count() > 2 ? 2 : 1)));
  const Expr near = DistanceMask(c, DimOf(scores, -2), DimOf(scores, -1));
  Expr mask = value.mask;
  // Keras 3 leaves a mask of more than two axes as it is, unless it is to meet a causal one.
  if (mask && (!c.translation().keras3 || near || RankOf(mask) == 2)) mask = Unsqueeze(mask, {-2});
  mask = BothMasks(mask, near);
  Expr weights;
  if (mask && c.translation().Since(3, 16)) {
    weights = Where(mask, Softmax(Where(mask, scores, kHiddenScore), -1), 0);
  } else {
    weights = Softmax(mask ? Lowered(scores, mask) : scores, -1);
  }
  const Expr y = MatMul(weights, real(value));
  Values results = {{query.mask ? Where(Unsqueeze(query.mask, {-1}), y, 0) : y}};
  if (c.translation().masks_leave_lists()) results[0].mask = c.handed_mask();
  if (c.Flag("return_attention_scores")) results.push_back({weights});
  return results;
}

constexpr LayerRule kAttentionRules[] = {
    {"AdditiveAttention Attention", AttentionLayer},
    {"GroupQueryAttention GroupedQueryAttention MultiHeadAttention", MultiHeadLayer},
};

}  // namespace

std::span<const LayerRule> AttentionRules() { return kAttentionRules; }

}  // namespace infer::keras
