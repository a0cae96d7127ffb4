// Inline ops that choose between values, fill a tensor or change its type.

#include <algorithm>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/op_call.h"
#include "import/keras/ops/resizing.h"

namespace infer::keras {
namespace {

Expr WhereOp(const OpCall& c) {
  Expr condition = Cast(c.x(), ElementType::kBool);
  const Argument chosen = c.Find({1, "x1 x"});
  const Argument other = c.Find({2, "x2 y"});
  if (chosen.empty() && other.empty() && !c.keras3()) return FindNonZero(condition);
  const Exprs both = c.Promoted({chosen, other}, Promotion::kWeak);
  if (c.name() == "where_v1" && condition.fact().rank() == 1)
    condition = AlongAxis(condition, both[0], 0);
  return Select(condition, both[0], both[1]);
}

Expr FirstTrueOp(const OpCall& c) {
  const std::vector<Argument> conditions = c.Entries({0, "condlist"});
  const std::vector<Argument> listed = c.Entries({1, "choicelist"});
  if (conditions.size() != listed.size())
    return c.Refuse(Invalid("its two lists differ in length"));
  // TensorFlow's NumPy computes this, and its rules for types are not Keras's.
  Exprs choices;
  for (const Argument& choice : listed) choices.push_back(c.Operand(choice));
  const ElementType own = choices[0].type();
  const Argument usual = c.Find({2, "default"});
  const bool plain = usual.empty() || usual.written->is_number();
  if ((!plain && c.Operand(usual).type() != own) ||
      std::ranges::any_of(choices, [&](Expr choice) { return choice.type() != own; })) {
    return c.Refuse(Unsupported("choices of several types"));
  }
  ElementType type = plain && own == ElementType::kBool ? ElementType::kI64 : own;
  if (usual.written->is_number() && !usual.written->is_integer() && !IsFloat(own))
    type = ElementType::kF64;
  Expr y = usual.empty() ? ScalarConstant(c.builder(), type, 0) : c.Operand(usual, type);
  for (size_t i = choices.size(); i-- > 0;) {
    y = Select(c.Operand(conditions[i], ElementType::kBool), Cast(choices[i], type), y);
  }
  return y;
}

Expr CastOp(const OpCall& c) {
  if (c.Flag("sparse") || c.Flag("ragged"))
    return c.Refuse(Unsupported("a sparse or ragged result"));
  // The hint is only for what is not yet a tensor.
  c.Find("dtype_hint");
  return Cast(c.x(), c.Type("dtype", c.x().type()));
}

template <int kValue>
Expr FilledOp(const OpCall& c) {
  // It only says whether TensorFlow may use a constant.
  c.Flag("optimize");
  return FilledLike(c.x(), c.Type("dtype", c.x().type()), kValue);
}

Expr FullLikeOp(const OpCall& c) {
  const OperandType type = {c.Type("dtype", c.x().type())};
  return Expand(c.Operand({1, "fill_value"}, c.types().Promoted({&type, 1})), ShapeOf(c.x()));
}

constexpr OpRule kChoiceOps[] = {
    {"Array Cast ConvertToTensor cast convert_to_tensor", CastOp},
    {"Conj Conjugate Copy Real StopGradient conj identity real stop_gradient",
     [](const OpCall& c) { return c.x(); }},
    {"EmptyLike Imag ZerosLike imag zeros_like", FilledOp<0>},
    {"FullLike", FullLikeOp},
    {"Isreal", [](const OpCall& c) { return FilledLike(c.x(), ElementType::kBool, 1); }},
    {"OnesLike ones_like", FilledOp<1>},
    {"SaturateCast saturate_cast",
     [](const OpCall& c) { return SaturatingCast(c.x(), c.Type("dtype", c.x().type())); }},
    {"Select", FirstTrueOp},
    {"Where where where_v1 where_v2", WhereOp},
};

}  // namespace

std::span<const OpRule> ChoiceOps() { return kChoiceOps; }

}  // namespace infer::keras
