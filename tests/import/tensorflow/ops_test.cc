#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numeric>

#include "tests/import/tensorflow/answers.h"
#include "tests/import/tensorflow/one_op.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

struct OpCase {
  OneOp node;
  std::vector<Tensor> results;
};

void ExpectEach(const std::vector<OpCase>& cases) {
  for (const auto& [node, results] : cases) EXPECT_TRUE(node.Gives(results));
}

Tensor Vector(const std::vector<double>& values) { return F32({values.size()}, values); }
Tensor Places(const std::vector<double>& values) { return I32({values.size()}, values); }
Tensor Int(double value) { return I32({}, {value}); }
Tensor Real(double value) { return F32({}, {value}); }
Tensor Int8s(const Shape& shape, const std::vector<double>& values) {
  return MakeTensor(ElementType::kI8, shape, values);
}

TEST(TfOps, ResultsHaveTheTypesThatAttributesAskFor) {
  const std::string i64 = TypeAttr(kTfInt64);
  ExpectEach({
      {{"BatchMatMulV3",
        {Int8s({1, 2}, {100, 100}), Int8s({2, 1}, {100, 3})},
        {{"Tout", TypeAttr(kTfInt32)}}},
       {I32({1, 1}, {10300})}},
      {{"Size", {Vector({1, 2})}, {{"out_type", i64}}}, {I64({}, {2})}},
      {{"UniqueWithCounts", {Vector({5, 2, 5, 1})}, {{"out_idx", i64}}},
       {Vector({5, 2, 1}), I64({4}, {0, 1, 0, 2}), I64({3}, {2, 1, 1})}},
      {{"UpperBound", {F32({1, 3}, {1, 2, 2}), F32({1, 3}, {0, 2, 1})}, {{"out_type", i64}}},
       {I64({1, 3}, {0, 3, 1})}},
  });
}

TEST(TfOps, ABackwardSliceFromBeforeTheStartIsEmpty) {
  const auto from = [](double begin) {
    return OneOp{"StridedSlice",
                 {Vector({1, 2, 3}), Places({begin}), Places({0}), Places({-1})},
                 {{"end_mask", IntAttr(1)}}};
  };
  ExpectEach({{from(-4), {Vector({})}}, {from(-3), {Vector({1})}}, {from(9), {Vector({3, 2, 1})}}});
}

TEST(TfOps, BadIndicesFailUnlessThePolicyIgnoresThem) {
  const Tensor x = Vector({1, 2, 3});
  const Tensor rows = I32({3, 1}, {-1, 1, 3});
  const TfAttrs ignore = {{"bad_indices_policy", TextAttr("IGNORE")}};
  ExpectEach({
      {{"GatherNd", {x, rows}, ignore}, {Vector({0, 2, 0})}},
      {{"TensorScatterAdd", {x, rows, Vector({10, 20, 30})}, ignore}, {Vector({1, 22, 3})}},
  });
  for (const OneOp& node :
       {OneOp{"GatherV2", {x, Places({-1}), Int(0)}}, OneOp{"GatherNd", {x, I32({1, 1}, {-1})}},
        OneOp{"TensorScatterUpdate", {x, I32({1, 1}, {-1}), Vector({9})}}}) {
    EXPECT_NE(node.Failure().find("out of range"), std::string::npos) << node.Failure();
  }
}

TEST(TfOps, AnAxisBeyondAnyRankIsRefused) {
  const Tensor x = Vector({1, 2});
  const Tensor far = MakeTensor(ElementType::kI64, {}, {0x1p62});
  const TfAttrs last = {{"axis", IntAttr(std::numeric_limits<int64_t>::max())}};
  for (const OneOp& node :
       {OneOp{"OneHot", {Places({0}), Int(2), F32({}, {1}), F32({}, {0})}, last},
        OneOp{"Pack", {x}, last}, OneOp{"CumulativeLogsumexp", {x, far}}}) {
    EXPECT_NE(node.Failure().find("any rank"), std::string::npos) << node.Failure();
  }
}

TEST(TfOps, ArithmeticIsRightAtItsEdges) {
  const Tensor halves = MakeTensor(ElementType::kF16, {1, 1, 2, 1}, {1000, 1001});
  ExpectEach({
      {{"FloorDiv", {Int8s({3}, {-128, 127, -6}), Int8s({3}, {3, -2, 3})}},
       {Int8s({3}, {-43, -64, -2})}},
      {{"TruncateDiv", {Vector({-7, 7}), Real(2)}}, {Vector({-3, 3})}},
      {{"LeftShift", {Int8s({3}, {1, 1, 1}), Int8s({3}, {-1, 2, 9})}}, {Int8s({3}, {1, 4, -128})}},
      {{"Erfc", {Vector({5})}}, {Vector({std::erfc(5.0)})}},
      {{"Xlogy", {Vector({0, 2}), Vector({0, 3})}}, {Vector({0, 2 * std::log(3.0)})}},
      {{"ArgMax", {Vector({1, kNotANumber, 3, 3}), Int(0)}}, {I64({}, {2})}},
      {{"Cast", {Vector({1.007})}, {{"DstT", TypeAttr(14)}, {"Truncate", BoolAttr(true)}}},
       {MakeTensor(ElementType::kBf16, {1}, {1})}},
      {{"Bitcast", {Places({0x0102})}, {{"type", TypeAttr(kTfInt8)}}},
       {Int8s({1, 4}, {2, 1, 0, 0})}},
      {{"Range", {Real(0), Real(0.3), Real(0.1)}}, {Vector({0, 0.1, 0.2})}},
      {{"FakeQuantWithMinMaxArgs",
        {Vector({-3, 0.4, 0.6, 9})},
        {{"min", RealAttr(-0.8F)}, {"max", RealAttr(2.2F)}, {"num_bits", IntAttr(2)}}},
       {Vector({-1, 0, 1, 2})}},
      {{"QuantizeAndDequantizeV2",
        {Vector({0.5, 1.5, 9}), Real(-4), Real(3)},
        {{"num_bits", IntAttr(3)}, {"range_given", BoolAttr(true)}}},
       {Vector({0, 2, 3})}},
      // In f16 itself, 1001 * 3 is 3004.
      {{"FusedBatchNormV3",
        {halves, Vector({3}), Vector({0}), Vector({1000}), Vector({1})},
        {{"is_training", BoolAttr(false)}, {"epsilon", RealAttr(0)}}},
       {MakeTensor(ElementType::kF16, {1, 1, 2, 1}, {0, 3})}},
      {{"FusedBatchNormV3",
        {F32({1, 1, 2, 1}, {1, 5}), Vector({1}), Vector({0}), Vector({}), Vector({})},
        {{"epsilon", RealAttr(0)}}},
       {F32({1, 1, 2, 1}, {-1, 1}), Vector({3}), Vector({8})}},
  });
}

TEST(TfOps, BesselFunctionsHoldOnBothSidesOfTheirSeam) {
  const Tensor x = Vector({1, 10});
  ExpectEach({
      {{"BesselI0", {x}}, {Vector({1.2660658778, 2815.7166285})}},
      {{"BesselI1e", {Vector({-1, 10})}}, {Vector({-0.2079104153, 0.1212626814})}},
      {{"BesselJ0", {x}}, {Vector({0.7651976866, -0.2459357645})}},
      {{"BesselK0", {x}}, {Vector({0.4210244382, 1.778006232e-5})}},
      {{"BesselK1", {x}}, {Vector({0.6019072302, 1.864877345e-5})}},
      {{"BesselY0", {x}}, {Vector({0.0882569642, 0.0556711673})}},
      {{"BesselY1", {x}}, {Vector({-0.7812128213, 0.2490154242})}},
  });
}

TEST(TfOps, FusedOpsTakeTheirOperandsInOrder) {
  const std::string fused =
      BytesField(1, TextAttr("FusedBatchNorm") + TextAttr("NoOp") + TextAttr("LeakyRelu"));
  const TfAttrs attrs = {{"fused_ops", fused},
                         {"epsilon", RealAttr(1)},
                         {"leakyrelu_alpha", RealAttr(0.5)},
                         {"padding", TextAttr("VALID")}};
  ExpectEach({{{"_FusedConv2D",
                {F32({1, 1, 2, 1}, {1, 5}), F32({1, 1, 1, 1}, {2}), Vector({3}), Vector({1}),
                 Vector({4}), Vector({3})},
                attrs},
               {F32({1, 1, 2, 1}, {-1, 10})}}});
}

TEST(TfOps, RandomOpsCoverTheirRangesAndNoMore) {
  const auto extremes = [](TfNode draw) {
    draw.inputs.insert(draw.inputs.begin(), "shape");
    const std::string to_real = TypeAttr(kTfFloat);
    return Model::FromBytes(GraphProto({Int32s("shape", {1}, {2000}),
                                        Int32s("low", {}, {-2}),
                                        Int32s("high", {}, {3}),
                                        Int32s("axis", {}, {0}),
                                        draw,
                                        {"real", "Cast", {"draw"}, {{"DstT", to_real}}},
                                        {"whole", "Ceil", {"real"}},
                                        {"least", "Min", {"whole", "axis"}},
                                        {"most", "Max", {"whole", "axis"}}}));
  };
  EXPECT_TRUE(
      Gives(extremes({"draw", "RandomUniformInt", {"low", "high"}}), {}, {Real(-2), Real(2)}));
  EXPECT_TRUE(Gives(extremes({"draw", "TruncatedNormal", {}, {{"dtype", TypeAttr(kTfFloat)}}}), {},
                    {Real(-1), Real(2)}));
}

TEST(TfOps, NearestResizingRoundsItsScaleToF32) {
  // 41 * f32(2 / 82) falls just short of 1.
  std::vector<double> picked(82, 1);
  std::fill_n(picked.begin(), 42, 0);
  ExpectEach({{{"ResizeNearestNeighbor", {F32({1, 1, 2, 1}, {0, 1}), Places({1, 82})}},
               {F32({1, 1, 82, 1}, picked)}}});
}

TEST(TfOps, ElementsMoveAsInTensorFlow) {
  const Tensor x = F32({2, 3}, {1, 2, 3, 4, 5, 6});
  ExpectEach({
      {{"GatherV2",
        {F32({2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8}), Places({1, 0}), Int(2)},
        {{"batch_dims", IntAttr(1)}}},
       {F32({2, 2}, {2, 4, 5, 7})}},
      {{"Select",
        {MakeTensor(ElementType::kBool, {2}, {0, 1}), F32({2, 2}, {1, 2, 3, 4}),
         F32({2, 2}, {0, 0, 0, 0})}},
       {F32({2, 2}, {0, 0, 3, 4})}},
      {{"Roll", {x, Places({-4}), Places({1})}}, {F32({2, 3}, {2, 3, 1, 5, 6, 4})}},
      {{"ReverseSequence", {x, Places({2, 3})}, {{"seq_dim", IntAttr(1)}}},
       {F32({2, 3}, {2, 1, 3, 6, 5, 4})}},
      {{"Reshape", {F32({0, 3}, {}), Places({0, -1})}}, {F32({0, 3}, {})}},
      {{"MatrixDiagPartV3", {x, Places({-1, 0}), Real(9)}, {{"align", TextAttr("LEFT_RIGHT")}}},
       {F32({2, 2}, {1, 5, 9, 4})}},
      {{"MatrixSetDiagV3", {x, Vector({8, 9}), Int(1)}}, {F32({2, 3}, {1, 8, 3, 4, 5, 9})}},
      {{"DynamicPartition",
        {Vector({1, 2, 3}), Places({1, 0, 1})},
        {{"num_partitions", IntAttr(2)}}},
       {Vector({2}), Vector({1, 3})}},
      {{"ExtractImagePatches",
        {F32({1, 1, 3, 1}, {1, 2, 3})},
        {{"ksizes", IntsAttr({1, 1, 2, 1})},
         {"strides", IntsAttr({1, 1, 2, 1})},
         {"padding", TextAttr("SAME")}}},
       {F32({1, 1, 2, 2}, {1, 2, 3, 0})}},
      {{"ExtractVolumePatches",
        {F32({1, 1, 1, 3, 1}, {1, 2, 3})},
        {{"ksizes", IntsAttr({1, 1, 1, 1, 1})},
         {"strides", IntsAttr({1, 1, 1, 3, 1})},
         {"padding", TextAttr("SAME")}}},
       {F32({1, 1, 1, 1, 1}, {2})}},
      {{"CropAndResize",
        {F32({1, 1, 2, 1}, {2, 4}), F32({1, 4}, {0, 0.5, 0, 1.5}), Places({0}), Places({1, 3})},
        {{"extrapolation_value", RealAttr(9)}}},
       {F32({1, 1, 3, 1}, {3, 4, 9})}},
  });
}

TEST(TfOps, ReductionsFillWhatHasNoData) {
  const Tensor x = Vector({-1, -2, 3});
  const double lowest = std::numeric_limits<float>::lowest();
  ExpectEach({
      {{"SegmentMax", {x, Places({0, 0, 2})}}, {Vector({-1, 0, 3})}},
      {{"SegmentMean", {x, Places({0, 0, 2})}}, {Vector({-1.5, 0, 3})}},
      {{"UnsortedSegmentMax", {x, Places({1, 1, -1}), Int(2)}}, {Vector({lowest, -1})}},
      {{"Cumprod", {x, Int(0)}, {{"exclusive", BoolAttr(true)}, {"reverse", BoolAttr(true)}}},
       {Vector({-6, 3, 1})}},
      {{"Bincount", {Places({1, 1, 7}), Int(3), Vector({})}}, {Vector({0, 2, 0})}},
  });
}

TEST(TfOps, SolvesLinearSystemsAndConvertsColours) {
  const Tensor matrix = F32({2, 2}, {0, 2, 4, 1});
  ExpectEach({
      {{"MatrixDeterminant", {matrix}}, {Real(-8)}},
      {{"MatrixSolve", {matrix, F32({2, 1}, {4, 6})}}, {F32({2, 1}, {1, 2})}},
      {{"Cholesky", {F32({2, 2}, {4, 0, 2, 10})}}, {F32({2, 2}, {2, 0, 1, 3})}},
      {{"RGBToHSV", {Vector({0.25, 0.5, 0.75})}}, {Vector({7.0 / 12, 2.0 / 3, 0.75})}},
      {{"AdjustHue", {Vector({0.75, 0.25, 0.25}), Real(0.5)}}, {Vector({0.25, 0.75, 0.75})}},
  });
}

}  // namespace
}  // namespace infer::test
