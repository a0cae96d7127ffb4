#include "kernels/codecs/images.h"

#include "base/errors.h"
#include "base/sizes.h"
#include "kernels/codecs/image_job.h"

namespace infer::codecs {
namespace {

constexpr std::string_view kPngMark = "\x89PNG\r\n\x1a\n";

absl::Status ReadImage(ImageJob& job) {
  const std::string_view file = job.file;
  if (file.starts_with("\xff\xd8\xff")) return ReadJpeg(job);
  if (job.corner != nullptr) return Invalid("only a JPEG can be decoded in part");
  if (file.starts_with(kPngMark)) return ReadPng(job);
  if (file.starts_with("BM")) return ReadBmp(job);
  constexpr std::string_view kExpected = "; expected JPEG, PNG or BMP";
  if (file.starts_with("GIF8")) return Unsupported("the picture is a GIF", kExpected);
  if (file.starts_with("RIFF") && file.find("WEBP") == 8)
    return Unsupported("the picture is a WebP", kExpected);
  using std::string_view_literals::operator""sv;
  if (file.starts_with("II*\0"sv) || file.starts_with("MM\0*"sv))
    return Unsupported("the picture is a TIFF", kExpected);
  if (file.starts_with("\0\0\0\fjP  "sv) || file.starts_with("\xff\x4f\xff\x51"))
    return Unsupported("the picture is a JPEG 2000", kExpected);
  if (file.size() > 2 && file[0] == 'P' && file[1] >= '1' && file[1] <= '7' && file[2] <= ' ')
    return Unsupported("the picture is a PNM", kExpected);
  return Invalid(file.empty() ? "the picture's file is empty" : "the bytes are no picture",
                 kExpected);
}

}  // namespace

absl::Status ImageJob::Announce(int64_t height, int64_t width, const Shape& decoded) {
  if (height < 1 || width < 1) return Invalid("the picture has no pixels");
  if (height > options.max_pixels / width) {
    return Exhausted("the picture has ", width, " x ", height,
                     " pixels, and Limits::max_image_pixels is ", options.max_pixels);
  }
  if (corner != nullptr) {
    const auto fits = [&](int axis) {
      return corner[axis] >= 0 && shape[axis] > 0 && shape[axis] <= decoded[axis] - corner[axis];
    };
    if (fits(0) && fits(1) && shape[2] == decoded[2]) return absl::OkStatus();
    return Invalid("the picture is ", decoded, ", and has no part of ", shape, " at row ",
                   corner[0], " and column ", corner[1]);
  }
  if (pixels != nullptr && decoded != shape)
    return Invalid("the picture is ", decoded, ", not ", shape);
  shape = decoded;
  return absl::OkStatus();
}

absl::StatusOr<Shape> ShapeOfImage(std::string_view file, const op::ImageOptions& options) {
  ImageJob job = {file, options};
  INFER_RETURN_IF_ERROR(ReadImage(job));
  return job.shape;
}

absl::Status DecodeImage(std::string_view file, const op::ImageOptions& options, const Shape& shape,
                         uint8_t* pixels, const int64_t* corner) {
  ImageJob job = {file, options, shape, pixels, corner};
  INFER_RETURN_IF_ERROR(ReadImage(job));
  if (options.wide && !job.wrote_wide) {
    const bool pads = options.pads_bytes && !file.starts_with(kPngMark);
    for (int64_t i = 2 * Count(shape) - 1; i >= 0; --i)
      pixels[i] = pads && i % 2 == 0 ? 0 : pixels[i / 2];
  }
  return absl::OkStatus();
}

}  // namespace infer::codecs
