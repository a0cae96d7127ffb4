#ifndef INFER_KERNELS_NATIVE_SMALL_NETWORK_CODE_H_
#define INFER_KERNELS_NATIVE_SMALL_NETWORK_CODE_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "kernels/native/elementwise/map_simd.h"
#include "kernels/native/product/gemm_simd.h"
#include "kernels/native/small/cell_simd.h"
#include "kernels/native/small/narrow_simd.h"
#include "kernels/native/small/row_simd.h"
#include "kernels/panel_matrix.h"

namespace infer {

// What a SmallNetwork does to each band of rows, whatever their number is.
struct NetworkCode {
  // A matrix of f32. The sizes count elements.
  struct Place {
    enum Memory : uint8_t { kOperand, kResult, kScratch, kConstant, kNowhere };
    Memory memory = kNowhere;
    int index = 0;  // Of the operand, result or constant.
    int64_t offset = 0;
    int64_t pitch = 0;    // From row to row.
    int64_t advance = 0;  // The same, but 0 if it holds only the present band.
  };

  struct Layer {
    enum class Kind : uint8_t { kProduct, kCell, kUnary, kBinary, kCopy };
    Kind kind = Kind::kCopy;
    int64_t width = 0;  // Of `out`.
    Place in;
    Place other;  // A residual, or a second operand.
    Place out;

    simd::RowLayer row;  // With the function of a kUnary.
    simd::RowRoutine compute_row = nullptr;
    simd::NarrowRoutine narrow = nullptr;
    simd::UnaryRoutine unary = nullptr;  // For a kProduct, what a tile leaves to do.
    simd::BinaryRoutine binary = nullptr;
    int detail = 0;  // In `products` or `cells`.
  };

  struct Cell {
    simd::CellRoutine routine;
    simd::CellLayer layer;
    Place first[2];
    Place last[2];
  };

  // An operand that is the start of a result, and is copied there unless it lies there already.
  struct History {
    int operand;
    int result;
    int64_t size;
  };

  std::vector<History> histories;
  std::vector<Layer> layers;
  std::vector<simd::Product> products;
  std::vector<Cell> cells;
  std::vector<const float*> constants;

  int64_t band_rows = 1;
  int64_t scratch_size = 0;
  double multiplies = 0;  // For each row.
  double cycles = 0;
  // A row needs the ones before it.
  bool is_sequential() const { return !histories.empty() || !cells.empty(); }

  std::vector<std::shared_ptr<const PanelMatrix>> weights;
  std::deque<std::vector<float>> rows;  // Biases and other constants.
  std::deque<std::vector<int64_t>> tap_offsets;
};

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_SMALL_NETWORK_CODE_H_
