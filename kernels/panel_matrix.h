#ifndef INFER_KERNELS_PANEL_MATRIX_H_
#define INFER_KERNELS_PANEL_MATRIX_H_

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "base/sizes.h"
#include "infer/tensor.h"
#include "kernels/packing.h"

namespace infer {

// Where the columns of a weight matrix lie in plain memory. Row k = tap * channels + channel of
// column n in group g is at g * group_stride + n * column_stride + tap + channel * channel_stride.
struct PlainLayout {
  int64_t groups = 1;
  int64_t columns = 0;  // In one group.
  int64_t taps = 1;
  int64_t channels = 0;
  int64_t group_stride = 0;
  int64_t column_stride = 0;
  int64_t channel_stride = 0;

  // A MatMul's right side: [k, n], or [n, k] if transposed.
  static PlainLayout OfMatrix(const Shape& shape, bool transposed);
  // A Conv's weights: [out, in / groups, window...].
  static PlainLayout OfFilter(const Shape& shape, int64_t groups);

  int64_t rows() const { return taps * channels; }
  bool operator==(const PlainLayout&) const = default;
};

// The right side of a matrix product, cut into panels of `width` columns, each stored step after
// step and padded with zeros. In f32 this is how a model keeps its large weights: every instruction
// set's tiles read it as it is, and Unpack gives the plain form back without loss.
class PanelMatrix {
 public:
  // One cache line. Every width is a multiple of it.
  static constexpr int64_t kBaseWidth = 16;

  // Every element is left for the caller to write. The layout's channels count steps, unless the
  // packing is compact.
  static absl::StatusOr<PanelMatrix> Allocate(const PlainLayout& layout, Packing packing = {},
                                              int64_t width = kBaseWidth);

  // Compact panels of f16 or bf16.
  static absl::StatusOr<PanelMatrix> PackHalves(const PlainLayout& layout, const Tensor& plain);

  // The same of f32 weights, if one of the two types holds them all exactly. `plain` is not
  // changed.
  static absl::StatusOr<std::optional<PanelMatrix>> PackIfHalves(const PlainLayout& layout,
                                                                 const float* plain);

  // These are for f32.
  static absl::StatusOr<PanelMatrix> Pack(const PlainLayout& layout, const float* plain,
                                          int64_t width = kBaseWidth);
  // The same, but it gives the memory of `plain` back as it goes, so that the two together never
  // take much more than one.
  static absl::StatusOr<PanelMatrix> PackConsuming(const PlainLayout& layout, float* plain);

  // These are for compact panels too.
  void Unpack(float* plain) const;
  // The rows of one column of the first group.
  void UnpackColumn(int64_t column, float* values) const;
  // The same panels, with that Packing::allows_int8.
  PanelMatrix AllowingInt8(bool allows) const {
    PanelMatrix shared = *this;
    shared.packing_.allows_int8 = allows;
    return shared;
  }
  // The same panels under another layout, if they hold the values of `plain`, which are reals.
  std::optional<PanelMatrix> SharedWith(const PlainLayout& layout, const Tensor& plain) const;

  // Packs one panel of one group into `panel`, which holds rows * width values.
  static void PackPanel(const PlainLayout& layout, const float* plain, int64_t group, int64_t index,
                        int64_t width, float* panel);

  const PlainLayout& layout() const { return layout_; }
  int64_t width() const { return width_; }
  int64_t panels() const { return panels_; }  // In one group.
  const Packing& packing() const { return packing_; }
  int64_t panel_bytes() const { return panel_bytes_; }
  size_t bytes() const { return layout_.groups * panels() * panel_bytes_; }
  // Whether Pack met no NaN and no infinity, so that a row times zero adds nothing.
  bool finite() const { return finite_; }

  std::byte* panel(int64_t group, int64_t index) const {
    return static_cast<std::byte*>(data_.get()) + (group * panels() + index) * panel_bytes_;
  }
  float* f32_panel(int64_t group, int64_t index) const {
    assert(packing_ == kPackedF32);
    return reinterpret_cast<float*>(panel(group, index));
  }
  // From that panel on. If panels are wider than kBaseWidth, it ends with that panel.
  RightSide SideFrom(int64_t group, int64_t index) const {
    return {panel(group, index), step_bytes_,
            width_ == kBaseWidth ? panel_bytes_ : step_bytes_ / (width_ / kBaseWidth)};
  }

 private:
  friend class PanelSlab;

  PlainLayout layout_;
  Packing packing_;
  int64_t width_ = kBaseWidth;
  int64_t panels_ = 0;
  int64_t step_bytes_ = 0;
  int64_t panel_bytes_ = 0;
  bool finite_ = false;
  std::shared_ptr<void> data_;
};

}  // namespace infer

#endif  // INFER_KERNELS_PANEL_MATRIX_H_
