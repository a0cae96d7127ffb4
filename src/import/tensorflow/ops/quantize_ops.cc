// The ops that round reals as quantising would, which quantisation-aware training leaves in a
// graph. Each step is TensorFlow's own, since its rounding decides which level a value gets.

#include <cmath>

#include "base/errors.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"

namespace infer::tf {
namespace {

double LevelsOf(const NodeCall& c, int64_t bits) {
  if (bits >= 1 && bits < 63) return std::ldexp(1.0, static_cast<int>(bits));
  c.Fail(Invalid("num_bits cannot be ", bits));
  return 2;
}

Expr ImportFakeQuant(const NodeCall& c) {
  const Expr x = c[0];
  const bool from_attrs = c.op().ends_with("Args");
  const Expr low = from_attrs ? ScalarLike(x, c.Real("min", -6)) : c[1];
  const Expr high = from_attrs ? ScalarLike(x, c.Real("max", 6)) : c[2];
  const Expr first = ScalarLike(x, c.Flag("narrow_range") ? 1 : 0);
  const Expr last = ScalarLike(x, LevelsOf(c, c.Int("num_bits", 8)) - 1);
  const Expr step = (high - low) / (last - first);
  const Expr inverse = (last - first) / (high - low);
  // The range is moved until zero is one of the levels.
  const Expr zero_level = RoundAway(Min(Max(first - low / step, first), last));
  const Expr least = (first - zero_level) * step;
  const Expr above = Max(Min(x, (last - zero_level) * step), least) - least;
  const Expr levels = from_attrs ? above * inverse : above / step;
  const Expr y = RoundDown(levels - RoundDown(least * -1 * inverse + 0.5) + 0.5) * step;
  return from_attrs ? y : Where(Not(And(Equal(low, 0), Equal(high, 0))), y, 0);
}

Expr ImportQuantizeAndDequantize(const NodeCall& c) {
  Builder& b = c.builder();
  const Expr x = c[0];
  const bool third = c.op().ends_with("V3");
  const double levels = LevelsOf(c, third ? c.ConstantInt(3, "num_bits") : c.Int("num_bits", 8));
  const bool is_signed = c.Flag("signed_input", true);
  const double narrowing = c.Flag("narrow_range") ? 1 : 0;
  const Expr first = ScalarLike(x, is_signed ? narrowing - levels / 2 : 0);
  const Expr last = ScalarLike(x, (is_signed ? levels / 2 : levels) - 1);
  const bool given = c.Flag("range_given", third);
  const int64_t axis = c.Axis("axis", -1);
  const auto end = [&](op::ReduceKind kind, Expr stated) {
    if (axis == -1) return given ? stated : Emit(b, op::Reduce{kind}, {x});
    return AlongAxis(given ? stated : Reduce(kind, AroundAxis(x, axis), {0, 2}, false), x, axis);
  };
  const Expr low = end(op::ReduceKind::kMin, c[1]);
  const Expr high = end(op::ReduceKind::kMax, c[2]);
  // Whichever end needs the smaller scale sets it, and the other end moves.
  const auto scale_for = [&](Expr level, Expr value) {
    return Select(Less(0, level * value), level / value, HighestLike(x));
  };
  const Expr by_low = Less(scale_for(first, low), scale_for(last, high));
  const Expr scale = Min(scale_for(first, low), scale_for(last, high));
  const Expr step = Select(by_low, low / first, high / last);
  const Expr scaled =
      (given ? Max(Min(x, Select(by_low, last * step, high)), Select(by_low, low, first * step))
             : x) *
      scale;
  const bool up = c.Choice("round_mode", "HALF_TO_EVEN HALF_UP") == "HALF_UP";
  const Expr below = RoundDown(scaled);
  return (up ? below + Cast(Not(Less(scaled - below, 0.5)), x.type())
             : Unary(op::UnaryKind::kRound, scaled)) *
         step;
}

constexpr OpRule kQuantizeRules[] = {
    {"FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel",
     ImportFakeQuant},
    {"QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4",
     ImportQuantizeAndDequantize},
};

}  // namespace

std::span<const OpRule> QuantizeRules() { return kQuantizeRules; }

}  // namespace infer::tf
