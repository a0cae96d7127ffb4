#include "graph/open_folding.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>

#include "base/elements.h"
#include "base/errors.h"
#include "ops/elementwise/elementwise.h"
#include "ops/movement/indexing.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "ops/reduction/reduction.h"

namespace infer {
namespace {

using Folded = std::optional<Dims>;

bool IsShortList(const Fact& fact) {
  constexpr int64_t kLongest = 64;
  return fact.is_static() && fact.count() <= kLongest &&
         (fact.type == ElementType::kI64 || fact.type == ElementType::kI32 ||
          fact.type == ElementType::kBool);
}

std::optional<Dim> Combined(op::BinaryKind kind, const Dim& a, const Dim& b) {
  using enum op::BinaryKind;
  if ((kind == kDiv || kind == kMod || kind == kFmod) && b <= 0) return std::nullopt;
  switch (kind) {
    case kAdd:
      return a + b;
    case kSub:
      return a - b;
    case kMul:
      return a * b;
    case kDiv:
      return a / b;
    case kFmod:
      return a % b;
    case kMod:
      return a >= 0 ? a % b : (a % b + b) % b;
    case kMin:
      return std::min(a, b);
    case kMax:
      return std::max(a, b);
    case kEqual:
      return a == b ? 1 : 0;
    case kLess:
      return a < b ? 1 : 0;
    case kLessOrEqual:
      return a <= b ? 1 : 0;
    default:
      return std::nullopt;
  }
}

Dims BroadcastElements(const Fact& fact, const Shape& target) {
  const Dims elements = fact.elements();
  const Ints strides = BroadcastStrides(fact.shape, target);
  Dims result;
  for (int64_t index = 0; index < Count(target); ++index) {
    int64_t offset = 0;
    for (int64_t axis = target.rank() - 1, rest = index; axis >= 0; rest /= target[axis--])
      offset += rest % target[axis] * strides[axis];
    result.push_back(elements[offset]);
  }
  return result;
}

Folded FoldBinary(op::BinaryKind kind, Facts in, const Shape& shape) {
  Dims result = BroadcastElements(in[0], shape);
  const Dims others = BroadcastElements(in[1], shape);
  for (int i = 0; i < result.rank(); ++i) {
    const std::optional<Dim> combined = Combined(kind, result[i], others[i]);
    if (!combined) return std::nullopt;
    result[i] = *combined;
  }
  return result;
}

Folded FoldUnary(op::UnaryKind kind, Dims elements) {
  using enum op::UnaryKind;
  if (kind != kIdentity && kind != kNeg && kind != kAbs) return std::nullopt;
  for (Dim& element : elements) {
    if (kind == kNeg || (kind == kAbs && element < 0)) element = -element;
  }
  return elements;
}

// Of all the elements.
Folded FoldReduce(op::ReduceKind kind, const Dims& elements) {
  using enum op::ReduceKind;
  if (kind == kMean || elements.empty()) return std::nullopt;
  if (kind == kSum) return Dims{std::accumulate(elements.begin(), elements.end(), Dim())};
  if (kind == kProduct) return Dims{elements.Product()};
  return Dims{kind == kMax ? *std::max_element(elements.begin(), elements.end())
                           : *std::min_element(elements.begin(), elements.end())};
}

Folded FoldArithmetic(const Op& op, Facts in, const Fact& result) {
  if (const auto* binary = op.As<op::Binary>()) return FoldBinary(binary->kind, in, result.shape);
  if (const auto* unary = op.As<op::Unary>())
    return FoldUnary(unary->function.kind, in[0].elements());
  if (op.As<op::Cast>() != nullptr) return in[0].elements();
  const auto* reduce = op.As<op::Reduce>();
  return reduce != nullptr && result.count() == 1 ? FoldReduce(reduce->kind, in[0].elements())
                                                  : std::nullopt;
}

// Whether the op only moves that operand's elements into its result.
bool Moves(const Op& op, int operand) {
  if (op.As<op::Concat>() != nullptr) return true;
  if (op.As<op::Select>() != nullptr) return operand > 0;
  if (op.As<op::Pad>() != nullptr) return operand == 0 || operand == 2;
  if (const auto* scatter = op.As<op::ScatterNd>())
    return scatter->mode == op::ScatterMode::kAssign && operand != 1;
  return operand == 0 && (op::IsView(op) || op.As<op::Gather>() != nullptr ||
                          op.As<op::Slice>() != nullptr || op.As<op::Transpose>() != nullptr ||
                          op.As<op::Expand>() != nullptr || op.As<op::Tile>() != nullptr);
}

// Runs the op on the elements' numbers in a table. Number 0 is the 0 that a Pad adds.
absl::StatusOr<Folded> FoldMovement(const Op& op, Facts in, BuildContext& context) {
  Dims table = {Dim(0)};
  std::vector<Fact> numbers(in.size());
  absl::InlinedVector<const Fact*, 8> operands(in.size());
  for (int i = 0; i < in.size(); ++i) {
    if (!in.has(i)) continue;
    operands[i] = &in[i];
    if (!Moves(op, i)) {
      if (in[i].open != nullptr) return Folded();
      continue;
    }
    Ints places = Ints::Filled(in[i].count(), 0);
    std::iota(places.begin(), places.end(), table.rank());
    table.Append(in[i].elements(), 0, places.rank());
    INFER_ASSIGN_OR_RETURN(numbers[i],
                           Fact::OfElements(ElementType::kI64, in[i].shape, Dims::Of(places)));
    operands[i] = &numbers[i];
  }
  INFER_ASSIGN_OR_RETURN(std::vector<Fact> moved, op.Infer({operands}));
  INFER_RETURN_IF_ERROR(Fold(op, {operands}, moved, context));
  return moved[0].value ? Folded(table.Permuted(IntsOf(moved[0].value))) : Folded();
}

}  // namespace

absl::Status FoldOpen(const Op& op, Facts in, std::vector<Fact>& out, BuildContext& context) {
  bool open = false;
  bool known = true;
  for (int i = 0; i < in.size(); ++i) open |= in.has(i) && in[i].open != nullptr;
  if (!open || out.size() != 1 || op.impure() || !IsShortList(out[0])) return absl::OkStatus();
  for (int i = 0; i < in.size(); ++i)
    known &= !in.has(i) || (in[i].is_known() && IsShortList(in[i]));

  Folded elements;
  if (op.As<op::ShapeOf>() != nullptr) {
    elements = in[0].dims();
  } else if (known) {
    elements = FoldArithmetic(op, in, out[0]);
    if (!elements) {
      INFER_ASSIGN_OR_RETURN(elements, FoldMovement(op, in, context));
    }
  }
  if (!elements) return absl::OkStatus();
  for (Dim& element : *elements) {
    using Limits32 = std::numeric_limits<int32_t>;
    if (out[0].type == ElementType::kBool) element = element == 0 ? 0 : 1;
    if (out[0].type == ElementType::kI32 &&
        (element < Limits32::min() || element > Limits32::max()))
      return absl::OkStatus();
  }
  INFER_ASSIGN_OR_RETURN(out[0], Fact::OfElements(out[0].type, out[0].shape, *elements));
  return absl::OkStatus();
}

}  // namespace infer
