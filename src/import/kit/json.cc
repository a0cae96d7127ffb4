#include "import/kit/json.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "nlohmann/json.hpp"

namespace infer {
namespace {

// One model within another takes this many levels of JSON, at most.
constexpr size_t kLevelsPerNesting = 8;

// Valid JSON that no writer gives, to stand for Python's two words while the text is parsed.
constexpr std::string_view kInfinityText = "1.0E+00000";
constexpr std::string_view kNanText = "0.0E+00000";

std::string WithoutPythonNumbers(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = text.substr(i);
    if (!quoted && rest.starts_with("Infinity")) {
      out += kInfinityText;
      i += 7;
    } else if (!quoted && rest.starts_with("NaN")) {
      out += kNanText;
      i += 2;
    } else if (quoted && text[i] == '\\') {
      out += rest.substr(0, 2);
      ++i;
    } else {
      quoted = quoted != (text[i] == '"');
      out += text[i];
    }
  }
  return out;
}

}  // namespace

// Takes nlohmann's events, whose names these methods have.
class JsonReader {
 public:
  explicit JsonReader(Budget& budget) : budget_(budget), open_(1) {}

  bool null() { return Add({}); }
  bool boolean(bool value) { return AddNumber(Json::Kind::kBool, value ? 1 : 0, value ? 1 : 0); }
  bool number_integer(int64_t value) {
    return AddNumber(Json::Kind::kNumber, static_cast<double>(value), value, true);
  }
  bool number_unsigned(uint64_t value) {
    return AddNumber(Json::Kind::kNumber, static_cast<double>(value), static_cast<int64_t>(value),
                     true);
  }
  bool number_float(double value, const std::string& text) {
    using Limits = std::numeric_limits<double>;
    if (text.ends_with(kInfinityText)) value = std::copysign(Limits::infinity(), value);
    if (text.ends_with(kNanText)) value = Limits::quiet_NaN();
    return AddNumber(Json::Kind::kNumber, value, LoadInteger(ElementType::kF64, &value, 0));
  }
  bool string(std::string& text) {
    Json value;
    value.kind_ = Json::Kind::kString;
    value.text_ = text;
    return Add(std::move(value));
  }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool key(std::string& key) {
    key_ = key;
    return true;
  }
  bool start_object(size_t /*size*/) { return Open(Json::Kind::kObject); }
  bool start_array(size_t /*size*/) { return Open(Json::Kind::kArray); }
  bool end_object() {
    std::ranges::stable_sort(open_.back().items_, {}, &Json::key_);
    return end_array();
  }
  bool end_array() {
    Json value = std::move(open_.back());
    open_.pop_back();
    key_ = std::move(value.key_);
    return Add(std::move(value));
  }
  bool parse_error(size_t position, const std::string& /*token*/, const std::exception& /*error*/) {
    status_ = Invalid("the JSON is damaged at byte ", position);
    return false;
  }

  absl::StatusOr<Json> Finish() {
    INFER_RETURN_IF_ERROR(status_);
    return std::move(open_.front().items_.front());
  }

 private:
  bool Open(Json::Kind kind) {
    open_.emplace_back().kind_ = kind;
    open_.back().key_ = std::exchange(key_, {});
    status_ = budget_.CheckNesting(static_cast<int64_t>(open_.size() / kLevelsPerNesting));
    return status_.ok();
  }
  bool AddNumber(Json::Kind kind, double number, int64_t integer, bool is_integer = false) {
    Json value;
    value.is_integer_ = is_integer;
    value.kind_ = kind;
    value.number_ = number;
    value.integer_ = integer;
    return Add(std::move(value));
  }
  bool Add(Json value) {
    status_ = budget_.ChargeBytes(sizeof(Json) + key_.size() + value.text_.size());
    value.key_ = std::exchange(key_, {});
    open_.back().items_.push_back(std::move(value));
    return status_.ok();
  }

  Budget& budget_;
  std::vector<Json> open_;  // The first only receives the document.
  std::string key_;
  absl::Status status_;
};

absl::StatusOr<Json> Json::Parse(std::string_view text, Budget& budget) {
  INFER_RETURN_IF_ERROR(budget.CheckBytes(text.size()));
  JsonReader reader(budget);
  nlohmann::json::sax_parse(WithoutPythonNumbers(text), &reader);
  return reader.Finish();
}

const Json& Json::Null() {
  static const Json null;
  return null;
}

const Json& Json::operator[](std::string_view key) const {
  if (!is_object()) return Null();
  // Of several with one key the last counts, as in Python and JavaScript.
  const auto after = std::ranges::upper_bound(items_, key, std::less<>(), &Json::key_);
  return after != items_.begin() && after[-1].key_ == key ? after[-1] : Null();
}

}  // namespace infer
