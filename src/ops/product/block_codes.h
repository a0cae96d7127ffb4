#ifndef INFER_OPS_PRODUCT_BLOCK_CODES_H_
#define INFER_OPS_PRODUCT_BLOCK_CODES_H_

#include <array>
#include <cstdint>
#include <string_view>

#include "ops/op.h"

namespace infer::op {

// What a code stands for: itself, or an entry of one of bitsandbytes' two tables.
enum class Codebook : uint8_t { kIntegers, kFp4, kNf4 };
const std::array<float, 16>& LevelsOf(Codebook book);

// (codes, scales, zeros?): (level - zero) * scale in f32, with one scale and zero for each block
// along the last axis. All three have the same other axes.
//
// The codes are packed into u8, the earlier in the lower bits, and fill whole blocks. Zeros are
// reals, or u8 that are packed likewise. Without them, integers are centred on half their range.
struct BlockDequantize {
  static constexpr std::string_view kName = "BlockDequantize";
  static constexpr Arity kArity = {2, 3};
  int64_t bits = 4;  // 2, 4 or 8.
  int64_t block = 32;
  int64_t length = 0;  // Of the result's last axis.
  Codebook book = Codebook::kIntegers;
  bool allows_int8 = false;  // A product by the result may round its other side to int8.
  INFER_FIELDS(bits, block, length, book, allows_int8)
  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;

  int64_t blocks() const { return CeilDiv(length, block); }
  int64_t code_bytes() const { return CeilDiv(blocks() * block * bits, 8); }  // In one row.
  int64_t zero_bytes() const { return CeilDiv(blocks() * bits, 8); }
  // Every 32 bits of codes lie within one block and within the row. A model can then hold a matrix
  // of them as it is.
  bool has_whole_dwords() const {
    return block <= 1 << 20 && block * bits % 32 == 0 && length * bits % 32 == 0;
  }
  int CodeAt(const uint8_t* row, int64_t index) const {
    return row[index * bits / 8] >> (index * bits % 8) & ((1 << bits) - 1);
  }
  // `zeros` may be null.
  float ZeroAt(ElementType type, const void* zeros, int64_t row, int64_t index) const;
};

}  // namespace infer::op

#endif  // INFER_OPS_PRODUCT_BLOCK_CODES_H_
