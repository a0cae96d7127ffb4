// Convolution and dense layers in int8 and bf16, on the f32 driver. A band's input rows become
// words in the scratch unless they already are. Sums go to a small block there, and are finished
// from it.

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/errors.h"
#include "kernels/native/direct_conv.h"
#include "kernels/native/factories.h"
#include "kernels/native/native.h"
#include "kernels/native/simd/convert.h"
#include "kernels/native/simd/narrow_tiles.h"
#include "kernels/native/winograd_plan.h"
#include "kernels/native/word_weights.h"
#include "kernels/regions.h"

namespace infer {
namespace {

using simd::Format;

class NarrowConv final : public DirectConv {
 public:
  // `plain` counts the input's own channels, and `words` its words.
  NarrowConv(const KernelRequest& request, const Linear& plain, const Linear& words,
             const std::shared_ptr<const WordWeights>& weights, const simd::TileRoutines& tiles)
      : DirectConv(request, words, {weights, &weights->panels}, Multiplier(tiles)),
        op_(*request.op.As<op::NarrowLinear>()),
        weights_(*weights),
        channels_(plain.weights.channels),
        x_type_(request.in[kX].type),
        grid_type_(integer() ? request.in[kXZero].type : ElementType::kU8),
        residual_type_(request.in.has(kResidual) ? request.in[kResidual].type : ElementType::kF32) {
    traits_.name = Cat(integer() ? "int8 " : "bf16 ", traits_.name);
    traits_.flops = 2 * plain.multiplies();
    looks_beyond_ = false;
    rows_.weight_bytes = static_cast<int64_t>(weights_.panels.bytes());
    rows_.in_size = plain.width.in * plain.in_channels();
    // Only f32 passes between the stages of a chain.
    if (x_type_ != ElementType::kF32) rows_.in_count = 0;
    if (op_.to != ElementType::kF32) rows_.out_size = 0;
    SetUpInput(request.isa);
    SetUpOutput(request);
  }

  bool SetOutputPitch(int64_t pitch) override {
    DirectConv::SetOutputPitch(pitch);
    if (op_.to != ElementType::kF32) rows_.out_size = 0;
    return true;
  }

 private:
  using enum op::NarrowLinear::Operand;
  static constexpr int64_t kColumns = simd::Conversion::kMostSums;

  bool integer() const { return weights_.word != Word::kBf16; }
  bool whole_words() const { return channels_ % ChannelsIn(weights_.word) == 0; }

  void SetUpInput(Isa isa) {
    constexpr Format kFormats[] = {Format::kByte, Format::kCentred, Format::kBf16};
    stage_ = simd::ConvertRoutineFor(isa, simd::FormatOf(x_type_), Format::kNone,
                                     kFormats[static_cast<int>(weights_.word)]);
    const op::WindowAxis& height = shape_.height;
    const int64_t images = std::min(CeilDiv(most_rows_ - 1, height.out) + 1, shape_.batch);
    const int64_t rows =
        std::min(most_rows_ * height.stride + images * height.extent(), images * height.in);
    staged_ =
        AddRegion<float>(traits_.scratch_bytes, rows * shape_.width.in * shape_.in_channels());
    if (!whole_words())
      packed_ =
          AddRegion<std::byte>(traits_.scratch_bytes, 2 * rows_.in_size + int64_t{sizeof(float)});
  }

  void SetUpOutput(const KernelRequest& request) {
    const bool has_residual = request.in.has(kResidual);
    const Format sums = integer() ? Format::kSums : Format::kF32;
    const Format residual = has_residual ? simd::FormatOf(residual_type_) : Format::kNone;
    const Format result = op_.last_rounding && op_.to == ElementType::kF32 ? Format::kRounded
                                                                           : simd::FormatOf(op_.to);
    const bool rounds_alone = op_.first_rounding && !has_residual;
    if (rounds_alone ||
        (!op_.activation.is_identity() && op_.activation.kind != op::UnaryKind::kClamp)) {
      before_activation_ = simd::ConvertRoutineFor(request.isa, sums, residual,
                                                   rounds_alone ? Format::kRounded : Format::kF32);
      finish_ = simd::ConvertRoutineFor(request.isa, Format::kF32, Format::kNone, result);
    } else {
      finish_ = simd::ConvertRoutineFor(request.isa, sums, residual, result);
    }
    in_tiles_ = !integer() && result == Format::kF32 && residual_type_ == ElementType::kF32;
    if (in_tiles_) return;
    most_panels_ = kColumns / simd::kGroup;
    sums_ = AddRegion<float>(traits_.scratch_bytes,
                             std::min(most_pixels_, most_rows_ * shape_.width.out) * kColumns);
  }

  op::Grid InputGrid(const Call& call) const {
    return integer() ? op::Grid::At(grid_type_, call.inputs[kXScale], call.inputs[kXZero])
                     : op::Grid();
  }

  // As the u8 that bytes are multiplied as.
  int UnsignedZero(const op::Grid& grid) const {
    return weights_.word == Word::kBytes ? grid.zero - grid.lowest() : 0;
  }

  Band Stage(const Call& call, const Band& band, bool prepared) const override {
    const op::Grid grid = InputGrid(call);
    Band staged = band;
    staged.padding = std::bit_cast<float>(0x01010101U * UnsignedZero(grid));
    const bool as_words =
        weights_.word == Word::kBytes ? x_type_ == ElementType::kU8 : x_type_ == ElementType::kBf16;
    if (as_words && whole_words() && reinterpret_cast<uintptr_t>(band.in) % alignof(float) == 0)
      return staged;

    const Interval rows = InputRows(band.rows);
    staged.in = staged_.In(call.scratch);
    staged.in_first = rows.begin;
    if (prepared || rows.size() <= 0) return staged;
    const auto row_bytes = static_cast<int64_t>(rows_.in_size * SizeOf(x_type_));
    const std::byte* from =
        reinterpret_cast<const std::byte*>(band.in) + (rows.begin - band.in_first) * row_bytes;
    simd::Conversion conversion = {.columns = rows.size() * rows_.in_size,
                                   .in = from,
                                   .in_grid = grid,
                                   .out = staged_.In(call.scratch),
                                   .out_grid = grid};
    if (weights_.word == Word::kBytes)
      conversion.out_grid = {ElementType::kU8, grid.scale, UnsignedZero(grid)};
    if (whole_words()) {
      stage_(conversion);
      return staged;
    }
    conversion.columns = rows_.in_size;
    conversion.out = packed_.In(call.scratch);
    for (int64_t row = 0; row < rows.size(); ++row) {
      conversion.in = from + row * row_bytes;
      stage_(conversion);
      Spread(packed_.In(call.scratch),
             staged_.In(call.scratch) + row * shape_.width.in * shape_.in_channels());
    }
    return staged;
  }

  // Starts each group of channels of one row on a word. The integers that fill its last word meet
  // weights of zero.
  void Spread(const std::byte* from, float* to) const {
    const int64_t step = channels_ * int64_t{sizeof(float)} / ChannelsIn(weights_.word);
    const int64_t words = shape_.weights.channels;
    for (int64_t i = shape_.width.in * shape_.weights.groups; i > 0; --i, from += step) {
      for (int64_t word = 0; word < words; ++word) {
        uint32_t bits = 0;
        std::memcpy(&bits, from + word * sizeof(bits), sizeof(bits));
        asm("" : "+r"(bits));  // Keeps this short loop from becoming a call.
        std::memcpy(to++, &bits, sizeof(bits));
      }
    }
  }

  void Produce(const Call& call, const Band& band, const Corner& corner, simd::Product& product,
               const Lookahead& ahead) const override {
    if (in_tiles_) return DirectConv::Produce(call, band, corner, product, ahead);
    void* out = call.out<std::byte>() + (corner.pixel * pitch_ + corner.column) * SizeOf(op_.to);
    if (op_.to == ElementType::kF32) out = band.out + corner.within_band;
    const bool bare = op_.to == ElementType::kI32;
    product.c = bare ? static_cast<float*>(out) : sums_.In(call.scratch);
    product.c_stride = bare ? pitch_ : kColumns;

    const float* given_bias = call.in(kBias) != nullptr ? call.in(kBias) + corner.column : nullptr;
    float starts[kColumns];
    float scales[kColumns] = {};
    float bias[kColumns] = {};
    product.finish.bias = integer() ? starts : given_bias;
    if (integer()) {
      const op::Grid grid = InputGrid(call);
      const int zero = UnsignedZero(grid);
      for (int64_t i = 0; i < product.columns; ++i) {
        starts[i] = std::bit_cast<float>(-zero * weights_.sums[corner.column + i]);
        scales[i] = grid.scale * call.in(kWeightScales)[corner.column + i];
      }
      if (given_bias != nullptr) std::copy_n(given_bias, product.columns, bias);
    }
    MultiplyBlocks(product, ahead, nullptr);
    if (!bare)
      FinishSums(call, corner,
                 {product.rows, product.columns, product.c, kColumns, {}, scales, bias}, out);
  }

  void FinishSums(const Call& call, const Corner& corner, simd::Conversion conversion,
                  void* out) const {
    float* sums = sums_.In(call.scratch);
    if (call.inputs[kResidual] != nullptr) {
      conversion.rounding = op_.first_rounding ? &*op_.first_rounding : nullptr;
      conversion.residual =
          call.in<std::byte>(kResidual) +
          (corner.pixel * shape_.out_channels() + corner.column) * SizeOf(residual_type_);
      conversion.residual_stride = shape_.out_channels();
      conversion.residual_grid = op_.residual_grid;
    }
    if (before_activation_ != nullptr) {
      conversion.out = sums;
      conversion.out_stride = kColumns;
      conversion.out_grid = op_.first_rounding.value_or(op::Grid());
      before_activation_(conversion);
      epilogue_.Activate(sums, conversion.rows, conversion.columns, kColumns);
    }
    if (op_.activation.kind == op::UnaryKind::kClamp) {
      conversion.low = op_.activation.alpha;
      conversion.high = op_.activation.beta;
    }
    conversion.out = out;
    conversion.out_stride = pitch_;
    conversion.out_grid = op_.last_rounding.value_or(op::Grid());
    finish_(conversion);
  }

  op::NarrowLinear op_;
  const WordWeights& weights_;  // The base class keeps them alive.
  int64_t channels_;            // In one group.
  ElementType x_type_;
  ElementType grid_type_;
  ElementType residual_type_;
  bool in_tiles_ = false;  // The tiles finish their own sums, as in f32.
  simd::ConvertRoutine stage_ = nullptr;
  simd::ConvertRoutine before_activation_ = nullptr;  // Null if `finish_` does it all.
  simd::ConvertRoutine finish_ = nullptr;
  Region<float> staged_;
  Region<std::byte> packed_;
  Region<float> sums_;
};

}  // namespace

MadeKernel MakeNativeNarrowLinear(const KernelRequest& request) {
  const op::NarrowLinear& op = *request.op.As<op::NarrowLinear>();
  std::optional<Linear> plain = Linear::Of(op.plain(), request.in, request.isa);
  if (!plain || !op::NarrowLinear::Suits(op.product, request.in[1]) ||
      !Epilogue::Supports(request.isa, op.activation))
    return nullptr;
  plain->activation = op.activation;
  if (request.in[1].type == ElementType::kF32
          ? simd::Bf16TilesFor(request.isa) == nullptr || plain->weights.channels % 2 != 0
          : !request.in[op::NarrowLinear::kWeightZeros].value) {
    return nullptr;
  }
  INFER_ASSIGN_OR_RETURN(const std::shared_ptr<const WordWeights> weights,
                         WordWeightsOf(request, plain->weights));
  Linear words = *plain;
  words.weights = weights->panels.layout();
  if (!DirectConv::Takes(words)) return nullptr;
  const simd::TileRoutines* tiles = weights->word == Word::kBf16 ? simd::Bf16TilesFor(request.isa)
                                    : weights->word == Word::kBytes
                                        ? simd::ByteTilesFor(request.isa)
                                        : &simd::ShortTilesFor(request.isa);
  return std::make_unique<NarrowConv>(request, *plain, words, weights, *tiles);
}

bool GainsFromBf16(const Op& op, Facts in, Isa isa, bool reorder_arithmetic) {
  // The instruction halves the time of the products. The rest allows for the conversions, which a
  // short sum or a narrow result does not repay.
  constexpr double kCostOverF32 = 0.55;
  const std::optional<Linear> shape = Linear::Of(op, in, isa);
  if (!shape || shape->weights.channels % 2 != 0 || shape->weights.rows() < 24 ||
      shape->weights.columns < 16)
    return false;
  const int64_t lanes = simd::F32TilesFor(isa).lanes;
  const std::optional<WinogradPlan> plan =
      reorder_arithmetic ? ChooseWinogradPlan(*shape, lanes) : std::nullopt;
  return !plan || CostOverDirect(*shape, *plan, lanes) > kCostOverF32;
}

}  // namespace infer
