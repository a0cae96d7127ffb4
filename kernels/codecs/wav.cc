#include "kernels/codecs/wav.h"

#include <algorithm>

#include "base/errors.h"
#include "kernels/codecs/little_endian.h"

namespace infer::codecs {

absl::StatusOr<Wav> ParseWav(std::string_view file) {
  if (file.size() < 12 || !file.starts_with("RIFF") || file.substr(8, 4) != "WAVE")
    return Invalid("the bytes are no WAV file");
  Wav wav;
  for (file.remove_prefix(12); file.size() >= 8;) {
    const size_t size = NumberAt<uint32_t>(file, 4);
    const std::string_view chunk = file.substr(8, size);
    if (chunk.size() < size) break;
    if (file.starts_with("fmt ") && size >= 16) {
      // The extensible form has its format further on.
      int format = NumberAt<uint16_t>(chunk, 0);
      if (format == 0xfffe && size >= 26) format = NumberAt<uint16_t>(chunk, 24);
      const int bits = NumberAt<uint16_t>(chunk, 14);
      if (format != 1 || bits != 16)
        return Unsupported("the WAV file has format ", format, " and ", bits,
                           " bits; expected 16-bit PCM");
      wav.channels = NumberAt<uint16_t>(chunk, 2);
      wav.rate = NumberAt<uint32_t>(chunk, 4);
    } else if (file.starts_with("data") && wav.channels > 0) {
      wav.samples = chunk.substr(0, size - size % (2 * wav.channels));
      return wav;
    }
    file.remove_prefix(std::min(8 + size + size % 2, file.size()));
  }
  return Invalid("the WAV file is cut short, or lacks its format or its samples");
}

}  // namespace infer::codecs
