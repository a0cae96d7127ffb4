#include "server/formats/text_proto.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include "absl/strings/strip.h"
#include "base/errors.h"
#include "base/whole_file.h"

namespace infer::server {
namespace {

struct FirstTextError final : google::protobuf::io::ErrorCollector {
  void AddError(int line, int /*column*/, const std::string& message) override {
    if (text.empty()) text = Cat("line ", line + 1, ": ", message);
  }
  std::string text;
};

}  // namespace

absl::Status ReadTextProto(const std::string& path, google::protobuf::Message& message) {
  INFER_ASSIGN_OR_RETURN(const std::string text, ReadWholeFile(path));
  if (text.find('\0') != std::string::npos)
    return Invalid(path, " is binary or UTF-16; save it as text, in UTF-8");
  FirstTextError error;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  if (parser.ParseFromString(std::string(absl::StripPrefix(text, "\xef\xbb\xbf")), &message))
    return absl::OkStatus();
  return Invalid(path, ", ", error.text);
}

}  // namespace infer::server
