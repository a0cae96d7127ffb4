// The attention ops of com.microsoft, in their textbook expansions, which the passes fuse.
#include <algorithm>
#include <cstdint>
#include <limits>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/heads.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/quantized_ops.h"
#include "import/onnx/ops/site.h"
#include "ops/elementwise/rotary.h"
#include "ops/movement/write_rows.h"

namespace infer::onnx {
namespace {

Expr ByHead(Expr x, int64_t heads) { return SwapTokensAndHeads(SplitHeads(x, heads)); }
Expr AsI64(Expr x) { return Cast(x, ElementType::kI64); }

// Which keys a mask keeps, as [batch, 1, 1 or queries, keys]. A vector has each sequence's end, and
// perhaps then each one's start.
Expr KeptKeys(const Site& site, Expr mask, Expr key) {
  const int rank = RankOf(mask);
  if (rank == 2 || rank == 3) return Unsqueeze(Less(0, mask), rank == 2 ? Ints{1, 2} : Ints{1});
  if (rank != 1) return site.Fail(Unsupported("a mask of rank ", rank, " is not supported"));
  const Expr given = ReshapeTo(AsI64(mask), {-1, DimOf(key, 0), 1, 1, 1});
  const Expr keys = Iota(DimOf(key, 2));
  return And(Less(keys, Pick(given, 0, 0)), LessOrEqual(Pick(PadAxis(given, 0, 0, 1), 0, 1), keys));
}

struct Heads {
  Expr query;  // Each is [batch, heads, tokens, size].
  Expr key;
  Expr value;
  Expr past;  // The keys before the first query's own, as a size. May be missing.
};

// In f32, since the usual filter is no number in 16 bits.
Expr Attend(const Site& site, const Heads& heads, Expr mask, Expr given_bias) {
  const Expr query = Widen(heads.query);
  const Expr zero = ScalarLike(query, 0);
  const float filter =
      std::max(site.Float("mask_filter_value", -10000), std::numeric_limits<float>::lowest());
  Expr bias = mask ? Where(KeptKeys(site, mask, heads.key), zero, filter) : Expr();
  if (given_bias) bias = bias ? bias + Widen(given_bias) : Widen(given_bias);
  if (site.Flag("unidirectional")) {
    const Expr tokens = DimOf(query, 2);
    const Expr keys = DimOf(heads.key, 2);
    // A single query sees every key.
    const Expr first = Select(Equal(tokens, 1), keys, heads.past ? heads.past : tokens * 0);
    bias = Where(LessOrEqual(Iota(keys), Unsqueeze(Iota(tokens), {1}) + first), bias ? bias : zero,
                 -kInfinity);
  }
  const Expr scores = ScaleByHeadSize(site, MatMul(query, Widen(heads.key), false, true), query);
  const Expr y = MatMul(Softmax(bias ? scores + bias : scores, -1), Widen(heads.value));
  return Cast(MergeHeads(SwapTokensAndHeads(y)), heads.query.type());
}

// `projected` holds the queries, keys and values of each token, and `past` both caches.
Expr AttendProjected(Site& site, Expr projected, Expr mask, Expr past, Expr bias) {
  site.ExpectUsual("do_rotary", 0);
  site.ExpectUsual("rotary_embedding_dim", 0);
  site.ExpectUsual("past_present_share_buffer", 0);
  const Ints sizes = site.IntList("qkv_hidden_sizes");
  if (!sizes.empty() && (sizes.size() != 3 || !CheckedCount(sizes).ok()))
    return site.Fail(Invalid("the attribute 'qkv_hidden_sizes' is ", sizes));
  Exprs parts = sizes.empty() ? SplitEvenly(projected, 2, 3)
                              : Exprs{Slice(projected, 2, 0, sizes[0]),
                                      Slice(projected, 2, sizes[0], sizes[0] + sizes[1]),
                                      Slice(projected, 2, sizes[0] + sizes[1], kToTheEnd)};
  if (!site.ok()) return {};
  for (Expr& part : parts) part = ByHead(part, site.Positive("num_heads"));
  for (int i = 1; past && i < 3; ++i) parts[i] = Concat({Pick(past, 0, i - 1), parts[i]}, 2);
  if (site.Wants(1)) site.Set(1, Stack({parts[1], parts[2]}, 0));
  return Attend(site, {parts[0], parts[1], parts[2], past ? DimOf(past, 3) : Expr()}, mask, bias);
}

Expr ImportProjectingAttention(Site& site) {
  const Expr product = MatMul(site.In(0), site.In(1));
  return AttendProjected(site, site.Optional(2) ? product + site.In(2) : product, site.Optional(3),
                         site.Optional(4), site.Optional(5));
}

Expr ImportQAttention(Site& site) {
  const Expr product = ScaledProduct(site, {site.In(0), site.In(3), site.Optional(6)},
                                     {site.In(1), site.In(4), site.Optional(7)});
  return AttendProjected(site, Cast(product, site.In(2).type()) + site.In(2), site.Optional(5),
                         site.Optional(8), {});
}

Expr ImportMultiHeadAttention(Site& site) {
  Exprs parts = {site.In(0), site.Optional(1), site.Optional(2)};
  // The packed forms are [batch, tokens, heads, parts, size].
  const int first = !parts[1] ? 0 : !parts[2] ? 1 : 3;
  for (int i = 2; i >= first; --i) parts[i] = MergeHeads(Pick(parts[first], 3, i - first));
  const Expr width = DimOf(parts[0], 2);
  for (int i = 0; i < 3; ++i) {
    // A key or value that has its heads already has its bias too.
    if (RankOf(parts[i]) == 4) continue;
    if (site.Optional(3))
      parts[i] = parts[i] + Slice(site.In(3), 0, width * i, width * i + DimOf(parts[i], 2));
    parts[i] = ByHead(parts[i], site.Positive("num_heads"));
  }
  for (int i = 1; i < 3; ++i) {
    if (site.Optional(5 + i)) parts[i] = Concat({site.In(5 + i), parts[i]}, 2);
    site.Set(i, parts[i]);
  }
  return Attend(site,
                {parts[0], parts[1], parts[2], site.Optional(6) ? DimOf(site.In(6), 2) : Expr()},
                site.Optional(4), site.Optional(5));
}

Expr ImportContribRotary(Site& site) {
  site.Float("scale", 1);  // ONNX Runtime does not apply it: the tables have it.
  site.ExpectUsual("is_packed_batching", 0);
  const Expr x = site.In(0);
  const bool packed = RankOf(x) == 3;
  const int64_t given = site.Int("rotary_embedding_dim", 0);
  Expr positions = AsI64(site.In(1));
  if (RankOf(positions) < 2)
    positions = Unsqueeze(Iota(DimOf(x, packed ? 1 : 2)) + AsScalar(positions), {0});
  const auto table = [&](int index) {
    const Expr rows = Unsqueeze(Gather(site.In(index), positions), {packed ? 2 : 1});
    return given != 0 ? Slice(rows, 3, 0, given / 2) : rows;
  };
  const int64_t heads = site.Int("num_heads", 0);
  const Expr by_head =
      !packed     ? x
      : heads > 0 ? SplitHeads(x, site.Positive("num_heads"))
                  : ReshapeTo(x, {DimsOf(x, 0, 2), DimOf(x, 2) / (DimOf(site.In(2), 1) * 2),
                                  DimOf(site.In(2), 1) * 2});
  const Expr y =
      site.Emit(op::Rotary{given, site.Flag("interleaved")}, {by_head, table(2), table(3)});
  return packed ? MergeHeads(y) : y;
}

class GroupQueryAttention {
 public:
  explicit GroupQueryAttention(Site& site)
      : site_(site),
        heads_(site.Positive("num_heads")),
        groups_(site.Positive("kv_num_heads")),
        tokens_(DimOf(site.In(0), 1)),
        total_(AsSize(site.In(6))) {
    const Expr past = ReshapeTo(AsI64(site.In(5)), {-1, 1}) + 1 - tokens_;
    starts_ = Where(Less(tokens_, total_), past, 0);
    places_ = starts_ + Iota(tokens_);
  }

  Expr Import() {
    for (const char* name : {"qk_output", "kv_cache_bit_width"}) site_.ExpectUsual(name, 0);
    for (const char* name : {"k_quant_type", "v_quant_type"}) site_.Choice(name, {"NONE"});
    site_.ExpectUsual("causal", 1);
    if (heads_ % groups_ != 0)
      return site_.Fail(Invalid(heads_, " heads do not make ", groups_, " groups"));
    const Exprs parts = Parts();
    const Expr query = SwapTokensAndHeads(Placed(parts[0]));
    const Expr key = Cached(Placed(parts[1]), 1);
    const Expr value = Cached(parts[2], 2);
    Expr scores = ScaleByHeadSize(site_, MatMul(Grouped(query), key, false, true), query);
    if (const float cap = site_.Float("softcap", 0); cap > 0)
      scores = Unary(op::UnaryKind::kTanh, scores / cap) * cap;
    const Expr y = MatMul(Weights(scores + Bias(query)), value);
    return MergeHeads(SwapTokensAndHeads(Reshape(y, ShapeOf(query))));
  }

 private:
  // Each is [batch, tokens, heads, size].
  Exprs Parts() const {
    if (site_.Optional(1))
      return {SplitHeads(site_.In(0), heads_), SplitHeads(site_.In(1), groups_),
              SplitHeads(site_.In(2), groups_)};
    const Expr all = SplitHeads(site_.In(0), heads_ + 2 * groups_);
    return {Slice(all, 2, 0, heads_), Slice(all, 2, heads_, heads_ + groups_),
            Slice(all, 2, heads_ + groups_, kToTheEnd)};
  }

  Expr Placed(Expr x) const {
    const bool interleaved = site_.Flag("rotary_interleaved");
    for (const int index : {7, 8}) site_.Optional(index);
    const Expr positions = site_.Optional(9) ? site_.In(9) : places_;
    if (!site_.Flag("do_rotary")) return x;
    const auto table = [&](int index) {
      return Unsqueeze(Gather(site_.In(index), positions), {2});
    };
    return site_.Emit(op::Rotary{2 * site_.KnownDim(site_.In(7), 1), interleaved},
                      {x, table(7), table(8)});
  }

  // Sets that output to the cache with the new rows, and gives the part in use with an axis for a
  // group's heads. The cache grows only if it must.
  Expr Cached(Expr rows, int output) const {
    Expr cache = SwapTokensAndHeads(rows);
    if (const Expr past = site_.Optional(output + 2))
      cache = site_.Emit(op::WriteRows{2, 0, site_.Flag("sliding_window_cache")},
                         {past, cache, Squeeze(starts_, {1}), total_});
    site_.Set(output, cache);
    return Unsqueeze(Slice(cache, 2, total_ * 0, total_), {2});
  }

  Expr Grouped(Expr x) const {
    return ReshapeTo(x, {DimOf(x, 0), groups_, heads_ / groups_, DimsOf(x, 2, 4)});
  }

  Expr Bias(Expr query) const {
    const Expr distances = Unsqueeze(places_, {1, 2, 4}) - Iota(total_);
    Expr seen = Not(Less(distances, 0));
    if (const int64_t window = site_.Int("local_window_size", -1); window >= 0)
      seen = And(seen, Less(distances, IntConstant(site_.builder(), window)));
    Expr bias = ScalarLike(query, 0);
    if (site_.Optional(10))
      bias = Grouped(Expand(Slice(site_.In(10), 3, total_ * 0, total_),
                            IntsConstant(site_.builder(), {1, heads_, 1, 1})));
    return Where(seen, bias, -kInfinity);
  }

  // A sink takes a share of the attention, and has no value.
  Expr Weights(Expr scores) const {
    const bool smooth = site_.Int("smooth_softmax", 0) == 1;
    if (!smooth && !site_.Optional(11)) return Softmax(scores, -1);
    const Expr sinks = site_.Optional(11) ? Reshape(site_.In(11), {groups_, heads_ / groups_, 1, 1})
                                          : ScalarLike(scores, 0);
    return Slice(Softmax(Concat({scores, Fill(sinks, {DimsOf(scores, 0, 4), 1})}, -1), -1), -1, 0,
                 -1);
  }

  Site& site_;
  int64_t heads_;
  int64_t groups_;
  Expr tokens_;  // Both are sizes.
  Expr total_;
  Expr starts_;  // Of the new tokens in the cache: [batch, 1].
  Expr places_;  // Of each: [batch, tokens].
};

constexpr OpEntry kContribAttentionOps[] = {
    {"Attention", ImportProjectingAttention},
    {"GroupQueryAttention", [](Site& site) { return GroupQueryAttention(site).Import(); }},
    {"MultiHeadAttention", ImportMultiHeadAttention},
    {"QAttention", ImportQAttention},
    {"RotaryEmbedding", ImportContribRotary},
};

}  // namespace

OpEntries ContribAttentionOps() { return kContribAttentionOps; }

}  // namespace infer::onnx
