#include <cmath>

#include "base/errors.h"
#include "import/keras/ops/layer_call.h"
#include "import/kit/idioms.h"
#include "import/kit/known_ints.h"
#include "ops/reshape.h"

namespace infer::keras {
namespace {

// Which keys each query may see. All may, until a mask is added.
class Visibility {
 public:
  void Restrict(Expr mask) { mask_ = mask_ ? And(mask_, mask) : mask; }

  // For scores that end in [queries, keys].
  void RestrictByDistance(const LayerCall& c, Expr scores) {
    const bool causal = c.Keyword("use_causal_mask").json->integer() != 0 || c.Flag("causal");
    const Json& window = c.Option("sliding_window");
    if (!causal && window.is_null()) return;
    const Expr back = Unsqueeze(Iota(DimOf(scores, -2)), {1}) - Iota(DimOf(scores, -1));
    if (causal) Restrict(Less(-1, back));
    if (window.is_number()) Restrict(Less(Unary(op::UnaryKind::kAbs, back), window.number()));
  }

  // A query that may see nothing weighs all keys alike, or with `zero_hidden` none.
  Expr Weights(Expr scores, bool zero_hidden) const {
    if (!mask_) return Softmax(scores, -1);
    const Expr weights = Softmax(Where(mask_, scores, -1e9), -1);
    return zero_hidden ? Where(mask_, weights, 0) : weights;
  }

 private:
  Expr mask_;
};

bool ReturnsScores(const LayerCall& c) {
  return c.Keyword("return_attention_scores").json->integer() != 0;
}

// Reshapes all but the batch and step axes.
Expr PerStep(Expr x, Ints dims) {
  dims.insert(dims.begin(), 2, 0);
  return Emit(x.builder(), op::Reshape{true}, {x, IntsConstant(x.builder(), dims)});
}

// The first `summed` axes of the part's kernel meet the last of x, and the others take its place.
Expr Project(const LayerCall& c, Expr x, std::string_view part, int summed) {
  const Expr kernel = c.Weight("kernel", part);
  const Shape shape = kernel.fact().shape;
  if (shape.rank() < 3) return c.Refuse(Invalid("its ", part, " kernel cannot be ", shape));
  const int64_t rows = Count(shape, 0, summed);
  if (summed > 1) x = PerStep(x, {rows});
  Expr y = MatMul(x, Reshape(kernel, Shape{rows, -1}));
  if (const Expr bias = c.Weight("bias", part)) y = y + Reshape(bias, Shape{-1});
  return shape.rank() == summed + 1 ? y : PerStep(y, std::span(shape).subspan(summed));
}

// As [batch, heads, steps, width]. Grouped heads are repeated up to `count`.
Expr Heads(const LayerCall& c, Expr x, std::string_view part, int64_t count) {
  x = Cast(x, c.real_type());
  if (RankOf(x) > 3) x = ReshapeTo(x, {DimOf(x, 0), -1, DimOf(x, -1)});
  const Expr heads = Transpose(Project(c, x, part, 1), {0, 2, 1, 3});
  const int64_t own = heads.fact().dim(1);
  if (own < 1 || own >= count) return heads;
  const int64_t repeats = count / own;
  return Gather(heads, Iota(IntsConstant(c.builder(), {count})) / static_cast<double>(repeats), 1);
}

Values MultiHeadLayer(const LayerCall& c) {
  const Value query = c.input();
  Value value = c.ValueOf(c.ArgumentAt(1, "value"));
  if (!value.x) value = c.input(1);
  Value key = c.ValueOf(c.ArgumentAt(2, "key"));
  if (!key.x) key = {value.x};
  const int rank = RankOf(query.x);
  const Ints axes = IntsIn(c.Option("attention_axes"));
  if (c.Flag("use_gate")) c.Refuse(Unsupported("the option use_gate"));
  if (rank < 3 || (!axes.empty() && axes.rank() != rank - 2) || (rank > 3 && ReturnsScores(c))) {
    c.Refuse(Unsupported("attention over axes ", axes, " of a query of rank ", rank));
  }
  const Expr q = Heads(c, query.x, "query", 0);
  const int64_t count = q.fact().dim(1);
  const Expr scores = MatMul(q * (1 / std::sqrt(static_cast<double>(q.fact().dim(3)))),
                             Heads(c, key.x, "key", count), false, true);

  Visibility visible;
  const auto add_mask = [&](std::string_view keyword, Expr implied, const Ints& added) {
    const Expr given = c.ValueOf(c.Keyword(keyword)).x;
    const Expr mask = given ? Cast(given, ElementType::kBool) : implied;
    if (!mask) return;
    if (rank > 3) c.Refuse(Unsupported("a mask on attention over several axes"));
    visible.Restrict(Unsqueeze(mask, added));
  };
  add_mask("query_mask", query.mask, {1, 3});
  add_mask("value_mask", value.mask, {1, 2});
  add_mask("key_mask", key.mask, {1, 2});
  const Argument pairs = c.Keyword("attention_mask");
  if (!pairs.is_tensor && !pairs.json->is_null()) {
    const Expr fixed = ConstantIn(c.builder(), *pairs.json, ElementType::kBool);
    visible.Restrict(fixed.fact().rank() == 3 ? Unsqueeze(fixed, {1}) : fixed);
  }
  add_mask("attention_mask", {}, c.ValueOf(pairs).x.fact().rank() == 3 ? Ints{1} : Ints());
  visible.RestrictByDistance(c, scores);

  // Keras 3 has two ways to compute this, which differ where a query may see nothing.
  const bool spelled_out = ReturnsScores(c) || c.Number("dropout", 0) > 0 || rank > 3;
  const Expr weights = visible.Weights(scores, c.translation().keras3 && spelled_out);
  const Expr mixed = Transpose(MatMul(weights, Heads(c, value.x, "value", count)), {0, 2, 1, 3});
  Expr y = Project(c, mixed, "attention_output", 2);
  if (rank > 3) y = ReshapeKnowing(y, Concat({DimsOf(query.x, 0, -1), DimsOf(y, 2)}, 0));
  Values results = {{y, query.mask}};
  if (ReturnsScores(c)) results.push_back({weights});
  return results;
}

Expr PairScores(const LayerCall& c, Expr query, Expr key) {
  const Expr scale = c.Weight("scale");
  const bool additive = c.type() == "AdditiveAttention";
  if (!additive && c.Option("score_mode").text() != "concat") {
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
  const Expr scores = PairScores(c, query.x, c.input(c.inputs().size() > 2 ? 2 : 1).x);
  Visibility visible;
  if (value.mask) visible.Restrict(Unsqueeze(value.mask, {-2}));
  visible.RestrictByDistance(c, scores);
  const Expr weights = visible.Weights(scores, c.translation().keras3);
  const Expr y = MatMul(weights, value.x);
  Values results = {{query.mask ? Where(Unsqueeze(query.mask, {-1}), y, 0) : y, query.mask}};
  if (ReturnsScores(c)) results.push_back({weights});
  return results;
}

constexpr LayerRule kAttentionRules[] = {
    {"AdditiveAttention Attention", AttentionLayer},
    {"GroupQueryAttention GroupedQueryAttention MultiHeadAttention", MultiHeadLayer},
};

}  // namespace

std::span<const LayerRule> AttentionRules() { return kAttentionRules; }

}  // namespace infer::keras
