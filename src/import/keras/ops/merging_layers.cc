// The layers that make one tensor of several.

#include <algorithm>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "import/keras/ops/layer_call.h"
#include "import/keras/ops/type_promotion.h"
#include "import/kit/idioms.h"
#include "import/kit/known_ints.h"

namespace infer::keras {
namespace {

// In Keras 2 a step counts if it does in all the inputs, and from 3.4 on if it does in any.
bool AnyStepCounts(const LayerCall& c) { return c.translation().Since(3, 4); }

// At least one, and all of one type.
Values MergedInputs(const LayerCall& c) {
  Values inputs = c.input_count() == 0 ? Values{c.input()} : c.inputs();
  std::vector<OperandType> types;
  for (const Value& input : inputs) types.push_back({input.x.type()});
  const auto other = [&](const OperandType& each) { return each.type != types[0].type; };
  if (std::ranges::none_of(types, other)) return inputs;
  const ElementType type = TypeRules{c.translation().Since(3, 16)}.Promoted(types);
  for (Value& input : inputs) input.x = Cast(input.x, type);
  return inputs;
}

Expr MergedMask(const LayerCall& c, const Values& inputs) {
  Expr merged;
  if (!c.translation().masks_leave_lists()) return merged;
  for (const Value& input : inputs) {
    if (!input.mask && AnyStepCounts(c)) return {};
    if (!input.mask) continue;
    const auto kind = AnyStepCounts(c) ? op::BinaryKind::kOr : op::BinaryKind::kAnd;
    merged = merged ? Binary(kind, merged, input.mask) : input.mask;
  }
  return merged;
}

// A masked value counts as one, and where all are masked the product is zero.
Expr MaskedProduct(const Values& inputs, Expr any) {
  Expr y;
  for (const Value& input : inputs) {
    const Expr x = input.mask ? Where(Unsqueeze(input.mask, {-1}), input.x, 1) : input.x;
    y = y ? y * x : x;
  }
  return any ? Where(Unsqueeze(any, {-1}), y, 0) : y;
}

// A masked value yields to the other. Of two that are masked, the first stays.
Expr MaskedExtreme(op::BinaryKind kind, const Values& inputs) {
  Expr y = inputs[0].x;
  Expr seen = inputs[0].mask;
  for (const Value& input : std::span(inputs).subspan(1)) {
    const Expr x = input.mask ? Select(Unsqueeze(input.mask, {-1}), input.x, y) : input.x;
    y = Binary(kind, seen ? Select(Unsqueeze(seen, {-1}), y, x) : y, x);
    seen = seen && input.mask ? Binary(op::BinaryKind::kOr, seen, input.mask) : Expr();
  }
  return y;
}

template <op::BinaryKind kKind>
Values MergeLayer(const LayerCall& c) {
  using enum op::BinaryKind;
  Values inputs = MergedInputs(c);
  if (kKind == kSub && inputs.size() != 2) return {{c.Refuse(Invalid("it needs two inputs"))}};
  const Expr mask = MergedMask(c, inputs);
  int rank = 0;
  for (const Value& input : inputs) rank = std::max(rank, input.x.fact().rank());
  // Keras lines up the batch axes, where NumPy would line up the last. That makes a new tensor.
  for (Value& input : inputs) {
    for (int r = input.x.fact().rank(); r > 0 && r < rank; ++r) input = {Unsqueeze(input.x, {1})};
  }
  if (AnyStepCounts(c) && kKind == kMul)
    return {{MaskedProduct(inputs, MergedMask(c, inputs)), mask}};
  if (AnyStepCounts(c) && (kKind == kMax || kKind == kMin))
    return {{MaskedExtreme(kKind, inputs), mask}};
  Expr y = inputs[0].x;
  for (size_t i = 1; i < inputs.size(); ++i) y = Binary(kKind, y, inputs[i].x);
  if (c.type() != "Average") return {{y, mask}};
  if (IsFloat(y.type())) return {{y / static_cast<double>(inputs.size()), mask}};
  // As TensorFlow divides integers.
  y = Cast(y, SizeOf(y.type()) > 2 ? ElementType::kF64 : ElementType::kF32);
  y = y / static_cast<double>(inputs.size());
  return {{y, mask, y}};
}

Values ConcatenateLayer(const LayerCall& c) {
  const int64_t axis = c.Integer("axis", -1);
  const Values inputs = MergedInputs(c);
  Exprs parts;
  for (const Value& input : inputs) parts.push_back(input.x);
  const Expr y = Concat(parts, axis);
  const auto masked = [](const Value& input) { return !!input.mask; };
  if (std::ranges::none_of(inputs, masked) || !c.translation().masks_leave_lists()) return {{y}};
  Exprs masks;
  for (const Value& input : inputs) {
    if (!input.mask) {
      masks.push_back(FilledLike(input.x, ElementType::kBool, 1));
    } else if (input.mask.fact().ranked && input.mask.fact().rank() == input.x.fact().rank()) {
      masks.push_back(input.mask);
    } else {
      masks.push_back(Expand(Unsqueeze(input.mask, {-1}), ShapeOf(input.x)));
    }
  }
  return {{y, ReduceBools(AnyStepCounts(c), Concat(masks, axis), IntsConstant(c.builder(), {-1}),
                          false)}};
}

Expr DotLayer(const LayerCall& c) {
  const Ints axes = c.Integers("axes");
  const Values inputs = MergedInputs(c);
  if (axes.empty() || axes.size() > 2 || inputs.size() != 2) {
    return c.Refuse(Invalid("it needs two inputs, and an axis of each"));
  }
  const bool normalize = c.Flag("normalize");
  Exprs sides;
  Exprs dims = {DimOf(inputs[0].x, 0)};
  for (const size_t i : {0, 1}) {
    Expr x = normalize ? Cast(inputs[i].x, c.real_type()) : inputs[i].x;
    const int rank = RankOf(x);
    const int64_t given = i == 0 ? axes.front() : axes.back();
    const int64_t axis = given < 0 ? given + rank : given;
    if (axis < 1 || axis >= rank) return c.Refuse(Invalid("it cannot sum over axis ", given));
    Ints perm = IdentityPermutation(rank);
    std::rotate(perm.begin() + axis, perm.begin() + axis + 1, perm.end());
    x = Transpose(x, perm);
    if (normalize) x = UnitLength(c, x, {-1});
    dims.push_back(DimsOf(x, 1, -1));
    sides.push_back(ReshapeTo(x, {DimOf(x, 0), -1, DimOf(x, -1)}));
  }
  const Expr y = ReshapeKnowing(MatMul(sides[0], sides[1], false, true), Concat(dims, 0));
  return y.fact().rank() == 1 ? Unsqueeze(y, {1}) : y;
}

constexpr LayerRule kMergingRules[] = {
    {"Add Average", MergeLayer<op::BinaryKind::kAdd>},
    {"Concatenate", ConcatenateLayer},
    {"Dot", DotLayer},
    {"Maximum", MergeLayer<op::BinaryKind::kMax>},
    {"Minimum", MergeLayer<op::BinaryKind::kMin>},
    {"Multiply", MergeLayer<op::BinaryKind::kMul>},
    {"Subtract", MergeLayer<op::BinaryKind::kSub>},
};

}  // namespace

std::span<const LayerRule> MergingRules() { return kMergingRules; }

}  // namespace infer::keras
