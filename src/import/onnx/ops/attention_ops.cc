// Attention and its relatives, in their textbook expansions, which the passes fuse.

#include <algorithm>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/loops.h"
#include "import/onnx/ops/heads.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/checks.h"
#include "ops/convolution/convolution.h"
#include "ops/elementwise/rotary.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "ops/reduction/normalization.h"

namespace infer::onnx {
namespace {

using op::UnaryKind;

// An input that has an axis of heads may give their number too.
void CheckHeadCount(const Site& site, Expr x, std::string_view name) {
  const int64_t heads = site.Int(name, 0);
  if (heads != 0 && !op::MayEqual(x.fact().dim(1), heads)) {
    site.Fail(Invalid("the attribute '", name, "' is ", heads, ", but the input is ",
                      ToString(x.fact())));
  }
}

// Repeats each entry of an axis until there are `count`, a size.
Expr RepeatHeads(Expr x, int64_t axis, Expr count) {
  const Tensor known = count.fact().value;
  if (known && known.values<int64_t>()[0] == x.fact().dim(axis)) return x;
  const Expr repeats = count / DimOf(x, axis);
  const Expr spread =
      Expand(Unsqueeze(x, {axis + 1}),
             JoinDims(x.builder(), {DimsOf(x, 0, axis + 1), repeats, DimsAfter(x, axis)}));
  return ReshapeTo(spread, {DimsOf(x, 0, axis), count, DimsAfter(x, axis)});
}

// What is added to the scores: the mask, and minus infinity for each key that is out of reach.
// Missing if there is neither.
Expr AttentionBias(const Site& site, Expr query, Expr key) {
  const Expr zero = ScalarLike(query, 0);
  const Expr keys = DimOf(key, 2);
  Expr bias;
  const auto allow_only = [&](Expr allowed) {
    bias = Where(allowed, bias ? bias : zero, -kInfinity);
  };
  if (const Expr mask = site.Optional(3)) {
    if (mask.type() == ElementType::kBool) allow_only(mask);
    if (mask.type() != ElementType::kBool) bias = Cast(mask, query.type());
    if (mask.fact().dim(-1) == kUnknownDim || mask.fact().dim(-1) != key.fact().dim(2)) {
      const Expr pads = JoinDims(site.builder(), {0, keys - DimOf(bias, -1)});
      bias = site.Emit(op::Pad{}, {bias, pads, ScalarLike(query, -kInfinity),
                                   IntsConstant(site.builder(), {-1})});
    }
  }
  Expr position = Unsqueeze(Iota(DimOf(query, 2)), {1});
  if (site.Optional(4)) position = position + DimOf(site.In(4), 2);
  if (site.Optional(6)) {
    const Expr lengths = Unsqueeze(site.In(6), {1, 2, 3});
    if (!site.Optional(4)) position = position + (lengths - DimOf(query, 2));
    allow_only(Less(Iota(keys), lengths));
  }
  const int64_t left = site.Int("left_window_size", -1);
  const int64_t reach = site.Int("right_window_size", -1);
  const int64_t right = site.Flag("is_causal") ? 0 : reach;
  if (left >= 0) allow_only(LessOrEqual(position - Iota(keys), IntConstant(site.builder(), left)));
  if (right >= 0)
    allow_only(LessOrEqual(Iota(keys) - position, IntConstant(site.builder(), right)));
  return bias;
}

Expr ImportAttention(Site& site) {
  const ElementType type = site.In(0).type();
  const bool packed = RankOf(site.In(0)) == 3;
  const auto by_head = [&](int index, std::string_view heads) {
    const Expr x = site.In(index);
    if (!packed) CheckHeadCount(site, x, heads);
    return packed ? SwapTokensAndHeads(SplitHeads(x, site.Positive(heads))) : x;
  };
  const Expr query = Widen(by_head(0, "q_num_heads"));
  const auto with_past = [&](int index) {
    Expr x = by_head(index, "kv_num_heads");
    if (site.Optional(index + 3)) x = Concat({site.In(index + 3), x}, 2);
    site.Set(index, x);
    return RepeatHeads(Cast(x, query.type()), 1, DimOf(query, 1));
  };
  const Expr key = with_past(1);
  const Expr value = with_past(2);

  Exprs stages = {ScaleByHeadSize(site, MatMul(query, key, false, true), query)};
  const float cap = site.Float("softcap", 0);
  stages.push_back(cap > 0 ? Unary(UnaryKind::kTanh, stages[0] / cap) * cap : stages[0]);
  const Expr bias = AttentionBias(site, query, key);
  stages.push_back(bias ? stages[1] + bias : stages[1]);
  const bool in_double = site.Type("softmax_precision", type) == ElementType::kF64;
  const Expr scores = in_double ? Cast(stages[2], ElementType::kF64) : stages[2];
  stages.push_back(Cast(site.Emit(op::Softmax{}, {scores}), query.type()));
  Expr y = MatMul(stages[3], value);

  // A query that may see no key gives zeros. Causality alone always leaves it one.
  if (site.Optional(3) || site.Optional(6) || site.Int("left_window_size", -1) >= 0) {
    const Expr sees = Not(Equal(Reduce(op::ReduceKind::kMax, bias, {-1}, true), -kInfinity));
    y = Where(sees, y, 0);
    stages[3] = Where(sees, stages[3], 0);
  }
  const int64_t shown = site.Int("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3)
    return site.Fail(Invalid("there is no qk_matmul_output_mode ", shown));
  site.Set(3, Cast(stages[shown], type));
  return Cast(packed ? MergeHeads(SwapTokensAndHeads(y)) : y, type);
}

Expr ImportRotaryEmbedding(Site& site) {
  const bool packed = RankOf(site.In(0)) == 3;
  if (!packed) CheckHeadCount(site, site.In(0), "num_heads");
  const Expr x = Widen(packed ? SplitHeads(site.In(0), site.Positive("num_heads")) : site.In(0));
  const auto table = [&](int index) {
    const Expr rows = site.Optional(3) ? Gather(site.In(index), site.In(3)) : site.In(index);
    return Unsqueeze(Widen(rows), {packed ? 2 : 1});
  };
  const Expr cos = table(1);
  const Expr sin = table(2);
  const int64_t given = site.Int("rotary_embedding_dim", 0);
  const Expr y = site.Emit(op::Rotary{given, site.Flag("interleaved")}, {x, cos, sin});
  return Cast(packed ? MergeHeads(y) : y, site.In(0).type());
}

Expr ImportCausalConvWithState(Site& site) {
  const Expr x = site.In(0);
  const Expr weights = site.In(1);
  const int64_t size = site.KnownDim(weights, 2);
  const int64_t dilation = site.Positive("dilation", 1);
  const Expr history = (DimOf(weights, 2) - 1) * static_cast<double>(dilation);
  const Expr whole = site.Optional(3) ? Concat({site.In(3), x}, 2) : PadAxis(x, 2, history, 0);
  site.Set(1, Slice(whole, 2, DimOf(x, 2), DimOf(whole, 2)));

  // One step of padding lets the window fit when there is no new sample.
  const op::Conv conv = {{.size = {size}, .dilations = {dilation}, .pads_end = {1}},
                         site.KnownDim(weights, 0)};
  const Expr bias = site.Optional(2) ? Widen(site.In(2)) : Expr();
  Expr y = site.Emit(conv, {ChannelsLast(Widen(whole), 3), Widen(weights), bias});
  if (site.Choice("activation", {"none", "silu", "swish"}) != 0) y = Unary(UnaryKind::kSilu, y, 1);
  return Cast(ChannelsFirst(Slice(y, 1, 0, -1), 3), x.type());
}

Expr ImportLinearAttention(Site& site) {
  Builder& builder = site.builder();
  const int64_t key_heads = site.Positive("kv_num_heads");
  const int64_t query_heads = site.Positive("q_num_heads");
  const int64_t heads = site.Int("v_num_heads", 0) != 0 ? site.Positive("v_num_heads") : key_heads;
  const int64_t output_heads = std::max(heads, query_heads);
  if (output_heads % heads != 0 || heads % key_heads != 0 || output_heads % query_heads != 0) {
    return site.Fail(Invalid(query_heads, " query, ", key_heads, " key and ", heads,
                             " value heads do not fit together"));
  }
  const auto input = [&](int index, int64_t given_heads, int64_t wanted_heads) {
    return RepeatHeads(SplitHeads(Cast(site.In(index), ElementType::kF32), given_heads), 2,
                       IntsConstant(builder, {wanted_heads}));
  };
  const int rule = site.Choice("update_rule", {"linear", "gated", "delta", "gated_delta"}, 3);
  // The rule says whether the decay and the rate count.
  for (const int index : {4, 5}) site.Optional(index);

  // Each is [batch, tokens, heads, rows, columns], so that a token's step is products of matrices.
  const Expr by_head = input(0, query_heads, output_heads);
  const Expr query =
      ReshapeTo(by_head, {DimsOf(by_head, 0, 2), heads, output_heads / heads, DimOf(by_head, 3)});
  const Expr key = Unsqueeze(input(1, key_heads, heads), {4});
  const Expr value = Unsqueeze(input(2, heads, heads), {3});
  const Expr decay =
      rule % 2 == 1 ? Unsqueeze(Unary(UnaryKind::kExp, input(4, heads, heads)), {4}) : Expr();
  const Expr rate = rule >= 2 ? Unsqueeze(Cast(site.In(5), ElementType::kF32), {3, 4}) : Expr();
  const Expr first =
      site.Optional(3)
          ? Cast(site.In(3), ElementType::kF32)
          : Fill(ScalarLike(key, 0), {DimOf(key, 0), heads, DimOf(key, 3), DimOf(value, 4)});

  const auto step = [&](const Trip& trip) {
    const auto now = [&](Expr all) { return Gather(trip.Outer(all), trip.index, 1); };
    Expr state = decay ? trip.carried[0] * now(decay) : trip.carried[0];
    const Expr update =
        rate ? now(rate) * (now(value) - MatMul(now(key), state, true)) : now(value);
    state = state + now(key) * update;
    Exprs next = {trip.condition, state, MatMul(now(query), state)};
    if (site.Wants(2)) next.push_back(state);
    return next;
  };
  const Exprs results =
      BuildLoop(builder, AsScalar(DimOf(key, 1)), {}, {first}, site.Wants(2) ? 3 : 2, step);

  // With no token the stacks do not know their shapes.
  const auto by_batch = [&](Expr stack, Expr row) {
    return Transpose(ReshapeTo(stack, {DimOf(key, 1), row}), {1, 0, 2, 3, 4});
  };
  const ElementType state_type = site.In(site.Optional(3) ? 3 : 0).type();
  site.Set(1, Cast(results[0], state_type));
  if (site.Wants(2)) site.Set(2, Cast(by_batch(results[2], ShapeOf(first)), state_type));
  const Expr row = JoinDims(builder, {DimOf(key, 0), DimsOf(query, 2, 4), DimOf(value, 4)});
  return Cast(ScaleByHeadSize(site, MergeHeads(by_batch(results[1], row)), query),
              site.In(0).type());
}

constexpr OpEntry kAttentionOps[] = {
    {"Attention", ImportAttention},
    {"CausalConvWithState", ImportCausalConvWithState},
    {"LinearAttention", ImportLinearAttention},
    {"RotaryEmbedding", ImportRotaryEmbedding},
};

}  // namespace

OpEntries AttentionOps() { return kAttentionOps; }

}  // namespace infer::onnx
