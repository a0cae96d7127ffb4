// Element-wise arithmetic that the kit's table lacks, casts and ranges.

#include <algorithm>
#include <cmath>

#include "base/elements.h"
#include "base/errors.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/checks.h"
#include "ops/elementwise/bit_cast.h"

namespace infer::tf {
namespace {

using op::BinaryKind;
using op::UnaryKind;

Expr Reinterpreted(Expr x, ElementType type) {
  return x.type() == type ? x : Emit(x.builder(), op::BitCast{type}, {x});
}

Expr BitsOf(Expr x) {
  using enum ElementType;
  const size_t size = SizeOf(x.type());
  return Reinterpreted(x, size == 1 ? kU8 : size == 2 ? kU16 : size == 4 ? kU32 : kU64);
}

Expr ImportAddN(const NodeCall& c) {
  Expr sum;
  for (const Expr term : c.List(0, c.size())) sum = sum ? sum + term : term;
  return sum;
}

int FractionBits(ElementType type) {
  using enum ElementType;
  return type == kBf16 ? 7 : type == kF16 ? 10 : type == kF32 ? 23 : 52;
}

Expr ImportCast(const NodeCall& c) {
  Expr x = c[0];
  const ElementType to = c.Type("DstT");
  if (c.Flag("Truncate") && IsFloat(x.type()) && IsFloat(to) && SizeOf(to) < SizeOf(x.type())) {
    const Expr bits = BitsOf(x);
    const Expr mask =
        IntConstant(c.builder(), -(int64_t{1} << (FractionBits(x.type()) - FractionBits(to))));
    x = Select(Equal(x, x), Reinterpreted(And(bits, Cast(mask, bits.type())), x.type()), x);
  }
  return Cast(x, to);
}

Expr ImportShift(const NodeCall& c) {
  const Expr count = Min(Max(c[1], 0), 8.0 * static_cast<double>(SizeOf(c[0].type())) - 1);
  return Binary(c.op() == "LeftShift" ? BinaryKind::kShiftLeft : BinaryKind::kShiftRight, c[0],
                count);
}

Expr ImportPopulationCount(const NodeCall& c) {
  const Expr bits = Unsqueeze(BitsOf(c[0]), {-1});
  const auto width = static_cast<int64_t>(8 * SizeOf(bits.type()));
  const Expr places = Cast(Iota(IntConstant(c.builder(), width)), bits.type());
  const Expr ones = And(Binary(BinaryKind::kShiftRight, bits, places), ScalarLike(bits, 1));
  return Cast(Reduce(op::ReduceKind::kSum, ones, {-1}, false), ElementType::kU8);
}

Expr ImportNextAfter(const NodeCall& c) {
  const Expr from = c[0];
  const Expr to = c[1];
  const Expr start = Select(Equal(from, 0), Unary(UnaryKind::kSign, to) * 0, from);
  const Expr bits = BitsOf(start);
  const Expr outwards = Either(Equal(from, 0), Equal(Less(from, to), Less(0, from)));
  const Expr next = Reinterpreted(Select(outwards, bits + 1, bits - 1), from.type());
  return Select(Equal(from, to), to,
                Select(Either(Less(from, to), Less(to, from)), next, from + to));
}

Expr ImportEquality(const NodeCall& c) {
  Expr a = c[0];
  Expr b = c[1];
  const bool differs = c.op() == "NotEqual";
  // Otherwise shapes that do not broadcast are unequal. Where that shows only later, the Run fails.
  if (!c.Flag("incompatible_shape_error", true) && !op::Broadcast(a.fact(), b.fact()).ok()) {
    return ScalarConstant(c.builder(), ElementType::kBool, differs ? 1 : 0);
  }
  return differs ? Not(Equal(a, b)) : Equal(a, b);
}

// Zero wherever x is.
Expr ImportTimesX(const NodeCall& c) {
  const Expr x = c[0];
  const UnaryKind log = c.op() == "Xlogy" ? UnaryKind::kLog : UnaryKind::kLog1p;
  return Where(Not(Equal(x, 0)), c.op() == "Xdivy" ? x / c[1] : x * Unary(log, c[1]), 0);
}

Expr ImportCross(const NodeCall& c) {
  const auto turned = [&](Expr x, int64_t by) {
    return Gather(x, IntsConstant(c.builder(), {by, (by + 1) % 3, (by + 2) % 3}), -1);
  };
  return turned(c[0], 1) * turned(c[1], 2) - turned(c[0], 2) * turned(c[1], 1);
}

Expr ImportSelect(const NodeCall& c) {
  // The first version chooses whole rows by a vector.
  const bool scalar = c[0].fact().ranked && c[0].fact().rank() == 0;
  return Select(c.op() == "Select" && !scalar ? AlignedLeft(c[0], c[1]) : c[0], c[1], c[2]);
}

// Reals are counted in their own precision, as TensorFlow counts them.
Expr ImportRange(const NodeCall& c) {
  if (!IsFloat(c[0].type())) return Emit(c.builder(), op::Range{}, c.Inputs(0, 3));
  const Expr start = AsScalar(c[0]);
  const Expr step = AsScalar(c[2]);
  const Expr count = RoundUp((AsScalar(c[1]) - start) / step);
  return start + Cast(Iota(AsI64(count)), start.type()) * step;
}

Expr ImportLinSpace(const NodeCall& c) {
  const Expr start = c[0];
  const Expr last = AsI64(c[2]) - 1;
  const Expr places = Iota(last + 1);
  const Expr step = (c[1] - start) / Cast(Max(last, 1), start.type());
  return Select(Equal(places, Max(last, 1)), c[1], start + step * Cast(places, start.type()));
}

constexpr OpRule kMathRules[] = {
    {"AccumulateNV2 AddN", ImportAddN},
    {"ApproximateEqual",
     [](const NodeCall& c) { return Less(AbsOf(c[0] - c[1]), c.Real("tolerance", 1e-5F)); }},
    {"Bitcast",
     [](const NodeCall& c) {
       return Emit(c.builder(), op::BitCast{c.Type("type"), /*regroups=*/true}, {c[0]});
     }},
    {"Cast", ImportCast},
    {"ClipByValue", [](const NodeCall& c) { return Max(Min(c[0], c[2]), c[1]); }},
    {"Cross", ImportCross},
    {"Digamma", [](const NodeCall& c) { return Unary(UnaryKind::kDigamma, c[0]); }},
    {"Elu", [](const NodeCall& c) { return Unary(UnaryKind::kElu, c[0], 1); }},
    {"Equal NotEqual", ImportEquality},
    {"Inv", [](const NodeCall& c) { return Unary(UnaryKind::kReciprocal, c[0]); }},
    {"LeakyRelu",
     [](const NodeCall& c) { return Unary(UnaryKind::kLeakyRelu, c[0], c.Real("alpha", 0.2F)); }},
    {"LeftShift RightShift", ImportShift},
    {"Lgamma", [](const NodeCall& c) { return Unary(UnaryKind::kLgamma, c[0]); }},
    {"LinSpace", ImportLinSpace},
    {"Mod TruncateMod", [](const NodeCall& c) { return Binary(BinaryKind::kFmod, c[0], c[1]); }},
    {"Ndtri", [](const NodeCall& c) { return InverseNormal(c[0]); }},
    {"NextAfter", ImportNextAfter},
    {"PopulationCount", ImportPopulationCount},
    {"Range", ImportRange},
    {"Select SelectV2", ImportSelect},
    {"TruncateDiv",
     [](const NodeCall& c) {
       const Expr ratio = c[0] / c[1];
       return IsFloat(ratio.type()) ? Select(Less(ratio, 0), RoundUp(ratio), RoundDown(ratio))
                                    : ratio;
     }},
    {"Xdivy Xlog1py Xlogy", ImportTimesX},
};

}  // namespace

std::span<const OpRule> MathRules() { return kMathRules; }

}  // namespace infer::tf
