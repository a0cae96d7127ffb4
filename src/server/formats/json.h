#ifndef INFER_SRC_SERVER_FORMATS_JSON_H_
#define INFER_SRC_SERVER_FORMATS_JSON_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace infer::server {

inline constexpr int kMaxJsonDepth = 64;

// A value in a parsed document, where all lie in one array in the order of the text. A number
// stays text until its type is known, so that it is rounded once.
class Json {
 public:
  enum class Kind : uint8_t { kNull, kFalse, kTrue, kNumber, kString, kArray, kObject };

  class Iterator {
   public:
    Iterator(const Json* at, bool keyed) : at_(at), keyed_(keyed) {}
    const Json& operator*() const { return *at_; }
    void operator++() { at_ = &at_[keyed_ ? 1 : 0].after(); }
    bool operator==(const Iterator& other) const { return at_ == other.at_; }

   private:
    const Json* at_;
    bool keyed_;
  };

  Kind kind() const { return kind_; }
  bool is_array() const { return kind_ == Kind::kArray; }
  bool is_object() const { return kind_ == Kind::kObject; }
  bool is_string() const { return kind_ == Kind::kString; }
  // Of a number or a string.
  std::string_view text() const { return {text_, size_}; }
  // An array's items, or an object's members.
  int64_t size() const { return size_; }
  // The values within it at any depth, and itself.
  int64_t extent() const { return kind_ >= Kind::kArray ? extent_ : 1; }

  // An array's items, or an object's keys.
  Iterator begin() const { return {this + 1, is_object()}; }
  Iterator end() const { return {&after(), is_object()}; }
  // Of a key.
  const Json& value() const { return this[1]; }
  // Null unless this is an object with that key.
  const Json* Find(std::string_view key) const;

  // For a message: a short value as it is, and any other by its kind.
  std::string Describe() const;

 private:
  friend class JsonTape;

  const Json& after() const { return this[extent()]; }

  Kind kind_ = Kind::kNull;
  uint32_t size_ = 0;
  union {
    const char* text_;
    int64_t extent_;
  };
};

// The first value is the root, which must be an object. NaN and Infinity are numbers. Strings are
// unescaped within `text`, which must last. The values take at most `most_bytes`.
absl::StatusOr<std::vector<Json>> ParseJson(std::string& text, int64_t most_bytes);

// `text` must be UTF-8.
void AppendQuoted(std::string& out, std::string_view text);
// Any other is first made legible.
std::string Quoted(std::string_view text);

// `append` adds one item to `out`.
template <typename Items, typename Append>
void AppendJsonList(std::string& out, const Items& items, Append append) {
  out += '[';
  for (const char* comma = ""; const auto& item : items) {
    out += std::exchange(comma, ",");
    append(item);
  }
  out += ']';
}

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_FORMATS_JSON_H_
