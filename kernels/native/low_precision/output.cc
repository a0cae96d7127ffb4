#include "kernels/native/low_precision/output.h"
#include "kernels/lowered_ops.h"

namespace infer {

LowPrecisionOutput::LowPrecisionOutput(const KernelRequest& request)
    : op_(*lowered::LowPrecisionLinear(request.op)),
      channels_(request.out[0].dim(-1)),
      integer_(request.in[op::QuantizedLinear::kWeights].type != ElementType::kF32),
      format_(op_.last_rounding && op_.to == ElementType::kF32 ? simd::Format::kRounded
                                                               : simd::FormatOf(op_.to)),
      residual_type_(request.in.has(Epilogue::kResidual) ? request.in[Epilogue::kResidual].type
                                                         : ElementType::kF32),
      epilogue_(request.cpu.isa, op_.activation, channels_),
      convert_(simd::ConvertRoutineFor(request.cpu.isa)) {}

simd::Conversion LowPrecisionOutput::Begin(const Call& call, const Block& block,
                                           float x_scale) const {
  using enum op::QuantizedLinear::Operand;
  simd::Conversion conversion = {
      .rows = block.rows,
      .columns = block.columns,
      .in = {.format = integer_ ? simd::Format::kSums : simd::Format::kF32,
             .grid = {.scale = x_scale}},
      .out = ResultOf(block),
      .rounding = op_.first_rounding ? &*op_.first_rounding : nullptr};
  if (integer_) conversion.scales = call.in(kWeightScales) + block.column;
  if (integer_ && call.in(kBias) != nullptr) conversion.bias = call.in(kBias) + block.column;
  if (const auto* residual = call.in<std::byte>(kResidual)) {
    conversion.residual = {
        simd::FormatOf(residual_type_),
        residual + (block.pixel * channels_ + block.column) * SizeOf(residual_type_), channels_,
        op_.residual_grid};
  }
  if (op_.activation.kind == op::UnaryKind::kClamp) {
    conversion.low = op_.activation.alpha;
    conversion.high = op_.activation.beta;
  }
  if (needs_spare()) conversion.out = {simd::Format::kF32, block.spare, block.spare_stride};
  return conversion;
}

void LowPrecisionOutput::Complete(const Block& block) const {
  if (!needs_spare())
    return epilogue_.Activate(static_cast<float*>(block.out), block.rows, block.columns,
                              block.pitch);
  epilogue_.Activate(block.spare, block.rows, block.columns, block.spare_stride);
  convert_({.rows = block.rows,
            .columns = block.columns,
            .in = {simd::Format::kF32, block.spare, block.spare_stride},
            .out = ResultOf(block)});
}

}  // namespace infer
