#include "import/keras/input_layer.h"

#include <optional>
#include <string_view>

#include "base/errors.h"
#include "import/keras/inert.h"
#include "import/kit/name_list.h"

namespace infer::keras {

absl::StatusOr<Fact> DeclaredInput(const Layer& layer, const Layer& model) {
  if (layer.is_model() && !layer.children.empty()) return DeclaredInput(layer.children[0], model);
  const Json& config = layer.config();
  // Keras 2 may give a TensorSpec instead, as a list of its shape, type and name.
  const Json& spec = config["type_spec"];
  const Json& parts = Unwrapped(spec["serialized"].Or(spec["config"]));
  const bool dense = spec.is_null() ||
                     spec["type_spec"].Or(spec["spec_name"]).text().ends_with(".TensorSpec") ||
                     spec["spec_name"].text() == "TensorSpec";
  for (const std::string_view flag : {"sparse", "ragged"}) {
    if (config[flag].is_null()) continue;
    if (!IntegerIn(config[flag])) return WrongKind(Part::kOption, flag, "true or false");
  }
  if (layer.Has("sparse") || layer.Has("ragged") || !dense) {
    return Unsupported("input '", layer.name, "' is sparse or ragged");
  }
  const Json& dtype = config["dtype"].Or(parts.at(1));
  // The input of a layer with a mixed policy has the type of its variables.
  const bool mixed = dtype["config"]["name"].Or(dtype).text().starts_with("mixed_");
  const std::optional<ElementType> type = dtype.is_null() || mixed   ? ElementType::kF32
                                          : dtype.text() == "string" ? ElementType::kString
                                                                     : TypeIn(dtype);
  if (!type && dtype.is_string()) {
    return Unsupported("input '", layer.name, "' has the type '", dtype.text(), "'");
  }
  if (!type) return WrongKind(Part::kOption, "dtype", "a type");
  const Json& shape = Unwrapped(config["batch_shape"]
                                    .Or(config["batch_input_shape"])
                                    .Or(parts.at(0))
                                    .Or(model.config()["build_input_shape"]));
  if (shape.is_null()) return Fact::Unranked(*type);
  const std::optional<Ints> dims = IntegersIn(shape);
  if (dims && shape.is_array()) return Fact::Of(*type, *dims);
  return WrongKind(Part::kOption, shape.key(), Cat("a list of sizes, in input '", layer.name, "'"));
}

absl::Status CheckInputOptions(const Layer& input) {
  ReadRecord record;
  for (const Json& option : input.config().items()) {
    const bool read = IsOneOf(option.key(), "batch_shape dtype sparse ragged type_spec");
    if (read || option.is_null() || IsInertOption(input, option.key())) continue;
    record.Expect(Part::kOption, option.key());
  }
  for (const std::string& key : input.strays) record.Expect(Part::kWeight, key);
  return record.Check();
}

Value Conformed(Value value, const Layer& input) {
  const absl::StatusOr<Fact> wanted = DeclaredInput(input, input);
  if (!wanted.ok()) return {Refuse(value.x.builder(), wanted.status())};
  Expr x = Cast(value.x, wanted->type);
  const Fact given = x.fact();
  if (given.ranked && wanted->ranked) {
    if (given.rank() == wanted->rank() + 1 && given.dim(-1) == 1) x = Squeeze(x, {-1});
    if (given.rank() + 1 == wanted->rank() && wanted->dim(-1) == 1) x = Unsqueeze(x, {-1});
  }
  return x.id() == value.x.id() ? value : Value{x, value.mask};
}

}  // namespace infer::keras
