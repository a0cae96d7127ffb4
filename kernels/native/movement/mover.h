#ifndef INFER_KERNELS_NATIVE_MOVEMENT_MOVER_H_
#define INFER_KERNELS_NATIVE_MOVEMENT_MOVER_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "base/sizes.h"
#include "kernels/native/movement/transpose_simd.h"
#include "kernels/strided_view.h"
#include "platform/cpu.h"

// Copies of units of any number of bytes. Steps count bytes.
namespace infer {

// Calls `body(copy)`, where `copy(to, from)` moves one unit, with no call for the usual sizes.
template <typename Body>
void WithUnitCopy(int64_t unit, Body body) {
  const auto fixed = [&]<size_t kBytes>(std::integral_constant<size_t, kBytes>) {
    body([](std::byte* to, const std::byte* from) { std::memcpy(to, from, kBytes); });
  };
  switch (unit) {
    case 1:
      return fixed(std::integral_constant<size_t, 1>());
    case 2:
      return fixed(std::integral_constant<size_t, 2>());
    case 4:
      return fixed(std::integral_constant<size_t, 4>());
    case 8:
      return fixed(std::integral_constant<size_t, 8>());
    case 12:
      return fixed(std::integral_constant<size_t, 12>());
    case 16:
      return fixed(std::integral_constant<size_t, 16>());
    default:
      return body([unit](std::byte* to, const std::byte* from) { std::memcpy(to, from, unit); });
  }
}

// Packs `count` units that lie `step` apart. A step of 0 fills.
void CopyLine(std::byte* to, const std::byte* from, int64_t unit, int64_t count, int64_t step);

// The same, with `to_step` between the copies.
void CopySpaced(std::byte* to, int64_t to_step, const std::byte* from, int64_t step, int64_t unit,
                int64_t count);

// Packs the elements of a view, in tiles that keep both sides in the first-level cache.
class Mover {
 public:
  Mover(const StridedView& view, int64_t element_bytes, Isa isa);

  int64_t tiles() const { return from_.size() * row_tiles_ * column_tiles_; }
  int64_t tile_bytes() const { return rows_.tile * columns_.tile * unit_; }
  void Run(const std::byte* from, std::byte* to, int64_t first_tile, int64_t end_tile) const;

 private:
  struct Axis {
    int64_t size = 1;
    int64_t from = 0;
    int64_t to = 0;
    int64_t tile = 1;
  };

  void MoveTile(const std::byte* from, std::byte* to, int64_t rows, int64_t columns) const;

  int64_t unit_;
  // The result's innermost axis, and the other one along which the source is densest.
  Axis columns_;
  Axis rows_;
  int64_t row_tiles_ = 1;
  int64_t column_tiles_ = 1;
  StridedView from_{{}, {}};  // Where each such plane starts.
  StridedView to_{{}, {}};
  simd::TransposeRoutine transpose_ = nullptr;
  simd::NarrowTransposeRoutine transpose_narrow_ = nullptr;
};

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_MOVEMENT_MOVER_H_
