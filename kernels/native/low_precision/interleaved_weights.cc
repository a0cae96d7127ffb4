#include "kernels/native/low_precision/interleaved_weights.h"

#include <cstring>

#include "base/elements.h"
#include "base/errors.h"
#include "kernels/native/low_precision/convert_simd.h"
#include "kernels/native/low_precision/micro_kernels.h"
#include "kernels/weight_store.h"

namespace infer {
namespace {

// `value(column, index)` gives the weight of that column at that index of the plain form.
template <typename T, typename Value>
absl::StatusOr<PanelMatrix> Interleave(const PlainLayout& layout, Value value) {
  constexpr int64_t kEach = sizeof(float) / sizeof(T);
  constexpr int64_t kWidth = PanelMatrix::kBaseWidth;
  const int64_t dwords = CeilDiv(layout.channels, kEach);
  INFER_ASSIGN_OR_RETURN(PanelMatrix panels, PanelMatrix::Allocate({layout.groups, layout.columns,
                                                                    layout.taps, dwords}));
  std::memset(panels.panel(0, 0), 0, panels.bytes());
  for (int64_t column = 0; column < layout.groups * layout.columns; ++column) {
    const int64_t within = column % layout.columns;
    auto* to = reinterpret_cast<std::byte*>(panels.panel(column / layout.columns, within / kWidth) +
                                            within % kWidth);
    for (int64_t tap = 0; tap < layout.taps; ++tap) {
      for (int64_t channel = 0; channel < layout.channels; ++channel) {
        const auto weight = static_cast<T>(
            value(column, column * layout.column_stride + channel * layout.channel_stride + tap));
        std::memcpy(
            to + ((tap * dwords + channel / kEach) * kWidth * kEach + channel % kEach) * sizeof(T),
            &weight, sizeof(T));
      }
    }
  }
  return panels;
}

absl::StatusOr<InterleavedWeights> PackBf16(const KernelRequest& request,
                                            const PlainLayout& layout) {
  using enum simd::Format;
  INFER_ASSIGN_OR_RETURN(const std::shared_ptr<const Tensor> plain,
                         request.store.Plain(request.in[1]));
  INFER_ASSIGN_OR_RETURN(Tensor rounded, Tensor::Allocate(ElementType::kU16, plain->shape()));
  simd::ConvertRoutineFor(request.cpu.isa)({.columns = request.in[1].count(),
                                            .in = {kF32, plain->data()},
                                            .out = {kBf16, rounded.mutable_data()}});
  const uint16_t* bits = rounded.values<uint16_t>().data();
  INFER_ASSIGN_OR_RETURN(
      PanelMatrix panels,
      Interleave<uint16_t>(layout, [=](int64_t /*column*/, int64_t index) { return bits[index]; }));
  return InterleavedWeights{Interleaving::kBf16x2, std::move(panels)};
}

absl::StatusOr<InterleavedWeights> PackIntegers(const Tensor& weights, const Tensor& zeros,
                                                const PlainLayout& layout, bool has_bytes) {
  // With its top bit flipped, an i8 is a u8 that is 128 larger.
  const int flip = weights.type() == ElementType::kI8 ? 0x80 : 0;
  InterleavedWeights result;
  int reach = 0;  // Has a bit above the lowest eight if some weight does not fit in an i8.
  const auto centred = [&, bytes = static_cast<const uint8_t*>(weights.data()),
                        points = static_cast<const uint8_t*>(zeros.data())](int64_t column,
                                                                            int64_t index) {
    const int weight = (bytes[index] ^ flip) - (points[column] ^ flip);
    result.sums[column] += weight;
    reach |= weight + 128;
    return weight;
  };
  for (const Interleaving interleaving : {Interleaving::kInt8x4, Interleaving::kInt16x2}) {
    if (interleaving == Interleaving::kInt8x4 && !has_bytes) continue;
    result.interleaving = interleaving;
    result.sums.assign(zeros.size(), 0);
    INFER_ASSIGN_OR_RETURN(result.panels, interleaving == Interleaving::kInt8x4
                                              ? Interleave<int8_t>(layout, centred)
                                              : Interleave<int16_t>(layout, centred));
    if (reach >> 8 == 0) break;
  }
  return result;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const InterleavedWeights>> InterleavedWeightsOf(
    const KernelRequest& request, const PlainLayout& layout) {
  const Fact& weights = request.in[op::QuantizedLinear::kWeights];
  const std::string name = Cat("dwords ", layout.groups, " ", layout.column_stride, " ");
  if (weights.type == ElementType::kF32) {
    return request.store.Form<InterleavedWeights>(weights, name,
                                                  [&] { return PackBf16(request, layout); });
  }
  const Tensor& zeros = request.in[op::QuantizedLinear::kWeightZeros].value;
  const bool has_bytes = simd::Int8MicroKernelsFor(request.cpu) != nullptr;
  return request.store.Form<InterleavedWeights>(
      weights,
      Cat(name, has_bytes ? "bytes" : "shorts",
          std::string_view(static_cast<const char*>(zeros.data()), zeros.bytes())),
      [&] { return PackIntegers(weights.value, zeros, layout, has_bytes); });
}

}  // namespace infer
