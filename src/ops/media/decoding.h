#ifndef INFER_SRC_OPS_MEDIA_DECODING_H_
#define INFER_SRC_OPS_MEDIA_DECODING_H_

#include <cstdint>
#include <string_view>

#include "ops/op.h"

// Files that a graph decodes. Each is one string, and a damaged one fails the Run.
namespace infer::op {

// For JPEG, PNG and BMP, which their content tells apart. The defaults are TensorFlow's.
struct ImageOptions {
  int64_t channels = 0;  // 1 to 4, or 0 for those that the file has.
  bool wide = false;     // u16 and not u8.
  bool pads_bytes =
      false;  // A wide JPEG or BMP gets a low byte of zero, and not a copy of the high.
  int64_t max_pixels = 0;  // Of the file, before any shrinking.

  // For JPEG alone:
  int64_t shrink = 1;  // 1, 2, 4 or 8.
  bool fast_transform = true;
  bool smooth_upsampling = true;
  bool accept_cut = false;   // What is missing of a file that is cut short is grey.
  float least_share = 1;     // Without that, so much of its rows will do, and the rest is black.
  bool counts_inks = false;  // ImageShape gives CMYK four channels.

  // A BMP's palette counts, and one with unusual colour masks is refused. Needs three channels.
  bool bmp_colors = false;
  INFER_FIELDS(channels, wide, pads_bytes, max_pixels, shrink, fast_transform, smooth_upsampling,
               accept_cut, least_share, counts_inks, bmp_colors)
};

// (file): its height, width and channels, as i64 [3], from the header alone.
struct ImageShape {
  static constexpr std::string_view kName = "ImageShape";
  static constexpr Arity kArity = {1};
  static constexpr bool kTakesStrings = true;

  ImageOptions options;
  INFER_FIELDS(options)

  Inferred Infer(Facts in) const;
};

// (file, shape, corner?): its pixels. The shape is ImageShape's, or that of a JPEG's part which
// starts at the i64 row and column of the corner. Colours are not smoothed across a part's edges.
struct DecodeImage {
  static constexpr std::string_view kName = "DecodeImage";
  static constexpr Arity kArity = {2, 3};
  static constexpr uint32_t kShapeOperands = 0b10;
  static constexpr bool kTakesStrings = true;

  ImageOptions options;
  INFER_FIELDS(options)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (file): for a WAV file of 16-bit PCM, the samples' bytes as one string, and as i64 scalars the
// number of channels and the rate.
struct WavParts {
  static constexpr std::string_view kName = "WavParts";
  static constexpr Arity kArity = {1};
  static constexpr bool kTakesStrings = true;

  Inferred Infer(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_MEDIA_DECODING_H_
