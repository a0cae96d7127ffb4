#include "kernels/code_panels.h"

#include <bit>
#include <cstring>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"

namespace infer {

bool FitsCodePanels(const op::BlockDequantize& op, Facts in) {
  const int64_t depth = 32 / op.bits;
  return in[0].rank() == 2 && op.block % depth == 0 && op.length % depth == 0 &&
         op.block <= 1 << 20 && (op.book == op::Codebook::kIntegers || !in.has(2));
}

absl::StatusOr<PanelMatrix> PackCodes(const op::BlockDequantize& op, Facts in) {
  static_assert(std::endian::native == std::endian::little);
  using enum Packing::Element;
  constexpr int64_t kWidth = PanelMatrix::kBaseWidth;
  const auto depth = static_cast<int>(32 / op.bits);
  const Packing packing = {op.bits == 8   ? kU8
                           : op.bits == 4 ? kU4
                                          : kU2,
                           depth, static_cast<int>(op.block / depth), in.has(2), op.book};
  const int64_t columns = in[0].dim(0);
  INFER_ASSIGN_OR_RETURN(
      PanelMatrix matrix,
      PanelMatrix::Allocate(PlainLayout::OfMatrix({columns, op.length}, true), packing));
  std::memset(matrix.panel(0, matrix.panels() - 1), 0, matrix.panel_bytes());
  const uint8_t* codes = in[0].value.values<uint8_t>().data();
  for (int64_t column = 0; column < columns; ++column) {
    float* to = reinterpret_cast<float*>(matrix.panel(0, column / kWidth)) + column % kWidth;
    const auto put = [&](const void* dword) {
      std::memcpy(std::exchange(to, to + kWidth), dword, sizeof(float));
    };
    for (int64_t block = 0; block < op.blocks(); ++block) {
      for (int step = 0; step < packing.block_steps; ++step, codes += sizeof(float)) put(codes);
      const auto scale = static_cast<float>(RealAt(in[1].value, column * op.blocks() + block));
      put(&scale);
      if (!packing.has_zeros) continue;
      const float zero = op.ZeroAt(in[2].type, in[2].value.data(), column, block);
      put(&zero);
    }
  }
  return matrix;
}

}  // namespace infer
