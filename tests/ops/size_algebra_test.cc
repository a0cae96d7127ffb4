#include "ops/size_algebra.h"

#include <algorithm>
#include <limits>

#include "tests/support/status.h"

namespace infer::test {
namespace {

class OpenSizes : public testing::Test {
 protected:
  bool HoldsFor(int64_t a, int64_t b) {
    algebra_.Set(a_, a);
    algebra_.Set(b_, b);
    return algebra_.Evaluate();
  }

  SizeAlgebra algebra_;
  const Dim a_ = algebra_.AddVariable(6);
  const Dim b_ = algebra_.AddVariable(4);
};

TEST_F(OpenSizes, HaveOneFormForEachSum) {
  EXPECT_TRUE(((a_ + b_) * (a_ - b_)).Is(a_ * a_ - b_ * b_));
  EXPECT_FALSE((a_ + 1 - a_).is_open());
  EXPECT_FALSE((a_ - 2).Is(b_));  // Only for now.
  EXPECT_EQ(ToString(a_ * b_ * 2 - b_ + 3), "2*n0*n1-1*n1+3");
  EXPECT_TRUE(HoldsFor(-7, 100));
}

TEST_F(OpenSizes, DivideExactlyWhereTheyCan) {
  EXPECT_TRUE(((a_ + b_) * a_ * 64 / ((a_ + b_) * 8)).Is(a_ * 8));
  EXPECT_FALSE(a_.DividedExactlyBy(2).has_value());
  const Dim half = (a_ + 1) / 2;
  const Dim rest = a_ % b_;
  ASSERT_TRUE(HoldsFor(9, 5));
  EXPECT_EQ(half.value(), 5);
  EXPECT_EQ(rest.value(), 4);
  EXPECT_FALSE(HoldsFor(9, 0));
}

TEST_F(OpenSizes, TurnEachComparisonIntoACondition) {
  const Dim least = std::min(a_, b_);
  EXPECT_TRUE(least.Is(b_));
  EXPECT_TRUE(HoldsFor(9, 8));
  EXPECT_FALSE(HoldsFor(8, 9));
  ASSERT_TRUE(HoldsFor(6, 4));
  Assume(a_ == b_ + 2);
  EXPECT_TRUE((b_ + 2).Is(a_));
  EXPECT_TRUE(HoldsFor(10, 8));
  EXPECT_FALSE(HoldsFor(11, 8));
}

TEST_F(OpenSizes, NeverOverflowUnnoticed) {
  EXPECT_EQ((a_ * b_).value(), 24);
  EXPECT_FALSE(HoldsFor(int64_t{1} << 32, int64_t{1} << 32));
  ASSERT_TRUE(HoldsFor(6, 4));
  EXPECT_FALSE(algebra_.overwhelmed());
  EXPECT_FALSE((a_ * std::numeric_limits<int64_t>::max()).is_open());
  EXPECT_TRUE(algebra_.overwhelmed());
}

}  // namespace
}  // namespace infer::test
