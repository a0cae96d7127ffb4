#include "kernels/native/convolution/patches.h"

#include <algorithm>
#include <utility>

#include "base/buffer.h"

namespace infer {
namespace {

int64_t Reach(const op::WindowAxis& axis, int64_t outputs) {
  return (outputs - 1) * axis.stride + axis.extent();
}

// A band may run through several images, and each adds the window's overhang.
double MostCopiedRows(const Linear& shape, int64_t most_rows) {
  if (shape.is_planar() && PaddedSize(shape.height) == shape.height.in &&
      PaddedSize(shape.width) == shape.width.in)
    return 0;
  const int64_t images =
      std::min(CeilDiv(most_rows - 1, shape.height.out) + 1, shape.batch * shape.depth.out);
  return static_cast<double>(most_rows) * static_cast<double>(shape.height.stride) +
         static_cast<double>(images) * static_cast<double>(shape.height.extent());
}

int64_t OffsetsBytes(const Linear& shape, int64_t most_rows) {
  return shape.is_pointwise()
             ? 0
             : RoundUp(most_rows * shape.width.out * int64_t{sizeof(int64_t)}, kBufferAlignment);
}

}  // namespace

int64_t PaddedSize(const op::WindowAxis& axis) {
  return std::max(axis.pad_begin + axis.in, Reach(axis, axis.out));
}

double Patches::ScratchBytes(const Linear& shape, int64_t most_rows) {
  return static_cast<double>(OffsetsBytes(shape, most_rows)) +
         MostCopiedRows(shape, most_rows) * static_cast<double>(shape.depth.size) *
             static_cast<double>(PaddedSize(shape.width)) *
             static_cast<double>(shape.in_channels() * sizeof(float));
}

Patches::Patches(const Linear& shape, int64_t most_rows, std::pmr::memory_resource* memory)
    : shape_(shape),
      row_size_(PaddedSize(shape.width) * shape.in_channels()),
      slab_size_(static_cast<int64_t>(MostCopiedRows(shape, most_rows)) * row_size_),
      offsets_bytes_(OffsetsBytes(shape, most_rows)),
      segments_(memory),
      segment_depth_(shape.weights.channels) {
  // From the innermost axis out, taps join the segment for as long as they follow on from it.
  std::pair<int64_t, int64_t> axes[] = {
      {shape.width.size, shape.width.dilation * shape.in_channels()},
      {shape.height.size, shape.height.dilation * row_size_},
      {shape.depth.size, slab_size_}};
  for (auto& [size, step] : axes) {
    if (size > 1 && step != segment_depth_) break;
    segment_depth_ *= std::exchange(size, 1);
  }
  segments_.reserve(axes[0].first * axes[1].first * axes[2].first);
  for (int64_t z = 0; z < axes[2].first; ++z) {
    for (int64_t y = 0; y < axes[1].first; ++y) {
      for (int64_t x = 0; x < axes[0].first; ++x)
        segments_.push_back(z * axes[2].second + y * axes[1].second + x * axes[0].second);
    }
  }
}

bool Patches::NeedsCopy(Interval rows) const {
  const op::WindowAxis& height = shape_.height;
  if (slab_size_ == 0) return false;
  if (!shape_.is_planar() || PaddedSize(shape_.width) != shape_.width.in) return true;
  const int64_t first = rows.begin % height.out;
  return first + rows.size() > height.out || first * height.stride < height.pad_begin ||
         Reach(height, first + rows.size()) > height.pad_begin + height.in;
}

// `rows` count from the top of the padding. `plane` is negative outside the input's depth.
void Patches::CopyRows(const Band& band, int64_t plane, Interval rows, float* to) const {
  const int64_t size = shape_.width.in * shape_.in_channels();
  const int64_t before = shape_.width.pad_begin * shape_.in_channels();
  for (int64_t y = rows.begin - shape_.height.pad_begin; y < rows.end - shape_.height.pad_begin;
       ++y, to += row_size_) {
    if (plane < 0 || y < 0 || y >= shape_.height.in) {
      std::fill_n(to, row_size_, band.padding);
      continue;
    }
    std::fill_n(to, before, band.padding);
    std::copy_n(band.in + (plane * shape_.height.in + y - band.in_first) * size, size, to + before);
    std::fill(to + before + size, to + row_size_, band.padding);
  }
}

Patches::View Patches::Prepare(const Band& band, std::byte* scratch, bool prepared) const {
  if (offsets_bytes_ == 0)
    return {band.in + (band.rows.begin - band.in_first) * row_size_, nullptr};
  auto* offsets = reinterpret_cast<int64_t*>(scratch);
  auto* copy = reinterpret_cast<float*>(scratch + offsets_bytes_);
  const bool copies = NeedsCopy(band.rows);
  const View view = {copies ? copy : band.in, offsets};
  if (prepared) return view;

  const op::WindowAxis& height = shape_.height;
  const op::WindowAxis& depth = shape_.depth;
  const int64_t pixel_step = shape_.width.stride * shape_.in_channels();
  int64_t copied = 0;
  for (int64_t row = band.rows.begin; row < band.rows.end;) {
    const int64_t image = row / height.out;
    const int64_t top = row % height.out * height.stride;
    const int64_t count = std::min(band.rows.end, (image + 1) * height.out) - row;
    const int64_t first =
        copies ? copied : image * height.in + top - height.pad_begin - band.in_first;
    for (int64_t tap = 0; copies && tap < depth.size; ++tap) {
      const int64_t z = image % depth.out * depth.stride - depth.pad_begin + tap * depth.dilation;
      CopyRows(band, z >= 0 && z < depth.in ? image / depth.out * depth.in + z : -1,
               {top, top + Reach(height, count)}, copy + tap * slab_size_ + copied * row_size_);
    }
    for (int64_t y = 0; y < count; ++y) {
      const int64_t start = (first + y * height.stride) * row_size_;
      for (int64_t x = 0; x < shape_.width.out; ++x) *offsets++ = start + x * pixel_step;
    }
    copied += Reach(height, count);
    row += count;
  }
  return view;
}

}  // namespace infer
