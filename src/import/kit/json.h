#ifndef INFER_SRC_IMPORT_KIT_JSON_H_
#define INFER_SRC_IMPORT_KIT_JSON_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/budget.h"

namespace infer {

// A parsed JSON value. Asking for what is not there gives null, zero or nothing, so a path can be
// followed without a check at each step.
class Json {
 public:
  enum class Kind : uint8_t { kNull, kBool, kNumber, kString, kArray, kObject };

  // Also reads Infinity and NaN, which Python writes. Memory and depth count against the budget.
  static absl::StatusOr<Json> Parse(std::string_view text, Budget& budget);
  static const Json& Null();

  bool is_null() const { return kind_ == Kind::kNull; }
  bool is_bool() const { return kind_ == Kind::kBool; }
  bool is_number() const { return kind_ == Kind::kNumber; }
  // A number written with no point and no exponent, which to Python is an int.
  bool is_integer() const { return is_integer_; }
  bool is_string() const { return kind_ == Kind::kString; }
  bool is_array() const { return kind_ == Kind::kArray; }
  bool is_object() const { return kind_ == Kind::kObject; }

  // A bool counts as 0 or 1.
  double number() const { return number_; }
  int64_t integer() const { return integer_; }
  const std::string& text() const { return text_; }

  // An array's items, or an object's values in the order of their sorted keys.
  std::span<const Json> items() const { return items_; }
  size_t size() const { return items_.size(); }
  // Its key in the enclosing object.
  const std::string& key() const { return key_; }

  const Json& at(size_t index) const { return index < size() ? items_[index] : Null(); }
  const Json& operator[](std::string_view key) const;
  bool has(std::string_view key) const { return &(*this)[key] != &Null(); }
  const Json& Or(const Json& other) const { return is_null() ? other : *this; }

 private:
  friend class JsonReader;

  Kind kind_ = Kind::kNull;
  bool is_integer_ = false;
  double number_ = 0;
  int64_t integer_ = 0;
  std::string key_;
  std::string text_;
  std::vector<Json> items_;
};

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_JSON_H_
