#include <limits>

#include "kernels/native/convolution/winograd_plan.h"
#include "ops/convolution/convolution.h"
#include "ops/product/matmul.h"
#include "tests/kernels/random_layers.h"
#include "tests/kernels/vendor_duties.h"

namespace infer::test {
namespace {

TEST_P(KernelTest, DenseLayersAgree) {
  duty_ = ConstantDense;
  for (int i = 0; i < 60; ++i) {
    const int64_t rows = random_.Pick<int64_t>({1, 2, random_.Int(1, 20), random_.Int(1, 150)});
    const int64_t depth = random_.Pick<int64_t>(
        {1, random_.Int(1, 40), random_.Int(1, 200), rows < 20 ? random_.Int(600, 1400) : 64});
    const int64_t columns = random_.Pick<int64_t>({1, 3, random_.Int(1, 70), random_.Int(1, 330)});
    const bool transposed = random_.Chance();
    KernelCase node = {
        op::MatMul{false, transposed, AnyActivation(random_)},
        {random_.Uniform({rows, depth}),
         random_.Uniform(transposed ? Shape{columns, depth} : Shape{depth, columns})},
        random_.Chance(0.7) ? 0b110U : 0U};
    ASSERT_TRUE(AddEpilogue(node, random_));
    ASSERT_TRUE(Agrees(node));
  }
}

TEST_P(KernelTest, BatchedProductsAgree) {
  SKIP_VENDORS("vendors take only constant weights");
  for (int i = 0; i < 40; ++i) {
    const op::MatMul op = {random_.Chance(), random_.Chance(), AnyActivation(random_)};
    const int64_t rows = random_.Int(1, 40);
    const int64_t depth = random_.Chance(0.2) ? random_.Int(300, 600) : random_.Int(1, 40);
    const int64_t columns = random_.Pick<int64_t>({32, 144, random_.Int(1, 150)});
    const auto side = [&](int64_t a, int64_t b, bool transposed) {
      return random_.Uniform(
          {random_.Pick({1, 2}), random_.Pick({1, 3}), transposed ? b : a, transposed ? a : b});
    };
    KernelCase node = {op,
                       {side(rows, depth, op.transpose_a), side(depth, columns, op.transpose_b)}};
    ASSERT_TRUE(AddEpilogue(node, random_));
    ASSERT_TRUE(Agrees(node));
  }
}

TEST_P(KernelTest, ConvolutionsAgree) {
  duty_ = OrdinaryConv;
  for (int i = 0; i < 25; ++i) {
    ASSERT_TRUE(Agrees(AnyConv(random_, {1, 90, 7, 3, 4, 1, 20, 40})));
    ASSERT_TRUE(Agrees(AnyConv(random_, {2, 14, 5, 3, 2, 1, 20, 80})));
    ASSERT_TRUE(Agrees(AnyConv(random_, {2, 9, 3, 2, 2, random_.Int(2, 4), 5, 20})));
    ASSERT_TRUE(Agrees(AnyConv(random_, {3, 5, 3, 2, 2, random_.Int(1, 2), 4, 18})));
  }
}

TEST_P(KernelTest, DeepConvolutionsAgree) {
  duty_ = OrdinaryConv;
  for (int i = 0; i < 8; ++i) ASSERT_TRUE(Agrees(AnyConv(random_, {2, 5, 3, 2, 2, 1, 700, 90})));
}

TEST_P(KernelTest, ConvolutionsByRunTimeWeightsAgree) {
  SKIP_VENDORS("vendors take only constant weights");
  for (int i = 0; i < 15; ++i) {
    KernelCase node = AnyConv(random_, {2, 9, 3, 2, 2, random_.Int(1, 3), 9, 40});
    node.constants = 0;
    ASSERT_TRUE(Agrees(node));
  }
}

TEST_P(KernelTest, DepthwiseConvolutionsAgree) {
  duty_ = OrdinaryConv;
  for (int i = 0; i < 80; ++i) {
    ASSERT_TRUE(Agrees(
        AnyConv(random_, {random_.Pick({1, 2, 2, 2}), 24, 7, 2, 2, random_.Int(1, 40), 1, 1})));
  }
}

TEST_P(KernelTest, DepthwiseConvolutionsOverLongRowsAgree) {
  duty_ = OrdinaryConv;
  for (int i = 0; i < 30; ++i) {
    ASSERT_TRUE(Agrees(AnyConv(random_, {1, 120, 31, 2, 2, random_.Int(2, 40), 1, 1})));
    ASSERT_TRUE(Agrees(AnyConv(random_, {3, 12, 3, 2, 2, random_.Int(2, 20), 1, 1})));
  }
}

// Threads share these by their channels.
TEST_P(KernelTest, SmallWideDepthwiseConvolutionsAgree) {
  duty_ = OrdinaryConv;
  for (int i = 0; i < 12; ++i)
    ASSERT_TRUE(Agrees(AnyConv(random_, {2, 7, 5, 2, 1, random_.Int(900, 1100), 1, 1})));
}

// These may be computed two rows at a time.
TEST_P(KernelTest, DepthwiseConvolutionsOfThreeByThreeAgree) {
  for (int i = 0; i < 60; ++i) {
    const int64_t channels = random_.Int(2, 50);
    const auto pads = [&] { return Ints{random_.Int(0, 1), random_.Int(0, 1)}; };
    const op::Conv conv = {.window = {.size = {3, 3}, .pads_begin = pads(), .pads_end = pads()},
                           .groups = channels,
                           .activation = AnyActivation(random_)};
    ASSERT_TRUE(Agrees(
        {conv,
         {random_.Uniform({random_.Int(1, 3), random_.Int(3, 8), random_.Int(7, 24), channels}),
          random_.Uniform({channels, 1, 3, 3}), random_.Uniform({channels})},
         0b110}));
  }
}

TEST_P(KernelTest, EveryWinogradPlanAgrees) {
  SKIP_VENDORS("these plans are native");
  int tried = 0;
  for (int i = 0; i < 120; ++i) {
    KernelCase node = AnyConv(random_, {random_.Pick({1, 2, 2, 2}), i % 8 == 0 ? 6 : 20, 7,
                                        i % 3 + 1, 1, 1, i % 8 == 0 ? 90 : 6, 75});
    node.reorder_arithmetic = true;
    const auto pick = static_cast<size_t>(random_.Int(0, 1000));
    Subject subject = GetParam();
    subject.make = [&](const KernelRequest& request) -> MadeKernel {
      const Linear shape = *Linear::Of(request);
      const WinogradPlans plans = WinogradPlansFor(shape);
      if (plans.empty()) return GetParam().make(request);
      ++tried;
      return MakeWinograd(request, shape, plans[pick % plans.size()]);
    };
    ASSERT_TRUE(Agrees(subject, node, 3e-5));
  }
  EXPECT_GT(tried, 100);
}

TEST_P(KernelTest, AFusedReluKeepsNan) {
  const auto poisoned = [&](const Shape& shape) {
    Tensor x = random_.Uniform(shape);
    x.mutable_values<float>()[1] = std::numeric_limits<float>::quiet_NaN();
    return x;
  };
  const op::Activation relu = op::Activation::Relu();
  for (const Shape& shape : {Shape{1, 40, 20}, Shape{9, 40, 20}, Shape{9, 40, 1}}) {
    EXPECT_TRUE(Agrees({op::MatMul{.activation = relu},
                        {poisoned({shape[0], shape[1]}), random_.Uniform({shape[1], shape[2]})},
                        0b10}));
  }
  for (const int64_t groups : {1, 8}) {
    EXPECT_TRUE(Agrees({op::Conv{{.size = {3, 3}}, groups, relu},
                        {poisoned({1, 9, 9, 8}), random_.Uniform({8, 8 / groups, 3, 3})},
                        0b10}));
  }
}

}  // namespace
}  // namespace infer::test
