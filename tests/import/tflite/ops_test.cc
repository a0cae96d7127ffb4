// What LiteRT's package cannot check in tests/differential.
#include <flatbuffers/flexbuffers.h>
#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "infer/session.h"
#include "tests/import/tensorflow/answers.h"
#include "tests/import/tflite/json_model.h"
#include "tests/support/allocation_counter.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

std::string FlexMapOf(const std::map<std::string, AttributeValue>& options) {
  flexbuffers::Builder out;
  out.Map([&] {
    for (const auto& [name, value] : options) {
      if (const auto* integer = std::get_if<int64_t>(&value)) out.Int(name.c_str(), *integer);
      if (const auto* real = std::get_if<float>(&value)) out.Float(name.c_str(), *real);
      if (const auto* list = std::get_if<std::vector<int64_t>>(&value))
        out.Vector(name.c_str(), list->data(), list->size());
    }
  });
  out.Finish();
  return {out.GetBuffer().begin(), out.GetBuffer().end()};
}

TEST(TfliteOps, AnOperandThatIsLeftOutIsNeverUsed) {
  const auto load = [](int code, int absent) {
    LiteModel m;
    std::vector<int> operands(5, m.Input("shape: [2, 2]"));
    operands[absent] = -1;
    return m.Load({m.Op(code, operands)});
  };
  constexpr int kSvdf = 27;
  EXPECT_ERROR(load(kSvdf, 2), "INVALID_ARGUMENT", "lacks input 2");
  for (int code = 0; code < 220; ++code) {
    for (int absent = 0; absent < 5; ++absent)
      EXPECT_FALSE(absl::IsInternal(load(code, absent).status())) << code << " without " << absent;
  }
}

TEST(TfliteOps, AnUnknownCustomOpIsRefusedUnlessTheCallerSuppliesIt) {
  LiteModel m;
  const int y = m.Custom("Times", {m.Input("shape: [1]")}, FlexMapOf({{"factor", 3.0F}}));
  EXPECT_ERROR(m.Load({y}), "UNIMPLEMENTED", "Times");
  const CustomOp times = {
      .name = "Times",
      .shape_rule = [](const Attributes&,
                       std::span<const TensorType> inputs) { return std::vector{inputs[0]}; },
      .run =
          [](const Attributes& options, std::span<const TensorView> in,
             std::span<const MutableTensorView> out) {
            *static_cast<float*>(out[0].data) =
                *static_cast<const float*>(in[0].data) * std::get<float>(options.at("factor"));
            return absl::OkStatus();
          }};
  EXPECT_TRUE(Gives(m.Load({y}, {.custom_ops = {times}}), {F32({1}, {2})}, {F32({1}, {6})}));
}

TEST(TfliteOps, AnLstmClipsItsCellAndKeepsItBetweenRunsWithNoAllocation) {
  LiteModel m;
  const int zero = m.Constant("shape: [1, 1]", BytesOf<float>({0}));
  const int open = m.Constant("shape: [1]", BytesOf<float>({30}));
  const int x = m.Input("shape: [1, 2, 1]");
  const int h = m.Add("shape: [1, 1], is_variable: true");
  const int cell = m.Add("shape: [1, 1], is_variable: true");
  // Every gate is open, so each step adds 1. The clip is the bits of 2.5.
  const int y = m.Op(44, {x,  zero, zero, zero, zero, zero, zero, zero, zero, -1,
                          -1, -1,   open, open, open, open, -1,   -1,   h,    cell},
                     "options_kind: 71, options: {f0: 4, f1: 1075838976}");
  ASSERT_OK_AND_ASSIGN(const Model model, m.Load({y}));
  for (const Backend backend : {Backend::kNative, Backend::kReference}) {
    ASSERT_OK_AND_ASSIGN(Session session,
                         Session::Create(model, {.realtime = true, .backend = backend}));
    ASSERT_OK(session.Feed(0, F32({1, 2, 1}, {0, 0})));
    const AllocationCounter allocations;
    const bool ran = session.Run(2).ok();
    EXPECT_EQ(allocations.count(), 0);
    ASSERT_TRUE(ran);
    EXPECT_TRUE(Close(*session.Variable("t4"), F32({1, 1}, {2.5}).view()));
    session.ResetState();
    ASSERT_OK(session.Run());
    EXPECT_TRUE(Close(*session.OutputView(0), F32({1, 2, 1}, {std::tanh(1), std::tanh(2)}).view()));
  }
}

TEST(TfliteOps, QuantisingToFourBitsSaturatesThere) {
  LiteModel m;
  const int x = m.Input("shape: [3]");
  const int codes =
      m.Op(114, {x}, "", {m.Add("type: 17, quantization: {scale: [0.5], zero_point: [0]}")});
  EXPECT_TRUE(
      Gives(m.Load({m.Op(6, {codes})}), {F32({3}, {-9, 1.1, 9})}, {F32({3}, {-4, 1, 3.5})}));
}

TEST(TfliteOps, AnAverageOfIntegersRoundsHalvesAwayFromZero) {
  LiteModel m;
  const std::string grid = "type: 9, quantization: {scale: [0.3], zero_point: [5]}";
  const int x = m.Input("shape: [1, 1, 6, 1], " + grid);
  const int y =
      m.Op(1, {x}, "options_kind: 5, options: {f0: 1, f1: 2, f2: 1, f3: 2, f4: 1}", {m.Add(grid)});
  EXPECT_TRUE(Gives(m.Load({y}),
                    {MakeTensor(ElementType::kI8, {1, 1, 6, 1}, {0, 1, -3, -2, 126, 127})},
                    {MakeTensor(ElementType::kI8, {1, 1, 3, 1}, {1, -3, 127})}));
}

TEST(TfliteOps, DetectionKeepsAScoreAtTheThresholdAndLeavesZerosInSparePlaces) {
  for (const int64_t regular : {0, 1}) {
    LiteModel m;
    const int encodings = m.Constant("shape: [1, 3, 4]", BytesOf(std::vector<float>(12)));
    const int anchors =
        m.Constant("shape: [3, 4]", BytesOf<float>({1, 1, 2, 2, 1, 1.1F, 2, 2, 5, 5, 2, 4}));
    const int scores = m.Input("shape: [1, 3, 3]");
    const std::vector<int> results = {m.Add(), m.Add(), m.Add(), m.Add()};
    m.Custom("TFLite_Detection_PostProcess", {encodings, scores, anchors},
             FlexMapOf({{"max_detections", 4},
                        {"max_classes_per_detection", 1},
                        {"num_classes", 2},
                        {"use_regular_nms", regular},
                        {"nms_score_threshold", 0.5F},
                        {"nms_iou_threshold", 0.5F},
                        {"y_scale", 1},
                        {"x_scale", 1},
                        {"h_scale", 1},
                        {"w_scale", 1}}),
             results);
    EXPECT_TRUE(Gives(m.Load(results), {F32({1, 3, 3}, {1, 0, 0.9, 1, 0, 0.8, 1, 0.5, 0})},
                      {F32({1, 4, 4}, {0, 0, 2, 2, 4, 3, 6, 7, 0, 0, 0, 0, 0, 0, 0, 0}),
                       F32({1, 4}, {1, 0, 0, 0}), F32({1, 4}, {0.9, 0.5, 0, 0}), F32({1}, {2})}));
  }
}

TEST(TfliteOps, MediaPipesUnpoolingPutsEachMaximumBack) {
  LiteModel m;
  const std::string options = BytesOf<int32_t>({1, 2, 2, 2, 2, 0});
  const int x = m.Input("shape: [1, 2, 4, 1]");
  const std::vector<int> pooled = {m.Add(), m.Add()};
  m.Custom("MaxPoolingWithArgmax2D", {x}, options, pooled);
  EXPECT_TRUE(Gives(m.Load({pooled[1], m.Custom("MaxUnpooling2D", pooled, options)}),
                    {F32({1, 2, 4, 1}, {1, 5, 2, 3, 4, 0, 7, 6})},
                    {F32({1, 1, 2, 1}, {1.1, 2.1}), F32({1, 2, 4, 1}, {0, 5, 0, 0, 0, 0, 7, 0})}));
}

TEST(TfliteOps, MediaPipesTransformsCropAroundLandmarks) {
  LiteModel m;
  const int image = m.Input("shape: [1, 2, 3, 1]");
  // A box from (1, 0) to (5, 2), which is two pixels of 2 x 2.
  const int landmarks = m.Constant("shape: [1, 3, 3]", BytesOf<float>({1, 0, 9, 5, 0, 9, 2, 2, 9}));
  const int matrix = m.Custom("Landmarks2TransformMatrix", {landmarks},
                              FlexMapOf({{"left_rotation_idx", 0},
                                         {"right_rotation_idx", 1},
                                         {"target_rotation_radians", 0.0F},
                                         {"subset_idxs", std::vector<int64_t>{0, 1, 2, 2}},
                                         {"output_width", 2},
                                         {"output_height", 1},
                                         {"scale_x", 1.0F},
                                         {"scale_y", 1.0F}}));
  const int crop = m.Custom("TransformTensorBilinear", {image, matrix},
                            FlexMapOf({{"output_width", 2}, {"output_height", 1}}));
  EXPECT_TRUE(Gives(m.Load({crop, m.Custom("TransformLandmarks", {landmarks, matrix}, "")}),
                    {F32({1, 2, 3, 1}, {1, 2, 3, 4, 5, 6})},
                    {F32({1, 1, 2, 1}, {4, 0}), F32({1, 3, 3}, {3, 0, 9, 11, 0, 9, 5, 4, 9})}));
}

}  // namespace
}  // namespace infer::test
