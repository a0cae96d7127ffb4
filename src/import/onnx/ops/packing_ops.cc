// Pack and Unpack, which store codes of a few bits in words.

#include <algorithm>
#include <bit>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"

namespace infer::onnx {
namespace {

// Whole numbers along the middle axis of [outer, length, inner], read as `count` digits each.
struct Digits {
  int64_t radix;
  int64_t count;

  Expr Weights(Builder& builder) const {
    Ints weights = {1};
    while (weights.rank() < count) weights.push_back(weights.back() * radix);
    return Unsqueeze(IntsConstant(builder, weights), {1});
  }

  Expr Join(Expr x) const {
    const auto size = static_cast<double>(count);
    const Expr length = (DimOf(x, 1) + (size - 1)) / size;
    const Expr whole = PadAxis(x, 1, 0, length * size - DimOf(x, 1));
    const Expr digits = ReshapeTo(whole, {DimOf(x, 0), length, count, DimOf(x, 2)});
    return Reduce(op::ReduceKind::kSum, digits * Weights(x.builder()), {2}, false);
  }

  Expr Split(Expr x) const {
    const Expr digits =
        Mod(Unsqueeze(x, {2}) / Weights(x.builder()), IntConstant(x.builder(), radix));
    return ReshapeTo(digits, {DimOf(x, 0), CountOf(digits, 1, 3), DimOf(x, 2)});
  }
};

Expr ImportPacking(const Site& site, bool unpack) {
  const Expr x = site.In(0);
  const int64_t axis = site.Axis("axis", -1);
  const Digits codes = site.Has("bits")
                           ? Digits{int64_t{1} << std::min<int64_t>(site.Positive("bits"), 9), 1}
                           : Digits{site.Positive("radix"), site.Positive("group_size")};
  if (codes.radix < 2 || codes.radix > 256) return site.Fail(Invalid("a code takes 1 to 8 bits"));
  absl::StatusOr<int64_t> values = 1;
  for (int64_t i = 0; values.ok() && i < codes.count; ++i)
    values = CheckedMul(*values, codes.radix);
  if (!values.ok()) return site.Fail(values.status());
  const Digits group = {2,
                        static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(*values - 1)))};
  const ElementType stored = unpack ? x.type() : site.Type("output_type", ElementType::kU8);
  if (stored != ElementType::kU8 && stored != ElementType::kU32)
    return site.Fail(Invalid("words are u8 or u32, not ", stored));
  const Digits word = {2, stored == ElementType::kU8 ? 8 : 32};

  Expr y = AroundAxis(Cast(x, ElementType::kI64), axis);
  y = unpack ? Slice(codes.Split(group.Join(word.Split(y))), 1, IntsConstant(site.builder(), {0}),
                     AsSize(site.In(1)))
             : word.Join(group.Split(codes.Join(y)));
  return Cast(ReshapeTo(y, {DimsOf(x, 0, axis), DimOf(y, 1), DimsAfter(x, axis)}),
              unpack ? ElementType::kU8 : stored);
}

constexpr OpEntry kPackingOps[] = {
    {"Pack", [](Site& site) { return ImportPacking(site, false); }},
    {"Unpack", [](Site& site) { return ImportPacking(site, true); }},
};

}  // namespace

OpEntries PackingOps() { return kPackingOps; }

}  // namespace infer::onnx
