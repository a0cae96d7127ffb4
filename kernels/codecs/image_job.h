#ifndef INFER_KERNELS_CODECS_IMAGE_JOB_H_
#define INFER_KERNELS_CODECS_IMAGE_JOB_H_

#include <absl/status/status.h>

#include <cstdint>
#include <string_view>

#include "infer/shape.h"
#include "ops/media/decoding.h"

namespace infer::codecs {

// What the reader of a format is asked for. It reads the header, calls Announce, and unless
// `pixels` is null goes on to decode them.
struct ImageJob {
  // The first two are the file's own size.
  absl::Status Announce(int64_t height, int64_t width, const Shape& decoded);

  std::string_view file;
  const op::ImageOptions& options;
  Shape shape;  // With `pixels`, the one that there is room for.
  uint8_t* pixels = nullptr;
  const int64_t* corner = nullptr;  // The row and the column where a part of a JPEG starts.
  bool wrote_wide = false;          // Otherwise it wrote bytes, whatever the options ask for.
};

absl::Status ReadJpeg(ImageJob& job);
absl::Status ReadPng(ImageJob& job);
absl::Status ReadBmp(ImageJob& job);

}  // namespace infer::codecs

#endif  // INFER_KERNELS_CODECS_IMAGE_JOB_H_
