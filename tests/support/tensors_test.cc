#include "tests/support/tensors.h"

#include <cmath>
#include <limits>

#include "tests/support/sketch.h"
#include "tests/support/status.h"
#include "tests/support/terms.h"

namespace infer::test {
namespace {

bool AreClose(const std::vector<double>& actual, const std::vector<double>& expected,
              const Allowance& allowance = {}) {
  const Shape shape = {actual.size()};
  return static_cast<bool>(
      Close(F32(shape, actual).view(), F32(shape, expected).view(), 1e-5, allowance));
}

TEST(Close, JudgesEachElementByItsOwnSize) {
  EXPECT_TRUE(AreClose({1000.005, 1.000005e-20}, {1000, 1e-20}));
  EXPECT_FALSE(AreClose({1000, 1.00002e-20}, {1000, 1e-20}));
  EXPECT_FALSE(AreClose({1000, 1e-20}, {1000, 0}));
  EXPECT_TRUE(AreClose({0}, {1e-39}));
  EXPECT_TRUE(AreClose({1e-7, 0}, {0, 0}, {1e-6, F32({2}, {1, 0})}));
  EXPECT_FALSE(AreClose({0, 1e-7}, {0, 0}, {1e-6, F32({2}, {1, 0})}));
}

TEST(Close, AllowsNothingAroundInfinityNanOrAnInteger) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  EXPECT_TRUE(AreClose({kInfinity, std::nan("")}, {kInfinity, std::nan("")}));
  EXPECT_FALSE(AreClose({3e38}, {kInfinity}));
  EXPECT_FALSE(AreClose({std::nan("")}, {1}));
  EXPECT_FALSE(AreClose({2}, {1}, {1e-6, F32({1}, {kInfinity})}));
  EXPECT_FALSE(Close(I64({1}, {INT64_MAX - 1}).view(), I64({1}, {INT64_MAX}).view()));
}

TEST(Reckon, GivesEachSumTheSizeOfItsOwnTerms) {
  Sketch s;
  const Expr product = MatMul(s.Input("f32[2,2]"), s.Constant("f32[2,1] 1 -1"));
  ASSERT_OK_AND_ASSIGN(const Graph graph, s.Finish({product * 2}));
  ASSERT_OK_AND_ASSIGN(const auto y, Reckon(graph, {F32({2, 2}, {300, 400, 3e-3, 4e-3})}));
  EXPECT_TRUE(Close(y[0].value.view(), F32({2, 1}, {-200, -2e-3}).view()));
  EXPECT_TRUE(Close(y[0].terms.view(), F32({2, 1}, {1000, 1e-2}).view(), 2e-3));
  EXPECT_TRUE(y[0].Admits(F32({2, 1}, {-200.005, -2e-3}).view()));
  EXPECT_FALSE(y[0].Admits(F32({2, 1}, {-200, -2.001e-3}).view()));
}

}  // namespace
}  // namespace infer::test
