#ifndef INFER_KERNELS_REFERENCE_TRANSPOSITION_H_
#define INFER_KERNELS_REFERENCE_TRANSPOSITION_H_

#include <algorithm>
#include <cstdint>
#include <optional>

#include "kernels/strided_view.h"

namespace infer::reference {

// A permuted copy whose innermost axis changes, as a batch of matrix transposes cut into tiles.
class Transposition {
 public:
  // to[i * to_pitch() + j] = from[j * from_pitch() + i], for i below `rows` and j below `columns`.
  struct Tile {
    int64_t from;
    int64_t to;
    int64_t rows;
    int64_t columns;
  };

  // Nothing if the innermost axis stays, so that whole runs can be copied.
  static std::optional<Transposition> Of(const StridedView& view);

  int64_t tiles() const { return from_.size() * row_tiles_ * column_tiles_; }
  int64_t tile_size() const { return tile_rows_ * tile_columns_; }
  int64_t from_pitch() const { return from_pitch_; }
  int64_t to_pitch() const { return to_pitch_; }
  Tile TileAt(int64_t index) const;

 private:
  Transposition(const StridedView& view, int axis, const Ints& batch_dims);

  StridedView from_;
  StridedView to_;
  int64_t rows_;
  int64_t columns_;
  int64_t from_pitch_;
  int64_t to_pitch_;
  int64_t tile_rows_;
  int64_t tile_columns_;
  int64_t row_tiles_;
  int64_t column_tiles_;
};

}  // namespace infer::reference

#endif  // INFER_KERNELS_REFERENCE_TRANSPOSITION_H_
