// Scales are powers of two here, so that every rounding must come out as the reference's does.

#include <cmath>
#include <limits>

#include "base/elements.h"
#include "kernels/lowered_ops.h"
#include "kernels/native/low_precision/micro_kernels.h"
#include "ops/convolution/pooling.h"
#include "ops/product/quantized.h"
#include "tests/kernels/random_layers.h"
#include "tests/kernels/vendor_duties.h"

namespace infer::test {
namespace {

using enum ElementType;

Tensor WholeNumbers(Random& random, ElementType type, const Shape& shape, int64_t low, int64_t high,
                    double unit = 1) {
  std::vector<double> values(Count(shape));
  for (double& value : values) value = static_cast<double>(random.Int(low, high)) * unit;
  return MakeTensor(type, shape, values);
}

op::Grid AnyGrid(Random& random, float scale) {
  op::Grid grid = {random.Pick({kU8, kI8}), scale};
  grid.zero = static_cast<int>(random.Int(grid.lowest(), grid.highest()));
  return grid;
}

Tensor ValuesOn(Random& random, const op::Grid& grid, const Shape& shape) {
  return WholeNumbers(random, grid.type, shape, grid.lowest(), grid.highest());
}

// An f32 Conv or MatMul, as a QuantizedLinear with the same operands.
KernelCase AnyProduct(Random& random, op::QuantizedLinear& linear) {
  for (;;) {
    KernelCase node =
        AnyConv(random, {random.Pick({1, 2, 2}), 11, 3, 2, 2, random.Pick({1, 1, 3}), 18, 90});
    op::Conv conv = *node.op.As<op::Conv>();
    conv.activation = {};
    linear.product = conv;
    if (random.Chance(0.3)) {
      const op::MatMul matmul = {false, random.Chance()};
      // The deepest are summed in several blocks.
      const int64_t depth = random.Chance(0.1) ? random.Int(2600, 2700) : random.Int(1, 60);
      const int64_t columns = random.Int(1, 150);
      linear.product = matmul;
      node = {matmul,
              {random.Uniform({random.Pick<int64_t>({1, 7, depth > 60 ? 13 : 230}), depth}),
               random.Uniform(matmul.transpose_b ? Shape{columns, depth} : Shape{depth, columns})}};
      AddEpilogue(node, random);
    }
    if (op::QuantizedLinear::Suits(linear.product, Fact::Of(node.operands[1]))) return node;
  }
}

// oneDNN's own code for int8 and bf16 starts at AVX-512.
bool HasInt8(const Subject& subject) {
  return subject.native || (subject.backend == Backend::kOneDnn && CpuSupports(Isa::kAvx512) &&
                            Cpu::CappedAt(Isa::kAvx512).vnni);
}

bool HasBf16(const Subject& subject) {
  if (subject.native) return simd::Bf16MicroKernelsFor(Cpu::CappedAt(subject.isa)) != nullptr;
  return HasInt8(subject) && Cpu::CappedAt(Isa::kAvx512).bf16;
}

// One that Winograd's tiles take on a CPU with no product of bytes.
KernelCase ThreeByThree(Random& random, op::QuantizedLinear& linear) {
  const op::Conv conv = {{.size = {3, 3},
                          .pads_begin = {random.Int(0, 2), random.Int(0, 2)},
                          .pads_end = {random.Int(0, 3), random.Int(0, 3)}}};
  const int64_t channels = random.Pick({32, 48});
  linear.product = conv;
  KernelCase node = {
      conv,
      {random.Uniform({random.Int(1, 2), random.Int(14, 19), random.Int(14, 19), channels}),
       random.Uniform({random.Int(16, 53), channels, 3, 3})}};
  AddEpilogue(node, random);
  return node;
}

KernelCase AnyDepthwise(Random& random, op::QuantizedLinear& linear) {
  const KernelCase node = AnyConv(random, {random.Pick({1, 2, 2, 2}), 13, 6, 3, 2,
                                           random.Pick<int64_t>({2, 16, 37, 64, 90}), 1, 1});
  op::Conv conv = *node.op.As<op::Conv>();
  conv.activation = {};
  linear.product = conv;
  return node;
}

TEST_P(KernelTest, IntegerProductsAreExact) {
  if (!HasInt8(GetParam())) GTEST_SKIP() << "this vendor has no int8 on this CPU";
  duty_ = OrdinaryLowPrecisionProduct;
  using enum op::UnaryKind;
  for (int i = 0; i < 200; ++i) {
    op::QuantizedLinear linear;
    KernelCase node = i % 16 == 0  ? ThreeByThree(random_, linear)
                      : i % 3 == 0 ? AnyDepthwise(random_, linear)
                                   : AnyProduct(random_, linear);
    std::vector<Tensor>& operands = node.operands;
    const Shape columns = {operands[1].shape()[op::QuantizedLinear::ChannelAxis(linear.product)]};
    const op::Grid x = AnyGrid(random_, 0.25F);
    const op::Grid weights = {random_.Pick({kU8, kI8, kI8})};
    operands[0] = random_.Chance(0.3)
                      ? WholeNumbers(random_, kF32, operands[0].shape(), -600, 600, 0.125)
                      : ValuesOn(random_, x, operands[0].shape());
    operands[1] = ValuesOn(random_, weights, operands[1].shape());
    if (operands[2]) operands[2] = WholeNumbers(random_, kF32, columns, -200, 200);
    linear.residual_grid = AnyGrid(random_, 4);
    if (operands[3])
      operands[3] = random_.Chance() ? ValuesOn(random_, linear.residual_grid, operands[3].shape())
                                     : WholeNumbers(random_, kF32, operands[3].shape(), -99, 99);
    operands.insert(
        operands.end(),
        {F32({}, {x.scale}), MakeTensor(x.type, {}, {static_cast<double>(x.zero)}),
         WholeNumbers(random_, kF32, columns, 1, 2, 1.0 / 64),
         weights.type == kI8 && random_.Chance(0.8) ? WholeNumbers(random_, kI8, columns, 0, 0)
                                                    : ValuesOn(random_, weights, columns)});
    if (random_.Chance(0.3)) linear.first_rounding = AnyGrid(random_, 8);
    linear.activation = random_.Pick<op::Activation>(
        {{}, op::Activation::Relu(), {kClamp, -30, 70}, {kLeakyRelu, 0.5F}});
    if (random_.Chance(0.7)) linear.last_rounding = AnyGrid(random_, 4);
    if (linear.last_rounding && random_.Chance(0.7)) linear.to = linear.last_rounding->type;
    if (random_.Chance(0.1)) {
      linear = {.product = linear.product, .to = kI32};
      operands[2] = operands[3] = {};
    }
    node.op = linear;
    node.constants = 0b11000110;
    ASSERT_TRUE(Agrees(node, 0));
  }
}

TEST_P(KernelTest, IntegerProductsOfExtremesDoNotSaturate) {
  SKIP_VENDORS("vendors are not given bare sums");
  for (const double weight : {127, -128}) {
    const auto filled = [](ElementType type, const Shape& shape, double value) {
      return MakeTensor(type, shape, std::vector(Count(shape), value));
    };
    ASSERT_TRUE(Agrees({op::QuantizedLinear{.product = op::MatMul(), .to = kI32},
                        {filled(kU8, {7, 3000}, 255),
                         filled(kI8, {3000, 40}, weight),
                         {},
                         {},
                         F32({}, {1}),
                         filled(kU8, {}, 0),
                         filled(kF32, {40}, 1),
                         filled(kI8, {40}, 0)},
                        0b11000010},
                       0));
  }
}

TEST_P(KernelTest, IntegerWinogradIsExactAtItsLargestSums) {
  if (!GetParam().native || simd::Int8MicroKernelsFor(Cpu::CappedAt(GetParam().isa)) != nullptr)
    GTEST_SKIP() << "it is for a CPU with no product of bytes";
  std::string name;
  Subject subject = GetParam();
  subject.make = [&](const KernelRequest& request) {
    MadeKernel kernel = GetParam().make(request);
    name = (*kernel)->traits().name;
    return kernel;
  };
  for (const int64_t channels : {912, 928}) {
    const auto filled = [&](ElementType type, const Shape& shape, int value) {
      return WholeNumbers(random_, type, shape, value, value);
    };
    ASSERT_TRUE(Agrees(subject,
                       {op::QuantizedLinear{.product = op::Conv{{.size = {3, 3}}}},
                        {filled(kU8, {1, 14, 14, channels}, 255),
                         filled(kU8, {16, channels, 3, 3}, 0),
                         {},
                         {},
                         F32({}, {1}),
                         filled(kU8, {}, 0),
                         filled(kF32, {16}, 1),
                         filled(kU8, {16}, 255)},
                        0b11000010},
                       0));
    EXPECT_EQ(name.starts_with("int8 winograd"), channels == 912) << name;
  }
}

TEST_P(KernelTest, BytesArePooledAsTheyAre) {
  SKIP_VENDORS("vendors are not given bytes to pool");
  for (int i = 0; i < 40; ++i) {
    op::Pool pool;
    Shape shape = {random_.Int(1, 2)};
    for (int64_t axes = random_.Int(1, 2); axes > 0; --axes) {
      shape.push_back(random_.Int(7, 12));
      pool.window.size.push_back(random_.Int(2, 3));
      pool.window.strides.push_back(random_.Int(1, 3));
      pool.window.dilations.push_back(random_.Int(1, 2));
      pool.window.pads_begin.push_back(random_.Int(0, 1));
      pool.window.pads_end.push_back(random_.Int(0, 1));
    }
    shape.push_back(random_.Pick({1, 5, 24, 64, 100}));
    ASSERT_TRUE(Agrees({pool, {ValuesOn(random_, AnyGrid(random_, 1), shape)}}, 0));
  }
}

TEST_P(KernelTest, Bf16ProductsAgree) {
  if (!HasBf16(GetParam())) GTEST_SKIP() << "no bf16 instruction";
  duty_ = OrdinaryLowPrecisionProduct;
  for (int i = 0; i < 80; ++i) {
    op::QuantizedLinear linear = {.activation = AnyActivation(random_),
                                  .to = random_.Pick({kF32, kBf16})};
    KernelCase node = AnyProduct(random_, linear);
    for (Tensor* operand : {&node.operands.front(), &node.operands.back()}) {
      if (*operand && random_.Chance())
        *operand = MakeTensor(kBf16, operand->shape(), ValuesOf(operand->view()));
    }
    node.op = lowered::Bf16Linear{linear.product, linear.activation, linear.to};
    node.constants = 0b110;
    ASSERT_TRUE(Agrees(node));
  }
}

TEST_P(KernelTest, OneDnnTakesLargeLowPrecisionProductsInSlices) {
  if (GetParam().native || !HasInt8(GetParam())) GTEST_SKIP() << "this needs oneDNN and VNNI";
  std::string name;
  Subject subject = GetParam();
  subject.make = [&](const KernelRequest& request) {
    MadeKernel kernel = GetParam().make(request);
    name = kernel.ok() && *kernel != nullptr ? (*kernel)->traits().name : "none";
    return kernel;
  };
  // Several pieces and blocks of channels, with padding that is not the byte 0.
  const op::QuantizedLinear linear = {
      .product = op::Conv{{.size = {3, 3}, .pads_begin = {1, 1}, .pads_end = {1, 1}}}};
  const Shape x = {1, 20, 15, 96};
  const Shape weights = {136, 96, 3, 3};
  ASSERT_TRUE(Agrees(subject,
                     {linear,
                      {ValuesOn(random_, {kI8}, x),
                       ValuesOn(random_, {kI8}, weights),
                       {},
                       {},
                       F32({}, {0.5F}),
                       MakeTensor(kI8, {}, {-7}),
                       WholeNumbers(random_, kF32, {136}, 1, 2),
                       WholeNumbers(random_, kI8, {136}, 0, 0)},
                      0b11000010},
                     0));
  EXPECT_TRUE(name.starts_with("int8 conv")) << name;
  if (!HasBf16(GetParam())) return;
  ASSERT_TRUE(Agrees(subject,
                     {lowered::Bf16Linear{linear.product},
                      {random_.Uniform(x), random_.Uniform(weights), random_.Uniform({136})},
                      0b110},
                     1e-5));
  EXPECT_TRUE(name.starts_with("bf16 conv")) << name;
}

TEST_P(KernelTest, QuantizingRoundsHalvesToEvenAndSaturates) {
  SKIP_VENDORS("vendors are not given this op");
  for (int i = 0; i < 40; ++i) {
    const op::Grid grid = AnyGrid(random_, random_.Pick({0.5F, 3.0F, 7.0F, -2.0F}));
    const Shape shape = {random_.Int(1, 5), random_.Int(3, 70)};
    Tensor x = WholeNumbers(random_, kF32, shape, -600, 600, grid.scale / 2);
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    std::ranges::copy(std::array{kInfinity, -kInfinity, std::nanf("")},
                      x.mutable_values<float>().begin());
    const Tensor scale = F32({}, {grid.scale});
    const Tensor zero = MakeTensor(grid.type, {}, {static_cast<double>(grid.zero)});
    ASSERT_TRUE(Agrees({op::Quantize{}, {x, scale, zero}}, 0));
    ASSERT_TRUE(Agrees({op::Dequantize{}, {ValuesOn(random_, grid, shape), scale, zero}}, 0));
  }
}

}  // namespace
}  // namespace infer::test
