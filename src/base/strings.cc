#include "base/strings.h"

#include <algorithm>
#include <cstdint>

namespace infer {

size_t BlockBytes(Strings strings) {
  size_t bytes = strings.size_bytes();
  // Many views of one long string could overflow the sum.
  for (const std::string_view text : strings)
    bytes = std::min<size_t>(bytes + text.size(), PTRDIFF_MAX / 2);
  return bytes;
}

void CopyToBlock(Strings strings, void* block) {
  auto* view = static_cast<std::string_view*>(block);
  char* next = static_cast<char*>(block) + strings.size_bytes();
  for (const std::string_view text : strings) {
    *view++ = {next, text.size()};
    next = std::ranges::copy(text, next).out;
  }
}

}  // namespace infer
