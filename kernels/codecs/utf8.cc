#include "kernels/codecs/utf8.h"

namespace infer::codecs {

int32_t TakeCodePoint(std::string_view& text) {
  const int lead = static_cast<uint8_t>(text[0]);
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xc2 || lead > 0xf4) return -1;
  const int trailing = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
  int32_t point = lead & (0x3f >> trailing);
  // The second byte's range rules out overlong forms, surrogates and what lies beyond Unicode.
  int low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  int high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  for (int i = 0; i < trailing; ++i, low = 0x80, high = 0xbf) {
    const int next = text.empty() ? 0 : static_cast<uint8_t>(text[0]);
    if (next < low || next > high) return -1;
    point = point << 6 | (next & 0x3f);
    text.remove_prefix(1);
  }
  return point;
}

bool AppendCodePoint(int32_t point, std::string& text) {
  if (point < 0 || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff)) return false;
  constexpr int kLeads[] = {0, 0xc0, 0xe0, 0xf0};
  const int trailing = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>(kLeads[trailing] | point >> 6 * trailing);
  for (int i = trailing - 1; i >= 0; --i) text += static_cast<char>(0x80 | (point >> 6 * i & 0x3f));
  return true;
}

void AppendMended(std::string_view given, std::string& text) {
  while (!given.empty()) {
    const int32_t point = TakeCodePoint(given);
    AppendCodePoint(point < 0 ? 0xfffd : point, text);
  }
}

}  // namespace infer::codecs
