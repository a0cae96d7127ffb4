#include "kernels/panel_matrix.h"

#include <algorithm>
#include <bit>

#include "base/buffer.h"
#include "base/elements.h"
#include "base/errors.h"
#include "kernels/packed_reals.h"
#include "platform/pages.h"

namespace infer {
namespace {

constexpr int64_t kBaseWidth = PanelMatrix::kBaseWidth;

// `count` is a multiple of kBaseWidth; the fixed inner loop is one that compilers vectorise.
bool AllFinite(const float* values, int64_t count) {
  uint32_t carries[kBaseWidth] = {};
  for (int64_t i = 0; i < count; i += kBaseWidth) {
    for (int64_t j = 0; j < kBaseWidth; ++j) {
      carries[j] |= (std::bit_cast<uint32_t>(values[i + j]) & 0x7f800000U) + 0x00800000U;
    }
  }
  return std::ranges::all_of(carries, [](uint32_t carry) { return carry >> 31 == 0; });
}

// Calls visit(offset in the panel, offset in plain memory, columns) for runs of a panel's rows. A
// few columns of a few channels at a time, so that both sides stay in the first-level cache.
template <typename Visit>
void ForEachRun(const PlainLayout& layout, int64_t group, int64_t index, int64_t width,
                Visit visit) {
  const int64_t columns = std::min(width, layout.columns - index * width);
  const int64_t base = group * layout.group_stride + index * width * layout.column_stride;
  for (int64_t first = 0; first < layout.channels; first += kBaseWidth) {
    for (int64_t column = 0; column < columns; column += kBaseWidth) {
      for (int64_t channel = first; channel < std::min(first + kBaseWidth, layout.channels);
           ++channel) {
        for (int64_t tap = 0; tap < layout.taps; ++tap) {
          visit((tap * layout.channels + channel) * width + column,
                base + column * layout.column_stride + channel * layout.channel_stride + tap,
                std::min(kBaseWidth, columns - column));
        }
      }
    }
  }
}

// The weight at `place`, counted as in a panel of f32.
float ValueAt(const Packing& packing, const std::byte* panel, int64_t place) {
  if (packing.block_steps == 0) return PackedRealAt(packing.element, panel, place);
  const int64_t row = place / kBaseWidth;
  const int64_t column = place % kBaseWidth;
  const int64_t step = row / packing.depth % packing.block_steps;
  const std::byte* block = panel + packing.Bytes(row / packing.depth - step, kBaseWidth);
  const uint32_t dword = reinterpret_cast<const uint32_t*>(block)[step * kBaseWidth + column];
  const uint32_t code =
      dword >> (row % packing.depth * packing.bits()) & ((1U << packing.bits()) - 1);
  const std::byte* reals = block + packing.block_steps * packing.StepBytes(kBaseWidth);
  const float scale = PackedRealAt(packing.reals, reals, column);
  if (packing.book != op::Codebook::kIntegers) return LevelsOf(packing.book)[code] * scale;
  const float zero = packing.has_zeros ? PackedRealAt(packing.reals, reals, kBaseWidth + column)
                                       : static_cast<float>(1 << (packing.bits() - 1));
  return (static_cast<float>(code) - zero) * scale;
}

// `bits_at` gives the 16 bits of a place in plain memory.
template <typename BitsAt>
absl::StatusOr<PanelMatrix> PanelsOfHalves(const PlainLayout& layout, Packing::Element element,
                                           BitsAt bits_at) {
  INFER_ASSIGN_OR_RETURN(PanelMatrix matrix, PanelMatrix::Allocate(layout, {element}));
  const int64_t stride = layout.column_stride;
  for (int64_t i = 0; i < layout.groups * matrix.panels(); ++i) {
    auto* panel = reinterpret_cast<uint16_t*>(matrix.panel(0, i));
    if ((i + 1) % matrix.panels() == 0) std::fill_n(panel, layout.rows() * kBaseWidth, 0);
    ForEachRun(layout, i / matrix.panels(), i % matrix.panels(), kBaseWidth,
               [=](int64_t to, int64_t from, int64_t count) {
                 if (stride == 1 && count == kBaseWidth) {
                   uint16_t run[kBaseWidth];
                   for (int64_t j = 0; j < kBaseWidth; ++j) run[j] = bits_at(from + j);
                   std::copy_n(run, kBaseWidth, panel + to);
                   return;
                 }
                 for (int64_t j = 0; j < count; ++j) panel[to + j] = bits_at(from + j * stride);
               });
  }
  return matrix;
}

}  // namespace

PlainLayout PlainLayout::OfMatrix(const Shape& shape, bool transposed) {
  if (transposed) return OfFilter(shape, 1);
  return {
      .columns = shape[1], .channels = shape[0], .column_stride = 1, .channel_stride = shape[1]};
}

PlainLayout PlainLayout::OfFilter(const Shape& shape, int64_t groups) {
  const int64_t taps = Count(shape, 2, shape.rank());
  return {.groups = groups,
          .columns = shape[0] / groups,
          .taps = taps,
          .channels = shape[1],
          .group_stride = Count(shape) / groups,
          .column_stride = taps * shape[1],
          .channel_stride = taps};
}

absl::StatusOr<PanelMatrix> PanelMatrix::Allocate(const PlainLayout& layout, Packing packing,
                                                  int64_t width) {
  PanelMatrix matrix;
  matrix.layout_ = layout;
  matrix.packing_ = packing;
  matrix.width_ = width;
  matrix.panels_ = CeilDiv(layout.columns, width);
  matrix.step_bytes_ = packing.StepBytes(width);
  matrix.panel_bytes_ = packing.Bytes(
      packing.block_steps > 0 ? RoundUp(CeilDiv(layout.rows(), packing.depth), packing.block_steps)
                              : layout.rows(),
      width);
  INFER_ASSIGN_OR_RETURN(matrix.data_, AllocateBytes(matrix.bytes()));
  return matrix;
}

absl::StatusOr<PanelMatrix> PanelMatrix::Pack(const PlainLayout& layout, const float* plain,
                                              int64_t width) {
  INFER_ASSIGN_OR_RETURN(PanelMatrix matrix, Allocate(layout, kPackedF32, width));
  matrix.finite_ = true;
  for (int64_t group = 0; group < layout.groups; ++group) {
    for (int64_t index = 0; index < matrix.panels(); ++index) {
      PackPanel(layout, plain, group, index, width, matrix.f32_panel(group, index));
      matrix.finite_ &= AllFinite(matrix.f32_panel(group, index), layout.rows() * width);
    }
  }
  return matrix;
}

absl::StatusOr<PanelMatrix> PanelMatrix::PackHalves(const PlainLayout& layout,
                                                    const Tensor& plain) {
  const auto* bits = static_cast<const uint16_t*>(plain.data());
  return PanelsOfHalves(layout, PackedElementOf(plain.type()),
                        [=](int64_t at) { return bits[at]; });
}

absl::StatusOr<std::optional<PanelMatrix>> PanelMatrix::PackIfHalves(const PlainLayout& layout,
                                                                     const float* plain) {
  using enum Packing::Element;
  constexpr int64_t kRun = 256;  // A fixed length is one that compilers vectorise.
  const int64_t count = layout.groups * layout.columns * layout.rows();
  NarrowestReal narrowest;
  int64_t at = 0;
  for (; at + kRun <= count; at += kRun) {
    for (int64_t i = 0; i < kRun; ++i) narrowest.Add(plain[at + i]);
    if (narrowest.element() == kF32) return std::nullopt;
  }
  for (; at < count; ++at) narrowest.Add(plain[at]);
  if (narrowest.element() == kF32) return std::nullopt;
  return narrowest.element() == kF16
             ? PanelsOfHalves(layout, kF16, [=](int64_t i) { return ExactF16(plain[i]); })
             : PanelsOfHalves(layout, kBf16, [=](int64_t i) { return ExactBf16(plain[i]); });
}

absl::StatusOr<PanelMatrix> PanelMatrix::PackConsuming(const PlainLayout& layout, float* plain) {
  constexpr int64_t kBandElements = 1 << 20;
  INFER_ASSIGN_OR_RETURN(PanelMatrix matrix, Allocate(layout));
  matrix.finite_ = true;
  // Plain memory is read from its start: a panel at a time, or a band of rows of every panel.
  const bool by_rows = layout.channel_stride > layout.column_stride;
  const int64_t band_rows = by_rows ? CeilDiv(kBandElements, layout.columns) : layout.channels;
  if (by_rows) UseSmallPages(matrix.data_.get(), matrix.bytes());
  int64_t discarded = 0;
  const auto discard_up_to = [&](int64_t end) {
    end = end / kBandElements * kBandElements;
    if (end > discarded) DiscardPages(plain + discarded, (end - discarded) * sizeof(float));
    discarded = end;
  };
  for (int64_t row = 0; row < layout.channels; row += band_rows) {
    PlainLayout band = layout;
    band.channels = std::min(band_rows, layout.channels - row);
    for (int64_t group = 0; group < layout.groups; ++group) {
      for (int64_t index = 0; index < matrix.panels(); ++index) {
        float* const part = matrix.f32_panel(group, index) + row * kBaseWidth;
        discard_up_to(by_rows ? row * layout.channel_stride
                              : group * layout.group_stride +
                                    index * kBaseWidth * layout.column_stride);
        PackPanel(band, plain + row * layout.channel_stride, group, index, kBaseWidth, part);
        matrix.finite_ &= AllFinite(part, band.rows() * kBaseWidth);
      }
    }
  }
  if (by_rows) MergeIntoHugePages(matrix.data_.get(), matrix.bytes());
  return matrix;
}

void PanelMatrix::PackPanel(const PlainLayout& layout, const float* plain, int64_t group,
                            int64_t index, int64_t width, float* panel) {
  if ((index + 1) * width > layout.columns) std::fill_n(panel, layout.rows() * width, 0.0F);
  const int64_t stride = layout.column_stride;
  ForEachRun(layout, group, index, width, [=](int64_t to, int64_t from, int64_t count) {
    if (stride == 1 && count == kBaseWidth) {
      std::copy_n(plain + from, kBaseWidth, panel + to);
      return;
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) panel[to + i] = plain[from + i * stride];
  });
}

std::optional<PanelMatrix> PanelMatrix::SharedWith(const PlainLayout& layout,
                                                   const Tensor& plain) const {
  const Packing::Element element = PackedElementOf(plain.type());
  const void* values = plain.data();
  bool same = packing_.block_steps == 0 && layout.groups == layout_.groups &&
              layout.columns == layout_.columns && layout.rows() == layout_.rows();
  for (int64_t i = 0; same && i < layout.groups * panels_; ++i) {
    const std::byte* own = panel(0, i);
    ForEachRun(layout, i / panels_, i % panels_, width_,
               [&](int64_t at, int64_t from, int64_t count) {
                 for (int64_t j = 0; j < count; ++j) {
                   same &= std::bit_cast<uint32_t>(PackedRealAt(packing_.element, own, at + j)) ==
                           std::bit_cast<uint32_t>(
                               PackedRealAt(element, values, from + j * layout.column_stride));
                 }
               });
  }
  if (!same) return std::nullopt;
  PanelMatrix shared = *this;
  shared.layout_ = layout;
  return shared;
}

void PanelMatrix::UnpackColumn(int64_t column, float* values) const {
  const std::byte* source = panel(0, column / width_);
  for (int64_t row = 0; row < layout_.rows(); ++row)
    values[row] = ValueAt(packing_, source, row * width_ + column % width_);
}

void PanelMatrix::Unpack(float* plain) const {
  for (int64_t group = 0; group < layout_.groups; ++group) {
    for (int64_t index = 0; index < panels(); ++index) {
      const std::byte* source = panel(group, index);
      ForEachRun(layout_, group, index, width_, [&](int64_t from, int64_t to, int64_t count) {
        for (int64_t i = 0; i < count; ++i)
          plain[to + i * layout_.column_stride] = ValueAt(packing_, source, from + i);
      });
    }
  }
}

}  // namespace infer
