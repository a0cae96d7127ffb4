#include "import/keras/ops/layer_call.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"

namespace infer::keras {
namespace {

void FlattenNumbers(const Json& value, std::vector<double>& numbers) {
  if (!value.is_array()) numbers.push_back(value.number());
  for (const Json& item : value.items()) FlattenNumbers(Unwrapped(item), numbers);
}

}  // namespace

LayerCall::LayerCall(Translation& translation, const Call& call, const KnownValues& known)
    : translation_(&translation), layer_(call.layer), call_(&call), known_(&known) {
  for (const std::string_view name : {"inputs", "sequences", "query", "x"}) {
    if (inputs_.empty()) inputs_ = ValuesOf(ArgumentAt(0, name));
  }
  const Argument mask = Keyword("mask");
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Argument& own = i < mask.items.size() ? mask.items[i] : mask;
    if (own.is_tensor) inputs_[i].mask = Cast(ValueOf(own).x, ElementType::kBool);
  }
}

LayerCall LayerCall::Inner(const Layer& layer, Values inputs) const {
  static const Call no_arguments;
  LayerCall inner = *this;
  inner.layer_ = &layer;
  inner.call_ = &no_arguments;
  inner.inputs_ = std::move(inputs);
  return inner;
}

Value LayerCall::input(size_t index) const {
  if (index < inputs_.size()) return inputs_[index];
  return {Refuse(Invalid("it has only ", inputs_.size(), " inputs"))};
}

ElementType LayerCall::real_type() const {
  return TypeIn(Option("dtype")) == ElementType::kF64 ? ElementType::kF64 : ElementType::kF32;
}

Argument LayerCall::ArgumentAt(size_t position, std::string_view name) const {
  if (position < call_->positional.size()) return call_->positional[position];
  const auto found = call_->keywords.find(name);
  return found != call_->keywords.end() ? found->second : Argument{.json = &Option(name)};
}

Values LayerCall::ValuesOf(const Argument& argument) const {
  Values values;
  for (const TensorRef tensor : argument.Tensors()) {
    const auto found = known_->find(tensor);
    values.push_back(found != known_->end()
                         ? found->second
                         : Value{Refuse(Invalid("it reads a result that does not exist"))});
  }
  return values;
}

Value LayerCall::ValueOf(const Argument& argument) const {
  const Values values = ValuesOf(argument);
  return values.empty() ? Value() : values[0];
}

double LayerCall::Number(std::string_view name, double usual) const {
  return Option(name).is_number() ? Option(name).number() : usual;
}

int LayerCall::spatial() const {
  const auto digit = std::ranges::find_if(type(), absl::ascii_isdigit);
  return digit == type().end() ? 2 : *digit - '0';
}

Ints LayerCall::PerAxis(std::string_view name) const {
  const Ints values = IntsIn(Option(name));
  if (values.size() == 1) return Ints::Filled(spatial(), values[0]);
  if (values.empty() || values.rank() == spatial()) return values;
  Refuse(Invalid(name, " cannot be ", values));
  return {};
}

Expr LayerCall::Weight(std::string_view name, std::string_view part) const {
  for (const keras::Weight& weight : layer_->weights) {
    if (weight.name != name || weight.part != part) continue;
    if (weight.key.empty()) {
      return Refuse(Invalid("the file lacks its ", name, ", or has other weights than its ",
                            "configuration implies, as a quantised layer does"));
    }
    Expr& value = translation_->weights[weight.key];
    if (!value) value = {builder(), builder().Constant(translation_->read_weight(weight.key))};
    return Cast(value, real_type());
  }
  return {builder(), kNoValue};
}

Ints IntsIn(const Json& value) {
  if (value.is_number()) return {value.integer()};
  Ints values;
  for (const Json& item : Unwrapped(value).items()) {
    values.push_back(item.is_null() ? kUnknownDim : item.integer());
  }
  return values;
}

Expr ConstantIn(Builder& builder, const Json& value, ElementType type) {
  Shape shape;
  const Json* level = &Unwrapped(value);
  for (; level->is_array(); level = &Unwrapped(level->at(0))) shape.push_back(std::ssize(*level));
  std::vector<double> numbers;
  FlattenNumbers(Unwrapped(value), numbers);
  const absl::StatusOr<int64_t> count = CheckedCount(shape);
  if (!count.ok() || *count != std::ssize(numbers) ||
      (*count > 0 && !level->is_number() && !level->is_bool())) {
    return Refuse(builder, Invalid("an argument is missing, or is no number or array"));
  }
  absl::StatusOr<Tensor> tensor = builder.budget().Allocate(type, shape);
  for (int64_t i = 0; tensor.ok() && i < *count; ++i) {
    StoreReal(type, tensor->mutable_data(), i, numbers[i]);
  }
  return {builder, builder.Constant(tensor)};
}

std::optional<ElementType> TypeIn(const Json& value) {
  using enum ElementType;
  constexpr std::pair<std::string_view, ElementType> kTypes[] = {
      {"bool", kBool},   {"int8", kI8},     {"uint8", kU8},     {"int16", kI16},  {"uint16", kU16},
      {"int32", kI32},   {"uint32", kU32},  {"int64", kI64},    {"uint64", kU64}, {"float16", kF16},
      {"float32", kF32}, {"float64", kF64}, {"bfloat16", kBf16}};
  const std::string& name = value["config"]["name"].Or(value).text();
  for (const auto& [known, type] : kTypes) {
    if (name == known) return type;
  }
  return std::nullopt;
}

}  // namespace infer::keras
