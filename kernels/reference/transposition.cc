#include "kernels/reference/transposition.h"

namespace infer::reference {
namespace {

// Both sides of a square tile fit in the L1 cache. A thin matrix gets longer tiles of that area.
constexpr int64_t kTileSide = 32;

int64_t TileExtent(int64_t extent, int64_t other) {
  return std::min(extent, kTileSide * std::max<int64_t>(kTileSide / other, 1));
}

}  // namespace

std::optional<Transposition> Transposition::Of(const StridedView& view) {
  if (view.step() == 1) return std::nullopt;
  const auto axis = static_cast<int>(std::ranges::find(view.strides(), 1) - view.strides().begin());
  Ints batch_dims = view.dims();
  batch_dims[axis] = batch_dims.back() = 1;
  return Transposition(view, axis, batch_dims);
}

Transposition::Transposition(const StridedView& view, int axis, const Ints& batch_dims)
    : from_(batch_dims, view.strides()),
      to_(batch_dims, StridesOf(view.dims())),
      rows_(view.dims()[axis]),
      columns_(view.dims().back()),
      from_pitch_(view.step()),
      to_pitch_(Count(view.dims(), axis + 1, view.dims().rank())),
      tile_rows_(TileExtent(rows_, columns_)),
      tile_columns_(TileExtent(columns_, rows_)),
      row_tiles_(CeilDiv(rows_, tile_rows_)),
      column_tiles_(CeilDiv(columns_, tile_columns_)) {}

Transposition::Tile Transposition::TileAt(int64_t index) const {
  const int64_t column = index % column_tiles_ * tile_columns_;
  const int64_t row = index / column_tiles_ % row_tiles_ * tile_rows_;
  const int64_t matrix = index / column_tiles_ / row_tiles_;
  return {.from = from_.OffsetOf(matrix) + column * from_pitch_ + row,
          .to = to_.OffsetOf(matrix) + row * to_pitch_ + column,
          .rows = std::min(tile_rows_, rows_ - row),
          .columns = std::min(tile_columns_, columns_ - column)};
}

}  // namespace infer::reference
