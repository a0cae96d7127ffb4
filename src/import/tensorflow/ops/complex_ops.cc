// complex64 and the Fourier transforms. Such a number travels as the u64 with its bits, so that the
// ops that only move elements need no rules of their own.

#include "base/errors.h"
#include "import/kit/known_ints.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/elementwise/bit_cast.h"
#include "ops/product/fourier.h"

namespace infer::tf {
namespace {

// With a last axis for the two parts, and back.
Expr Unpacked(Expr z) {
  Builder& b = z.builder();
  if (const Node* node = b.producer(z.id()); node != nullptr &&
                                             node->op.As<op::BitCast>() != nullptr &&
                                             b.fact(node->inputs[0]).type == ElementType::kF32)
    return {b, node->inputs[0]};
  if (z.type() != ElementType::kU64)
    return Refuse(b, Invalid("it takes complex64, not ", z.type()));
  return Emit(b, op::BitCast{ElementType::kF32, true}, {z});
}
Expr Packed(Expr parts) {
  return Emit(parts.builder(), op::BitCast{ElementType::kU64, true}, {parts});
}

struct Complex {
  static Complex Of(Expr z) { return {Pick(Unpacked(z), -1, 0), Pick(Unpacked(z), -1, 1)}; }

  Expr Pack() const {
    return Packed(Stack({Expand(real, ShapeOf(imaginary)), Expand(imaginary, ShapeOf(real))}, -1));
  }
  Complex Conjugate() const { return {real, Unary(op::UnaryKind::kNeg, imaginary)}; }
  Expr Norm() const { return real * real + imaginary * imaginary; }
  Complex Times(const Complex& other) const {
    return {real * other.real - imaginary * other.imaginary,
            real * other.imaginary + imaginary * other.real};
  }

  Expr real;
  Expr imaginary;
};

Expr WithZeroImaginary(Expr x) { return PadAxis(Unsqueeze(x, {-1}), -1, 0, 1); }

// `back` counts the signal's axes from its last.
Expr Transformed(Expr parts, int64_t back, bool inverse) {
  return Emit(parts.builder(), op::Fourier{inverse},
              {parts, IntConstant(parts.builder(), -2 - back)});
}

int64_t AxesOf(const NodeCall& c) {
  return c.op().ends_with("3D") ? 3 : c.op().ends_with("2D") ? 2 : 1;
}

Expr ImportFft(const NodeCall& c) {
  Expr parts = Unpacked(c[0]);
  for (int64_t back = 0; back < AxesOf(c); ++back)
    parts = Transformed(parts, back, c.op().starts_with('I'));
  return Packed(parts);
}

Expr FftLength(const NodeCall& c, int64_t back) {
  return FoldKnownInts(AsSize(Pick(IndexVector(c[1]), 0, -1 - back)));
}

// Cuts or pads one axis.
Expr WithLength(Expr x, int64_t axis, Expr length) {
  return PadAxis(x, axis, 0, length - DimOf(x, axis));
}

Expr ImportRealFft(const NodeCall& c) {
  Expr x = c[0];
  for (int64_t back = 0; back < AxesOf(c); ++back) x = WithLength(x, -1 - back, FftLength(c, back));
  Expr parts = Slice(Transformed(WithZeroImaginary(x), 0, false), -2,
                     IntsConstant(c.builder(), {0}), FftLength(c, 0) / 2 + 1);
  for (int64_t back = 1; back < AxesOf(c); ++back) parts = Transformed(parts, back, false);
  return Packed(parts);
}

// The upper half of the last axis mirrors the lower, conjugated.
Expr ImportInverseRealFft(const NodeCall& c) {
  const Expr length = FftLength(c, 0);
  Expr parts = WithLength(Unpacked(c[0]), -2, length / 2 + 1);
  for (int64_t back = 1; back < AxesOf(c); ++back)
    parts = Transformed(WithLength(parts, -2 - back, FftLength(c, back)), back, true);
  const Expr places = Iota(length);
  const Expr sources = Min(places, length - places);
  const Expr signs =
      Stack({AsF32(places * 0 + 1), Where(Equal(sources, places), ScalarLike(parts, 1), -1)}, 1);
  return Pick(Transformed(Gather(parts, sources, -2) * signs, 0, true), -1, 0);
}

// In f64, where no square of an f32 overflows.
Expr MagnitudeOf(const Complex& z) {
  return AsF32(Sqrt(Complex{AsF64(z.real), AsF64(z.imaginary)}.Norm()));
}

constexpr OpRule kComplexRules[] = {
    {"Angle",
     [](const NodeCall& c) {
       const Complex z = Complex::Of(c[0]);
       return Binary(op::BinaryKind::kAtan2, z.imaginary, z.real);
     }},
    {"Complex", [](const NodeCall& c) { return Complex{c[0], c[1]}.Pack(); }},
    {"ComplexAbs", [](const NodeCall& c) { return MagnitudeOf(Complex::Of(c[0])); }},
    {"Conj", [](const NodeCall& c) { return Complex::Of(c[0]).Conjugate().Pack(); }},
    {"FFT FFT2D FFT3D IFFT IFFT2D IFFT3D", ImportFft},
    {"IRFFT IRFFT2D IRFFT3D", ImportInverseRealFft},
    {"Imag", [](const NodeCall& c) { return Complex::Of(c[0]).imaginary; }},
    {"RFFT RFFT2D RFFT3D", ImportRealFft},
    {"Real", [](const NodeCall& c) { return Complex::Of(c[0]).real; }},
};

Expr ImportComplexCast(const NodeCall& c) {
  c.Flag("Truncate");
  const bool from_complex = c.node().def->Int("SrcT") == kDtComplex64;
  if (c.One("DstT", AttrKind::kType).ints != std::vector{kDtComplex64})
    return Cast(Complex::Of(c[0]).real, c.Type("DstT"));
  return from_complex ? c[0] : Packed(WithZeroImaginary(AsF32(c[0])));
}

Expr ImportComplexDivision(const NodeCall& c) {
  const auto wide = [](const Complex& z) { return Complex{AsF64(z.real), AsF64(z.imaginary)}; };
  const Complex divisor = wide(Complex::Of(c[1]));
  const Complex scaled = wide(Complex::Of(c[0])).Times(divisor.Conjugate());
  return Complex{AsF32(scaled.real / divisor.Norm()), AsF32(scaled.imaginary / divisor.Norm())}
      .Pack();
}

Expr ImportComplexComparison(const NodeCall& c) {
  c.Flag("incompatible_shape_error");  // Shapes that do not broadcast fail either way.
  const Complex a = Complex::Of(c[0]);
  const Complex b = Complex::Of(c[1]);
  const Expr equal = And(Equal(a.real, b.real), Equal(a.imaginary, b.imaginary));
  return c.op() == "Equal" ? equal : Not(equal);
}

Expr ImportComplexProduct(const NodeCall& c) {
  const bool batched = c.OpHas("Batch");
  const bool turn_a = c.Flag(batched ? "adj_x" : "transpose_a");
  const bool turn_b = c.Flag(batched ? "adj_y" : "transpose_b");
  const Complex a = batched && turn_a ? Complex::Of(c[0]).Conjugate() : Complex::Of(c[0]);
  const Complex b = batched && turn_b ? Complex::Of(c[1]).Conjugate() : Complex::Of(c[1]);
  const auto product = [&](Expr x, Expr y) { return MatMul(x, y, turn_a, turn_b); };
  return Complex{product(a.real, b.real) - product(a.imaginary, b.imaginary),
                 product(a.real, b.imaginary) + product(a.imaginary, b.real)}
      .Pack();
}

constexpr OpRule kComplexArithmeticRules[] = {
    {"Add AddV2", [](const NodeCall& c) { return Packed(Unpacked(c[0]) + Unpacked(c[1])); }},
    {"AddN",
     [](const NodeCall& c) {
       Expr sum;
       for (const Expr z : c.List(0, c.size())) sum = sum ? sum + Unpacked(z) : Unpacked(z);
       return sum ? Packed(sum) : c[0];
     }},
    {"BatchMatMul BatchMatMulV2 MatMul", ImportComplexProduct},
    {"Cast", ImportComplexCast},
    {"ConjugateTranspose",
     [](const NodeCall& c) {
       return Transpose(Complex::Of(c[0]).Conjugate().Pack(),
                        ConstantInts(c[1], "the permutation"));
     }},
    {"Div RealDiv", ImportComplexDivision},
    {"Equal NotEqual", ImportComplexComparison},
    {"Exp",
     [](const NodeCall& c) {
       const Complex z = Complex::Of(c[0]);
       const Expr size = Unary(op::UnaryKind::kExp, z.real);
       return Complex{size * Unary(op::UnaryKind::kCos, z.imaginary),
                      size * Unary(op::UnaryKind::kSin, z.imaginary)}
           .Pack();
     }},
    {"Mean Sum",
     [](const NodeCall& c) {
       const auto reduced = [&, kind = c.op() == "Sum" ? op::ReduceKind::kSum
                                                       : op::ReduceKind::kMean](Expr x) {
         return ReduceOver(kind, x, IndexVector(c[1]), c.Flag("keep_dims"));
       };
       const Complex z = Complex::Of(c[0]);
       return Complex{reduced(z.real), reduced(z.imaginary)}.Pack();
     }},
    {"Mul", [](const NodeCall& c) { return Complex::Of(c[0]).Times(Complex::Of(c[1])).Pack(); }},
    {"Neg", [](const NodeCall& c) { return Packed(Unary(op::UnaryKind::kNeg, Unpacked(c[0]))); }},
    {"OnesLike",
     [](const NodeCall& c) {
       return Packed(WithZeroImaginary(FilledLike(c[0], ElementType::kF32, 1)));
     }},
    {"Square", [](const NodeCall& c) { return Complex::Of(c[0]).Times(Complex::Of(c[0])).Pack(); }},
    {"Sub", [](const NodeCall& c) { return Packed(Unpacked(c[0]) - Unpacked(c[1])); }},
};

}  // namespace

std::span<const OpRule> ComplexRules() { return kComplexRules; }
std::span<const OpRule> ComplexArithmeticRules() { return kComplexArithmeticRules; }

}  // namespace infer::tf
