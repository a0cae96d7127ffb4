#include "import/keras/ops/type_promotion.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/elements.h"

namespace infer::keras {
namespace {

int KindRank(ElementType type) { return IsFloat(type) ? 2 : static_cast<int>(IsInteger(type)); }

OperandType JoinTypes(OperandType a, OperandType b) {
  using enum ElementType;
  if (KindRank(a.type) != KindRank(b.type)) return KindRank(a.type) > KindRank(b.type) ? a : b;
  if (a.weak || b.weak) return a.weak ? b : a;
  if (a.type > b.type) std::swap(a, b);
  if (a.type == kF16 && b.type == kBf16) return {kF32};
  if (IsUnsigned(a.type) || !IsUnsigned(b.type)) return b;
  // A signed integer, and an unsigned one that is at least as wide.
  if (b.type == kU64) return {kF32, true};
  return {b.type == kU8 ? kI16 : b.type == kU16 ? kI32 : kI64};
}

}  // namespace

ElementType TypeRules::Promoted(std::span<const OperandType> types) const {
  OperandType result = types.front();
  for (const OperandType type : types) result = JoinTypes(result, type);
  if (result.weak) return IsFloat(result.type) ? ElementType::kF32 : ElementType::kI32;
  if (!explicit_64_bits) return result.type == ElementType::kU64 ? ElementType::kU32 : result.type;
  const auto wide = [](OperandType type) { return !type.weak && SizeOf(type.type) == 8; };
  return SizeOf(result.type) == 8 && std::ranges::none_of(types, wide) ? ElementType::kI32
                                                                       : result.type;
}

ElementType TypeRules::Real(ElementType type) const {
  if (IsFloat(type)) return type;
  return explicit_64_bits && SizeOf(type) == 8 ? ElementType::kF64 : ElementType::kF32;
}

ElementType TotalTypeFor(ElementType type) {
  if (type >= ElementType::kI32) return type;
  return IsUnsigned(type) ? ElementType::kU32 : ElementType::kI32;
}

ElementType QuotientTypeFor(ElementType type) {
  if (IsFloat(type)) return type;
  return SizeOf(type) >= 4 ? ElementType::kF64 : ElementType::kF32;
}

double LowestOf(ElementType type) {
  if (IsFloat(type)) return -HighestOf(type);
  if (type == ElementType::kBool || IsUnsigned(type)) return 0;
  return -std::ldexp(1, static_cast<int>(8 * SizeOf(type)) - 1);
}

double HighestOf(ElementType type) {
  if (type == ElementType::kBool) return 1;
  if (type == ElementType::kF64) return std::numeric_limits<double>::max();
  if (IsFloat(type)) {
    return std::ldexp(1 - std::ldexp(1, -SignificantBits(type)),
                      type == ElementType::kF16 ? 16 : 128);
  }
  const double past =
      std::ldexp(1, static_cast<int>(8 * SizeOf(type)) - (IsUnsigned(type) ? 0 : 1));
  return std::min(past - 1, std::nextafter(past, 0));
}

int SignificantBits(ElementType type) {
  if (type == ElementType::kF16) return 11;
  if (type == ElementType::kBf16) return 8;
  return type == ElementType::kF32 ? 24 : 53;
}

}  // namespace infer::keras
