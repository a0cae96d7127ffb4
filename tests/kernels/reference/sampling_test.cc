#include "ops/sampling/sampling.h"
#include "ops/sampling/resize.h"
#include "tests/kernels/reference/evaluate.h"

namespace infer::test {
namespace {

TEST(ReferenceResize, NearestRoundsAsAsked) {
  using enum op::NearestRounding;
  const auto resize = [](op::NearestRounding rounding) {
    return op::Resize{.coordinates = op::Coordinates::kAsymmetric, .rounding = rounding};
  };
  const Texts operands = {"i64[2] 1 2", "", "f32[1] 4"};
  EXPECT_GIVES(resize(kFloor), operands, {"i64[8] 1 1 1 1 2 2 2 2"});
  EXPECT_GIVES(resize(kHalfDown), operands, {"i64[8] 1 1 1 2 2 2 2 2"});
  EXPECT_GIVES(resize(kHalfUp), operands, {"i64[8] 1 1 2 2 2 2 2 2"});
  EXPECT_GIVES(resize(kCeil), operands, {"i64[8] 1 2 2 2 2 2 2 2"});
  EXPECT_GIVES(op::Resize{.axes = {1, 0}}, {"u8[1,2,2] 1..", "", "", "i64[2] 4 2"},
               {"u8[2,4,2] 1 2 1 2 3 4 3 4"});
}

TEST(ReferenceResize, LinearFollowsEachCoordinateRule) {
  using enum op::Coordinates;
  const auto resize = [](op::Coordinates coordinates) {
    return op::Resize{.interpolation = op::Interpolation::kLinear,
                      .coordinates = coordinates,
                      .extrapolation_value = 99};
  };
  const Texts up = {"f32[2] 0 12", "", "f32[1] 2"};
  EXPECT_GIVES(resize(kHalfPixel), up, {"f32[4] 0 3 9 12"});
  EXPECT_GIVES(resize(kAlignCorners), up, {"f32[4] 0 4 8 12"});
  EXPECT_GIVES(resize(kAsymmetric), up, {"f32[4] 0 6 12 12"});
  EXPECT_GIVES(resize(kTfHalfPixelForNearest), up, {"f32[4] 3 9 12 12"});
  EXPECT_GIVES(resize(kTfCropAndResize), {up[0], "f32[2] 0.5 1.25", up[2]}, {"f32[4] 6 9 12 99"});
  EXPECT_GIVES(resize(kPytorchHalfPixel), {"f32[3] 1..", "", "", "i64[1] 1"}, {"f32[1] 1"});
  const Texts down = {"f32[4] 1..", "", "f32[1] 0.6"};
  EXPECT_GIVES(resize(kHalfPixelSymmetric), down, {"f32[2] 1.6666667 3.3333333"});
  EXPECT_GIVES(resize(kAlignCorners), down, {"f32[2] 1 4"});
  EXPECT_GIVES(resize(kAlignCorners), {"f32[2,2] 0 2 4 inf", "", "", "i64[2] 3 3"},
               {"f32[3,3] 0 1 2 2 inf inf 4 inf inf"});
  EXPECT_GIVES(resize(kHalfPixel), {"u8[2] 0 1", "", "f32[1] 2"}, {"u8[4] 0 0 1 1"});
  EXPECT_GIVES(resize(kHalfPixel), {"f32[2] 1 2", "", "f32[1] 1"}, {"f32[2] 1 2"});
}

TEST(ReferenceResize, CubicAndAntialiasWeighMoreNeighbours) {
  op::Resize op = {.interpolation = op::Interpolation::kCubic};
  // Half way, the weights are -3/32, 19/32, 19/32 and -3/32.
  EXPECT_GIVES(op, {"f32[4] 0 32 64 0", "", "f32[1] 0.5"}, {"f32[2] 13 35"});
  EXPECT_GIVES(op, {"u8[4] 0 0 255 255", "", "f32[1] 0.5"}, {"u8[2] 0 255"});
  op.exclude_outside = true;
  EXPECT_GIVES(op, {"f32[4] 0 35 70 0", "", "f32[1] 0.5"}, {"f32[2] 13 35"});
  op = {.interpolation = op::Interpolation::kLinear, .antialias = true};
  EXPECT_GIVES(op, {"f32[4] 0 8 16 0", "", "f32[1] 0.5"}, {"f32[2] 5 7"});
}

TEST(ReferenceRoiAlign, AveragesSamplesInEachBin) {
  const std::string ramp = "f32[2,4,4,1] 0..";
  EXPECT_GIVES(op::RoiAlign{2, 2}, {ramp, "f32[1,4] 0 0 4 4", "i64[1] 1"},
               {"f32[1,2,2,1] 18.5 20.5 26.5 28.5"});
  EXPECT_GIVES(op::RoiAlign{1, 2, 1, 0.5F, false, false}, {ramp, "f32[1,4] 0 2 4 2", "i32[1] 0"},
               {"f32[1,1,2,1] 6.5 7.5"});
  EXPECT_GIVES(op::RoiAlign{1, 1, 1, 1, true}, {ramp, "f32[1,4] 0 0 2 2", "i64[1] 0"},
               {"f32[1,1,1,1] 1.25"});
}

TEST(ReferenceRoiAlign, SurvivesAnyBox) {
  const std::string ones = "f32[1,2,2,1] 1";
  EXPECT_GIVES(op::RoiAlign{},
               {ones, "f32[5,4] 9 9 12 12  1 1 1 1  -1e30 -1e30 1e30 1e30  0 0 nan 1  -19 0 21 2",
                "i64[5] 0"},
               {"f32[5,1,1,1] 0 0 0 nan 0.1"});
  EXPECT_ERROR(Evaluate(op::RoiAlign{}, {ones, "f32[1,4] 0", "i64[1] 1"}), "batch index 1");
}

TEST(ReferenceGridSample, InterpolatesAndPads) {
  using enum op::GridPadding;
  using enum op::Interpolation;
  const Texts line = {"f32[1,2,1] 4 8", "f32[1,4,1] 0 1 2.5 nan"};
  EXPECT_GIVES(op::GridSample{kLinear, kZeros}, line, {"f32[1,4,1] 6 4 0 nan"});
  EXPECT_GIVES(op::GridSample{kLinear, kBorder}, line, {"f32[1,4,1] 6 8 8 nan"});
  EXPECT_GIVES(op::GridSample{kLinear, kReflection}, line, {"f32[1,4,1] 6 8 4 nan"});
  EXPECT_GIVES(op::GridSample{kLinear, kReflection, true}, line, {"f32[1,4,1] 6 8 5 nan"});
  EXPECT_GIVES(op::GridSample{kCubic, kZeros}, {line[0], "f32[1,1,1] 0"}, {"f32[1,1,1] 7.125"});
  EXPECT_GIVES(op::GridSample{kNearest, kBorder}, {"f32[2,2,2,1] 1..", "f32[2,1,1,2] inf -1 -1 1"},
               {"f32[2,1,1,1] 2 7"});
}

}  // namespace
}  // namespace infer::test
