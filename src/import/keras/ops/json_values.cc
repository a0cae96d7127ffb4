#include "import/keras/ops/json_values.h"

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/layer.h"
#include "import/kit/idioms.h"

namespace infer::keras {
namespace {

// False unless the value has exactly this shape.
bool CollectNumbers(const Json& wrapped, std::span<const int64_t> shape,
                    std::vector<const Json*>& numbers) {
  const Json& value = Unwrapped(wrapped);
  if (shape.empty()) {
    numbers.push_back(&value);
    return value.is_number() || value.is_bool();
  }
  if (!value.is_array() || std::ssize(value) != shape[0]) return false;
  for (const Json& item : value.items()) {
    if (!CollectNumbers(item, shape.subspan(1), numbers)) return false;
  }
  return true;
}

}  // namespace

const Json* ScalarIn(const Json& value) {
  const Json& plain = Unwrapped(value);
  if (plain.is_array() && plain.size() == 1) return ScalarIn(plain.at(0));
  return plain.is_number() || plain.is_bool() ? &plain : nullptr;
}

std::optional<int64_t> IntegerIn(const Json& value) {
  const Json* scalar = ScalarIn(value);
  if (scalar == nullptr || scalar->number() != static_cast<double>(scalar->integer())) {
    return std::nullopt;
  }
  return scalar->integer();
}

std::optional<Ints> IntegersIn(const Json& value) {
  const Json& plain = Unwrapped(value);
  Ints values;
  if (plain.is_null()) return values;
  for (const Json& item : plain.is_array() ? plain.items() : std::span(&plain, 1)) {
    const std::optional<int64_t> number = item.is_null() ? kUnknownDim : IntegerIn(item);
    if (!number) return std::nullopt;
    values.push_back(*number);
  }
  return values;
}

std::optional<ElementType> TypeIn(const Json& value) {
  using enum ElementType;
  constexpr std::pair<std::string_view, ElementType> kTypes[] = {
      {"bool", kBool},     {"int8", kI8},     {"uint8", kU8},    {"int16", kI16},
      {"uint16", kU16},    {"int32", kI32},   {"uint32", kU32},  {"int64", kI64},
      {"uint64", kU64},    {"float16", kF16}, {"float32", kF32}, {"float64", kF64},
      {"bfloat16", kBf16}, {"half", kF16},    {"double", kF64},  {"float", kF32}};
  const Json& policy = value["config"];
  std::string_view name = policy["source_name"].Or(policy["name"]).Or(policy).Or(value).text();
  // As in "int8_from_mixed_float16", of a quantised layer.
  if (const size_t from = name.find("_from_"); from != name.npos) name.remove_prefix(from + 6);
  if (name.starts_with("mixed_")) name.remove_prefix(6);
  for (const auto& [known, type] : kTypes) {
    if (name == known) return type;
  }
  return std::nullopt;
}

Expr ConstantIn(Builder& builder, const Json& value, ElementType type) {
  Shape shape;
  const Json* level = &Unwrapped(value);
  for (; level->is_array(); level = &Unwrapped(level->at(0))) shape.push_back(std::ssize(*level));
  std::vector<const Json*> numbers;
  if (!CollectNumbers(value, shape, numbers)) {
    return Refuse(builder, Invalid("an argument is missing, or is no number or array"));
  }
  absl::StatusOr<Tensor> tensor = builder.budget().Allocate(type, shape);
  for (int64_t i = 0; tensor.ok() && i < std::ssize(numbers); ++i) {
    if (numbers[i]->is_integer() && IsInteger(type)) {
      StoreInteger(type, tensor->mutable_data(), i, numbers[i]->integer());
    } else {
      StoreReal(type, tensor->mutable_data(), i, numbers[i]->number());
    }
  }
  return {builder, builder.Constant(tensor)};
}

}  // namespace infer::keras
