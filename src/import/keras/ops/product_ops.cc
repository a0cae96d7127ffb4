// Inline ops that multiply matrices and tensors.

#include <algorithm>

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/op_call.h"
#include "import/keras/ops/type_promotion.h"
#include "import/kit/einsum.h"
#include "import/kit/known_ints.h"
#include "import/kit/name_list.h"
#include "ops/product/algebra.h"

namespace infer::keras {
namespace {

// Keras 3 multiplies integers as f32, and casts the result back.
Expr AsFactor(const OpCall& c, Expr x) {
  return c.keras3() ? Cast(x, c.types().Real(x.type())) : x;
}

Expr MatMulOp(const OpCall& c) {
  const auto [a, b] = c.Pair(Promotion::kStrong);
  // Hints about zeros, and about gradients.
  for (const char* hint : {"a_is_sparse", "b_is_sparse", "grad_a", "grad_b"}) c.Flag(hint);
  const auto turned = [&](Parameter plain, Parameter adjoint) {
    const bool transposed = c.Flag(plain);
    return c.Flag(adjoint) || transposed;
  };
  const bool turn_a = turned("transpose_a", "adjoint_a adj_x");
  const bool turn_b = turned("transpose_b", "adjoint_b adj_y");
  if (c.name() == "linalg.matvec") return Squeeze(MatMul(a, Unsqueeze(b, {-1}), turn_a), {-1});
  const bool bytes =
      c.keras3() && c.x().type() == ElementType::kI8 && a.type() == ElementType::kI8 &&
      c.Needed({1, "x2"}).type() == ElementType::kI8 && RankOf(a) > 1 && RankOf(b) > 1;
  const ElementType type = c.Type("output_type", bytes ? ElementType::kI32 : a.type());
  if (type != a.type()) return MatMul(Cast(a, type), Cast(b, type), turn_a, turn_b);
  return Cast(MatMul(AsFactor(c, a), AsFactor(c, b), turn_a, turn_b), type);
}

// Sums over pairs of axes. The result has a's other axes and then b's.
Expr Contracted(Expr a, Expr b, const Ints& of_a, const Ints& of_b) {
  if (of_a.size() != of_b.size()) {
    return Refuse(a.builder(), Invalid("cannot pair the axes ", of_a, " and ", of_b));
  }
  Ints front;
  Ints back;
  for (int i = 0; i < of_a.rank(); ++i) {
    front.push_back(i);
    back.push_back(i - of_a.rank());
  }
  a = MoveAxes(a, of_a, back);
  b = MoveAxes(b, of_b, front);
  const int64_t free = RankOf(a) - of_a.rank();
  const Expr rows = ReshapeTo(a, {CountOf(a, 0, free), CountOf(a, free)});
  const Expr columns = ReshapeTo(b, {CountOf(b, 0, of_b.rank()), CountOf(b, of_b.rank())});
  return ReshapeKnowing(MatMul(rows, columns),
                        Concat({DimsOf(a, 0, free), DimsOf(b, of_b.rank())}, 0));
}

Expr DotOp(const OpCall& c) {
  const auto [first, second] = c.Pair(Promotion::kStrong);
  const Expr a = AsFactor(c, c.name() == "Vdot" ? Flattened(first) : first);
  const Expr b = AsFactor(c, c.name() == "Vdot" ? Flattened(second) : second);
  if (RankOf(a) == 0 || RankOf(b) == 0) return Cast(a * b, first.type());
  const bool last = c.name() == "Inner" || RankOf(b) == 1;
  return Cast(Contracted(a, b, {-1}, {last ? -1 : -2}), first.type());
}

Expr TensorDotOp(const OpCall& c) {
  const auto [a, b] = c.Pair(Promotion::kStrong);
  const Argument axes = c.Find("axes");
  Ints of_a;
  Ints of_b;
  if (axes.json->is_array()) {
    const std::optional<Ints> left = IntegersIn(axes.json->at(0));
    const std::optional<Ints> right = IntegersIn(axes.json->at(1));
    if (!left || !right || axes.json->size() != 2) {
      return c.Refuse(WrongKind(Part::kArgument, "axes", "a count or two lists of axes"));
    }
    of_a = *left;
    of_b = *right;
  } else {
    const int64_t count = c.Integer("axes", 2);
    if (count < 0 || count > RankOf(a))
      return c.Refuse(Invalid("it cannot sum over ", count, " axes"));
    for (int64_t i = 0; i < count; ++i) {
      of_a.push_back(i - count);
      of_b.push_back(i);
    }
  }
  const bool direct = a.type() == ElementType::kI32 || a.type() == ElementType::kI64;
  if (direct) return Contracted(a, b, of_a, of_b);
  return Cast(Contracted(AsFactor(c, a), AsFactor(c, b), of_a, of_b), a.type());
}

Expr EinsumOp(const OpCall& c) {
  // The order of the products changes only their rounding.
  c.Find("optimize");
  std::vector<Argument> given;
  for (size_t i = 0; c.Has({i, "*"}); ++i) given.push_back(c.Find({i, "*"}));
  Exprs operands = c.Promoted(given, Promotion::kStrong);
  const auto is_bytes = [&](const Argument& x) { return c.Operand(x).type() == ElementType::kI8; };
  const ElementType type =
      std::ranges::all_of(given, is_bytes) ? ElementType::kI32 : operands[0].type();
  for (Expr& operand : operands) operand = AsFactor(c, operand);
  return Cast(Einsum(std::string(c.Text("subscripts")), operands), type);
}

Expr KroneckerOp(const OpCall& c) {
  auto [a, b] = c.Pair(Promotion::kStrong);
  const int rank = std::max(RankOf(a), RankOf(b));
  for (Expr* side : {&a, &b}) {
    for (int axis = RankOf(*side); axis < rank; ++axis) *side = Unsqueeze(*side, {0});
  }
  Ints even;
  Ints odd;
  for (int axis = 0; axis < rank; ++axis) {
    even.push_back(2 * axis);
    odd.push_back(2 * axis + 1);
  }
  return Reshape(Unsqueeze(a, odd) * Unsqueeze(b, even), DimsOf(a, 0) * DimsOf(b, 0));
}

Expr CrossOp(const OpCall& c) {
  const auto [first, second] = c.Pair(Promotion::kStrong);
  const auto axis = [&](Parameter own) { return c.Integer("axis", c.Integer(own, -1)); };
  const Expr a = MoveAxes(first, {axis("axisa")}, {-1});
  const Expr b = MoveAxes(second, {axis("axisb")}, {-1});
  const int64_t target = axis("axisc");
  const int64_t shorter = std::min(a.fact().dim(-1), b.fact().dim(-1));
  const int64_t longer = std::max(a.fact().dim(-1), b.fact().dim(-1));
  if (shorter < 2 || longer > 3)
    return c.Refuse(Unsupported("vectors that are not known to have 2 or 3 entries"));
  const auto turned = [&](Expr x, const Ints& order) {
    return Gather(PadAxis(x, -1, 0, 3 - x.fact().dim(-1)), IntsConstant(c.builder(), order), -1);
  };
  const Expr y =
      turned(a, {1, 2, 0}) * turned(b, {2, 0, 1}) - turned(a, {2, 0, 1}) * turned(b, {1, 2, 0});
  return longer == 2 ? Pick(y, -1, 2) : MoveAxes(y, {-1}, {target});
}

Expr DistancesOp(const OpCall& c) {
  const auto [a, b] = c.Pair(Promotion::kStrong);
  const Expr gaps = Unsqueeze(a, {-2}) - Unsqueeze(b, {-3});
  const Expr squares = Cast(gaps * gaps, TotalTypeFor(gaps.type()));
  return Unary(op::UnaryKind::kSqrt,
               AsFactor(c, Reduce(op::ReduceKind::kSum, squares, {-1}, false)));
}

Expr CorrelateOp(const OpCall& c) {
  const auto [first, second] = c.Pair(Promotion::kStrong);
  const ElementType type =
      first.type() == ElementType::kI64 ? ElementType::kF64 : c.types().Real(first.type());
  const Expr taps = DimOf(second, 0);
  const Expr full = DimOf(first, 0) + taps - 1;
  const std::string_view mode = c.Text("mode", "valid");
  if (!IsOneOf(mode, "full same valid"))
    return c.Refuse(Invalid("the mode cannot be '", mode, "'"));
  const Expr count = mode == "full"   ? full
                     : mode == "same" ? Max(DimOf(first, 0), taps)
                                      : full - (taps - 1) * 2;
  const Expr places = Unsqueeze(Iota(count) + (full - count) / 2, {1}) + Iota(taps);
  return MatMul(Gather(PadAxis(Cast(first, type), 0, taps - 1, taps - 1), places),
                Cast(second, type));
}

Expr CorrelationsOp(const OpCall& c) {
  const Expr x = Widen(c.real_x());
  const Expr centred = x - Reduce(op::ReduceKind::kMean, x, {-1}, true);
  const Expr unit = centred * Rsqrt(Reduce(op::ReduceKind::kSum, centred * centred, {-1}, true));
  if (RankOf(x) != 2) return c.Refuse(Unsupported("correlations within ", ToString(x.fact())));
  return Cast(Unary(op::UnaryKind::kClamp, MatMul(unit, unit, false, true), -1, 1),
              c.real_x().type());
}

constexpr OpRule kProductOps[] = {
    {"CDist", DistancesOp},
    {"Cross linalg.cross", CrossOp},
    {"Det linalg.det",
     [](const OpCall& c) { return Emit(c.builder(), op::Determinant{}, {c.x()}); }},
    {"Dot Inner Vdot", DotOp},
    {"Einsum", EinsumOp},
    {"Kron", KroneckerOp},
    {"Matmul linalg.matmul linalg.matvec matmul", MatMulOp},
    {"Outer",
     [](const OpCall& c) {
       const auto [a, b] = c.Pair(Promotion::kStrong);
       return Unsqueeze(Flattened(a), {1}) * Flattened(b);
     }},
    {"Tensordot linalg.tensordot tensordot", TensorDotOp},
    {"Corrcoef", CorrelationsOp},
    {"Correlate", CorrelateOp},
};

}  // namespace

std::span<const OpRule> ProductOps() { return kProductOps; }

}  // namespace infer::keras
