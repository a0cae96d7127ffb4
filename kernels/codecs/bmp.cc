#include <algorithm>
#include <cstdlib>

#include "base/errors.h"
#include "base/sizes.h"
#include "kernels/codecs/image_job.h"
#include "kernels/codecs/little_endian.h"
#include "kernels/interruption.h"

namespace infer::codecs {

// Without `bmp_colors`, as in TensorFlow, a byte for each pixel is grey whatever the palette says.
absl::Status ReadBmp(ImageJob& job) {
  constexpr size_t kHeaderBytes = 54;
  const std::string_view file = job.file;
  if (file.size() < kHeaderBytes) return Invalid("the BMP is cut short");
  const int64_t start = NumberAt<uint32_t>(file, 10);
  const int64_t width = NumberAt<int32_t>(file, 18);
  const int64_t signed_height = NumberAt<int32_t>(file, 22);  // Positive if the last row is first.
  const int64_t height = std::abs(signed_height);
  const int bits = NumberAt<uint16_t>(file, 28);
  const auto compression = NumberAt<uint32_t>(file, 30);
  constexpr uint32_t kBitFields = 3;
  if ((bits != 8 && bits != 24 && bits != 32) ||
      (compression != 0 && (compression != kBitFields || bits != 32)))
    return Unsupported("the BMP is compressed, or its ", bits,
                       " bits for a pixel are not 8, 24 or 32");

  const auto masks_are_usual = [&] {
    return file.size() >= kHeaderBytes + 12 && NumberAt<uint32_t>(file, kHeaderBytes) == 0xff0000 &&
           NumberAt<uint32_t>(file, kHeaderBytes + 4) == 0xff00 &&
           NumberAt<uint32_t>(file, kHeaderBytes + 8) == 0xff;
  };
  const size_t palette_start = size_t{14} + NumberAt<uint32_t>(file, 14);
  if (job.options.bmp_colors &&
      (palette_start < kHeaderBytes || (compression == kBitFields && !masks_are_usual())))
    return Unsupported("the BMP has the header of OS/2, or unusual colour masks");
  const bool is_indexed = job.options.bmp_colors && bits == 8;
  std::string_view palette = file.substr(0, start);
  palette.remove_prefix(std::min(palette_start, palette.size()));

  const int64_t own = bits / 8;
  const int64_t channels = job.options.channels > 0 ? job.options.channels : own;
  if (channels == 2 || (channels == 1 && own > 1))
    return Invalid("a BMP of ", own, " channels cannot give ", channels);
  INFER_RETURN_IF_ERROR(job.Announce(height, width, {height, width, channels}));
  const int64_t pitch = RoundUp(width * own, 4);
  if (start > std::ssize(file) || height > (std::ssize(file) - start) / pitch)
    return Invalid("the BMP is cut short");

  uint8_t* out = job.pixels;
  for (int64_t y = 0; out != nullptr && y < height; ++y) {
    Interruption::Report(4 * pitch);
    const char* pixel = file.data() + start + (signed_height > 0 ? height - 1 - y : y) * pitch;
    for (int64_t x = 0; x < width; ++x, pixel += own) {
      const size_t entry = size_t{4} * static_cast<uint8_t>(*pixel);
      if (is_indexed && entry + 4 > palette.size())
        return Invalid("the BMP's palette lacks a colour");
      const char* const color = is_indexed ? &palette[entry] : pixel;
      for (int64_t c = 0; c < channels; ++c)
        *out++ = c < 3 ? color[own == 1 && !is_indexed ? 0 : 2 - c] : own == 4 ? pixel[3] : 255;
    }
  }
  return absl::OkStatus();
}

}  // namespace infer::codecs
