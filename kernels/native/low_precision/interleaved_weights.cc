#include "kernels/native/low_precision/interleaved_weights.h"

#include <array>
#include <cstring>

#include "base/elements.h"
#include "base/errors.h"
#include "kernels/kernel_home.h"
#include "kernels/native/low_precision/convert_simd.h"
#include "kernels/native/low_precision/micro_kernels.h"
#include "kernels/weight_store.h"

namespace infer {
namespace {

// Calls `visit(column, index, place)` for each weight, with its index in the plain form.
template <typename T, typename Visit>
void ForEachWeight(const PanelMatrix& panels, const PlainLayout layout, Visit visit) {
  constexpr int64_t kEach = sizeof(uint32_t) / sizeof(T);
  constexpr int64_t kWidth = PanelMatrix::kBaseWidth;
  const int64_t steps = panels.layout().channels;
  for (int64_t column = 0; column < layout.groups * layout.columns; ++column) {
    const int64_t within = column % layout.columns;
    T* first = reinterpret_cast<T*>(panels.panel(column / layout.columns, within / kWidth)) +
               within % kWidth * kEach;
    for (int64_t tap = 0; tap < layout.taps; ++tap) {
      T* dword = first + tap * steps * kWidth * kEach;
      int64_t index = column * layout.column_stride + tap;
      for (int64_t left = layout.channels; left > 0; left -= kEach, dword += kWidth * kEach) {
        for (int64_t i = 0; i < kEach && i < left; ++i, index += layout.channel_stride)
          visit(column, index, dword[i]);
      }
    }
  }
}

// `value(column, index)` gives each weight.
template <typename T, typename Value>
absl::StatusOr<PanelMatrix> Interleave(const PlainLayout& layout, Packing packing, Value value) {
  const PlainLayout steps = {layout.groups, layout.columns, layout.taps,
                             CeilDiv(layout.channels, packing.depth)};
  INFER_ASSIGN_OR_RETURN(PanelMatrix panels, PanelMatrix::Allocate(steps, packing));
  std::memset(panels.panel(0, 0), 0, panels.bytes());
  ForEachWeight<T>(panels, layout, [value](int64_t column, int64_t index, T& place) {
    place = static_cast<T>(value(column, index));
  });
  return panels;
}

absl::StatusOr<InterleavedWeights> PackBf16(const KernelRequest& request,
                                            const PlainLayout& layout) {
  using simd::Format;
  INFER_ASSIGN_OR_RETURN(const std::shared_ptr<const Tensor> plain,
                         request.store.Plain(request.in[1]));
  INFER_ASSIGN_OR_RETURN(Tensor rounded, Tensor::Allocate(ElementType::kU16, plain->shape()));
  simd::ConvertRoutineFor(request.cpu.isa)({.columns = request.in[1].count(),
                                            .in = {Format::kF32, plain->data()},
                                            .out = {Format::kBf16, rounded.mutable_data()}});
  const uint16_t* bits = rounded.values<uint16_t>().data();
  INFER_ASSIGN_OR_RETURN(
      PanelMatrix panels,
      Interleave<uint16_t>(layout, kBf16x2,
                           [=](int64_t /*column*/, int64_t index) { return bits[index]; }));
  return InterleavedWeights{std::move(panels)};
}

absl::StatusOr<InterleavedWeights> PackIntegers(const Tensor& weights, const Tensor& zeros,
                                                const PlainLayout& layout, bool has_bytes) {
  // With its top bit flipped, an i8 is a u8 that is 128 larger.
  const int flip = weights.type() == ElementType::kI8 ? 0x80 : 0;
  InterleavedWeights result;
  const auto centred = [flip, bytes = static_cast<const uint8_t*>(weights.data()),
                        points = static_cast<const uint8_t*>(zeros.data())](int64_t column,
                                                                            int64_t index) {
    return (bytes[index] ^ flip) - (points[column] ^ flip);
  };
  int reach = 0;  // Has a bit above the lowest eight if some weight does not fit in an i8.
  result.sums.resize(zeros.size());
  for (int64_t column = 0; column < std::ssize(result.sums); ++column) {
    int sum = 0;
    for (int64_t tap = 0; tap < layout.taps; ++tap) {
      for (int64_t channel = 0; channel < layout.channels; ++channel) {
        const int weight =
            centred(column, column * layout.column_stride + channel * layout.channel_stride + tap);
        sum += weight;
        reach |= weight + 128;
      }
    }
    result.sums[column] = sum;
  }
  INFER_ASSIGN_OR_RETURN(result.panels, has_bytes && reach >> 8 == 0
                                            ? Interleave<int8_t>(layout, kInt8x4, centred)
                                            : Interleave<int16_t>(layout, kInt16x2, centred));
  return result;
}

void RestoreIntegers(const PanelMatrix& panels, const Tensor& zeros, const PlainLayout& layout,
                     void* plain) {
  const auto restore = [&](int64_t column, int64_t index, auto centred) {
    static_cast<uint8_t*>(plain)[index] =
        static_cast<uint8_t>(centred + static_cast<const uint8_t*>(zeros.data())[column]);
  };
  panels.packing() == kInt8x4 ? ForEachWeight<int8_t>(panels, layout, restore)
                              : ForEachWeight<int16_t>(panels, layout, restore);
}

absl::StatusOr<PanelMatrix> PackPoints(const Tensor& weights, const Tensor& zeros) {
  const int flip = weights.type() == ElementType::kI8 ? 0x80 : 0;
  const Shape& shape = weights.shape();
  INFER_ASSIGN_OR_RETURN(Tensor points,
                         Tensor::Allocate(ElementType::kI16, {shape[0], shape[1], 4, 4}));
  const auto spread = [](int a, int b, int c) {
    return std::array{2 * a, a + b + c, a - b + c, 2 * c};
  };
  const auto* taps = static_cast<const uint8_t*>(weights.data());
  int16_t* out = points.mutable_values<int16_t>().data();
  for (int64_t filter = 0; filter < shape[0] * shape[1]; ++filter, taps += 9) {
    const int zero = static_cast<const uint8_t*>(zeros.data())[filter / shape[1]] ^ flip;
    const auto column = [&](int x) {
      return spread((taps[x] ^ flip) - zero, (taps[3 + x] ^ flip) - zero,
                    (taps[6 + x] ^ flip) - zero);
    };
    const std::array columns = {column(0), column(1), column(2)};
    for (int y = 0; y < 4; ++y) {
      for (const int point : spread(columns[0][y], columns[1][y], columns[2][y]))
        *out++ = static_cast<int16_t>(point);
    }
  }
  return Interleave<int16_t>(PlainLayout::OfFilter(points.shape(), 1), kInt16x2,
                             [values = points.values<int16_t>()](
                                 int64_t /*column*/, int64_t index) { return values[index]; });
}

}  // namespace

absl::StatusOr<std::shared_ptr<const PanelMatrix>> IntegerWinogradWeightsOf(
    const KernelRequest& request) {
  using enum op::QuantizedLinear::Operand;
  const Tensor& zeros = request.in[kWeightZeros].value;
  const auto pack = [&]() -> absl::StatusOr<PanelMatrix> {
    INFER_ASSIGN_OR_RETURN(const std::shared_ptr<const Tensor> plain,
                           request.store.Plain(request.in[kWeights]));
    return PackPoints(*plain, zeros);
  };
  return FormOf<PanelMatrix>(
      request, kWeights, {"points", {}, {static_cast<const char*>(zeros.data()), zeros.bytes()}},
      pack);
}

absl::StatusOr<std::shared_ptr<const InterleavedWeights>> InterleavedWeightsOf(
    const KernelRequest& request, const PlainLayout& layout) {
  using enum op::QuantizedLinear::Operand;
  if (request.in[kWeights].type == ElementType::kF32) {
    return FormOf<InterleavedWeights>(request, kWeights,
                                      {"bf16", {layout.groups, layout.column_stride}},
                                      [&] { return PackBf16(request, layout); });
  }
  const Tensor& zeros = request.in[kWeightZeros].value;
  const bool has_bytes = simd::Int8MicroKernelsFor(request.cpu) != nullptr;
  const auto pack = [&]() -> absl::StatusOr<InterleavedWeights> {
    INFER_ASSIGN_OR_RETURN(const std::shared_ptr<const Tensor> plain,
                           request.store.Plain(request.in[kWeights]));
    return PackIntegers(*plain, zeros, layout, has_bytes);
  };
  return FormOf<InterleavedWeights>(request, kWeights,
                                    {has_bytes ? "bytes" : "shorts",
                                     {layout.groups, layout.column_stride, layout.channel_stride},
                                     {static_cast<const char*>(zeros.data()), zeros.bytes()}},
                                    pack,
                                    [zeros, layout](const InterleavedWeights& form, void* plain) {
                                      RestoreIntegers(form.panels, zeros, layout, plain);
                                    });
}

}  // namespace infer
