#include "base/printable.h"

#include <cstddef>

#include "absl/strings/str_cat.h"

namespace infer {
namespace {

// The bytes of such a character at the start of the text, in UTF-8; or 0.
size_t ControlBytes(std::string_view text) {
  const auto within = [&](std::string_view first, std::string_view last) {
    const std::string_view start = text.substr(0, last.size());
    return start >= first && start <= last && start.size() == last.size();
  };
  if (within("", "\x1f") || text[0] == '\x7f') return 1;
  if (within("\xc2\x80", "\xc2\x9f")) return 2;
  return within("\xe2\x80\xa8", "\xe2\x80\xae") || within("\xe2\x81\xa6", "\xe2\x81\xa9") ? 3 : 0;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string shown;
  for (size_t i = 0, escaped_to = 0; i < text.size(); ++i) {
    if (i >= escaped_to) escaped_to = i + ControlBytes(text.substr(i));
    if (i < escaped_to) {
      absl::StrAppend(&shown, "\\x", absl::Hex(static_cast<uint8_t>(text[i]), absl::kZeroPad2));
    } else {
      shown += text[i];
    }
  }
  return shown;
}

}  // namespace infer
