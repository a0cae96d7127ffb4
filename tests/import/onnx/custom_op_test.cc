#include <gtest/gtest.h>

#include <stdexcept>
#include <vector>

#include "tests/support/allocation_counter.h"
#include "tests/support/onnx_text.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

// Gives its input `times` times over, and that result's length. It refuses negative values.
CustomOp RepeatOp() {
  const auto rule = [](const Attributes& attributes, std::span<const TensorType> in) {
    const int64_t times = std::get<int64_t>(attributes.at("times"));
    const int64_t length = in[0].shape[0] == kUnknownDim ? kUnknownDim : in[0].shape[0] * times;
    return std::vector<TensorType>{{ElementType::kF32, {length}}, {ElementType::kI64, {}}};
  };
  const auto run = [](const Attributes&, std::span<const TensorView> in,
                      std::span<const MutableTensorView> out) {
    const auto* x = static_cast<const float*>(in[0].data);
    if (x[0] < 0) return absl::OutOfRangeError("a negative value");
    for (size_t i = 0; i < out[0].size; ++i)
      static_cast<float*>(out[0].data)[i] = x[i % in[0].size];
    *static_cast<int64_t*>(out[1].data) = out[0].shape[0];
    return absl::OkStatus();
  };
  return {"my", "Repeat", rule, run};
}

constexpr std::string_view kRepeating =
    "in x f32[n]; a,count = my.Repeat x times=2; y = Neg a; out y; out count";

TEST(CustomOps, RunAmongOtherOpsAsShapesChange) {
  ASSERT_OK_AND_ASSIGN(Session session,
                       OnnxText(kRepeating).Start({}, {.custom_ops = {RepeatOp()}}));
  for (const int64_t size : {1, 3, 1}) {
    ASSERT_OK(session.Feed("x", std::vector<float>(size, 4)));
    ASSERT_OK(session.Run());
    EXPECT_EQ(ValuesOf(*session.OutputView("y")), std::vector<double>(2 * size, -4));
    EXPECT_EQ(session.Output<int64_t>("count")->front(), 2 * size);
  }
}

TEST(CustomOps, ReplaceABuiltInOp) {
  CustomOp op = RepeatOp();
  op.domain = "";
  op.name = "Relu";
  const OnnxText text("in x f32[1] 5; y = Relu x times=3; out y f32[3] 5");
  ASSERT_OK_AND_ASSIGN(Session session, text.Start({}, {.custom_ops = {op}}));
  EXPECT_OK(text.Check(session));
}

TEST(CustomOps, ErrorsAndExceptionsBecomeAStatusThatNamesTheNode) {
  CustomOp op = RepeatOp();
  EXPECT_ERROR(OnnxText("in x f32[1]; y = my.Repeat x; out y").Start({}, {.custom_ops = {op}}),
               "Repeat 'y'");
  ASSERT_OK_AND_ASSIGN(Session session, OnnxText(kRepeating).Start({}, {.custom_ops = {op}}));
  ASSERT_OK(session.Feed("x", -1.0F));
  EXPECT_ERROR(session.Run(), "OUT_OF_RANGE", "Repeat 'a'", "a negative value");
  ASSERT_OK(session.Feed("x", 1.0F));
  EXPECT_OK(session.Run());

  op.run = [](auto&&...) -> absl::Status { throw std::runtime_error("thrown"); };
  ASSERT_OK_AND_ASSIGN(session, OnnxText(kRepeating).Start({}, {.custom_ops = {op}}));
  ASSERT_OK(session.Feed("x", 1.0F));
  EXPECT_ERROR(session.Run(), "Repeat 'a'", "thrown");
  op.run = nullptr;
  EXPECT_ERROR(OnnxText(kRepeating).Start({}, {.custom_ops = {op}}), "needs a shape rule and");
}

TEST(CustomOps, NeedTheCallersWordForRealtime) {
  CustomOp op = RepeatOp();
  const SessionOptions options = {.shapes = {{{"x", {1}}}}, .realtime = true};
  EXPECT_ERROR(OnnxText(kRepeating).Start(options, {.custom_ops = {op}}), "Repeat 'a'", "realtime");
  op.realtime = true;
  ASSERT_OK_AND_ASSIGN(Session session, OnnxText(kRepeating).Start(options, {.custom_ops = {op}}));
  const AllocationCounter allocations;
  EXPECT_TRUE(session.Feed("x", 1.0F).ok() && session.Run().ok());
  EXPECT_EQ(allocations.count(), 0);
}

}  // namespace
}  // namespace infer::test
