// Where a test names a framework, the values are what that framework gives.

#include "ops/sampling/resize.h"

#include "tests/kernels/reference/evaluate.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

using enum op::Interpolation;
using op::Arithmetic;

op::Resize Floored(Arithmetic arithmetic = Arithmetic::kOnnxRuntime) {
  return {.coordinates = op::Coordinates::kAsymmetric,
          .rounding = op::NearestRounding::kFloor,
          .arithmetic = arithmetic};
}

testing::AssertionResult Resizes(const op::Resize& op, int size, std::string_view values) {
  const auto results = Evaluate(op, Texts{"f32[7] 1 5 -2 8 3 0 7", "", "", Cat("i64[1] ", size)});
  // TensorFlow's own weights and sums are f32.
  return Close(results.value()[0].view(), ParseFact(Cat("f32[", size, "] ", values)).value.view(),
               1e-5);
}

TEST(ReferenceResize, AScaleThatF32CannotHoldStillStepsByWholePixels) {
  EXPECT_GIVES(Floored(), {"i32[30] 0..", "", "f32[1] 0.2"}, {"i32[6] 0 5 10 15 20 25"});
  EXPECT_GIVES(Floored(), {"i32[10] 0..", "", "f32[1] 0.6"}, {"i32[6] 0 1 3 5 6 8"});
  EXPECT_GIVES(op::Resize{}, {"i32[10] 0..", "", "f32[1] 0.7"}, {"i32[7] 0 2 3 4 6 7 9"});
}

TEST(ReferenceResize, EachArithmeticTakesItsFrameworksPixels) {
  const Texts halved = {"i32[14] 0..", "", "", "i64[1] 4"};
  EXPECT_GIVES(Floored(), halved, {"i32[4] 0 3 6 10"});
  EXPECT_GIVES(Floored(Arithmetic::kTensorFlow), halved, {"i32[4] 0 3 7 10"});
  EXPECT_GIVES(Floored(Arithmetic::kTensorFlow), {"i32[26] 0..", "", "", "i64[1] 22"},
               {"i32[22] 0 1 2 3 4 5 7 8 9 10 11 12 14 15 16 17 18 20 21 22 23 24"});
}

TEST(ReferenceResize, AScaleActsOnlyIfSomeSizeChanges) {
  const op::Resize linear = {.interpolation = kLinear};
  EXPECT_GIVES(linear, {"f32[1,4] 0..", "", "f32[2] 1 1.2"}, {"f32[1,4] 0 1 2 3"});
  EXPECT_GIVES(linear, {"f32[1,4] 0..", "", "f32[2] 2 1.2"},
               {"f32[2,4] 0 0.75 1.5833333 2.4166665"});
}

TEST(ReferenceResize, TensorFlowsCubicWeightsComeFromATable) {
  EXPECT_TRUE(Resizes({.interpolation = kCubic,
                       .exclude_outside = true,
                       .cubic_a = -0.5F,
                       .arithmetic = Arithmetic::kTensorFlow},
                      5, "1.677571 0.1078211 8 1.17425 5.953581"));
}

TEST(ReferenceResize, HasTensorFlowsFilters) {
  const auto filter = [](op::Interpolation interpolation, bool antialias = false) {
    return op::Resize{.interpolation = interpolation,
                      .antialias = antialias,
                      .exclude_outside = true,
                      .cubic_a = -0.5F,
                      .arithmetic = Arithmetic::kTensorFlowSpans};
  };
  EXPECT_TRUE(Resizes(filter(kLanczos3), 5, "1.937451 -0.3141508 8 0.1903434 5.862843"));
  EXPECT_TRUE(Resizes(filter(kLanczos5), 5, "2.253494 -0.4143749 8 -0.7517995 6.02143"));
  EXPECT_TRUE(Resizes(filter(kGaussian), 5, "1.925901 0.9249236 6.402395 1.895916 5.379672"));
  EXPECT_TRUE(Resizes(filter(kGaussian), 7,
                      "1.476812 3.828423 -0.1893814 6.402395 3.213014 1.06507 6.165579"));
  EXPECT_TRUE(Resizes(filter(kMitchell), 5, "1.843558 0.5008887 7.166665 1.443555 5.617002"));
  EXPECT_TRUE(Resizes(filter(kLinear, true), 3, "2.071429 3.82353 3.142857"));
  EXPECT_TRUE(Resizes(filter(kCubic, true), 3, "2.056452 3.608059 3.366935"));
  EXPECT_TRUE(Resizes(filter(kLanczos3, true), 3, "2.030933 3.449563 3.519369"));
  EXPECT_TRUE(Resizes(filter(kBox, true), 2, "1.3333333 4.5"));
}

TEST(ReferenceResize, AnAreaIsTheMeanOfWhatItCovers) {
  op::Resize area = Floored(Arithmetic::kTensorFlow);
  area.interpolation = kArea;
  EXPECT_TRUE(Resizes(area, 5, "2.142857 1 5.857142 1.714286 5"));
  EXPECT_GIVES(area, {"f32[3] 1 5 -2", "", "", "i64[1] 7"},
               {"f32[7] 1 1 3.666667 5 2.666667 -2 -2"});
  area.coordinates = op::Coordinates::kAlignCorners;
  EXPECT_TRUE(Resizes(area, 5, "2.3333335 0.33333334 6.3333335 1 7"));
}

}  // namespace
}  // namespace infer::test
