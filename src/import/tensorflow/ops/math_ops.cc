// Arithmetic with attributes, reductions and selections.

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/einsum.h"
#include "import/kit/idioms.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/random.h"
#include "ops/selection.h"

namespace infer::tf {
namespace {

template <op::ReduceKind kKind>
Expr ImportReduce(const NodeCall& c) {
  return ReduceOver(kKind, c[0], IndexVector(c[1]), c.Flag("keep_dims"));
}

Expr ImportAllOrAny(const NodeCall& c) {
  return ReduceBools(c->op == "Any", c[0], IndexVector(c[1]), c.Flag("keep_dims"));
}

Expr ImportAddN(const NodeCall& c) {
  Expr sum = c[0];
  for (int i = 1; i < c.size(); ++i) sum = sum + c[i];
  return sum;
}

Expr ImportArgReduce(const NodeCall& c) {
  const op::ArgReduce search = {c.ConstantInt(1, "the axis"), c->op == "ArgMax"};
  return Cast(Emit(c.builder(), search, {c[0]}), c.Type("output_type", kDtInt64));
}

Expr ImportSelect(const NodeCall& c) {
  Expr condition = c[0];
  // The first version chooses whole rows by a vector.
  if (c->op == "Select" && condition.fact().rank() == 1) {
    for (int axis = 1; axis < RankOf(c[1]); ++axis) condition = Unsqueeze(condition, {axis});
  }
  return Select(condition, c[1], c[2]);
}

Exprs ImportTopK(const NodeCall& c) {
  const Expr k = c.size() > 1 ? IndexVector(c[1]) : IntsConstant(c.builder(), {c->Int("k")});
  const Exprs found = EmitAll(c.builder(), op::TopK{}, {c[0], k}, 2);
  return {found[0], Cast(found[1], c.Type("index_type", kDtInt32))};
}

Exprs ImportNonMaxSuppression(const NodeCall& c) {
  Builder& b = c.builder();
  const bool with_scores = c->op == "NonMaxSuppressionV5";
  if (with_scores) {
    const Tensor sigma = c[5].fact().value;
    if (!sigma || sigma.size() != 1 || RealAt(sigma, 0) != 0) b.Fail(Unsupported("soft NMS"));
  }
  const Expr most = IndexVector(c[2]);
  const Exprs found = EmitAll(
      b, op::NonMaxSuppression{},
      {Unsqueeze(c[0], {0}), Unsqueeze(c[1], {0, 1}), most, c[3], c.size() > 4 ? c[4] : Expr()}, 2);
  const Expr chosen = Pick(Slice(found[0], 0, IntsConstant(b, {0}), found[1]), 1, 2);
  Exprs results = {Cast(chosen, ElementType::kI32)};
  if (with_scores) results.push_back(Gather(c[1], chosen));
  if (c.Flag("pad_to_max_output_size")) {
    for (Expr& result : results) result = PadAxis(result, 0, 0, most - found[1]);
  }
  results.push_back(Cast(Squeeze(found[1], {0}), ElementType::kI32));
  return results;
}

Expr ImportRandom(const NodeCall& c) {
  // Nodes without a seed must still differ from each other.
  const uint64_t seed =
      std::hash<std::string>()(Cat(c.node().name, c->Int("seed"), c->Int("seed2")));
  return Emit(c.builder(), op::Random{c.Type("dtype"), c->op != "RandomUniform", seed},
              {IndexVector(c[0])});
}

constexpr OpRule kMathRules[] = {
    {"AddN", ImportAddN},
    {"All Any", ImportAllOrAny},
    {"ArgMax ArgMin", ImportArgReduce},
    {"BatchMatMul BatchMatMulV2 BatchMatMulV3",
     [](const NodeCall& c) { return MatMul(c[0], c[1], c.Flag("adj_x"), c.Flag("adj_y")); }},
    {"Cast", [](const NodeCall& c) { return Cast(c[0], c.Type("DstT")); }},
    {"ClipByValue", [](const NodeCall& c) { return Max(Min(c[0], c[2]), c[1]); }},
    {"Cumsum",
     [](const NodeCall& c) {
       return Emit(c.builder(), op::CumSum{c.Flag("exclusive"), c.Flag("reverse")}, {c[0], c[1]});
     }},
    {"Einsum",
     [](const NodeCall& c) {
       return Einsum(std::string(c->Text("equation")), c.Inputs(0, c.size()));
     }},
    {"Elu", [](const NodeCall& c) { return Unary(op::UnaryKind::kElu, c[0], 1); }},
    {"Inv", [](const NodeCall& c) { return Unary(op::UnaryKind::kReciprocal, c[0]); }},
    {"LeakyRelu",
     [](const NodeCall& c) {
       return Unary(op::UnaryKind::kLeakyRelu, c[0], c->Real("alpha", 0.2F));
     }},
    {"Max", ImportReduce<op::ReduceKind::kMax>},
    {"Mean", ImportReduce<op::ReduceKind::kMean>},
    {"Min", ImportReduce<op::ReduceKind::kMin>},
    {"Mod TruncateMod",
     [](const NodeCall& c) { return Binary(op::BinaryKind::kFmod, c[0], c[1]); }},
    {"NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5",
     ImportNonMaxSuppression},
    {"Prod", ImportReduce<op::ReduceKind::kProduct>},
    {"RandomStandardNormal RandomUniform", ImportRandom},
    {"Range", [](const NodeCall& c) { return Emit(c.builder(), op::Range{}, c.Inputs(0, 3)); }},
    {"Select SelectV2", ImportSelect},
    {"Softmax LogSoftmax", [](const NodeCall& c) { return Softmax(c[0], -1, c->op != "Softmax"); }},
    {"Sum", ImportReduce<op::ReduceKind::kSum>},
    {"TopK TopKV2", ImportTopK},
    {"Where", [](const NodeCall& c) { return FindNonZero(c[0]); }},
};

}  // namespace

std::span<const OpRule> MathRules() { return kMathRules; }

}  // namespace infer::tf
