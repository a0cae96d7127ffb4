#ifndef INFER_OPS_CONVOLUTION_OVERLAP_ADD_H_
#define INFER_OPS_CONVOLUTION_OVERLAP_ADD_H_

#include <cstdint>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "ops/convolution/window.h"
#include "ops/op.h"

namespace infer::op {

// (x [batch, channels * taps, places], image, block): adds a block of values at each place of a
// sliding window, and gives [batch, channels, image...]. What falls on the padding is dropped.
struct OverlapAdd {
  static constexpr std::string_view kName = "OverlapAdd";
  static constexpr Arity kArity = {3};
  static constexpr uint32_t kShapeOperands = 0b110;
  using Axes = absl::InlinedVector<WindowAxis, 3>;

  // As a Window's.
  Ints strides;
  Ints dilations;
  Ints pads_begin;
  Ints pads_end;
  INFER_FIELDS(strides, dilations, pads_begin, pads_end)

  Inferred Infer(Facts in) const;
  // For constant lists. Each axis slides over the image, and its `out` counts the places.
  absl::StatusOr<Axes> Resolve(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_OPS_CONVOLUTION_OVERLAP_ADD_H_
