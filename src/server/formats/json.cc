#include "server/formats/json.h"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/errors.h"
#include "server/log.h"

namespace infer::server {

// Takes RapidJSON's events.
class JsonTape : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonTape> {
 public:
  JsonTape(size_t text_bytes, int64_t most_bytes) : most_(most_bytes / sizeof(Json)) {
    values_.reserve(std::min(most_, text_bytes / 2 + 1));
  }

  bool Null() { return Add(Json::Kind::kNull); }
  bool Bool(bool truth) { return Add(truth ? Json::Kind::kTrue : Json::Kind::kFalse); }
  bool RawNumber(const char* text, uint32_t size, bool /*copy*/) {
    return Add(Json::Kind::kNumber, text, size);
  }
  bool String(const char* text, uint32_t size, bool /*copy*/) {
    return Add(Json::Kind::kString, text, size);
  }
  bool StartArray() { return Open(Json::Kind::kArray); }
  bool StartObject() { return Open(Json::Kind::kObject); }
  bool EndArray(uint32_t size) { return Close(size); }
  bool EndObject(uint32_t size) { return Close(size); }

  absl::Status PassedLimit() const {
    if (depth_ == kMaxJsonDepth) return Invalid("the JSON nests deeper than ", kMaxJsonDepth);
    return Exhausted("the JSON has more than ", most_,
                     " values, which is a sixteenth of --max_tensor_bytes");
  }
  std::vector<Json>& values() { return values_; }

 private:
  bool Add(Json::Kind kind, const char* text = nullptr, uint32_t size = 0) {
    if (values_.size() == most_) return false;
    Json& value = values_.emplace_back();
    value.kind_ = kind;
    value.size_ = size;
    value.text_ = text;
    return true;
  }
  bool Open(Json::Kind kind) {
    if (depth_ == kMaxJsonDepth) return false;
    open_[depth_++] = values_.size();
    return Add(kind);
  }
  bool Close(uint32_t size) {
    const size_t start = open_[--depth_];
    values_[start].size_ = size;
    values_[start].extent_ = static_cast<int64_t>(values_.size() - start);
    return true;
  }

  const size_t most_;
  std::vector<Json> values_;
  std::array<size_t, kMaxJsonDepth> open_;
  int depth_ = 0;
};

namespace {

struct AppendingStream {
  using Ch = char;
  void Put(char c) { out.push_back(c); }
  void Flush() {}
  std::string& out;
};

}  // namespace

const Json* Json::Find(std::string_view key) const {
  if (!is_object()) return nullptr;
  for (const Json& name : *this) {
    if (name.text() == key) return &name.value();
  }
  return nullptr;
}

std::string Json::Describe() const {
  constexpr size_t kShown = 40;
  if (kind_ == Kind::kNumber || is_string()) {
    const char* quote = is_string() ? "\"" : "";
    return Cat(quote, text().substr(0, kShown), size_ > kShown ? "..." : "", quote);
  }
  if (is_array()) return Cat("a list of ", size_);
  return is_object() ? "an object" : std::array{"null", "false", "true"}[static_cast<int>(kind_)];
}

absl::StatusOr<std::vector<Json>> ParseJson(std::string& text, int64_t most_bytes) {
  constexpr unsigned kOptions = rapidjson::kParseInsituFlag | rapidjson::kParseNanAndInfFlag |
                                rapidjson::kParseNumbersAsStringsFlag;
  const size_t mark = text.starts_with("\xef\xbb\xbf") ? 3 : 0;
  JsonTape tape(text.size(), most_bytes);
  rapidjson::InsituStringStream stream(text.data() + mark);
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kOptions>(stream, tape);
  if (result.Code() == rapidjson::kParseErrorTermination) return tape.PassedLimit();
  if (result.IsError()) {
    return Invalid("the JSON is malformed at byte ", mark + result.Offset(), ": ",
                   rapidjson::GetParseError_En(result.Code()));
  }
  if (!tape.values()[0].is_object())
    return Invalid("the JSON is ", tape.values()[0].Describe(), "; expected an object");
  return std::move(tape.values());
}

void AppendQuoted(std::string& out, std::string_view text) {
  AppendingStream stream = {out};
  rapidjson::Writer(stream).String(text.empty() ? "" : text.data(),
                                   static_cast<uint32_t>(text.size()));
}

std::string Quoted(std::string_view text) {
  std::string out;
  AppendQuoted(out, IsUtf8(text) ? text : std::string_view(Legible(text)));
  return out;
}

}  // namespace infer::server
