#include "kernels/native/movement/mover.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace infer {
namespace {

void Fill(std::byte* to, const std::byte* from, int64_t unit, int64_t count) {
  constexpr int64_t kGroup = 32;
  const int64_t bytes = unit * count;
  if (bytes >= kGroup && unit <= 8 && kGroup % unit == 0) {
    constexpr uint64_t kRepeat[] = {
        0, 0x0101010101010101, 0x0001000100010001, 0, 0x0000000100000001, 0, 0, 0, 1};
    uint64_t word = 0;
    WithUnitCopy(unit, [&](auto copy) { copy(reinterpret_cast<std::byte*>(&word), from); });
    word *= kRepeat[unit];
    const uint64_t group[] = {word, word, word, word};
    for (int64_t at = 0; at < bytes - kGroup; at += kGroup) std::memcpy(to + at, group, kGroup);
    std::memcpy(to + bytes - kGroup, group, kGroup);
    return;
  }
  CopySpaced(to, unit, from, 0, unit, count);
}

}  // namespace

void CopySpaced(std::byte* to, int64_t to_step, const std::byte* from, int64_t step, int64_t unit,
                int64_t count) {
  WithUnitCopy(unit, [=](auto copy) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) copy(to + i * to_step, from + i * step);
  });
}

void CopyLine(std::byte* to, const std::byte* from, int64_t unit, int64_t count, int64_t step) {
  if (step == unit) return CopySpaced(to, 0, from, 0, unit * count, count > 0 ? 1 : 0);
  step == 0 ? Fill(to, from, unit, count) : CopySpaced(to, unit, from, step, unit, count);
}

Mover::Mover(const StridedView& view, int64_t element_bytes, Isa isa) : unit_(element_bytes) {
  constexpr int64_t kTileBytes = 16 << 10;
  Ints sizes = view.dims();
  Ints from = view.strides();
  Ints to = StridesOf(sizes);
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    from[axis] *= element_bytes;
    to[axis] *= element_bytes;
  }
  const auto take = [&](int axis) {
    return Axis{std::exchange(sizes[axis], 1), from[axis], to[axis]};
  };
  int last = sizes.rank() - 1;
  if (last > 0 && from[last] == unit_ && sizes[last] * unit_ <= kTileBytes)
    unit_ *= take(last--).size;
  columns_ = take(last);
  int densest = last - 1;
  for (int axis = 0; axis < last - 1; ++axis) {
    if (from[axis] != 0 && std::abs(from[axis]) < std::abs(from[densest])) densest = axis;
  }
  const bool transposes = last > 0 && unit_ < 64 && from[densest] != 0 &&
                          std::abs(from[densest]) < std::abs(columns_.from);
  if (last > 0) rows_ = take(transposes ? densest : last - 1);
  const int64_t units = std::max<int64_t>(kTileBytes / unit_, 1);
  constexpr int64_t kSide = 64;
  columns_.tile = std::min(columns_.size, transposes ? std::max(kSide, units / rows_.size) : units);
  rows_.tile = std::clamp<int64_t>(units / columns_.tile, 1, rows_.size);
  row_tiles_ = CeilDiv(rows_.size, rows_.tile);
  column_tiles_ = CeilDiv(columns_.size, columns_.tile);
  from_ = {sizes, from, view.OffsetOf(0) * element_bytes};
  to_ = {sizes, to};
  if (transposes && unit_ == sizeof(float) && element_bytes == unit_ && rows_.from == unit_)
    transpose_ = simd::TransposeRoutineFor(isa);
  const int64_t side = std::min(rows_.size, columns_.size);
  if (transposes && rows_.from == unit_ && (side * unit_ >= 16 || (unit_ == 1 && side <= 4)))
    transpose_narrow_ = simd::NarrowTransposeRoutineFor(isa, unit_);
}

void Mover::MoveTile(const std::byte* from, std::byte* to, int64_t rows, int64_t columns) const {
  if (transpose_ != nullptr) {
    transpose_(reinterpret_cast<const float*>(from), columns_.from / unit_, columns, rows,
               reinterpret_cast<float*>(to), rows_.to / unit_);
  } else if (transpose_narrow_ != nullptr) {
    transpose_narrow_(from, columns_.from, columns, rows, to, rows_.to);
  } else if (columns < 8 && rows > columns) {
    for (int64_t i = 0; i < columns; ++i)
      CopySpaced(to + i * unit_, rows_.to, from + i * columns_.from, rows_.from, unit_, rows);
  } else {
    for (int64_t i = 0; i < rows; ++i)
      CopyLine(to + i * rows_.to, from + i * rows_.from, unit_, columns, columns_.from);
  }
}

void Mover::Run(const std::byte* from, std::byte* to, int64_t first_tile, int64_t end_tile) const {
  const int64_t each = row_tiles_ * column_tiles_;
  const int64_t first = first_tile / each;
  from_.ForEach(first, CeilDiv(end_tile, each) - first, [&](int64_t done, int64_t offset) {
    const int64_t start = (first + done) * each;
    std::byte* plane = to + to_.OffsetOf(first + done);
    if (each == 1) return MoveTile(from + offset, plane, rows_.size, columns_.size);
    for (int64_t tile = std::max(first_tile, start); tile < std::min(end_tile, start + each);
         ++tile) {
      const int64_t row = (tile - start) / column_tiles_ * rows_.tile;
      const int64_t column = (tile - start) % column_tiles_ * columns_.tile;
      MoveTile(from + offset + row * rows_.from + column * columns_.from,
               plane + row * rows_.to + column * unit_, std::min(rows_.tile, rows_.size - row),
               std::min(columns_.tile, columns_.size - column));
    }
  });
}

}  // namespace infer
