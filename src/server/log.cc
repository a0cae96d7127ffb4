#include "server/log.h"

#include <unistr.h>

#include <cstdint>
#include <cstdio>

#include "absl/strings/escaping.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/printable.h"

namespace infer::server {

bool IsUtf8(std::string_view text) {
  return u8_check(reinterpret_cast<const uint8_t*>(text.data()), text.size()) == nullptr;
}

std::string Legible(std::string_view text) {
  constexpr size_t kLongest = 1500;
  const std::string start(text.substr(0, kLongest + 1));
  std::string shown = IsUtf8(text) ? Printable(start) : absl::CHexEscape(start);
  if (shown.size() <= kLongest) return shown;
  size_t end = kLongest;
  while ((shown[end] & 0xc0) == 0x80) --end;  // To the start of a character.
  return shown.substr(0, end) + "...";
}

std::string MessageOf(const absl::Status& status) {
  return Legible({status.message().data(), status.message().size()});
}

void WriteLogLine(std::string_view text) {
  const std::string time =
      absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone());
  std::fprintf(stderr, "%s %s\n", time.c_str(), Legible(text).c_str());
}

}  // namespace infer::server
