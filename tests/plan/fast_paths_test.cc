// What a plan makes of graphs that would otherwise take several passes, or a slow kernel.
#include <gtest/gtest.h>

#include <bit>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/elements.h"
#include "infer/session.h"
#include "ops/convolution/convolution.h"
#include "ops/convolution/pooling.h"
#include "ops/product/block_codes.h"
#include "ops/product/quantized.h"
#include "ops/reduction/forest.h"
#include "ops/reduction/normalization.h"
#include "tests/support/sketch.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

class FastPaths : public testing::Test {
 protected:
  // Checks the function of a random f32 input against the reference kernels, and gives the names of
  // its plan's kernels. Sums of products are granted `absolute`.
  std::string KernelsOf(const Shape& shape, const std::function<Expr(Sketch&, Expr)>& function,
                        double absolute = 1e-6) {
    Sketch s;
    s.builder().context().folding = Folding::kKeepQuantized;
    const Graph graph = s.Finish({function(s, s.Input("f32" + ToString(shape)))}).value();
    const Tensor x = random_.Uniform(shape);
    const Model model = ModelOf(graph).value();
    weight_bytes_ = model.weight_bytes();
    Session session = Session::Create(model).value();
    EXPECT_OK(session.Feed(0, x));
    const Profile profile = session.Profile().value();
    EXPECT_TRUE(Close(session.OutputView(0).value(), Interpret(graph, {x}).value()[0].view(), 1e-5,
                      {absolute}));
    std::string names;
    for (const StepProfile& step : profile.steps) {
      EXPECT_EQ(step.backend, Backend::kNative) << step.kernel;
      names += (names.empty() ? "" : ", ") + step.kernel;
    }
    return names;
  }

  Tensor Halves(ElementType type, const Shape& shape) {
    return MakeTensor(type, shape, ValuesOf(random_.Uniform(shape).view()));
  }

  Random random_;
  size_t weight_bytes_ = 0;
};

TEST_F(FastPaths, ARunOfElementwiseOpsIsOneStep) {
  for (const Shape& shape : {Shape{2, 3}, {700, 3}, {5, 1500}}) {
    EXPECT_EQ(KernelsOf(shape,
                        [&](Sketch& s, Expr x) {
                          const Expr scaled = x * s.Constant(random_.Uniform({shape[1]})) * 9;
                          const Expr sine = Unary(op::UnaryKind::kSin, scaled);
                          const Expr odd =
                              Binary(op::BinaryKind::kMod, Cast(scaled, ElementType::kI64),
                                     IntConstant(s.builder(), 2));
                          return Select(Cast(odd, ElementType::kBool), sine * sine + x,
                                        s.Constant(random_.Uniform({shape[0], 1})));
                        }),
              "elementwise");
  }
}

TEST_F(FastPaths, ItFollowsAProductAndFeedsAReductionBandByBand) {
  EXPECT_EQ(KernelsOf(
                {40000, 32},
                [&](Sketch& s, Expr x) {
                  const Expr y = MatMul(x, s.Constant(random_.Uniform({32, 64})));
                  const Expr wave = Unary(op::UnaryKind::kCos, y);
                  return Reduce(op::ReduceKind::kMax, wave * wave + 1, {1}, false);
                },
                1e-5),
            "dense > elementwise > reduce Max");
}

TEST_F(FastPaths, ShortRowsRepeatBetweenAxesThatDoNot) {
  EXPECT_EQ(KernelsOf({50, 1, 2},
                      [&](Sketch& s, Expr x) {
                        return s.Constant(random_.Uniform({50, 1, 2})) +
                               x * s.Constant(random_.Uniform({37, 2}));
                      }),
            "elementwise");
}

Expr OnGrid(Sketch& s, Expr real, double scale, std::string_view zero) {
  const Expr step = ScalarLike(real, scale);
  const Expr origin = s.Constant(zero);
  return s.Emit(op::Dequantize{}, {s.Emit(op::Quantize{}, {real, step, origin}), step, origin});
}

TEST_F(FastPaths, QuantisedDepthwiseLayersAndPoolsStayInBytes) {
  EXPECT_EQ(KernelsOf({2, 9, 8, 3},
                      [&](Sketch& s, Expr x) {
                        const Expr weights = s.Emit(
                            op::Dequantize{}, {s.Constant("i8[3,1,1,2] 1 -2 3 127 -128 6"),
                                               ScalarLike(x, 1.0 / 64), s.Constant("i8[] 0")});
                        const Expr y = s.Emit(op::Conv{{{1, 2}}, 3},
                                              {OnGrid(s, x, 1.0 / 64, "u8[] 100"), weights});
                        const Expr pooled = s.Emit(op::Pool{op::PoolKind::kMax, {{2, 2}}},
                                                   {OnGrid(s, y, 1.0 / 32, "i8[] 5")});
                        return OnGrid(s, pooled, 1.0 / 32, "i8[] 5");
                      }),
            "int8 depthwise, int8 max pool, dequantize");
}

TEST_F(FastPaths, QuantisedAttentionIsOneStepAndKeepsItsRoundings) {
  for (const bool rounds_product : {false, true}) {
    EXPECT_EQ(KernelsOf({2, 27, 7},
                        [&](Sketch& s, Expr x) {
                          const Expr keys = OnGrid(s, x, 1.0 / 16, "i8[] -3");
                          Expr scores =
                              MatMul(OnGrid(s, x, 1.0 / 64, "u8[] 100"), keys, false, true);
                          if (rounds_product) scores = OnGrid(s, scores, 1.0 / 8, "u8[] 250");
                          const Expr weights = s.Emit(
                              op::Softmax{}, {scores * 0.7 + s.Constant(random_.Uniform({27}))});
                          // So coarse a grid has few ties.
                          return MatMul(OnGrid(s, weights, 1.0 / 16, "u8[] 0"), keys);
                        }),
              "quantize, dequantize, quantize, dequantize, int8 attention");
  }
}

TEST_F(FastPaths, QuantisedTensorsAreAddedAsTheyAre) {
  // No sum of these steps comes near a tie.
  EXPECT_EQ(KernelsOf({3, 1001},
                      [&](Sketch& s, Expr x) {
                        const Expr sum =
                            OnGrid(s, x, 1.0 / 64, "u8[] 100") + OnGrid(s, x, 1.0 / 16, "i8[] -3");
                        return OnGrid(s, Unary(op::UnaryKind::kClamp, sum, -1, 1.5), 3.0 / 64,
                                      "u8[] 60");
                      }),
            "quantize, quantize, quantized add, dequantize");
}

TEST_F(FastPaths, AFunctionOfOneQuantisedTensorIsATable) {
  for (const char* zero : {"u8[] 100", "i8[] -3"}) {
    EXPECT_EQ(KernelsOf({3, 1001},
                        [&](Sketch& s, Expr x) {
                          const Expr rounded = OnGrid(s, x, 1.0 / 128, zero);
                          const Expr gate = OnGrid(s, Unary(op::UnaryKind::kSigmoid, rounded * 5),
                                                   1.0 / 256, "i8[] -128");
                          return OnGrid(s, rounded * gate, 1.0 / 128, "u8[] 60");
                        }),
              "quantize, byte table, dequantize");
  }
}

TEST_F(FastPaths, AQuantisedImageIsAveragedAndGatedAsItIs) {
  for (const char* zero : {"u8[] 100", "i8[] -3"}) {
    const auto mean = [&](Sketch& s, Expr x) {
      return Reduce(op::ReduceKind::kMean, OnGrid(s, x, 1.0 / 128, zero), {2, 1}, true);
    };
    EXPECT_EQ(KernelsOf({2, 19, 31, 75}, mean), "quantize, quantized mean");
    const auto gated = [&](Sketch& s, Expr x) {
      // Whole factors make no ties.
      const Expr gate = s.Constant(F32({2, 1, 1, 3}, {1, 2, -3, 0, 5, -1}));
      return OnGrid(s, OnGrid(s, x, 1.0 / 64, zero) * gate, 3.0 / 64, "u8[] 60");
    };
    EXPECT_EQ(KernelsOf({2, 9, 5, 3}, gated), "quantize, quantized scale, dequantize");
  }
}

TEST_F(FastPaths, ANarrowTransposedConvolutionOfTilesIsOneProduct) {
  EXPECT_EQ(KernelsOf({2, 25, 27, 16},
                      [&](Sketch& s, Expr x) {
                        return s.Emit(op::ConvTranspose{{.size = {2, 3}, .strides = {2, 3}}},
                                      {x, s.Constant(random_.Uniform({16, 3, 2, 3})),
                                       s.Constant(random_.Uniform({3}))});
                      })
                .find("conv_transpose"),
            std::string::npos);
}

TEST_F(FastPaths, ARunOfCopiesIsOneStep) {
  EXPECT_EQ(KernelsOf({2, 12, 5, 7},
                      [](Sketch& /*s*/, Expr x) {
                        const Expr spread = Transpose(
                            Reshape(Slice(x, 1, 0, 8), {2, 2, 2, 2, 5, 7}), {0, 3, 4, 1, 5, 2});
                        return Transpose(Reshape(spread, {2, 2, 10, 14}), {0, 2, 3, 1});
                      }),
            "move");
}

TEST_F(FastPaths, AxesThatAreNoNeighboursAreReducedInTurn) {
  EXPECT_EQ(KernelsOf({4, 5, 6, 7},
                      [](Sketch& /*s*/, Expr x) {
                        return Reduce(op::ReduceKind::kMean, x, {0, 2, 3}, false);
                      }),
            "reduce Mean, reduce Mean");
  const op::Pool pool = {
      op::PoolKind::kAverage,
      {.size = {3, 2, 3}, .strides = {2, 1, 2}, .pads_begin = {1, 0, 1}, .pads_end = {1, 1, 0}}};
  EXPECT_EQ(KernelsOf({2, 5, 6, 7, 9}, [&](Sketch& s, Expr x) { return s.Emit(pool, {x}); }),
            "average pool, average pool");
}

TEST_F(FastPaths, DepthwiseWindowsOfEveryKind) {
  const auto filtered = [&](const Op& op, const Shape& shape, const Shape& filter) {
    return KernelsOf(
        shape,
        [&](Sketch& s, Expr x) {
          return s.Emit(
              op, {x, s.Constant(random_.Uniform(filter)), s.Constant(random_.Uniform({37}))});
        },
        1e-5);
  };
  const op::Window long_one = {
      .size = {9}, .strides = {2}, .dilations = {3}, .pads_begin = {40}, .pads_end = {33}};
  EXPECT_EQ(filtered(op::Conv{long_one, 37}, {3, 900, 37}, {37, 1, 9}), "depthwise");
  const op::Window cube = {.size = {3, 2, 3}, .pads_begin = {1, 1, 1}, .pads_end = {1, 0, 2}};
  EXPECT_EQ(
      filtered(op::Conv{cube, 37, op::Activation::Relu()}, {2, 4, 5, 6, 37}, {37, 1, 3, 2, 3}),
      "depthwise taps");
  EXPECT_EQ(
      filtered(op::ConvTranspose{{.size = {4, 3}, .strides = {2, 3}, .pads_begin = {1, 0}}, 37},
               {2, 5, 6, 37}, {37, 1, 4, 3}),
      "depthwise taps");
  EXPECT_EQ(filtered(op::ConvTranspose{{.size = {8}, .strides = {4}, .pads_begin = {2}}},
                     {1, 900, 20}, {20, 37, 8}),
            "conv_transpose");
}

TEST_F(FastPaths, SixteenBitWeightsStaySo) {
  for (const ElementType type : {ElementType::kF16, ElementType::kBf16}) {
    for (const int64_t rows : {1, 2, 13}) {
      const std::string kernels = KernelsOf(
          {rows, 701},
          [&](Sketch& s, Expr x) {
            const Expr weights = Cast(s.Constant(Halves(type, {701, 75})), ElementType::kF32);
            return Unary(op::UnaryKind::kTanh,
                         MatMul(x, weights) * 1 + s.Constant(random_.Uniform({75})));
          },
          1e-4);
      EXPECT_EQ(kernels, rows > 2 ? "compact dense" : "compact matvec");
      EXPECT_EQ(weight_bytes_, 701 * 80 * 2 + 75 * 4);
    }
    EXPECT_EQ(
        KernelsOf(
            {1, 9, 9, 90},
            [&](Sketch& s, Expr x) {
              const op::Conv conv = {{.size = {3, 3}, .strides = {2, 2}, .pads_begin = {1, 1}}, 2};
              return s.Emit(conv,
                            {x, Cast(s.Constant(Halves(type, {40, 45, 3, 3})), ElementType::kF32)});
            },
            1e-4),
        "compact conv");
  }
}

TEST_F(FastPaths, CodesStaySo) {
  using enum op::Codebook;
  for (const op::BlockDequantize& op :
       {op::BlockDequantize{4, 32, 1312}, {2, 128, 720}, {8, 16, 100}, {4, 64, 704, kNf4}}) {
    for (const int64_t rows : {1, 7}) {
      const std::string kernels = KernelsOf(
          {rows, op.length},
          [&](Sketch& s, Expr x) {
            const Tensor codes =
                MakeTensor(ElementType::kU8, {70, op.code_bytes()},
                           ValuesOf(random_.Uniform({70, op.code_bytes()}, 0, 256).view()));
            const auto by_block = [&](float most) {
              return s.Constant(random_.Uniform({70, op.blocks()}, 0, most));
            };
            const Expr weights = s.Emit(
                op, {s.Constant(codes), by_block(0.01F), op.bits == 2 ? by_block(3) : Expr()});
            return MatMul(x, weights, false, true);
          },
          1e-5);
      EXPECT_EQ(kernels, rows > 2 ? "compact dense" : "compact matvec");
      EXPECT_LE(weight_bytes_, 80 * (op.code_bytes() + 8 * op.blocks()));
    }
  }
}

TEST_F(FastPaths, AnEmbeddingSharesThePanelsOfTheLayerThatItIsTiedTo) {
  const op::BlockDequantize op = {4, 32, 64};
  for (const bool halves : {false, true}) {
    const std::string kernels = KernelsOf(
        {1, 1},
        [&](Sketch& s, Expr x) {
          const Expr ids = Cast(x * x * 600, ElementType::kI64);
          if (halves) {
            const Expr table = s.Constant(Halves(ElementType::kF16, {640, 64}));
            return MatMul(Cast(Gather(table, ids), ElementType::kF32),
                          Cast(table, ElementType::kF32), false, true);
          }
          const Exprs parts = {
              s.Constant(MakeTensor(ElementType::kU8, {640, 32},
                                    ValuesOf(random_.Uniform({640, 32}, 0, 256).view()))),
              s.Constant(Halves(ElementType::kF16, {640, 2}))};
          return MatMul(Gather(s.Emit(op, parts), ids) / 64, s.Emit(op, parts), false, true);
        },
        2e-5);
    EXPECT_NE(kernels.find("gather panels"), std::string::npos) << kernels;
    EXPECT_LE(weight_bytes_, (halves ? 640 * 128 : 640 * 36) + 64U);
  }
}

TEST_F(FastPaths, RotationThatIsSpelledOutIsOneStep) {
  EXPECT_EQ(KernelsOf({3, 2, 20},
                      [&](Sketch& s, Expr x) {
                        const Expr swapped = Concat(
                            {Unary(op::UnaryKind::kNeg, Slice(x, 2, 10, 20)), Slice(x, 2, 0, 10)},
                            -1);
                        return x * s.Constant(random_.Uniform({3, 1, 20})) +
                               s.Constant(random_.Uniform({3, 1, 20})) * swapped;
                      }),
            "rotary");
}

TEST_F(FastPaths, ForestsOfAnyShape) {
  for (const int64_t targets : {1, 3}) {
    op::Trees trees = {.features = 6, .targets = targets};
    for (int tree = 0; tree < 19; ++tree) {
      const auto first = static_cast<int32_t>(trees.nodes.size());
      const auto size = static_cast<int32_t>(random_.Int(1, 40));
      trees.roots.push_back(first);
      for (int32_t i = first; i < first + size; ++i) {
        const auto later = [&] {
          return static_cast<int32_t>(random_.Int(i + 1, first + size - 1));
        };
        if (i + 1 < first + size && random_.Chance(0.7)) {
          trees.nodes.push_back(
              {static_cast<int32_t>(random_.Int(0, 5)),
               {later(), later()},
               random_.Chance(),
               random_.Chance(),
               static_cast<double>(random_.Int(-3, 3)) + random_.Pick({0.0, 0.0, 1e-12, -1e-12})});
          continue;
        }
        const auto votes = static_cast<int32_t>(trees.votes.size());
        for (int64_t n = random_.Int(0, 3); n > 0; --n)
          trees.votes.push_back({static_cast<int32_t>(random_.Int(0, targets - 1)),
                                 static_cast<double>(random_.Int(-99, 99))});
        trees.nodes.push_back({.children = {votes, static_cast<int32_t>(trees.votes.size())}});
      }
    }
    ASSERT_OK(trees.Check());
    // Whole numbers, which meet the thresholds, and NaN.
    EXPECT_EQ(KernelsOf(
                  {700, 6},
                  [&](Sketch& s, Expr x) {
                    const Expr whole = Unary(op::UnaryKind::kRound, x * 3) +
                                       Unary(op::UnaryKind::kSqrt, x + 0.8) * 0;
                    return s.Emit(op::Forest{std::make_shared<const op::Trees>(trees)}, {whole});
                  },
                  0),
              "elementwise, forest");
    trees.nodes[0] = {0, {0, 0}};
    EXPECT_ERROR(trees.Check(), "INVALID_ARGUMENT", "cycle");
  }
}

TEST_F(FastPaths, ATreeTooWideForSmallNodes) {
  constexpr int32_t kLeaves = 1 << 17;
  op::Trees trees = {.roots = {0}, .features = 20, .targets = 1};
  for (int32_t i = 0; i < kLeaves - 1; ++i) {
    const auto level = static_cast<int32_t>(std::bit_width(static_cast<uint32_t>(i + 1)));
    trees.nodes.push_back({level, {2 * i + 1, 2 * i + 2}});
  }
  for (int32_t i = 0; i < kLeaves; ++i) {
    trees.votes.push_back({0, static_cast<double>(i)});
    trees.nodes.push_back({.children = {i, i + 1}});
  }
  ASSERT_OK(trees.Check());
  const op::Forest forest = {std::make_shared<const op::Trees>(std::move(trees))};
  EXPECT_EQ(
      KernelsOf({50, 20}, [&](Sketch& s, Expr x) { return s.Emit(forest, {x}); }, 0), "forest");
}

}  // namespace
}  // namespace infer::test
