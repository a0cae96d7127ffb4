#include "ops/product/quantized.h"

#include <algorithm>
#include <cmath>

#include "base/elements.h"
#include "kernels/lowered_ops.h"
#include "kernels/panel_matrix.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/functions.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/wide.h"
#include "kernels/window_taps.h"

namespace infer::reference {
namespace {

// The division is in f32, as ONNX has it.
double QuantizeTo(const op::Grid& grid, double x) {
  const double q =
      std::nearbyint(static_cast<float>(x) / grid.scale) + static_cast<double>(grid.zero);
  return q > grid.lowest() ? std::min<double>(q, grid.highest()) : grid.lowest();
}

double RealOn(const op::Grid& grid, double q) {
  return static_cast<float>(q - grid.zero) * grid.scale;
}

double NearestBf16(double x) { return ToFloat(ToBFloat16(x)); }

// One output pixel of a low-precision product at a time. A MatMul's window is a single pixel.
struct LowPrecisionPixels {
  using enum op::QuantizedLinear::Operand;

  op::QuantizedLinear op;
  std::array<ElementType, kMinCallInputs> types;
  op::WindowAxes axes;
  PlainLayout layout;
  Region<double> patch;  // In the order of a column's weights.

  bool integer() const { return types[kWeights] != ElementType::kF32; }

  double Left(const Call& call, int64_t index) const {
    const double x = LoadReal(types[kX], call.inputs[kX], index);
    if (!integer()) return NearestBf16(x);
    const op::Grid grid = op::Grid::At(types[kXZero], call.inputs[kXScale], call.inputs[kXZero]);
    return (types[kX] == ElementType::kF32 ? QuantizeTo(grid, x) : x) - grid.zero;
  }

  double Sum(const Call& call, int64_t column) const {
    const double* left = patch.In(call.scratch);
    const double zero =
        integer() ? LoadReal(types[kWeightZeros], call.inputs[kWeightZeros], column) : 0;
    const int64_t step = layout.channel_stride / layout.taps;
    double sum = 0;
    ForEachBlock(0, layout.rows(), [&](int64_t first, int64_t count) {
      double right[kBlock];
      Widen(types[kWeights], call.inputs[kWeights], column * layout.column_stride + first * step,
            count, right, step);
      if (!integer()) std::transform(right, right + count, right, NearestBf16);
      for (int64_t i = 0; i < count; ++i) sum += left[first + i] * (right[i] - zero);
    });
    return sum;
  }

  double ApplyEpilogue(const Call& call, double sum, int64_t column, int64_t index) const {
    if (op.to == ElementType::kI32) return sum;
    if (integer()) sum *= static_cast<double>(*call.in(kXScale)) * call.in(kWeightScales)[column];
    if (call.in(kBias) != nullptr) sum += call.in(kBias)[column];
    if (op.first_rounding) sum = RealOn(*op.first_rounding, QuantizeTo(*op.first_rounding, sum));
    if (call.inputs[kResidual] != nullptr) {
      const double term = LoadReal(types[kResidual], call.inputs[kResidual], index);
      sum += op::IsByte(types[kResidual]) ? RealOn(op.residual_grid, term) : term;
    }
    Apply(op.activation, &sum, 1);
    if (!op.last_rounding) return sum;
    const double q = QuantizeTo(*op.last_rounding, sum);
    return op::IsByte(op.to) ? q : RealOn(*op.last_rounding, q);
  }

  void operator()(const Call& call, int64_t begin, int64_t end) const {
    double* left = patch.In(call.scratch);
    for (int64_t pixel = begin; pixel < end; ++pixel) {
      for (int64_t group = 0; group < layout.groups; ++group) {
        std::fill_n(left, layout.rows(), 0);
        ForEachTap(axes, OutputPixel::Of(axes, pixel), AxisTaps::Sliding,
                   [&](int64_t tap, int64_t input) {
                     for (int64_t c = 0; c < layout.channels; ++c) {
                       left[c * layout.taps + tap] =
                           Left(call, (input * layout.groups + group) * layout.channels + c);
                     }
                   });
        for (int64_t column = group * layout.columns; column < (group + 1) * layout.columns;
             ++column) {
          const int64_t index = pixel * layout.groups * layout.columns + column;
          StoreReal(op.to, call.outputs[0], index,
                    ApplyEpilogue(call, Sum(call, column), column, index));
        }
      }
    }
  }
};

MadeKernel Make(const op::Quantize& /*op*/, const KernelRequest& request) {
  auto kernel = RangeKernel::Create(request, "quantize");
  kernel->AddPhase(request.in[0].count(), kWideCost,
                   [type = request.out[0].type](const Call& call, int64_t begin, int64_t end) {
                     const op::Grid grid = op::Grid::At(type, call.inputs[1], call.inputs[2]);
                     for (; begin < end; ++begin)
                       StoreReal(type, call.outputs[0], begin, QuantizeTo(grid, call.in(0)[begin]));
                   });
  return kernel;
}

MadeKernel Make(const op::Dequantize& op, const KernelRequest& request) {
  const Fact& q = request.in[0];
  const int64_t grids = request.in[1].count();
  const int64_t run =
      grids > 1 ? Count(q.shape, (op.axis + q.rank()) % q.rank() + 1, q.rank()) : q.count();
  auto kernel = RangeKernel::Create(request, "dequantize");
  kernel->AddPhase(
      q.count(), kWideCost, [=, type = q.type](const Call& call, int64_t begin, int64_t end) {
        ForEachBlock(begin, end, [&](int64_t first, int64_t count) {
          int64_t values[kBlock];
          Widen(type, call.inputs[0], first, count, values);
          for (int64_t i = 0; i < count;) {
            const int64_t index = (first + i) / run % grids;
            const op::Grid grid =
                op::Grid::At(type, call.in(1) + index, call.in<uint8_t>(2) + index);
            for (const int64_t stop = std::min(count, i + run - (first + i) % run); i < stop; ++i) {
              call.out()[first + i] = static_cast<float>(values[i] - grid.zero) * grid.scale;
            }
          }
        });
      });
  return kernel;
}

MadeKernel Make(const op::QuantizedLinear& op, const KernelRequest& request) {
  LowPrecisionPixels pixels = {op};
  for (int i = 0; i < request.in.size(); ++i) {
    if (request.in.has(i)) pixels.types[i] = request.in[i].type;
  }
  if (const auto* conv = std::get_if<op::Conv>(&op.product)) {
    pixels.axes = Resolve(conv->window, request.in[0].shape);
    pixels.layout = PlainLayout::OfFilter(request.in[1].shape, conv->groups);
  } else {
    pixels.layout =
        PlainLayout::OfMatrix(request.in[1].shape, std::get<op::MatMul>(op.product).transpose_b);
  }
  const int64_t count = request.out[0].count() / request.out[0].dim(-1);
  auto kernel = RangeKernel::Create(request, "rounded linear");
  kernel->mutable_traits().flops = CostOf(2, count, request.in[1].count());
  pixels.patch = kernel->AddScratch<double>(pixels.layout.rows());
  kernel->AddPhase(count, CostOf(kWideCost, request.in[1].count()), pixels);
  return kernel;
}

}  // namespace

MadeKernel MakeQuantized(const KernelRequest& request) {
  if (const auto linear = lowered::LowPrecisionLinear(request.op)) return Make(*linear, request);
  return ForOneOf<op::Quantize, op::Dequantize>(request.op,
                                                [&](const auto& op) { return Make(op, request); });
}

}  // namespace infer::reference
