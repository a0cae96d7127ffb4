// Ops that work on each element by itself.

#include <limits>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/elementwise.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "import/onnx/ops/string_ops.h"
#include "ops/elementwise/bit_cast.h"

namespace infer::onnx {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

using op::BinaryKind;
using op::UnaryKind;

template <UnaryKind kKind>
Expr ImportUnary(Site& site) {
  return Unary(kKind, site.In(0));
}

template <BinaryKind kKind>
Expr ImportBinary(Site& site) {
  return Binary(kKind, site.In(0), site.In(1));
}

template <BinaryKind kKind>
Expr ImportSwapped(Site& site) {
  return Binary(kKind, site.In(1), site.In(0));
}

Expr Combine(const Site& site, BinaryKind kind) {
  Expr result = site.In(0);
  for (int i = 1; i < site.input_count(); ++i) result = Binary(kind, result, site.In(i));
  return result;
}

// A partial sum of 16-bit reals may overflow where the result does not.
Expr ImportSum(const Site& site, bool mean) {
  if (!mean && site.input_count() <= 2) return Combine(site, BinaryKind::kAdd);
  Expr sum = Widen(site.In(0));
  for (int i = 1; i < site.input_count(); ++i) sum = sum + Widen(site.In(i));
  return Cast(mean ? sum / site.input_count() : sum, site.In(0).type());
}

// For a function that takes several steps.
template <Expr (*kFunction)(const Site& site, Expr x)>
Expr ImportWidened(Site& site) {
  const Expr x = site.In(0);
  return Cast(kFunction(site, Widen(x)), x.type());
}

Expr ImportRelu(Site& site) {
  const Expr x = site.In(0);
  return IsFloat(x.type()) ? site.Emit(op::Unary{op::Activation::Relu()}, {x}) : Max(x, 0);
}

double LargestReal(ElementType type) {
  if (type == ElementType::kF16) return 0x1.ffcp15;
  if (type == ElementType::kBf16) return 0x1.fep127;
  if (type == ElementType::kF32) return std::numeric_limits<float>::max();
  return std::numeric_limits<double>::max();
}

Expr ImportClip(Site& site) {
  Expr x = site.In(0);
  if (site.opset() < 11) {
    constexpr float kLargest = std::numeric_limits<float>::max();
    return Unary(UnaryKind::kClamp, x, site.Float("min", -kLargest), site.Float("max", kLargest));
  }
  const Expr low = site.Optional(1);
  const Expr high = site.Optional(2);
  // A bound that is left out is the type's own, which an infinity exceeds.
  const double largest = LargestReal(x.type());
  // NaN unless the bound is a constant.
  const auto as_float = [&](Expr bound, double usual) {
    const Tensor value = bound.fact().value;
    const bool fits = value && value.size() == 1 && value.type() == x.type();
    return static_cast<float>(!bound ? usual : fits ? RealAt(value, 0) : kNan);
  };
  if (IsFloat(x.type()) && x.type() != ElementType::kF64) {
    const float least = as_float(low, -largest);
    const float most = as_float(high, largest);
    if (least <= most) return Unary(UnaryKind::kClamp, x, least, most);
  }
  if (low || IsFloat(x.type())) x = Max(x, low ? AsScalar(low) : ScalarLike(x, -largest));
  if (high || IsFloat(x.type())) x = Min(x, high ? AsScalar(high) : ScalarLike(x, largest));
  return x;
}

// PyTorch exports atan2(y, x) as atan(y / x), turned by half a circle where x < 0. At the origin
// that is NaN, where PyTorch has 0. A spectrum's empty bins reach it, the more exact it is.
Expr ImportWhere(Site& site) {
  const Expr plain = Select(site.In(0), site.In(1), site.In(2));
  const Builder& builder = site.builder();
  const auto operands = [&](ValueId id, const Op& op) {
    const Node* node = builder.producer(id);
    return node != nullptr && ToString(node->op) == ToString(op) ? node->inputs
                                                                 : ValueIds{kNoValue, kNoValue};
  };
  const Node* turn = builder.producer(site.In(1).id());
  if (turn == nullptr || turn->op.As<op::Select>() == nullptr) return plain;
  const ValueIds ratio = operands(operands(site.In(2).id(), op::Unary{{UnaryKind::kAtan}})[0],
                                  op::Binary{BinaryKind::kDiv});
  if (ratio[1] == kNoValue ||
      operands(site.In(0).id(), op::Binary{BinaryKind::kLess})[0] != ratio[1])
    return plain;
  const auto is_zero = [&](int side) { return Equal(Expr(site.builder(), ratio[side]), 0); };
  return Where(Not(And(is_zero(0), is_zero(1))), plain, 0);
}

Expr GeluAs(const Site& site, Expr x) {
  const bool exact = site.Choice("approximate", {"none", "tanh"}) == 0;
  return Unary(exact ? UnaryKind::kGelu : UnaryKind::kGeluTanh, x);
}

Expr SwishAs(const Site& site, Expr x) {
  return Unary(UnaryKind::kSilu, x, site.Float("alpha", 1));
}

Expr Selu(const Site& site, Expr x) {
  return Unary(UnaryKind::kElu, x, site.Float("alpha", 1.67326319F)) *
         site.Float("gamma", 1.05070102F);
}

Expr Celu(const Site& site, Expr x) {
  const float alpha = site.Float("alpha", 1);
  if (alpha > 0) return Unary(UnaryKind::kElu, x / alpha, 1) * alpha;
  return Select(Less(x, 0), Unary(UnaryKind::kExpm1, x / alpha) * alpha, x);
}

Expr ThresholdedRelu(const Site& site, Expr x) {
  return Where(Less(site.Float("alpha", 1), x), x, 0);
}

// For a function that the other formats have under the same name.
Expr SharedFunction(const Site& site, Expr x) { return FindElementwise(site.op_type())->unary(x); }

Expr ImportShrink(Site& site) {
  const Expr given = site.In(0);
  const Expr x = IsFloat(given.type()) ? Widen(given) : Cast(given, ElementType::kF64);
  const float bound = site.Float("lambd", 0.5F);
  const float bias = site.Float("bias", 0);
  return Cast(Select(Less(x, -bound), x + bias, Where(Less(bound, x), x - bias, 0)), given.type());
}

// Equal alone would take strings.
Expr NumbersIn(const Site& site) {
  return IsString(site.In(0).type()) ? site.Fail(Invalid("it takes numbers, not strings"))
                                     : site.In(0);
}

Expr ImportIsInf(Site& site) {
  const Expr x = NumbersIn(site);
  const auto is = [&](std::string_view asked, double infinity) {
    return Equal(x, site.Flag(asked, true) ? infinity : kNan);
  };
  return Binary(BinaryKind::kOr, is("detect_positive", kInfinity),
                is("detect_negative", -kInfinity));
}

Expr ImportBitShift(Site& site) {
  const bool left = site.Choice("direction", {"RIGHT", "LEFT"}) == 1;
  site.String("direction");  // It has no default.
  return Binary(left ? BinaryKind::kShiftLeft : BinaryKind::kShiftRight, site.In(0), site.In(1));
}

constexpr OpEntry kElementwiseOps[] = {
    {"Abs", ImportUnary<UnaryKind::kAbs>},
    {"Acos", ImportUnary<UnaryKind::kAcos>},
    {"Acosh", ImportUnary<UnaryKind::kAcosh>},
    {"Add", ImportBinary<BinaryKind::kAdd>},
    {"And", ImportBinary<BinaryKind::kAnd>},
    {"Asin", ImportUnary<UnaryKind::kAsin>},
    {"Asinh", ImportUnary<UnaryKind::kAsinh>},
    {"Atan", ImportUnary<UnaryKind::kAtan>},
    {"Atanh", ImportUnary<UnaryKind::kAtanh>},
    {"BitCast", [](Site& site) { return site.Emit(op::BitCast{site.Type("to")}, {site.In(0)}); }},
    {"BitShift", ImportBitShift},
    {"BitwiseAnd", ImportBinary<BinaryKind::kAnd>},
    {"BitwiseNot", ImportUnary<UnaryKind::kNot>},
    {"BitwiseOr", ImportBinary<BinaryKind::kOr>},
    {"BitwiseXor", ImportBinary<BinaryKind::kXor>},
    {"Cast", [](Site& site) { return CastAny(site.In(0), site.Type("to")); }},
    {"CastLike", [](Site& site) { return CastAny(site.In(0), site.In(1).type()); }},
    {"Ceil", ImportUnary<UnaryKind::kCeil>},
    {"Celu", ImportWidened<Celu>},
    {"Clip", ImportClip},
    {"Cos", ImportUnary<UnaryKind::kCos>},
    {"Cosh", ImportUnary<UnaryKind::kCosh>},
    {"Div", ImportBinary<BinaryKind::kDiv>},
    {"Elu", [](Site& site) { return Unary(UnaryKind::kElu, site.In(0), site.Float("alpha", 1)); }},
    {"Equal", ImportBinary<BinaryKind::kEqual>},
    {"Erf", ImportUnary<UnaryKind::kErf>},
    {"Exp", ImportUnary<UnaryKind::kExp>},
    {"Expm1", ImportUnary<UnaryKind::kExpm1>},
    {"Floor", ImportUnary<UnaryKind::kFloor>},
    {"GeGLU", [](Site& site) { return GeluAs(site, site.In(0)) * site.In(1); }},
    {"Gelu", [](Site& site) { return GeluAs(site, site.In(0)); }},
    {"Greater", ImportSwapped<BinaryKind::kLess>},
    {"GreaterOrEqual", ImportSwapped<BinaryKind::kLessOrEqual>},
    {"HardSigmoid",
     [](Site& site) {
       return Unary(UnaryKind::kHardSigmoid, site.In(0), site.Float("alpha", 0.2F),
                    site.Float("beta", 0.5F));
     }},
    {"HardSwish",
     [](Site& site) { return Unary(UnaryKind::kHardSwish, site.In(0), 1.0F / 6, 0.5F); }},
    {"IsInf", ImportIsInf},
    {"IsNaN", [](Site& site) { return Not(Equal(NumbersIn(site), site.In(0))); }},
    {"LeakyRelu",
     [](Site& site) {
       return Unary(UnaryKind::kLeakyRelu, site.In(0), site.Float("alpha", 0.01F));
     }},
    {"Less", ImportBinary<BinaryKind::kLess>},
    {"LessOrEqual", ImportBinary<BinaryKind::kLessOrEqual>},
    {"Log", ImportUnary<UnaryKind::kLog>},
    {"Log1p", ImportUnary<UnaryKind::kLog1p>},
    {"Max", [](Site& site) { return Combine(site, BinaryKind::kMax); }},
    {"Mean", [](Site& site) { return ImportSum(site, true); }},
    {"Min", [](Site& site) { return Combine(site, BinaryKind::kMin); }},
    {"Mish", ImportWidened<SharedFunction>},
    {"Mod",
     [](Site& site) {
       return Binary(site.Flag("fmod") ? BinaryKind::kFmod : BinaryKind::kMod, site.In(0),
                     site.In(1));
     }},
    {"Mul", ImportBinary<BinaryKind::kMul>},
    {"Neg", ImportUnary<UnaryKind::kNeg>},
    {"Not", ImportUnary<UnaryKind::kNot>, 1},
    {"Or", ImportBinary<BinaryKind::kOr>},
    {"PRelu", ImportBinary<BinaryKind::kPRelu>},
    {"Pow", ImportBinary<BinaryKind::kPow>},
    {"Reciprocal", ImportUnary<UnaryKind::kReciprocal>},
    {"Relu", ImportRelu},
    {"Round", ImportUnary<UnaryKind::kRound>},
    {"Selu", ImportWidened<Selu>},
    {"Shrink", ImportShrink},
    {"Sigmoid", ImportUnary<UnaryKind::kSigmoid>},
    {"Sign", ImportUnary<UnaryKind::kSign>},
    {"Sin", ImportUnary<UnaryKind::kSin>},
    {"Sinh", ImportUnary<UnaryKind::kSinh>},
    {"Softplus", ImportUnary<UnaryKind::kSoftplus>},
    {"Softsign", ImportWidened<SharedFunction>},
    {"Sqrt", ImportUnary<UnaryKind::kSqrt>},
    {"Sub", ImportBinary<BinaryKind::kSub>},
    {"Sum", [](Site& site) { return ImportSum(site, false); }},
    {"SwiGLU", [](Site& site) { return SwishAs(site, site.In(0)) * site.In(1); }},
    {"Swish", [](Site& site) { return SwishAs(site, site.In(0)); }},
    {"Tan", ImportUnary<UnaryKind::kTan>},
    {"Tanh", ImportUnary<UnaryKind::kTanh>},
    {"ThresholdedRelu", ImportWidened<ThresholdedRelu>},
    {"Where", ImportWhere},
    {"Xor", ImportBinary<BinaryKind::kXor>},
};

}  // namespace

OpEntries ElementwiseOps() { return kElementwiseOps; }

}  // namespace infer::onnx
