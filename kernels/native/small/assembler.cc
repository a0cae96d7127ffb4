#include "kernels/native/small/assembler.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/errors.h"
#include "kernels/native/product/linear.h"
#include "kernels/native/small/small_cell.h"
#include "kernels/weight_store.h"
#include "ops/convolution/convolution.h"
#include "ops/product/matmul.h"

namespace infer {
namespace {

// A product by constant weights in which each row of the result reads a few rows, evenly spaced.
struct RowProduct {
  PlainLayout weights;
  int64_t dilation = 1;
  op::Activation activation;

  static std::optional<RowProduct> Of(const Op& op, Facts in) {
    if (const auto* matmul = op.As<op::MatMul>()) {
      if (matmul->transpose_a || in[1].rank() != 2) return std::nullopt;
      return RowProduct{PlainLayout::OfMatrix(in[1].shape, matmul->transpose_b), 1,
                        matmul->activation};
    }
    const auto* conv = op.As<op::Conv>();
    if (conv == nullptr || conv->groups != 1 || conv->window.size.rank() != 1) return std::nullopt;
    const op::Window& window = conv->window;
    const auto is = [](const Ints& list, int64_t usual) {
      return list.empty() || list[0] == usual;
    };
    if (!is(window.strides, 1) || !is(window.pads_begin, 0) || !is(window.pads_end, 0) ||
        (window.size[0] > 1 && (window.padding != op::Padding::kExplicit || in[0].dim(0) != 1)))
      return std::nullopt;
    return RowProduct{PlainLayout::OfFilter(in[1].shape, 1),
                      window.dilations.empty() ? 1 : window.dilations[0], conv->activation};
  }
};

bool IsSmall(const PlainLayout& weights, bool one_row, const Cpu& cpu) {
  const int64_t bytes = weights.rows() * RoundUp(weights.columns, simd::kGroup) * 4;
  // With many rows, a wide layer takes long enough to be a step. One row only streams the weights.
  if (one_row) return bytes <= cpu.l2 / 2 && (weights.columns > 4 || weights.rows() <= 256);
  return weights.columns <= 64 && bytes <= cpu.l1 && (weights.columns > 4 || weights.rows() <= 96);
}

}  // namespace

bool NetworkAssembler::Takes(const Op& op, Facts in, bool one_row, const WeightStore& store,
                             const Cpu& cpu) {
  const auto is_fixed = [&](int operand) { return !in.has(operand) || in[operand].is_constant(); };
  if (!in.has(1) || !is_fixed(1) || !is_fixed(2) || in[1].count() == 0) return false;
  if (const auto* cell = op.As<op::Recurrent>()) {
    constexpr int64_t kWidestInput = 256;
    return is_fixed(3) && in[0].dim(1) == 1 && in[1].dim(1) <= kWidestInput && !cell->reverse &&
           IsSmallCell(*cell, in, 1);
  }
  const std::optional<RowProduct> product = RowProduct::Of(op, in);
  return product && IsSmall(product->weights, one_row, cpu) &&
         Epilogue::Supports(cpu.isa, product->activation) && store.CompactPanels(in[1]) == nullptr;
}

NetworkAssembler::Rows NetworkAssembler::NewMatrix(const Place& place, int64_t width) {
  matrices_.push_back({place});
  return {static_cast<int>(matrices_.size()) - 1, width};
}

NetworkAssembler::Rows NetworkAssembler::NewScratch(int64_t width) {
  return NewMatrix({.memory = Place::kScratch, .pitch = width}, width);
}

NetworkAssembler::Rows NetworkAssembler::Operand(int index, int64_t width) {
  return NewMatrix({Place::kOperand, index, 0, width, width}, width);
}

NetworkAssembler::Rows NetworkAssembler::Constant(std::span<const float> values, int64_t width) {
  std::vector<float>& row = code_->rows.emplace_back(width, values[0]);
  std::ranges::copy(values, row.begin());
  code_->constants.push_back(row.data());
  return NewMatrix({Place::kConstant, static_cast<int>(code_->constants.size()) - 1}, width);
}

NetworkAssembler::Draft& NetworkAssembler::Add(Kind kind, const Rows& in, const Rows& other,
                                               const Rows& out) {
  for (const Rows& rows : {in, other, out}) {
    if (rows.matrix >= 0) matrices_[rows.matrix].last_use = static_cast<int>(drafts_.size());
  }
  constexpr double kCyclesForAVector = 4;
  code_->cycles += kCyclesForAVector * static_cast<double>(CeilDiv(out.width, cpu_.lanes()));
  return drafts_.emplace_back(Draft{{.kind = kind, .width = out.width}, in, other, out});
}

// Zeros for an operand that is left out.
absl::StatusOr<const float*> NetworkAssembler::PaddedCopy(const KernelRequest& request, int operand,
                                                          int64_t first, int64_t count) {
  std::vector<float>& row = code_->rows.emplace_back(RoundUp(count, simd::kGroup));
  if (!request.in.has(operand)) return row.data();
  INFER_ASSIGN_OR_RETURN(const std::shared_ptr<const Tensor> plain,
                         request.store.Plain(request.in[operand]));
  std::ranges::copy(plain->values<float>().subspan(first, count), row.begin());
  return row.data();
}

NetworkAssembler::Rows NetworkAssembler::Multiply(std::shared_ptr<const PanelMatrix> weights,
                                                  const float* bias, int64_t dilation,
                                                  const op::Activation& activation, const Rows& in,
                                                  const Rows& residual) {
  const PlainLayout& layout = weights->layout();
  const int64_t pitch = matrices_[in.matrix].place.pitch;
  const bool is_one_run = dilation * pitch == layout.channels;
  const bool row_fuses = simd::RowRoutineApplies(activation.kind);
  const bool tile_fuses = activation.kind == op::UnaryKind::kClamp;
  const Rows out = NewScratch(layout.columns);
  NetworkCode::Layer& layer = Add(Kind::kProduct, in, residual, out).layer;
  layer.compute_row = simd::RowRoutineFor(cpu_.isa, layout.columns);
  layer.row = {.panels = weights->f32_panel(0, 0),
               .bias = bias,
               .columns = layout.columns,
               .depth = is_one_run ? layout.rows() : layout.channels,
               .taps = is_one_run ? 1 : layout.taps,
               .tap_stride = dilation * pitch,
               .activation = row_fuses ? activation : op::Activation()};
  if (!one_row_) {
    std::vector<int64_t>& taps = code_->tap_offsets.emplace_back();
    for (int64_t tap = 0; tap < layer.row.taps; ++tap) taps.push_back(tap * layer.row.tap_stride);
    simd::TileEpilogue epilogue = {.bias = bias};
    if (tile_fuses) epilogue = {bias, nullptr, 0, true, activation.alpha, activation.beta};
    if (residual.matrix >= 0) epilogue.residual_stride = matrices_[residual.matrix].place.pitch;
    layer.narrow = simd::NarrowRoutineFor(cpu_.isa, layout.columns, layer.row.depth);
    layer.detail = static_cast<int>(code_->products.size());
    code_->products.push_back({.columns = layout.columns,
                               .depth = layer.row.depth,
                               .a_stride = pitch,
                               .segments = taps.data(),
                               .segment_count = layer.row.taps,
                               .b = weights->SideFrom(0, 0),
                               .c_stride = layout.columns,
                               .epilogue = epilogue});
  }
  code_->multiplies += static_cast<double>(layout.rows() * layout.columns);
  code_->cycles += static_cast<double>(layout.rows() * RoundUp(layout.columns, cpu_.lanes())) *
                   cpu_.cycles_per_multiply();
  code_->weights.push_back(std::move(weights));
  if (!row_fuses) {
    NetworkCode::Layer& second_pass = Add(Kind::kUnary, out, {}, out).layer;
    second_pass.unary = simd::QuickRoutineFor(cpu_.isa, activation.kind);
    second_pass.row.activation = activation;
  } else if (!tile_fuses) {
    layer.unary = simd::QuickRoutineFor(cpu_.isa, activation.kind);
  }
  return out;
}

absl::StatusOr<NetworkAssembler::Rows> NetworkAssembler::Linear(const KernelRequest& request,
                                                                const Rows& in,
                                                                const Rows& residual) {
  const std::optional<RowProduct> product = RowProduct::Of(request.op, request.in);
  if (!product) return Internal(request.op.name(), " is no layer of a small network");
  INFER_ASSIGN_OR_RETURN(auto weights, PanelsOf(request, product->weights));
  INFER_ASSIGN_OR_RETURN(const float* bias, PaddedCopy(request, 2, 0, product->weights.columns));
  return Multiply(std::move(weights), bias, product->dilation, product->activation, in, residual);
}

absl::StatusOr<NetworkAssembler::Rows> NetworkAssembler::Cell(const KernelRequest& request,
                                                              const Rows& in, const int (&first)[2],
                                                              const int (&last)[2]) {
  const op::Recurrent& op = *request.op.As<op::Recurrent>();
  const int64_t units = request.in[2].dim(1);
  const int64_t columns = op.gates() * units;
  INFER_ASSIGN_OR_RETURN(auto w,
                         PanelsOf(request, PlainLayout::OfMatrix(request.in[1].shape, true)));
  INFER_ASSIGN_OR_RETURN(auto r, CellPanels(request));
  INFER_ASSIGN_OR_RETURN(const float* w_bias, PaddedCopy(request, 3, 0, columns));
  INFER_ASSIGN_OR_RETURN(const float* r_bias, PaddedCopy(request, 3, columns, columns));
  const Rows gates = Multiply(std::move(w), w_bias, 1, {}, in, {});
  const Rows out = NewScratch(units);
  Add(Kind::kCell, gates, {}, out).layer.detail = static_cast<int>(code_->cells.size());
  NetworkCode::Cell& cell =
      code_->cells.emplace_back(NetworkCode::Cell{simd::CellRoutineFor(cpu_.isa, op.cell),
                                                  {.cell_clip = op.cell_clip,
                                                   .units = units,
                                                   .panels = r->f32_panel(0, 0),
                                                   .bias = r_bias,
                                                   .gates_stride = columns,
                                                   .out_stride = units}});
  for (int i = 0; i < 2; ++i) {
    if (first[i] != kNone) cell.first[i] = {Place::kOperand, first[i]};
    if (last[i] != kNone) cell.last[i] = {Place::kResult, last[i]};
  }
  constexpr double kCyclesOfTheFunctions = 120;
  code_->multiplies += static_cast<double>(columns * units);
  code_->cycles +=
      static_cast<double>(columns * units) * cpu_.cycles_per_multiply() + kCyclesOfTheFunctions;
  code_->weights.push_back(std::move(r));
  return out;
}

NetworkAssembler::Rows NetworkAssembler::Unary(const op::Activation& function, const Rows& in) {
  const Rows out = NewScratch(in.width);
  const bool in_one_run = one_row_ || IsDense(in);
  if (!in_one_run) Add(Kind::kCopy, in, {}, out);
  NetworkCode::Layer& layer = Add(Kind::kUnary, in_one_run ? in : out, {}, out).layer;
  layer.unary = simd::QuickRoutineFor(cpu_.isa, function.kind);
  layer.row.activation = function;
  return out;
}

NetworkAssembler::Rows NetworkAssembler::Binary(op::BinaryKind kind, const Rows& a, const Rows& b) {
  const Rows out = NewScratch(a.width);
  Add(Kind::kBinary, a, b, out).layer.binary = simd::BinaryRoutineFor(cpu_.isa, kind);
  return out;
}

// Has the layer that computes the rows write them there, if they have no other place yet.
void NetworkAssembler::Store(const Rows& rows, int result, int64_t offset) {
  const Place place = {Place::kResult, result, offset, rows.width, rows.width};
  if (matrices_[rows.matrix].place.memory == Place::kScratch && IsDense(rows)) {
    matrices_[rows.matrix].place = place;
  } else {
    Add(Kind::kCopy, rows, {}, NewMatrix(place, rows.width));
  }
}

NetworkAssembler::Rows NetworkAssembler::Append(int history, int64_t size, const Rows& rows,
                                                int result) {
  code_->histories.push_back({history, result, size});
  Store(rows, result, size);
  return NewMatrix({Place::kResult, result, 0, rows.width, rows.width}, rows.width);
}

void NetworkAssembler::Output(const Rows& rows, int result) { Store(rows, result, 0); }

// A matrix takes the place of one of its size that is no longer read.
void NetworkAssembler::PlaceScratch() {
  const auto size_of = [&](const Place& place) {
    return RoundUp(code_->band_rows * place.pitch, simd::kGroup) +
           simd::kGroup;  // For whole vectors.
  };
  std::multimap<int64_t, int64_t> free;  // Offsets, by size.
  std::vector<bool> is_held(matrices_.size());
  for (int index = 0; index < std::ssize(drafts_); ++index) {
    const Draft& draft = drafts_[index];
    if (Place& place = matrices_[draft.out.matrix].place;
        place.memory == Place::kScratch && !is_held[draft.out.matrix]) {
      is_held[draft.out.matrix] = true;
      const auto spare = free.extract(size_of(place));
      place.offset = spare
                         ? spare.mapped()
                         : std::exchange(code_->scratch_size, code_->scratch_size + size_of(place));
    }
    for (const Rows& rows : {draft.in, draft.other, draft.out}) {
      if (rows.matrix < 0 || !is_held[rows.matrix] || matrices_[rows.matrix].last_use > index)
        continue;
      is_held[rows.matrix] = false;
      free.emplace(size_of(matrices_[rows.matrix].place), matrices_[rows.matrix].place.offset);
    }
  }
}

NetworkAssembler::Place NetworkAssembler::PlaceOf(const Rows& rows) const {
  if (rows.matrix < 0) return {};
  Place place = matrices_[rows.matrix].place;
  place.offset += rows.first_row * place.pitch + rows.first_column;
  return place;
}

std::shared_ptr<const NetworkCode> NetworkAssembler::Finish() && {
  // A few matrices share the first-level cache with a layer's weights. 24 rows are whole tiles.
  constexpr int64_t kTileRows = 24;
  int64_t widest = 1;
  for (const Draft& draft : drafts_) widest = std::max(widest, draft.out.width);
  const int64_t fitting = cpu_.l1 / 4 / (widest * int64_t{sizeof(float)} * kTileRows);
  code_->band_rows = one_row_ ? 1 : kTileRows * std::clamp<int64_t>(fitting, 1, 6);
  PlaceScratch();
  for (Draft& draft : drafts_) {
    NetworkCode::Layer& layer = draft.layer;
    layer.in = PlaceOf(draft.in);
    layer.other = PlaceOf(draft.other);
    layer.out = PlaceOf(draft.out);
    layer.row.room =
        layer.out.memory == Place::kScratch ? RoundUp(layer.width, simd::kGroup) : layer.width;
    if (layer.kind == Kind::kCell)
      code_->cells[layer.detail].layer.may_overrun = layer.out.memory == Place::kScratch;
    code_->layers.push_back(layer);
  }
  return std::move(code_);
}

}  // namespace infer
