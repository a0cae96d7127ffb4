#include <limits>

#include "ops/convolution/pooling.h"
#include "ops/movement/movement.h"
#include "ops/reduction/normalization.h"
#include "ops/reduction/reduction.h"
#include "tests/kernels/kernel_check.h"
#include "tests/kernels/vendor_duties.h"

namespace infer::test {
namespace {

Tensor PerhapsWithNan(Tensor x, Random& random) {
  if (random.Chance(0.3)) {
    x.mutable_values<float>()[random.Int(0, Count(x.shape()) - 1)] =
        std::numeric_limits<float>::quiet_NaN();
  }
  return x;
}

TEST_P(KernelTest, PoolsAgree) {
  duty_ = OrdinaryPool;
  using enum op::PoolKind;
  for (int i = 0; i < 100; ++i) {
    op::Pool pool = {random_.Pick({kMax, kAverage, kAverageWithPad}),
                     {.ceil_mode = random_.Chance(0.3)}};
    Shape x = {random_.Int(1, 2)};
    for (int axis = random_.Pick({1, 2, 2}); axis > 0; --axis) {
      const int64_t size = random_.Int(1, 4);
      x.push_back(random_.Int(7, 18));
      pool.window.size.push_back(size);
      pool.window.strides.push_back(random_.Int(1, 3));
      pool.window.dilations.push_back(random_.Pick({1, 1, 2}));
      pool.window.pads_begin.push_back(random_.Int(0, size / 2));
      pool.window.pads_end.push_back(random_.Int(0, size / 2));
    }
    x.push_back(random_.Int(1, 90));
    ASSERT_TRUE(Agrees({pool, {PerhapsWithNan(random_.Uniform(x), random_)}}));
  }
}

TEST_P(KernelTest, ReductionsAgree) {
  SKIP_VENDORS("vendors are not given this op");
  using enum op::ReduceKind;
  for (int i = 0; i < 80; ++i) {
    const Shape x = {random_.Int(1, 4), random_.Int(1, 30), random_.Int(1, i % 4 == 0 ? 90 : 9),
                     random_.Int(1, 90)};
    std::vector<int64_t> axes = {random_.Int(0, 3)};
    while (axes.back() < 3 && random_.Chance(0.7)) axes.push_back(axes.back() + 1);
    const op::Reduce reduce = {random_.Pick({kSum, kMean, kMax, kMin}), random_.Chance()};
    ASSERT_TRUE(
        Agrees({reduce,
                {PerhapsWithNan(random_.Uniform(x, -0.5F, 1), random_), I64({axes.size()}, axes)},
                0b10}));
  }
}

TEST_P(KernelTest, ALongSumStaysAccurate) {
  SKIP_VENDORS("vendors are not given this op");
  EXPECT_TRUE(Agrees({op::Reduce{}, {random_.Uniform({1'000'003}, 0, 1)}}, 1e-6));
}

TEST_P(KernelTest, SoftmaxAgrees) {
  SKIP_VENDORS("vendors are not given this op");
  for (int i = 0; i < 30; ++i) {
    Tensor x = PerhapsWithNan(
        random_.Uniform({random_.Int(1, 150), random_.Int(1, 200)}, -100, 100), random_);
    x.mutable_values<float>()[0] = -std::numeric_limits<float>::infinity();
    ASSERT_TRUE(Agrees({op::Softmax{-1, random_.Chance()}, {x}}));
  }
}

TEST_P(KernelTest, LayerNormAgrees) {
  SKIP_VENDORS("vendors are not given this op");
  for (int i = 0; i < 30; ++i) {
    const int64_t size = random_.Int(8, 300);
    const auto perhaps = [&] { return random_.Chance() ? random_.Uniform({size}) : Tensor(); };
    ASSERT_TRUE(
        Agrees({op::LayerNorm{-1, 1e-5F, random_.Chance()},
                {random_.Uniform({random_.Int(1, 90), size}, 2, 5), perhaps(), perhaps()}}));
  }
}

TEST_P(KernelTest, LayoutChangesAgree) {
  SKIP_VENDORS("vendors are not given this op");
  for (int i = 0; i < 30; ++i) {
    const Shape x = {random_.Int(1, 3), random_.Pick<int64_t>({3, random_.Int(2, 40)}),
                     random_.Int(2, 30), random_.Int(2, 30)};
    ASSERT_TRUE(
        Agrees({op::Transpose{random_.Pick<Ints>({{0, 2, 3, 1}, {0, 3, 1, 2}, {0, 1, 3, 2}})},
                {random_.Uniform(x)}},
               0));
  }
}

}  // namespace
}  // namespace infer::test
