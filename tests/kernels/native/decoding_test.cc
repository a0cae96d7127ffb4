// The kernels of a decoder's step, whose operands lie in forms that no reference kernel reads.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/elements.h"
#include "kernels/code_panels.h"
#include "kernels/lowered_ops.h"
#include "kernels/native/native.h"
#include "kernels/weight_store.h"
#include "ops/product/matmul.h"
#include "tests/kernels/kernel_check.h"
#include "tests/support/guarded_run.h"
#include "tests/support/op_text.h"
#include "tests/support/status.h"

namespace infer::test {
namespace {

class DecodingKernels : public KernelTest {
 protected:
  // Runs the op on several thread counts, which must give the same bits, and gives the result.
  Tensor ResultOf(const Op& op, const std::vector<Fact>& facts,
                  const std::vector<Tensor>& operands) {
    const FactSet in(facts);
    const FactSet out(op.Infer(in.facts()).value());
    Cpu cpu = Cpu::CappedAt(GetParam().isa);
    cpu.vnni = cpu.vnni && (cpu.isa == Isa::kNeon || random_.Chance());
    cpu.sharing_cycles = 10;
    Tensor first;
    for (const int threads : {1, 2, 16}) {
      cpu.cores = threads;
      const std::unique_ptr<Kernel> kernel =
          MakeNativeKernel({op, in.facts(), out.facts(), store_, cpu}).value();
      name_ = kernel->traits().name;
      const Tensor result =
          RunGuarded(*kernel, operands, out.facts(), {.in_order = threads == 2}).value()[0];
      if (!first) first = result;
      EXPECT_TRUE(SameBytes(first, result)) << name_ << " on " << threads << " threads";
    }
    return first;
  }

  Tensor As(ElementType type, const Tensor& values) {
    return MakeTensor(type, values.shape(), ValuesOf(values.view()));
  }

  WeightStore store_;
  std::string name_;
};

TEST_P(DecodingKernels, CodesTimesWholeStepsAreExact) {
  SKIP_VENDORS("they take no codes");
  using enum ElementType;
  for (int trial = 0; trial < 40; ++trial) {
    const op::BlockDequantize codes = {random_.Pick({4, 8}), random_.Pick({32, 64, 128}),
                                       8 * random_.Int(1, 40), op::Codebook::kIntegers, true};
    const int64_t rows = random_.Pick({1, 1, 2, 9, 21});
    const int64_t columns = random_.Int(16, 210);
    const auto reals = random_.Pick({kF32, kF16, kBf16});
    // The largest codes and steps come often, since sums of them would saturate.
    const float least = random_.Chance(0.3) ? 255 : 0;
    std::vector<Fact> parts = {
        Fact::Of(As(kU8, random_.Uniform({columns, codes.code_bytes()}, least, 255.9F))),
        Fact::Of(As(reals, random_.Uniform({columns, codes.blocks()})))};
    if (random_.Chance())
      parts.push_back(Fact::Of(As(kU8, random_.Uniform({columns, codes.zero_bytes()}, 0, 255.9F))));
    const FactSet stored(parts);
    const PanelMatrix panels = PackCodes(codes, stored.facts()).value();
    EXPECT_EQ(Packing::BitsOf(panels.packing().reals), 8 * static_cast<int>(SizeOf(reals)));
    Fact weights = Fact::Of(kF32, {columns, codes.length});
    weights.stored = store_.Add(panels);

    Tensor x =
        As(kF32, As(kI8, random_.Uniform({rows, codes.length}, least > 0 ? 127 : -127, 127.9F)));
    for (int64_t at = 0; at < rows * codes.length; ++at) {
      float& value = x.mutable_values<float>()[at];
      value = std::ldexp(at % codes.length % 32 == 0 ? 127 : value,
                         -7 - static_cast<int>(at % codes.length / 32 % 3));
    }
    const Tensor bias = random_.Uniform({columns});
    std::vector<double> sums;
    for (int64_t at = 0; at < rows * columns; ++at) {
      const int64_t column = at % columns;
      double& sum = sums.emplace_back(RealAt(bias, column));
      for (int64_t k = 0; k < codes.length; ++k) {
        const int code =
            codes.CodeAt(parts[0].value.values<uint8_t>().data() + column * codes.code_bytes(), k);
        const float zero = codes.ZeroAt(kU8, parts.size() > 2 ? parts[2].value.data() : nullptr,
                                        column, k / codes.block);
        sum += RealAt(x, at / columns * codes.length + k) * (code - double{zero}) *
               RealAt(parts[1].value, column * codes.blocks() + k / codes.block);
      }
    }
    const std::vector<Fact> facts = {Fact::Of(x).Like(), weights, Fact::Of(bias)};
    // A sum of 320 terms, each below the largest code. The scalar kernel rounds after every one.
    const double relative = GetParam().isa == Isa::kScalar ? 1e-5 : 1e-6;
    EXPECT_TRUE(Close(ResultOf(op::MatMul{false, true}, facts, {x, {}, bias}).view(),
                      F32({rows, columns}, sums).view(), relative, {5e-5 * (1 << codes.bits)}));
    const Cpu cpu = Cpu::CappedAt(GetParam().isa);
    EXPECT_EQ(name_.starts_with("i8 block"),
              cpu.isa == Isa::kNeon ? cpu.vnni : cpu.isa != Isa::kScalar);

    x.mutable_values<float>()[codes.length - 1] = std::numeric_limits<float>::quiet_NaN();
    EXPECT_TRUE(std::isnan(RealAt(ResultOf(op::MatMul{false, true}, facts, {x, {}, bias}), 0)));
  }
}

TEST_P(DecodingKernels, GroupsOfHeadsAttendToAWindowOfTheCache) {
  SKIP_VENDORS("they have no attention");
  for (int trial = 0; trial < 30; ++trial) {
    const int64_t groups = random_.Int(1, 3);
    const int64_t group = random_.Pick({1, 2, 3, 7});
    const int64_t heads = groups * group;
    const int64_t rows = random_.Pick({1, 1, 3, 30});
    const int64_t keys = rows + random_.Pick<int64_t>({0, 2, 40, rows < 30 ? 600 : 90});
    const int64_t size = random_.Pick({16, 48});
    const int64_t window = random_.Pick<int64_t>({keys, 5, 300});
    const auto type = random_.Pick({ElementType::kF32, ElementType::kF16});
    // The cache is [key, group, size], and the rest [head, row, ...].
    const lowered::StridedAttention op = {.q = {{heads, rows, size}, {rows * size, size, 1}},
                                          .k = {{groups, size, keys}, {size, 1, groups * size}},
                                          .v = {{groups, keys, size}, {size, groups * size, 1}},
                                          .mask = {{1, rows, keys}, {0, keys, 1}},
                                          .scale = 0.4F,
                                          .product = {heads, rows, size},
                                          .perm = {0, 1, 2},
                                          .cap = random_.Pick({0.0F, 3.0F}),
                                          .group = group};
    std::vector<Tensor> in = {
        random_.Uniform({heads, rows, size}), As(type, random_.Uniform({keys, groups, size})),
        As(type, random_.Uniform({keys, groups, size})), random_.Uniform({rows, keys})};
    for (int64_t at = 0; at < rows * keys; ++at) {
      const int64_t gap = keys - rows + at / keys - at % keys;
      if (gap < 0 || gap >= window) in[3].mutable_values<float>()[at] = -HUGE_VALF;
    }
    std::vector<double> expected(heads * rows * size);
    for (int64_t line = 0; line < heads * rows; ++line) {
      double total = 0;
      for (int64_t key = 0; key < keys; ++key) {
        const int64_t start = (key * groups + line / rows / group) * size;
        double score = 0;
        for (int64_t i = 0; i < size; ++i)
          score += op.scale * RealAt(in[0], line * size + i) * RealAt(in[1], start + i);
        const double weight = std::exp((op.cap > 0 ? op.cap * std::tanh(score) : score) +
                                       RealAt(in[3], line % rows * keys + key));
        total += weight;
        for (int64_t i = 0; i < size; ++i)
          expected[line * size + i] += weight * RealAt(in[2], start + i);
      }
      for (int64_t i = 0; i < size; ++i) expected[line * size + i] /= total;
    }
    std::vector<Fact> facts;
    facts.reserve(in.size());
    for (const Tensor& operand : in) facts.push_back(Fact::Of(operand).Like());
    // Each result is a weighted mean of values up to 1.
    EXPECT_TRUE(Close(ResultOf(op, facts, in).view(), F32({heads, rows, size}, expected).view(),
                      1e-5, {2e-6}));
    EXPECT_EQ(name_, rows < 30 && GetParam().isa != Isa::kScalar ? "cache attention" : "attention");
  }
}

INSTANTIATE_TEST_SUITE_P(All, DecodingKernels, testing::ValuesIn(AllSubjects()));

}  // namespace
}  // namespace infer::test
