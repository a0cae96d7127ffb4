#ifndef INFER_OPS_FIELDS_H_
#define INFER_OPS_FIELDS_H_

#include <concepts>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>

// Follows the fields of an op, or of a struct inside one, and names them in order. It does not
// compile if one is left out. An op's text comes from this, and two ops are equal if their texts
// are.
#define INFER_FIELDS(...)                               \
  void AppendFields(std::string& infer_text) const {    \
    const auto& [__VA_ARGS__] = *this;                  \
    AppendNamed(infer_text, #__VA_ARGS__, __VA_ARGS__); \
  }

namespace infer {

template <typename T>
concept HasFields = requires(const T& value, std::string& text) { value.AppendFields(text); };

// With enough digits to tell any two apart.
void AppendFloat(std::string& text, float value);

template <typename T>
void AppendValue(std::string& text, const T& value) {
  if constexpr (HasFields<T>) {
    text += '{';
    value.AppendFields(text);
    text += '}';
  } else if constexpr (std::same_as<T, float>) {
    AppendFloat(text, value);
  } else if constexpr (std::integral<T>) {
    text += std::to_string(value);
  } else if constexpr (requires { NameOf(value); }) {
    text += NameOf(value);
  } else if constexpr (std::is_enum_v<T>) {
    text += std::to_string(static_cast<int>(value));
  } else if constexpr (std::ranges::range<T>) {
    text += '[';
    for (const auto& item : value) {
      if (text.back() != '[') text += ',';
      AppendValue(text, item);
    }
    text += ']';
  } else if constexpr (requires { value.has_value(); }) {
    value ? AppendValue(text, *value) : void(text += "none");
  } else if constexpr (requires { value.index(); }) {
    std::visit([&](const auto& op) { AppendValue(text += op.kName, op); }, value);
  } else if constexpr (!std::is_empty_v<T>) {
    text += ToString(value);
  }
}

// `names` is "first, second".
template <typename First, typename... Rest>
void AppendNamed(std::string& text, std::string_view names, const First& first,
                 const Rest&... rest) {
  const size_t comma = names.find(',');
  text.append(names.substr(0, comma)) += '=';
  AppendValue(text, first);
  if constexpr (sizeof...(Rest) > 0) AppendNamed(text += ", ", names.substr(comma + 2), rest...);
}

}  // namespace infer

#endif  // INFER_OPS_FIELDS_H_
