#include "kernels/lowered_ops.h"
#include "kernels/native/factories.h"
#include "kernels/native/low_precision/convert_simd.h"
#include "kernels/native/partition.h"
#include "kernels/range_kernel.h"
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

MadeKernel MakeGridSum(const KernelRequest& request) {
  const auto* op = request.op.As<lowered::GridSum>();
  if (op == nullptr) return nullptr;
  const simd::ConvertRoutine routine = simd::ConvertRoutineFor(request.cpu.isa);
  auto kernel = RangeKernel::Create(request, "quantized add", Backend::kNative);
  kernel->mutable_traits().flops = CostOf(request.out[0].count());
  kernel->mutable_traits().in_place = 0b11;
  kernel->AddPhase(request.out[0].count(), 4,
                   [routine, sum = *op](const Call& call, int64_t begin, int64_t end) {
                     constexpr simd::Format kByte = simd::Format::kByte;
                     simd::Conversion conversion = {
                         .columns = end - begin,
                         .in = {kByte, call.in<uint8_t>(0) + begin, 0, sum.a},
                         .out = {kByte, call.out<uint8_t>() + begin, 0, sum.result},
                         .residual = {kByte, call.in<uint8_t>(1) + begin, 0, sum.b}};
                     if (!sum.clamp.is_identity()) {
                       conversion.low = sum.clamp.alpha;
                       conversion.high = sum.clamp.beta;
                     }
                     routine(conversion);
                   });
  return kernel;
}

MadeKernel MakeNativeQuantize(const KernelRequest& request) {
  if (request.in[1].count() != 1) return nullptr;
  return request.New<GridConversion>(request, request.op.As<op::Quantize>() != nullptr);
}

}  // namespace infer
