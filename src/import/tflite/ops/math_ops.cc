// Element-wise arithmetic, reductions and conversions.

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/tflite/ops/op_table.h"

namespace infer::tflite {
namespace {

using op::UnaryKind;

Expr ImportArithmetic(const OpCall& c) {
  return c.Activate(c.AsTensorFlow(c.name() == "ADD"   ? "Add"
                                   : c.name() == "SUB" ? "Sub"
                                   : c.name() == "MUL" ? "Mul"
                                                       : "Div",
                                   {c[0], c[1]})[0]);
}

// A filter is widened once, since each of its weights is used for many pixels. A matrix stays
// narrow.
Expr ImportDequantize(const OpCall& c) {
  const Expr x = c[0];
  const Fact fact = x.fact();
  if (!fact.value || fact.type != ElementType::kF16 || fact.rank() <= 2) return Widen(x);
  absl::StatusOr<Tensor> wide = c.builder().budget().Allocate(ElementType::kF32, fact.shape);
  if (wide.ok())
    std::ranges::transform(fact.value.values<Float16>(), wide->mutable_values<float>().begin(),
                           [](Float16 half) { return ToFloat(half); });
  return {c.builder(), c.builder().Constant(wide)};
}

// It also goes from one grid to another, and from or to 32 bits.
Expr ImportQuantize(const OpCall& c) {
  const Expr reals = Cast(c.GridOf(c.Declared(0), true).Reals(c.Raw(0)), ElementType::kF32);
  return c.GridOf(c.DeclaredResult(), true).Integers(reals, c.ResultType());
}

Expr ImportCast(const OpCall& c) {
  const auto type_of = [](const fb::Tensor* tensor, ElementType type) {
    return tensor != nullptr && tensor->type() == kComplex64
               ? TensorFlowOp::Attribute(TensorFlowOp::Complex64())
               : type;
  };
  const Expr x = c.Raw(0);
  return c.AsTensorFlow("Cast", {x},
                        {{"SrcT", type_of(c.Declared(0), x.type())},
                         {"DstT", type_of(c.DeclaredResult(), c.ResultType())}})[0];
}

Expr ImportL2Normalization(const OpCall& c) {
  const Expr x = c[0];
  return c.Activate(
      x / Max(Unary(UnaryKind::kSqrt, Reduce(op::ReduceKind::kSum, x * x, {-1}, true)), 1e-6));
}

// LiteRT suppresses a box whose overlap equals the threshold, which TensorFlow keeps.
Exprs ImportSuppression(const OpCall& c) {
  Exprs operands = {c[0], c[1], c[2], c[3] * (1 - 0x1p-24), c[4]};
  if (c.name().ends_with('5')) operands.push_back(c[5]);
  return c.AsTensorFlow(Cat("NonMaxSuppressionV", operands.size() - 1), operands,
                        {{"pad_to_max_output_size", true}});
}

Expr ImportRandom(const OpCall& c) {
  Options attributes = c.TakeOptions();
  attributes["dtype"] = c.ResultType();
  return c.AsTensorFlow(c.name() == "RANDOM_UNIFORM" ? "RandomUniform" : "RandomStandardNormal",
                        {c[0]}, attributes)[0];
}

constexpr OptionsLayout kReducer = {27, "keep_dims:b"};

constexpr OpRule kMathRules[] = {
    {"ABS ATAN2 BITWISE_XOR CEIL COS EXP FLOOR FLOOR_DIV FLOOR_MOD GREATER GREATER_EQUAL LESS "
     "LESS_EQUAL LOG LOGICAL_AND "
     "LOGICAL_NOT LOGICAL_OR MAXIMUM MINIMUM NEG POW PRELU RELU RELU6 ROUND RSQRT SIGN SIN SQRT "
     "SQUARE SQUARED_DIFFERENCE TANH",
     Mirror()},
    {"ADD", ImportArithmetic, {11, "activation:c -"}},
    {"ADD_N", Mirror{"AddN"}},
    {"ARG_MAX", Mirror{"ArgMax", true}, {40, "-"}},
    {"ARG_MIN", Mirror{"ArgMin", true}, {57, "-"}},
    {"BITCAST",
     +[](const OpCall& c) {
       return c.AsTensorFlow("Bitcast", {c.Raw(0)}, {{"type", c.ResultType()}})[0];
     }},
    {"BUCKETIZE", Mirror{"Bucketize"}, {115, "boundaries:F"}},
    {"CAST", ImportCast, {37, "- -"}},
    {"COMPLEX_ABS", Mirror{"ComplexAbs"}},
    {"CUMSUM", Mirror{"Cumsum"}, {102, "exclusive:b reverse:b"}},
    {"DENSIFY", +[](const OpCall& c) { return c.Raw(0); }},
    {"DEQUANTIZE", ImportDequantize},
    {"DIV", ImportArithmetic, {29, "activation:c"}},
    {"ELU", Mirror{"Elu"}},
    {"EQUAL", Mirror{"Equal"}},
    {"FAKE_QUANT",
     Mirror{"FakeQuantWithMinMaxArgs"},
     {58, "min:f max:f num_bits:i narrow_range:b"}},
    {"GELU",
     +[](const OpCall& c) {
       return Unary(c.Flag("approximate") ? UnaryKind::kGeluTanh : UnaryKind::kGelu, c[0]);
     },
     {116, "approximate:b"}},
    {"HARD_SWISH",
     +[](const OpCall& c) { return Unary(UnaryKind::kHardSwish, c[0], 1.0F / 6, 0.5F); }},
    {"IMAG", Mirror{"Imag"}},
    {"L2_NORMALIZATION", ImportL2Normalization, {12, "activation:c"}},
    {"LEAKY_RELU", Mirror{"LeakyRelu"}, {75, "alpha:f"}},
    {"LOCAL_RESPONSE_NORMALIZATION", Mirror{"LRN"}, {13, "depth_radius:i bias:f alpha:f beta:f"}},
    {"LOGISTIC STABLEHLO_LOGISTIC", Mirror{"Sigmoid"}},
    {"LOG_SOFTMAX", Mirror{"LogSoftmax"}},
    {"MEAN", Mirror{"Mean"}, kReducer},
    {"MUL", ImportArithmetic, {21, "activation:c"}},
    {"NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5", ImportSuppression},
    {"NOT_EQUAL", Mirror{"NotEqual"}},
    {"QUANTIZE", ImportQuantize},
    {"RANDOM_STANDARD_NORMAL RANDOM_UNIFORM", ImportRandom, {114, "seed:l seed2:l"}},
    {"REAL", Mirror{"Real"}},
    {"REDUCE_ALL", Mirror{"All"}, kReducer},
    {"REDUCE_ANY", Mirror{"Any"}, kReducer},
    {"REDUCE_MAX", Mirror{"Max"}, kReducer},
    {"REDUCE_MIN", Mirror{"Min"}, kReducer},
    {"REDUCE_PROD", Mirror{"Prod"}, kReducer},
    {"RELU_0_TO_1", +[](const OpCall& c) { return Unary(UnaryKind::kClamp, c[0], 0, 1); }},
    {"RELU_N1_TO_1", +[](const OpCall& c) { return Unary(UnaryKind::kClamp, c[0], -1, 1); }},
    {"RFFT2D",
     +[](const OpCall& c) {
       return c.AsTensorFlow("RFFT2D", {c[0], c[1]}, {{"Tcomplex", TensorFlowOp::Complex64()}})[0];
     }},
    {"RIGHT_SHIFT", Mirror{"RightShift"}},
    {"SEGMENT_SUM", Mirror{"SegmentSum"}},
    {"SOFTMAX",
     +[](const OpCall& c) {
       return Softmax(c.Real("beta") == 1 ? c[0] : c[0] * c.Real("beta"), -1);
     },
     {9, "beta:f"}},
    {"SUB", ImportArithmetic, {28, "activation:c -"}},
    {"SUM", Mirror{"Sum"}, kReducer},
    {"TOPK_V2", Mirror{"TopKV2", true}},
    {"UNIQUE", Mirror{"Unique", true}, {80, "-"}},
    {"UNSORTED_SEGMENT_MAX", Mirror{"UnsortedSegmentMax"}},
    {"UNSORTED_SEGMENT_MIN", Mirror{"UnsortedSegmentMin"}},
    {"UNSORTED_SEGMENT_PROD", Mirror{"UnsortedSegmentProd"}},
    {"UNSORTED_SEGMENT_SUM", Mirror{"UnsortedSegmentSum"}},
};

}  // namespace

std::span<const OpRule> MathRules() { return kMathRules; }

}  // namespace infer::tflite
