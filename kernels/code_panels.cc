#include "kernels/code_panels.h"

#include <bit>
#include <cstring>

#include "base/elements.h"
#include "base/errors.h"
#include "kernels/packed_reals.h"

namespace infer {
namespace {

// Zero points of up to 8 bits fit either type of 16.
Packing::Element RealsFor(Facts in) {
  NarrowestReal narrowest;
  for (int operand = 1; operand < 3 && in.has(operand); ++operand) {
    const int64_t count = IsFloat(in[operand].type) ? in[operand].count() : 0;
    for (int64_t i = 0; i < count; ++i)
      narrowest.Add(static_cast<float>(RealAt(in[operand].value, i)));
  }
  return narrowest.element();
}

void PutReal(Packing::Element element, std::byte* reals, int64_t index, float value) {
  if (element == Packing::Element::kF32) {
    reinterpret_cast<float*>(reals)[index] = value;
  } else {
    reinterpret_cast<uint16_t*>(reals)[index] =
        element == Packing::Element::kF16 ? ExactF16(value) : ExactBf16(value);
  }
}

}  // namespace

bool FitsCodePanels(const op::BlockDequantize& op, Facts in) {
  return in[0].rank() == 2 && op.has_whole_dwords() &&
         (op.book == op::Codebook::kIntegers || !in.has(2));
}

absl::StatusOr<PanelMatrix> PackCodes(const op::BlockDequantize& op, Facts in) {
  static_assert(std::endian::native == std::endian::little);
  using enum Packing::Element;
  constexpr int64_t kWidth = PanelMatrix::kBaseWidth;
  const auto depth = static_cast<int>(32 / op.bits);
  const Packing packing = {op.bits == 8   ? kU8
                           : op.bits == 4 ? kU4
                                          : kU2,
                           depth,
                           static_cast<int>(op.block / depth),
                           in.has(2),
                           op.book,
                           RealsFor(in),
                           op.allows_int8};
  const int64_t columns = in[0].dim(0);
  INFER_ASSIGN_OR_RETURN(
      PanelMatrix matrix,
      PanelMatrix::Allocate(PlainLayout::OfMatrix({columns, op.length}, true), packing));
  std::memset(matrix.panel(0, matrix.panels() - 1), 0, matrix.panel_bytes());
  const uint8_t* codes = in[0].value.values<uint8_t>().data();
  constexpr int64_t kDword = 4;
  const int64_t block_bytes = packing.Bytes(packing.block_steps, kWidth);
  for (int64_t column = 0; column < columns; ++column) {
    std::byte* start = matrix.panel(0, column / kWidth);
    const int64_t lane = column % kWidth;
    for (int64_t block = 0; block < op.blocks(); ++block, start += block_bytes) {
      std::byte* to = start;
      for (int step = 0; step < packing.block_steps; ++step, codes += kDword, to += kWidth * kDword)
        std::memcpy(to + lane * kDword, codes, kDword);
      PutReal(packing.reals, to, lane,
              static_cast<float>(RealAt(in[1].value, column * op.blocks() + block)));
      if (!packing.has_zeros) continue;
      PutReal(packing.reals, to, kWidth + lane,
              op.ZeroAt(in[2].type, in[2].value.data(), column, block));
    }
  }
  return matrix;
}

}  // namespace infer
