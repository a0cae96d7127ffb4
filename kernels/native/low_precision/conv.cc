// Convolution and dense layers in int8 and bf16, on the f32 driver. A band's input rows become
// dwords in the scratch unless they already are. The tiles convert their sums as they store them.

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/errors.h"
#include "kernels/lowered_ops.h"
#include "kernels/native/convolution/direct_conv.h"
#include "kernels/native/convolution/winograd_plan.h"
#include "kernels/native/factories.h"
#include "kernels/native/low_precision/input.h"
#include "kernels/native/low_precision/interleaved_weights.h"
#include "kernels/native/low_precision/micro_kernels.h"
#include "kernels/native/low_precision/output.h"
#include "kernels/native/native.h"
#include "kernels/regions.h"

namespace infer {
namespace {

class LowPrecisionConv final : public DirectConv {
 public:
  // `plain` counts the input's own channels, and `dwords` its dwords.
  LowPrecisionConv(const KernelRequest& request, const Linear& plain, const Linear& dwords,
                   const std::shared_ptr<const InterleavedWeights>& weights,
                   const simd::MicroKernels& tiles)
      : DirectConv(request, dwords, {weights, &weights->panels}, MacroKernel(tiles)),
        weights_(*weights),
        input_(request, weights->panels.packing(), simd::LeftBytesOf(request.cpu.isa)),
        output_(request),
        channels_(plain.weights.channels),
        to_(request.out[0].type) {
    traits_.name = Cat(integer() ? "int8 " : "bf16 ", traits_.name);
    traits_.flops = 2 * plain.multiplies();
    in_bytes_ = input_.element_bytes();
    out_bytes_ = static_cast<int64_t>(
        SizeOf(request.in.has(Epilogue::kResidual) ? request.in[Epilogue::kResidual].type : to_));
    rows_.weight_bytes = static_cast<int64_t>(weights_.panels.bytes());
    rows_.in_size = plain.width.in * plain.in_channels();
    // Only f32 passes between the stages of a chain.
    if (request.in[0].type != ElementType::kF32) rows_.in_count = 0;
    if (to_ != ElementType::kF32) rows_.out_size = 0;
    rows_.rounds_to_bf16 = !integer();
    const bool f32_residual = !request.in.has(Epilogue::kResidual) ||
                              request.in[Epilogue::kResidual].type == ElementType::kF32;
    as_f32_ = !integer() && to_ == ElementType::kF32 && f32_residual;
    LayOutScratch();
  }

  bool SetOutputPitch(int64_t pitch) override {
    DirectConv::SetOutputPitch(pitch);
    if (to_ != ElementType::kF32) rows_.out_size = 0;
    return true;
  }

  void ReadBf16() override { input_.ExpectBf16(); }

 private:
  // The width of the block that holds sums on their way, for a product that needs one.
  static constexpr int64_t kSpareColumns = 64;

  const Packing& packing() const { return weights_.panels.packing(); }
  bool integer() const { return packing() != kBf16x2; }
  bool whole_dwords() const { return channels_ % packing().depth == 0; }

  void LayOutScratch() {
    const op::WindowAxis& height = shape_.height;
    const int64_t images = std::min(CeilDiv(most_rows_ - 1, height.out) + 1, shape_.batch);
    const int64_t rows =
        std::min(most_rows_ * height.stride + images * height.extent(), images * height.in);
    staged_ =
        AddRegion<float>(traits_.scratch_bytes, rows * shape_.width.in * shape_.in_channels());
    if (!whole_dwords())
      packed_ =
          AddRegion<std::byte>(traits_.scratch_bytes, 2 * rows_.in_size + int64_t{sizeof(float)});
    if (as_f32_ || to_ == ElementType::kI32 || (has_one_block() && !output_.needs_spare())) return;
    most_panels_ = kSpareColumns / simd::kGroup;
    spare_ =
        AddRegion<float>(traits_.scratch_bytes,
                         std::min(most_pixels_, most_rows_ * shape_.width.out) * kSpareColumns);
  }

  Band Stage(const Call& call, const Band& band, bool prepared) const override {
    const op::Grid grid = input_.GridOf(call);
    Band staged = band;
    staged.padding = std::bit_cast<float>(0x01010101U * static_cast<uint8_t>(input_.ZeroOf(grid)));
    if (input_.is_ready() && whole_dwords() &&
        reinterpret_cast<uintptr_t>(band.in) % alignof(float) == 0)
      return staged;

    const Interval rows = InputRows(band.rows);
    float* dwords = staged_.In(call.scratch);
    staged.in = dwords;
    staged.in_first = rows.begin;
    if (prepared || rows.size() <= 0) return staged;
    const int64_t row_bytes = rows_.in_size * input_.element_bytes();
    const std::byte* from =
        reinterpret_cast<const std::byte*>(band.in) + (rows.begin - band.in_first) * row_bytes;
    if (whole_dwords()) {
      input_.Convert(grid, from, rows.size() * rows_.in_size, dwords);
      return staged;
    }
    for (int64_t row = 0; row < rows.size(); ++row) {
      input_.Convert(grid, from + row * row_bytes, rows_.in_size, packed_.In(call.scratch));
      Spread(packed_.In(call.scratch), dwords + row * shape_.width.in * shape_.in_channels());
    }
    return staged;
  }

  // Starts each group of channels of one row on a dword, and fills its last dword with zeros.
  void Spread(const std::byte* from, float* to) const {
    static_assert(std::endian::native == std::endian::little);
    const int64_t step = channels_ * int64_t{sizeof(float)} / packing().depth;
    const int64_t dwords = shape_.weights.channels;
    const int64_t groups = shape_.width.in * shape_.weights.groups;
    const auto copy = [&]<typename T>(int64_t dword, T kept) {
#pragma GCC unroll 4
      for (int64_t group = 0; group < groups; ++group) {
        T bits = 0;
        std::memcpy(&bits, from + group * step + dword * sizeof(float), sizeof(bits));
        bits &= kept;
        std::memcpy(to + group * dwords + dword, &bits, sizeof(bits));
      }
    };
    const int64_t last_bits = step % 4 * 8;
    for (int64_t dword = 0; dword + 2 < dwords; dword += 2) copy(dword, ~uint64_t{0});
    dwords > 1 ? copy(dwords - 2, ~(~uint64_t{0} << (32 + last_bits)))
               : copy(0, ~(~0U << last_bits));
  }

  void Produce(const Call& call, const Band& band, const Corner& corner, simd::Product& product,
               const Lookahead& ahead) const override {
    if (as_f32_) return DirectConv::Produce(call, band, corner, product, ahead);
    void* out = call.out<std::byte>() + (corner.pixel * pitch_ + corner.column) * SizeOf(to_);
    if (to_ == ElementType::kF32) out = band.out + corner.within_band;
    const op::Grid grid = input_.GridOf(call);
    product.bias_factor = -input_.ZeroOf(grid);
    if (product.bias_factor != 0)
      product.epilogue.bias = reinterpret_cast<const float*>(&weights_.sums[corner.column]);
    if (!integer() && call.in(Epilogue::kBias) != nullptr)
      product.epilogue.bias = call.in(Epilogue::kBias) + corner.column;
    if (to_ == ElementType::kI32) {
      product.c = static_cast<float*>(out);
      product.c_stride = pitch_;
      return MultiplyBlocks(call, product, ahead, nullptr);
    }
    product.c = spare_.In(call.scratch);
    product.c_stride = kSpareColumns;
    const LowPrecisionOutput::Block block = {corner.pixel,    corner.column, product.rows,
                                             product.columns, out,           pitch_,
                                             product.c,       kSpareColumns};
    const simd::OutputStage stage(output_.Begin(call, block, grid.scale));
    product.epilogue.stage = &stage;
    MultiplyBlocks(call, product, ahead, nullptr);
    output_.Complete(block);
  }

  const InterleavedWeights& weights_;  // The base class keeps them alive.
  LowPrecisionInput input_;
  LowPrecisionOutput output_;
  int64_t channels_;  // In one group.
  ElementType to_;
  bool as_f32_ = false;  // The sums are finished as an f32 layer's are.
  Region<float> staged_;
  Region<std::byte> packed_;
  Region<float> spare_;
};

}  // namespace

MadeKernel MakeNativeLowPrecision(const KernelRequest& request) {
  const op::QuantizedLinear op = *lowered::LowPrecisionLinear(request.op);
  std::optional<Linear> plain = Linear::Of(op.product, request.in, request.cpu.isa);
  if (!plain || !op::QuantizedLinear::Suits(op.product, request.in[1]) ||
      !Epilogue::Supports(request.cpu.isa, op.activation))
    return nullptr;
  plain->activation = op.activation;
  if (request.in[1].type == ElementType::kF32
          ? simd::Bf16MicroKernelsFor(request.cpu) == nullptr
          : !request.in[op::QuantizedLinear::kWeightZeros].value) {
    return nullptr;
  }
  for (const auto make : {MakeIntegerDepthwise, MakeIntegerWinograd}) {
    if (MadeKernel kernel = make(request, *plain); !kernel.ok() || *kernel != nullptr)
      return kernel;
  }
  INFER_ASSIGN_OR_RETURN(const std::shared_ptr<const InterleavedWeights> weights,
                         InterleavedWeightsOf(request, plain->weights));
  Linear dwords = *plain;
  dwords.weights = weights->panels.layout();
  if (!DirectConv::Takes(dwords, request.cpu)) return nullptr;
  const simd::MicroKernels* tiles =
      weights->panels.packing() == kBf16x2   ? simd::Bf16MicroKernelsFor(request.cpu)
      : weights->panels.packing() == kInt8x4 ? simd::Int8MicroKernelsFor(request.cpu)
                                             : &simd::Int16MicroKernelsFor(request.cpu.isa);
  return request.New<LowPrecisionConv>(request, *plain, dwords, weights, *tiles);
}

bool GainsFromBf16(const Op& op, Facts in, const Cpu& cpu, bool reorder_arithmetic) {
  // The instruction halves the time of the products. The rest allows for the conversions, which a
  // short sum or a result with few columns does not repay.
  constexpr double kCostOverF32 = 0.5;
  const std::optional<Linear> shape = Linear::Of(op, in, cpu.isa);
  if (!shape || shape->weights.channels < 3 || shape->weights.rows() < 16 ||
      shape->weights.columns < 16)
    return false;
  const std::optional<WinogradPlan> plan =
      reorder_arithmetic ? ChooseWinogradPlan(*shape, cpu) : std::nullopt;
  return !plan || CostOverDirect(*shape, *plan, cpu) > kCostOverF32;
}

}  // namespace infer
