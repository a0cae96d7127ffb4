#include "ops/convolution/convolution.h"
#include "ops/convolution/pooling.h"
#include "ops/product/matmul.h"
#include "tests/kernels/reference/evaluate.h"

namespace infer::test {
namespace {

TEST(ReferenceMatMul, FollowsNumPyForVectorsAndBatches) {
  EXPECT_GIVES(op::MatMul{}, {"f32[2,3] 1..", "f32[3,2] 1.."}, {"f32[2,2] 22 28 49 64"});
  EXPECT_GIVES(op::MatMul{true, true}, {"f64[3,2] 1..", "f64[2,3] 1.."}, {"f64[2,2] 22 49 28 64"});
  EXPECT_GIVES(op::MatMul{}, {"f16[3] 1..", "f16[3] 1.."}, {"f16[] 14"});
  EXPECT_GIVES(op::MatMul{}, {"f32[2] 1 2", "f32[2,2,2] 1.."}, {"f32[2,2] 7 10 19 22"});
  EXPECT_GIVES(op::MatMul{}, {"f32[2,2,2] 1..", "f32[2] 1 2"}, {"f32[2,2] 5 11 17 23"});
  EXPECT_GIVES(op::MatMul{}, {"i32[2,1,1,2] 1..", "i32[2,2,1] 1 -1 2 0"},
               {"i32[2,2,1,1] -1 2 -1 6"});
}

TEST(ReferenceMatMul, AddsBiasAndResidualBeforeTheActivation) {
  const op::MatMul op = {.activation = op::Activation::Relu()};
  for (const char* type : {"f32", "i32"}) {
    EXPECT_GIVES(op,
                 {Cat(type, "[2,1] 1 2"), Cat(type, "[1,2] 3 -4"), Cat(type, "[2] 10 1"),
                  Cat(type, "[2,2] 0 0 1 9")},
                 {Cat(type, "[2,2] 13 0 17 2")});
  }
}

TEST(ReferenceMatMul, AnEmptySumIsZero) {
  EXPECT_GIVES(op::MatMul{}, {"f32[16,0]", "f32[0,16]"}, {"f32[16,16] 0"});
  EXPECT_GIVES(op::MatMul{}, {"f32[2,0]", "f32[0,2]", "f32[2] 1 2"}, {"f32[2,2] 1 2"});
}

TEST(ReferenceMatMul, KeepsNanAndSumsInDouble) {
  EXPECT_GIVES(op::MatMul{.activation = op::Activation::Relu()}, {"f32[2,1] 0 1", "f32[1,2] inf 1"},
               {"f32[2,2] nan 0 inf 1"});
  EXPECT_GIVES(op::MatMul{}, {"f32[3] 1e9 1 -1e9", "f32[3] 1"}, {"f32[] 1"});
}

TEST(ReferenceMatMul, SpansSeveralBlocks) {
  const auto sum = [](int64_t i) {
    int64_t total = 0;
    for (int64_t k = 0; k < 131; ++k) total += (i / 70 * 131 + k) * (k * 70 + i % 70);
    return total;
  };
  EXPECT_GIVES(op::MatMul{}, {"i64[67,131] 0..", "i64[131,70] 0.."},
               {Tabulated("i64[67,70]", sum)});
}

TEST(ReferenceConv, SlidesWithStridesPadsAndGroups) {
  EXPECT_GIVES(op::Conv{{.size = {2, 2}}}, {"f32[1,3,3,1] 1..", "f32[1,1,2,2] 1..", "f32[1] 100"},
               {"f32[1,2,2,1] 137 147 167 177"});
  EXPECT_GIVES(op::Conv{{.size = {2}, .strides = {2}, .pads_begin = {1}}},
               {"i32[2,3,1] 1..", "i32[1,1,2] 10 1"}, {"i32[2,2,1] 1 23 4 56"});
  EXPECT_GIVES(op::Conv{{.size = {2}}}, {"f32[1,2,2] 1..", "f32[1,2,2] 1000 100 10 1"},
               {"f32[1,1,1] 1324"});
  EXPECT_GIVES(op::Conv{{.size = {1}}, 2},
               {"f32[1,2,2] 1..", "f32[4,1,1] 1..", "f32[4] 0 0 0 1", "f32[1,2,4] 0 0 0 0 1 0 0 0"},
               {"f32[1,2,4] 1 2 6 9 4 6 12 17"});
  EXPECT_GIVES(op::Conv{{.size = {2, 1, 1}}}, {"f32[1,2,1,2,1] 1..", "f32[1,1,2,1,1] 10 1"},
               {"f32[1,1,1,2,1] 13 24"});
  // The sum of the first 150 squares, over more terms than one strip holds.
  const auto weight = [](int64_t i) { return i % 3 * 50 + i / 3 + 1; };
  EXPECT_GIVES(op::Conv{{.size = {3}}}, {"f32[1,3,50] 1..", Tabulated("f32[1,50,3]", weight)},
               {"f32[1,1,1] 1136275"});
}

TEST(ReferenceConv, SamePaddingCountsTheDilation) {
  EXPECT_GIVES(op::Conv{{.size = {3}, .dilations = {2}, .padding = op::Padding::kSameUpper}},
               {"f32[1,5,1] 1..", "f32[1,1,3] 100 10 1"}, {"f32[1,5,1] 13 24 135 240 350"});
  EXPECT_GIVES(op::Conv{{.size = {2}, .padding = op::Padding::kSameLower}},
               {"f32[1,2,1] 1 2", "f32[1,1,2] 10 1"}, {"f32[1,2,1] 1 12"});
}

TEST(ReferenceConvTranspose, SpreadsEachInputOverItsWindow) {
  const Texts operands = {"f32[1,2,1] 1 10", "f32[1,1,3] 1 2 3"};
  EXPECT_GIVES(op::ConvTranspose{{.size = {3}, .strides = {2}}}, operands,
               {"f32[1,5,1] 1 2 13 20 30"});
  EXPECT_GIVES(op::ConvTranspose{{.size = {3}, .strides = {2}, .pads_begin = {1}}, 1, {1}},
               operands, {"f32[1,5,1] 2 13 20 30 0"});
  EXPECT_GIVES(op::ConvTranspose{{.size = {3}, .strides = {2}, .dilations = {2}}}, operands,
               {"f32[1,7,1] 1 0 12 0 23 0 30"});
  EXPECT_GIVES(op::ConvTranspose{{.size = {3}, .strides = {3}, .dilations = {2}}}, operands,
               {"f32[1,8,1] 1 0 2 10 3 20 0 30"});
  EXPECT_GIVES(op::ConvTranspose{{.size = {1, 2}}, 2},
               {"f32[1,1,1,2] 1 10", "f32[2,2,1,2] 1..", "f32[4] 0 0 0 1"},
               {"f32[1,1,2,4] 1 3 50 71 2 4 60 81"});
}

TEST(ReferencePool, AverageWithPadStopsAtTheEndOfThePadding) {
  const op::Window window = {
      .size = {7}, .strides = {3}, .pads_begin = {3}, .pads_end = {3}, .ceil_mode = true};
  EXPECT_GIVES(op::Pool{op::PoolKind::kAverageWithPad, window}, {"f32[1,9,1] 1"},
               {"f32[1,4,1] 0.5714286 1 0.8571429 0.5"});
  EXPECT_GIVES(op::Pool{op::PoolKind::kAverage, window}, {"f32[1,9,1] 1.."},
               {"f32[1,4,1] 2.5 4 6.5 8"});
}

TEST(ReferencePool, MaxIgnoresPaddingAndKeepsNan) {
  const op::Window window = {.size = {2}, .pads_begin = {1}, .pads_end = {1}};
  EXPECT_GIVES(op::Pool{op::PoolKind::kMax, window}, {"i8[1,2,1] -5 -7"}, {"i8[1,3,1] -5 -5 -7"});
  EXPECT_GIVES(op::Pool{op::PoolKind::kMax, window, true}, {"f32[2,3,1] -inf nan 1 2 2 3"},
               {"f32[2,4,1] -inf nan nan 1 2 2 3 3", "i64[2,4,1] 0 1 1 2 0 0 2 2"});
  EXPECT_GIVES(op::Pool{op::PoolKind::kMax, {.size = {2, 2}, .dilations = {2, 1}}, true},
               {"f32[1,3,2,300] 0.."}, {"f32[1,1,1,300] 1500..", "i64[1,1,1,300] 5"});
}

}  // namespace
}  // namespace infer::test
