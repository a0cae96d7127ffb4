// Recurrent cells, transposed convolution, LRN, resizing and RoiAlign.

#include "ops/convolution/convolution.h"
#include "ops/product/recurrent.h"
#include "ops/reduction/normalization.h"
#include "ops/sampling/resize.h"
#include "ops/sampling/sampling.h"
#include "tests/kernels/kernel_check.h"

namespace infer::test {
namespace {

// A gate sums up to 110 products of values below 1, whose partial sums reach 8. This is a few
// roundings at that size.
constexpr double kGateRounding = 3e-6;
// An interpolation weighs values of up to 1, by weights that come from f32 coordinates below 16.
constexpr double kInterpolationRounding = 1e-6;

TEST_P(KernelTest, RecurrentCellsAgree) {
  SKIP_VENDORS("vendors are not given this op");
  using enum op::CellKind;
  for (int i = 0; i < 120; ++i) {
    op::Recurrent cell = {.cell = random_.Pick({kSimple, kGru, kLstm}),
                          .reverse = random_.Chance(),
                          .linear_before_reset = random_.Chance()};
    if (random_.Chance(0.2)) cell.clip = 0.5F;
    const int64_t steps = random_.Int(1, 8);
    const int64_t batch = random_.Pick<int64_t>({1, 1, 3, 14});
    const int64_t width = random_.Int(1, 40);
    const int64_t hidden = random_.Int(1, 70);
    const int64_t rows = cell.gates() * hidden;
    const auto maybe = [&](const Tensor& value) { return random_.Chance() ? value : Tensor(); };
    std::vector<int64_t> lengths(batch);
    for (int64_t& length : lengths) length = random_.Int(0, steps);
    ASSERT_TRUE(
        Agrees({cell,
                {random_.Uniform({steps, batch, width}), random_.Uniform({rows, width}),
                 random_.Uniform({rows, hidden}, -0.2F, 0.2F), maybe(random_.Uniform({2 * rows})),
                 maybe(I64({batch}, lengths)), maybe(random_.Uniform({batch, hidden})),
                 cell.cell == kLstm ? maybe(random_.Uniform({batch, hidden})) : Tensor()},
                random_.Pick({0b110U, 0b110U, 0b100U, 0U})},
               1e-5, kGateRounding));
  }
}

TEST_P(KernelTest, EachOfACellsFunctionsHasItsOwnPlace) {
  SKIP_VENDORS("vendors are not given this op");
  using enum op::UnaryKind;
  for (const op::CellKind kind : {op::CellKind::kSimple, op::CellKind::kGru, op::CellKind::kLstm}) {
    const op::Recurrent cell = {
        .cell = kind, .f = {kHardSigmoid, 0.2F, 0.5F}, .g = {kErf}, .h = {kSigmoid}};
    const int64_t rows = cell.gates() * 9;
    EXPECT_TRUE(Agrees(
        {cell,
         {random_.Uniform({3, 2, 5}), random_.Uniform({rows, 5}), random_.Uniform({rows, 9})},
         0b110},
        1e-5, kGateRounding));
  }
}

TEST_P(KernelTest, TransposedConvolutionsAgree) {
  SKIP_VENDORS("vendors are not given this op");
  for (int tried = 0; tried < 120;) {
    const bool depthwise = tried >= 40;
    op::ConvTranspose conv = {.groups = random_.Int(1, depthwise ? 20 : 2)};
    Shape x = {random_.Int(1, 2)};
    Shape weights = {conv.groups * random_.Int(1, 9), random_.Int(1, 40)};
    if (depthwise) weights = {conv.groups, 1};
    for (int64_t axes = random_.Int(1, 3); axes > 0; --axes) {
      x.push_back(random_.Int(1, depthwise && axes == 1 ? 20 : 5));
      weights.push_back(random_.Int(1, depthwise ? 5 : 3));
      conv.window.size.push_back(weights.back());
      conv.window.strides.push_back(random_.Int(1, 3));
      conv.window.dilations.push_back(random_.Int(1, 2));
      conv.window.pads_begin.push_back(random_.Int(0, 2));
      conv.window.pads_end.push_back(random_.Int(0, 1));
    }
    x.push_back(weights[0]);
    const KernelCase node = {
        conv,
        {random_.Uniform(x), random_.Uniform(weights),
         random_.Chance() ? random_.Uniform({conv.groups * weights[1]}) : Tensor()},
        0b110};
    if (Count(ResultShape(node).value_or(Shape{0})) == 0) continue;
    ASSERT_TRUE(Agrees(node));
    ++tried;
  }
}

TEST_P(KernelTest, LrnAgrees) {
  SKIP_VENDORS("vendors are not given this op");
  for (int i = 0; i < 20; ++i) {
    const op::Lrn lrn = {random_.Int(0, 4), random_.Int(0, 4), 0.3F, random_.Pick({0.5F, 0.75F}),
                         2};
    ASSERT_TRUE(Agrees({lrn, {random_.Uniform({2, random_.Int(1, 9), random_.Int(1, 70)})}}));
  }
}

TEST_P(KernelTest, ResizingAgrees) {
  SKIP_VENDORS("vendors are not given this op");
  using enum op::Coordinates;
  for (int i = 0; i < 40; ++i) {
    const op::Resize resize = {
        .interpolation = random_.Pick({op::Interpolation::kLinear, op::Interpolation::kCubic}),
        .coordinates = random_.Pick({kHalfPixel, kAlignCorners, kAsymmetric}),
        .antialias = random_.Chance(0.3)};
    const Shape x = {2, random_.Int(1, 9), random_.Int(1, 9), random_.Pick<int64_t>({1, 3, 37})};
    const Tensor sizes = I64({4}, {2, x[1] + random_.Int(1, 9), random_.Int(1, 12), x[3]});
    ASSERT_TRUE(Agrees({resize, {random_.Uniform(x), {}, {}, sizes}, 0b1000}, 1e-5,
                       kInterpolationRounding));
  }
}

TEST_P(KernelTest, CropAndResizeAgrees) {
  SKIP_VENDORS("vendors are not given this op");
  for (int i = 0; i < 30; ++i) {
    const Shape images = {2, random_.Int(1, 11), random_.Int(1, 13),
                          random_.Pick<int64_t>({1, 3, 4, 37})};
    ASSERT_TRUE(Agrees({op::CropAndResize{random_.Chance(), -2},
                        {random_.Uniform(images), random_.Uniform({3, 4}, -0.2F, 1.2F),
                         I64({3}, {1, 0, 1}), I64({2}, {random_.Int(1, 9), random_.Int(1, 40)})},
                        0b1000},
                       1e-5, kInterpolationRounding));
  }
}

TEST_P(KernelTest, RoiAlignAgrees) {
  SKIP_VENDORS("vendors are not given this op");
  for (int i = 0; i < 20; ++i) {
    const op::RoiAlign align = {
        random_.Int(1, 4), random_.Int(1, 4), random_.Int(0, 3), 0.5F, false, random_.Chance()};
    ASSERT_TRUE(Agrees({align,
                        {random_.Uniform({2, 11, 13, random_.Int(1, 70)}),
                         random_.Uniform({3, 4}, -4, 30), I64({3}, {1, 0, 1})}},
                       1e-5, kInterpolationRounding));
  }
}

}  // namespace
}  // namespace infer::test
