#include "ops/product/block_codes.h"

#include <algorithm>

#include "base/elements.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/makers.h"

namespace infer::reference {

MadeKernel MakeBlockCodes(const KernelRequest& request) {
  const auto* found = request.op.As<op::BlockDequantize>();
  if (found == nullptr) return nullptr;
  const op::BlockDequantize op = *found;
  const ElementType scales = request.in[1].type;
  const ElementType zeros = request.in.has(2) ? request.in[2].type : scales;
  auto kernel = RangeKernel::Create(request, "dequantize", Backend::kReference);
  kernel->AddPhase(
      request.in[1].count(), CostOf(16, op.block),
      [=](const Call& call, int64_t begin, int64_t end) {
        for (; begin < end; ++begin) {
          const int64_t row = begin / op.blocks();
          const int64_t block = begin % op.blocks();
          const auto scale = static_cast<float>(LoadReal(scales, call.inputs[1], begin));
          const float zero = op.ZeroAt(zeros, call.inputs[2], row, block);
          const uint8_t* codes = call.in<uint8_t>(0) + row * op.code_bytes();
          float* out = call.out() + row * op.length;
          for (int64_t i = block * op.block; i < std::min((block + 1) * op.block, op.length); ++i) {
            const int code = op.CodeAt(codes, i);
            const float level = op.book == op::Codebook::kIntegers ? static_cast<float>(code)
                                                                   : LevelsOf(op.book)[code];
            out[i] = (level - zero) * scale;
          }
        }
      });
  return kernel;
}

}  // namespace infer::reference
