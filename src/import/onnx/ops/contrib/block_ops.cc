// The ops of com.microsoft whose weights are codes of a few bits, with a scale for each block.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/nibbles.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/product/block_codes.h"

namespace infer::onnx {
namespace {

// Bits that the op refuses are still safe to count with.
int64_t BitsOf(const Site& site) { return std::min<int64_t>(site.Positive("bits", 4), 64); }

Expr TimesWeights(const Site& site, Expr weights, bool transposed, Expr bias) {
  const Expr y = MatMul(Widen(site.In(0)), weights, false, transposed);
  return Cast(bias ? y + Widen(bias) : y, site.In(0).type());
}

// With `groups`, each column of the weights names its own block.
Expr Regrouped(const Site& site, const op::BlockDequantize& op, const Exprs& operands,
               Expr groups) {
  const auto levels = [&](Expr codes, int64_t length) {
    const op::BlockDequantize whole = {
        op.bits, std::max<int64_t>(site.KnownDim(codes, 1) * 8 / op.bits, 1), length};
    const auto filled = [&](double value) {
      return Fill(ScalarConstant(site.builder(), ElementType::kF32, value), {DimOf(codes, 0), 1});
    };
    return site.Emit(whole, {codes, filled(1), filled(0)});
  };
  const Expr blocks = Slice(groups, 0, 0, op.length);
  const Expr codes = levels(operands[0], op.length);
  Expr zeros = operands[2];
  if (zeros && zeros.type() == ElementType::kU8) zeros = levels(zeros, op.blocks());
  const Expr centred =
      zeros ? codes - Gather(Widen(zeros), blocks, 1) : codes - std::exp2(op.bits - 1);
  return centred * Gather(Widen(operands[1]), blocks, 1);
}

Expr ImportMatMulNBits(Site& site) {
  constexpr int64_t kInt8Level = 4;  // The others permit 16 bits, which would gain little.
  site.ExpectUsual("weight_prepacked", 0);
  const op::BlockDequantize op = {BitsOf(site), site.Positive("block_size"), site.Positive("K"),
                                  op::Codebook::kIntegers,
                                  site.Int("accuracy_level", 0) == kInt8Level};
  const auto rows = [&](Expr x) { return x ? Reshape(x, {site.Positive("N"), -1}) : x; };
  const Exprs operands = {rows(site.In(1)), rows(site.In(2)), rows(site.Optional(3))};
  const Expr weights =
      site.Optional(4) ? Regrouped(site, op, operands, site.In(4)) : site.Emit(op, operands);
  return TimesWeights(site, weights, true, site.Optional(5));
}

// Its blocks run through the whole matrix, and the earlier code is in the higher bits.
Expr ImportMatMulBnb4(Site& site) {
  site.Int("training_mode", 0);
  const int64_t kind = site.Int("quant_type");
  if (kind != 0 && kind != 1) return site.Fail(Invalid("there is no quant_type ", kind));
  const Shape shape = {site.Positive("N"), site.Positive("K")};
  const int64_t block = std::min(site.Positive("block_size"), RoundUp(Count(shape), 2));
  const int64_t rows = shape[1] % block == 0 ? shape[0] : 1;
  const op::BlockDequantize op = {4, block, Count(shape) / rows,
                                  kind == 0 ? op::Codebook::kFp4 : op::Codebook::kNf4};
  const Tensor given = site.In(1).fact().value;
  if (!given || given.type() != ElementType::kU8 ||
      std::cmp_not_equal(given.size(), CeilDiv(Count(shape), 2)))
    return site.Fail(
        Invalid("the weights must be a constant of ", CeilDiv(Count(shape), 2), " bytes"));
  if (block % 2 != 0) return site.Fail(Invalid("the block size is odd"));
  absl::StatusOr<Tensor> codes =
      site.builder().budget().Allocate(ElementType::kU8, {rows, op.code_bytes()});
  if (!codes.ok()) return site.Fail(codes.status());
  const std::span<uint8_t> swapped = codes->mutable_values<uint8_t>();
  std::fill(std::ranges::transform(given.values<uint8_t>(), swapped.begin(),
                                   [](uint8_t pair) { return std::rotl(pair, 4); })
                .out,
            swapped.end(), 0);
  const Expr weights = site.Emit(
      op, {{site.builder(), site.builder().Constant(codes)}, Reshape(site.In(2), {rows, -1})});
  if (site.Flag("transB", true))
    return TimesWeights(site, rows == shape[0] ? weights : Reshape(weights, shape), true, {});
  return TimesWeights(site, Reshape(weights, shape), false, {});
}

Expr ImportGatherBlockQuantized(Site& site) {
  const bool nibbles = site.AnyIn(0).form == Value::Form::kNibbles;
  const Expr data = nibbles ? NibblesIn(site, 0) : site.In(0);
  const Expr scales = site.In(2);
  const int last = RankOf(data) - 1;
  const int axis = site.AxisOf(data, site.Axis("gather_axis", 0));
  if (site.AxisOf(data, site.Axis("quantize_axis", 1)) != last || axis == last)
    return site.Fail(
        Unsupported("the blocks must lie along the last axis, and the indices along another"));
  if (nibbles) site.ExpectUsual("bits", 4);
  const int64_t bits = BitsOf(site);
  const int64_t length = site.KnownDim(data, -1) * (nibbles ? 1 : 8 / bits);
  const op::BlockDequantize op = {
      bits, std::min(site.Positive("block_size", 128), std::max<int64_t>(length, 1)), length};
  const Expr zeros = nibbles ? ZerosFor(data, NibblesIn(site, 3), scales) : site.Optional(3);
  const Expr indices = Cast(site.In(1), ElementType::kI64);
  const Expr size = AsScalar(DimOf(data, axis));
  const Expr inside = And(Less(indices, size), LessOrEqual(size * -1, indices));
  const auto picked = [&](Expr table) {
    return table ? Gather(table, Where(inside, indices, 0), axis) : table;
  };
  const auto padded = [&](Expr codes) {
    return codes.fact().dim(-1) == op.code_bytes()
               ? codes
               : PadAxis(codes, -1, 0,
                         DimOf(codes, -1) * -1 + static_cast<double>(op.code_bytes()));
  };
  const Expr codes = nibbles ? CodesOf(data, op.block) : data;
  // Such a table stays in its codes, which it may share with a product.
  const bool is_kept = last == 1 && op.has_whole_dwords() && codes.fact().value &&
                       scales.fact().value && (!zeros || zeros.fact().value);
  const Expr reals = is_kept
                         ? picked(site.Emit(op, {padded(codes), scales, zeros}))
                         : site.Emit(op, {padded(picked(codes)), picked(scales), picked(zeros)});
  const Expr kept = ReshapeTo(
      inside, {ShapeOf(inside), IntsConstant(site.builder(), Ints::Filled(last - axis, 1))});
  return Cast(Where(kept, reals, 0), scales.type());
}

constexpr OpEntry kContribBlockOps[] = {
    {"GatherBlockQuantized", ImportGatherBlockQuantized},
    {"MatMulBnb4", ImportMatMulBnb4},
    {"MatMulNBits", ImportMatMulNBits},
};

}  // namespace

OpEntries ContribBlockOps() { return kContribBlockOps; }

}  // namespace infer::onnx
