#include "import/keras/hdf5/array_type.h"

#include <array>

#include "base/sizes.h"

namespace infer::keras::hdf5 {
namespace {

enum TypeClass : uint8_t {
  kFixedPoint = 0,
  kFloatingPoint = 1,
  kString = 3,
  kOpaque = 5,
  kEnumerated = 8,
  kVariableLength = 9,
};

std::optional<ElementType> IntegerOf(uint64_t size, bool is_signed) {
  using enum ElementType;
  for (const ElementType type :
       is_signed ? std::array{kI8, kI16, kI32, kI64} : std::array{kU8, kU16, kU32, kU64}) {
    if (SizeOf(type) == size) return type;
  }
  return std::nullopt;
}

std::optional<ElementType> RealOf(uint64_t size, Cursor fields) {
  using enum ElementType;
  const uint64_t exponent_at = fields.Number(1);
  const uint64_t exponent = fields.Number(1);
  const uint64_t mantissa_at = fields.Number(1);
  const uint64_t mantissa = fields.Number(1);
  const uint64_t bias = fields.Number(4);
  for (const auto& [type, bits] :
       {std::pair(kF16, 5U), std::pair(kBf16, 8U), std::pair(kF32, 8U), std::pair(kF64, 11U)}) {
    if (SizeOf(type) == size && exponent == bits && mantissa == 8 * size - 1 - bits &&
        exponent_at == mantissa && mantissa_at == 0 && bias == (1U << (bits - 1)) - 1) {
      return type;
    }
  }
  return std::nullopt;
}

}  // namespace

Datatype ReadDatatype(Cursor message) {
  const uint64_t kind = message.Number(1) & 15;
  const uint64_t bits = message.Number(3);
  Datatype type = {.size = message.Number(4)};
  message.Check(type.size > 0);
  if (kind == kFixedPoint || kind == kFloatingPoint) {
    type.big_endian = (bits & 1) != 0;
    const uint64_t offset = message.Number(2);
    if (offset != 0 || message.Number(2) != 8 * type.size) return type;
    type.number =
        kind == kFixedPoint ? IntegerOf(type.size, (bits & 8) != 0) : RealOf(type.size, message);
  }
  // Keras writes bfloat16 as opaque pairs of bytes, and h5py a bool as an enumeration of two.
  if (kind == kOpaque && type.size == 2) type.number = ElementType::kBf16;
  if (kind == kEnumerated && type.size == 1 && bits == 2) type.number = ElementType::kBool;
  type.fixed_string = kind == kString;
  type.variable_string = kind == kVariableLength && (bits & 15) == 1;
  return type;
}

Dataspace ReadDataspace(Cursor message) {
  constexpr uint64_t kMostDimensions = 32;
  const uint64_t version = message.Number(1);
  const uint64_t rank = message.Number(1);
  const bool may_grow = (message.Number(1) & 1) != 0;
  const bool null = message.Number(1) == 2 && version == 2;
  message.Check((version == 1 || version == 2) && rank <= kMostDimensions);
  if (version == 1) message.Skip(4);
  Dataspace space;
  for (uint64_t i = 0; i < rank; ++i) space.shape.push_back(static_cast<int64_t>(message.Length()));
  const absl::StatusOr<int64_t> count = CheckedCount(space.shape);
  Must(count.status());
  space.count = null ? 0 : *count;
  for (const uint64_t dim : space.shape) {
    space.largest.push_back(may_grow ? message.Length() : dim);
    message.Check(space.largest.back() >= dim);
  }
  return space;
}

}  // namespace infer::keras::hdf5
