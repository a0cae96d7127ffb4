#include "kernels/native/factories.h"
#include "kernels/native/low_precision/convert_simd.h"
#include "kernels/native/partition.h"
#include "kernels/row_kernel.h"

namespace infer {
namespace {

// Quantize, which can end a chain, or Dequantize, which can start one.
class GridConversion final : public RowKernel {
 public:
  GridConversion(const KernelRequest& request, bool quantizes)
      : quantizes_(quantizes),
        type_(request.in[2].type),
        routine_(simd::ConvertRoutineFor(request.cpu.isa)) {
    const Shape& shape = request.in[0].shape;
    size_ =
        shape.empty() ? 1 : Count(shape, shape.rank() == 4 ? 2 : shape.rank() - 1, shape.rank());
    const int64_t count = Count(shape) / size_;
    rows_ = {quantizes ? count : 0, count, size_, quantizes ? 0 : size_};
    rows_.converts = true;
    const auto flops = static_cast<double>(Count(shape));
    traits_ = {.name = quantizes ? "quantize" : "dequantize",
               .chunks = {ChunksFor(flops / 2, count, request.cpu)},
               .flops = flops};
  }

  void ComputeRows(const Call& call, const Band& band) const override {
    const op::Grid grid = op::Grid::At(type_, call.inputs[1], call.inputs[2]);
    simd::Conversion conversion = {.columns = band.rows.size() * size_, .divides = true};
    if (quantizes_) {
      conversion.in = {simd::Format::kF32, band.in + (band.rows.begin - band.in_first) * size_};
      conversion.out = {simd::Format::kByte, call.out<uint8_t>() + band.rows.begin * size_, 0,
                        grid};
    } else {
      conversion.in = {simd::Format::kByte, call.in<uint8_t>(0) + band.rows.begin * size_, 0, grid};
      conversion.out = {simd::Format::kF32, band.out};
    }
    routine_(conversion);
  }

 private:
  bool quantizes_;
  ElementType type_;
  simd::ConvertRoutine routine_;
  int64_t size_ = 1;  // Of a row.
};

}  // namespace

MadeKernel MakeNativeQuantize(const KernelRequest& request) {
  if (request.in[1].count() != 1) return nullptr;
  return request.New<GridConversion>(request, request.op.As<op::Quantize>() != nullptr);
}

}  // namespace infer
