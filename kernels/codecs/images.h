#ifndef INFER_KERNELS_CODECS_IMAGES_H_
#define INFER_KERNELS_CODECS_IMAGES_H_

#include <absl/status/statusor.h>

#include <cstdint>
#include <string_view>

#include "infer/shape.h"
#include "ops/media/decoding.h"

namespace infer::codecs {

// Height, width and channels. It reads only the header, and checks the limit on pixels.
absl::StatusOr<Shape> ShapeOfImage(std::string_view file, const op::ImageOptions& options);

// Fails unless the picture has that shape, or is a JPEG with such a part from the row and the
// column in `corner` on.
absl::Status DecodeImage(std::string_view file, const op::ImageOptions& options, const Shape& shape,
                         uint8_t* pixels, const int64_t* corner = nullptr);

}  // namespace infer::codecs

#endif  // INFER_KERNELS_CODECS_IMAGES_H_
