#include "server/formats/json_tensor.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <concepts>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "base/elements.h"
#include "base/errors.h"
#include "server/log.h"

namespace infer::server {
namespace {

template <typename T>
bool ParseNumber(const Json& value, T& out) {
  if (value.kind() != Json::Kind::kNumber) return false;
  const std::string_view text = value.text();
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), out);
  if constexpr (std::floating_point<T>) {
    // It is to become zero or an infinity.
    if (double real = 0; error == std::errc::result_out_of_range &&
                         absl::SimpleAtod({text.data(), text.size()}, &real)) {
      out = static_cast<T>(real);
      return true;
    }
  }
  return error == std::errc() && end == text.data() + text.size();
}

absl::Status NoValueOf(ElementType type, const Json& value) {
  return Invalid(value.Describe(), " is no value of ", type);
}

template <typename T>
absl::Status ReadElement(const Json& value, T& out, TensorRoom& room) {
  bool read = false;
  if constexpr (std::same_as<T, std::string_view>) {
    INFER_ASSIGN_OR_RETURN(out, BytesOfJson(value, room));
    read = true;
  } else if constexpr (std::same_as<T, bool>) {
    out = value.kind() == Json::Kind::kTrue;
    read = out || value.kind() == Json::Kind::kFalse;
  } else if constexpr (Half<T>) {
    double real = 0;
    read = ParseNumber(value, real);
    StoreReal(ElementTypeOf<T>(), &out, 0, real);
  } else {
    read = ParseNumber(value, out);
  }
  return read ? absl::OkStatus() : NoValueOf(ElementTypeOf<T>(), value);
}

template <typename T>
absl::Status ReadNested(const Json& value, std::span<const int64_t> shape, T*& next,
                        TensorRoom& room) {
  if (shape.empty()) return ReadElement(value, *next++, room);
  if (!value.is_array() || value.size() != shape[0])
    return Invalid("expected a list of ", shape[0], ", not ", value.Describe());
  for (const Json& item : value) {
    INFER_RETURN_IF_ERROR(shape.size() == 1 ? ReadElement(item, *next++, room)
                                            : ReadNested(item, shape.subspan(1), next, room));
  }
  return absl::OkStatus();
}

template <typename T>
void AppendNumber(std::string& out, T value) {
  if constexpr (std::floating_point<T>) {
    if (!std::isfinite(value)) {
      out += std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
      return;
    }
  }
  char digits[32];
  const std::string_view text(digits, std::to_chars(digits, std::end(digits), value).ptr);
  out += text;
  if (std::floating_point<T> &&
      std::ranges::none_of(text, [](char c) { return c == '.' || c == 'e'; }))
    out += ".0";
}

template <typename T>
void AppendNested(std::string& out, std::span<const int64_t> shape, const T*& next, bool base64) {
  if (!shape.empty()) {
    out += '[';
    for (int64_t i = 0; i < shape[0]; ++i) {
      if (i > 0) out += ',';
      AppendNested(out, shape.subspan(1), next, base64);
    }
    out += ']';
  } else if constexpr (std::same_as<T, std::string_view>) {
    AppendJsonBytes(out, *next++, base64);
  } else if constexpr (std::same_as<T, bool>) {
    out += *next++ ? "true" : "false";
  } else if constexpr (Half<T>) {
    AppendNumber(out, ToFloat(*next++));
  } else {
    AppendNumber(out, *next++);
  }
}

}  // namespace

bool IsBase64(const Json& value) {
  const Json* text = value.size() == 1 ? value.Find("b64") : nullptr;
  return text != nullptr && text->is_string();
}

absl::StatusOr<std::string_view> BytesOfJson(const Json& value, TensorRoom& room) {
  if (value.is_string()) return value.text();
  if (!IsBase64(value)) return NoValueOf(ElementType::kString, value);
  const Json& text = *value.Find("b64");
  const absl::string_view code(text.text().data(), text.text().size());
  std::string bytes;
  if (!absl::Base64Unescape(code, &bytes) && !absl::WebSafeBase64Unescape(code, &bytes))
    return Invalid(text.Describe(), " is not base64");
  return room.Keep(std::move(bytes));
}

absl::StatusOr<int64_t> IntegerOfJson(const Json& value) {
  if (int64_t number = 0; ParseNumber(value, number)) return number;
  return NoValueOf(ElementType::kI64, value);
}

absl::StatusOr<float> FloatOfJson(const Json& value) {
  if (float number = 0; ParseNumber(value, number)) return number;
  return NoValueOf(ElementType::kF32, value);
}

Shape ShapeOfJson(const Json& value) {
  Shape shape;
  for (const Json* list = &value; list->is_array(); list = &*list->begin()) {
    shape.push_back(list->size());
    if (list->size() == 0) break;
  }
  return shape;
}

absl::Status ReadJsonElements(const Json& value, std::span<const int64_t> shape, Tensor& tensor,
                              int64_t first, TensorRoom& room) {
  return WithElement(tensor.type(), [&]<typename T>(std::type_identity<T>) {
    T* next = tensor.mutable_values<T>().data() + first;
    return ReadNested(value, shape, next, room);
  });
}

void AppendJsonReal(std::string& out, float value) { AppendNumber(out, value); }

void AppendJsonBytes(std::string& out, std::string_view bytes, bool base64) {
  if (!base64 && IsUtf8(bytes)) return AppendQuoted(out, bytes);
  out += Cat(R"({"b64":")", absl::Base64Escape({bytes.data(), bytes.size()}), R"("})");
}

void AppendJsonElements(std::string& out, const TensorView& tensor, std::span<const int64_t> shape,
                        int64_t first, bool base64) {
  WithElement(tensor.type, [&]<typename T>(std::type_identity<T>) {
    const T* next = static_cast<const T*>(tensor.data) + first;
    AppendNested(out, shape, next, base64);
  });
}

}  // namespace infer::server
