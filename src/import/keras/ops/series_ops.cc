// Inline ops that make a tensor from sizes and bounds.

#include <algorithm>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "import/keras/ops/op_call.h"
#include "import/keras/ops/type_promotion.h"
#include "ops/movement/movement.h"

namespace infer::keras {
namespace {

Exprs MeshGridOp(const OpCall& c) {
  Exprs vectors;
  for (size_t i = 0; c.Has({i, "*"}) && c.builder().ok(); ++i) {
    vectors.push_back(Flattened(c.Operand({i, "*"})));
    c.builder().Fail(c.builder().budget().CheckRank(std::ssize(vectors)));
  }
  Ints axes = IdentityPermutation(static_cast<int>(vectors.size()));
  if (c.Text("indexing", "xy") == "xy" && axes.size() > 1) std::swap(axes[0], axes[1]);
  Exprs dims;
  for (const int64_t axis : axes) dims.push_back(DimOf(vectors[axis], 0));
  for (int i = 0; i < axes.rank(); ++i) {
    Shape alone = Shape::Filled(axes.size(), 1);
    alone[axes[i]] = -1;
    vectors[i] = Expand(Reshape(vectors[i], alone), Concat(dims, 0));
  }
  return vectors;
}

Expr RangeOp(const OpCall& c) {
  std::vector<Argument> given = {c.Find({0, "start"})};
  const Argument stop = c.Find({1, "stop limit"});
  const Argument step = c.Find({2, "step delta"});
  for (const Argument& argument : {stop, step}) {
    if (!argument.empty()) given.push_back(argument);
  }
  // TensorFlow also takes the widest of their types.
  ElementType type = ElementType::kI32;
  for (const Argument& argument : given) type = std::max(type, c.Operand(argument).type());
  type = c.Type("dtype", c.keras3() ? c.Promoted(given, Promotion::kWeak)[0].type() : type);
  const Expr first = c.Operand(given[0], type);
  const Expr delta = step.empty() ? ScalarLike(first, 1) : c.Operand(step, type);
  if (stop.empty()) return Emit(c.builder(), op::Range{}, {ScalarLike(first, 0), first, delta});
  return Emit(c.builder(), op::Range{}, {first, c.Operand(stop, type), delta});
}

template <int kValue>
Expr FilledShapeOp(const OpCall& c) {
  const ElementType type = c.Type("dtype", ElementType::kF32);
  return Expand(ScalarConstant(c.builder(), type, kValue), c.Indices({0, "shape"}));
}

Expr SequenceMaskOp(const OpCall& c) {
  // Without maxlen TensorFlow counts in the lengths' own type.
  const bool real = IsFloat(c.x().type()) && !c.Has("maxlen");
  const Expr lengths = Cast(real ? Unary(op::UnaryKind::kCeil, c.x()) : c.x(), ElementType::kI64);
  const Expr longest = c.Has("maxlen")
                           ? c.Indices("maxlen")
                           : Max(Reduce(op::ReduceKind::kMax, Flattened(lengths), {0}, true), 0);
  return Cast(Less(Iota(longest), Unsqueeze(lengths, {-1})), c.Type("dtype", ElementType::kBool));
}

Expr EvenlySpacedOp(const OpCall& c) {
  if (c.Flag("retstep")) return c.Refuse(Unsupported("the option retstep"));
  const Exprs ends = c.Promoted({c.Find({0, "start"}), c.Find({1, "stop"})}, Promotion::kWeakReal);
  const bool geometric = c.name() == "Geomspace";
  const ElementType type = c.Type("dtype", geometric ? ElementType::kF32 : ends[0].type());
  if (!IsFloat(type)) return c.Refuse(Unsupported("a series of ", type));
  const int64_t axis = c.Integer("axis", 0);
  const auto place = [&](Expr end) {
    end = Widen(Cast(end, type));
    return geometric ? Unary(op::UnaryKind::kLog, Unary(op::UnaryKind::kAbs, end)) : end;
  };
  const Expr start = place(ends[0]);
  const Expr width = Unsqueeze(place(ends[1]) - start, {axis});
  const Expr count = c.Has("num") ? c.Indices("num") : IntsConstant(c.builder(), {50});
  const Expr gaps = Max(c.Flag("endpoint", true) ? count - 1 : count, 1);
  const Expr shares = Cast(Iota(count), start.type()) / Cast(gaps, start.type());
  const Expr first = Reshape(Expand(start, ShapeOf(Squeeze(width, {axis}))), ShapeOf(width));
  Expr y = first + width * AlongAxis(shares, width, axis);
  // Keras takes the signs without the new axis.
  if (geometric)
    y = Unary(op::UnaryKind::kExp, y) * Unary(op::UnaryKind::kSign, Cast(ends[0], y.type()));
  if (c.name() == "Logspace")
    y = Binary(op::BinaryKind::kPow, ScalarLike(y, c.Number("base", 10)), y);
  return Cast(y, type);
}

Expr VandermondeOp(const OpCall& c) {
  const Expr x = Widen(c.real_x());
  const Expr powers = Cast(Iota(c.Has("N") ? c.Indices("N") : DimOf(x, 0)), x.type());
  const Expr y = Binary(op::BinaryKind::kPow, Unsqueeze(x, {-1}),
                        c.Flag("increasing") ? powers : Reverse(powers, 0));
  return Cast(IsFloat(c.x().type()) ? y : Unary(op::UnaryKind::kRound, y), c.x().type());
}

Expr EyeOp(const OpCall& c) {
  const Expr rows = c.Indices({0, "num_rows"});
  const Expr columns = c.Has("num_columns") ? c.Indices("num_columns") : rows;
  const Expr y =
      Cast(Equal(Unsqueeze(Iota(rows), {1}), Iota(columns)), c.Type("dtype", ElementType::kF32));
  return c.Has("batch_shape") ? Expand(y, Concat({c.Indices("batch_shape"), rows, columns}, 0)) : y;
}

constexpr OpRule kSeriesOps[] = {
    {"Arange range", RangeOp},
    {"Full",
     [](const OpCall& c) {
       return Expand(Cast(c.x(), c.Type("dtype", ElementType::kF32)), c.Indices("shape"));
     }},
    {"Meshgrid", MeshGridOp},
    {"fill", [](const OpCall& c) { return Expand(c.Needed("value"), c.Indices({0, "dims"})); }},
    {"ones", FilledShapeOp<1>},
    {"sequence_mask", SequenceMaskOp},
    {"zeros", FilledShapeOp<0>},
    {"Geomspace Linspace Logspace linspace", EvenlySpacedOp},
    {"Vander", VandermondeOp},
    {"eye", EyeOp},
};

}  // namespace

std::span<const OpRule> SeriesOps() { return kSeriesOps; }

}  // namespace infer::keras
