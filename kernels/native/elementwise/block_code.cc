#include "kernels/native/elementwise/block_code.h"

#include <algorithm>

#include "base/elements.h"

namespace infer {
namespace {

constexpr double kPlainCycles = 0.25;

// The type whose loops do the arithmetic of `type`.
ElementType ComputedAs(ElementType type) {
  using enum ElementType;
  if (type == kF16 || type == kBf16) return kF32;
  if (type == kI8 || type == kI16 || type == kU16) return kI32;
  return type == kU32 ? kI64 : type;
}

}  // namespace

bool BlockCode::Loop::Run(const void* const* values, void* out, int64_t count) const {
  if (typed != nullptr)
    return typed(
        {{values[operands[0]], values[operands[1]], values[operands[2]]}, out, count, &function});
  const auto* a = static_cast<const float*>(values[operands[0]]);
  const auto* b = static_cast<const float*>(values[operands[1]]);
  if (binary != nullptr) binary({a, 0, false}, {b, 0, false}, static_cast<float*>(out), count, 1);
  if (unary != nullptr) unary(function, a, static_cast<float*>(out), count, 1, 0);
  if (power != nullptr) power(a, b, static_cast<float*>(out), count);
  return true;
}

int BlockCode::AddOperand(ElementType type) {
  types_[values_] = type;
  return values_++;
}

int BlockCode::Append(Loop loop, const Ints& operands, ElementType type, double cycles) {
  if (std::ranges::min(operands) < 0 || (loop.typed == nullptr && loop.unary == nullptr &&
                                         loop.binary == nullptr && loop.power == nullptr))
    return -1;
  for (int i = 0; i < 3; ++i) loop.operands[i] = operands[std::min(i, operands.rank() - 1)];
  loop.result = AddOperand(type);
  loops_.push_back(loop);
  cycles_ += cycles;
  return loop.result;
}

int BlockCode::Cast(int value, ElementType to) {
  using enum ElementType;
  if (value < 0 || types_[value] == to) return value;
  const ElementType from = types_[value];
  if (const simd::TypedLoop direct = simd::TypedLoopsFor(isa_).cast(from, to))
    return Append({.typed = direct}, {value}, to, kPlainCycles);
  // Through f32, unless that would round twice.
  const bool exact = SizeOf(from) <= 2 || (to == kF16 && IsInteger(from));
  return from != kF32 && to != kF32 && exact ? Cast(Cast(value, kF32), to) : -1;
}

int BlockCode::AddUnary(const op::Activation& function, int x) {
  const ElementType type = types_[x];
  const ElementType wide = ComputedAs(type);
  // The bounds saturate to the type itself.
  if (function.kind == op::UnaryKind::kClamp && wide != type && IsInteger(type)) return -1;
  Loop loop = {.function = function};
  if (wide == ElementType::kF32) {
    loop.unary = simd::UnaryRoutineFor(isa_, function.kind);
  } else {
    loop.typed = simd::TypedLoopsFor(isa_).unary(function.kind, wide);
  }
  const bool plain = function.kind <= op::UnaryKind::kLeakyRelu || loop.unary == nullptr;
  return Append(loop, {Cast(x, wide)}, wide, plain ? kPlainCycles : 1.5);
}

int BlockCode::AddBinary(op::BinaryKind kind, int a, int b) {
  using enum op::BinaryKind;
  if (types_[a] != types_[b]) return -1;
  const ElementType wide = ComputedAs(types_[a]);
  Loop loop = {.typed = simd::TypedLoopsFor(isa_).binary(kind, wide)};
  if (wide == ElementType::kF32) loop.binary = simd::BinaryRoutineFor(isa_, kind);
  if (wide == ElementType::kF32 && kind == kPow) loop.power = simd::PowerRoutineFor(isa_);
  const bool slow =
      kind == kPow || kind == kMod || kind == kFmod || (kind == kDiv && IsInteger(wide));
  return Append(loop, {Cast(a, wide), Cast(b, wide)}, kind >= kEqual ? ElementType::kBool : wide,
                slow ? 12 : kPlainCycles);
}

int BlockCode::AddMultiplyAdd(const Ints& operands) {
  return Append({.typed = simd::TypedLoopsFor(isa_).multiply_add}, operands, ElementType::kF32,
                kPlainCycles);
}

int BlockCode::Add(const Op& op, const Ints& operands, ElementType type) {
  const auto at = [&](int index) { return static_cast<int>(operands[index]); };
  if (const auto* unary = op.As<op::Unary>()) return Cast(AddUnary(unary->function, at(0)), type);
  if (const auto* binary = op.As<op::Binary>())
    return Cast(AddBinary(binary->kind, at(0), at(1)), type);
  if (op.As<op::Select>() != nullptr)
    return Append({.typed = simd::TypedLoopsFor(isa_).select(type)}, operands, type, kPlainCycles);
  return op.As<op::Cast>() != nullptr && types_[at(0)] != type ? Cast(at(0), type) : -1;
}

}  // namespace infer
