#include <numeric>
#include <stdexcept>

#include "kernels/reference/reference.h"
#include "kernels/run_once.h"
#include "kernels/weight_store.h"
#include "ops/custom.h"
#include "ops/elementwise/random.h"
#include "ops/product/recurrent.h"
#include "tests/kernels/reference/evaluate.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

// With no squashing, every value is a small sum of products.
op::Recurrent LinearCell(op::CellKind cell) { return {cell, false, {}, {}, {}}; }

TEST(ReferenceRecurrent, SimpleCellHonoursDirectionLengthsAndClip) {
  op::Recurrent op = LinearCell(op::CellKind::kSimple);
  const Texts operands = {"f32[3,2,1] 1..", "f32[1,1] 1", "f32[1,1] 10", "", "i32[2] 3 2"};
  EXPECT_GIVES(op, operands, {"f32[3,2,1] 1 2 13 24 135 0", "f32[2,1] 135 24"});
  op.reverse = true;
  EXPECT_GIVES(op, operands, {"f32[3,2,1] 531 42 53 4 5 0", "f32[2,1] 531 42"});
  op.clip = 50;
  EXPECT_GIVES(op, operands, {"f32[3,2,1] 50 42 50 4 5 0", "f32[2,1] 50 42"});
  EXPECT_GIVES(op, {"f32[0,1,1]", operands[1], operands[2], "", "", "f32[1,1] 7"},
               {"f32[0,1,1]", "f32[1,1] 7"});
  EXPECT_ERROR(Evaluate(op, {operands[0], operands[1], operands[2], "", "i32[2] 4"}),
               "length of 4");
}

TEST(ReferenceRecurrent, GruResetsBeforeOrAfterTheProduct) {
  op::Recurrent op = LinearCell(op::CellKind::kGru);
  // z = 1/4 and r = 3. The candidate is 5 + 2 * (3 * 4) + 1, or 5 + 3 * (2 * 4 + 1).
  const Texts operands = {
      "f32[1,1,1] 1", "f32[3,1] 0.25 3 5", "f32[3,1] 0 0 2", "f32[6] 0 0 0 0 0 1", "",
      "f32[1,1] 4"};
  EXPECT_GIVES(op, operands, {"f32[1,1,1] 23.5", "f32[1,1] 23.5"});
  op.linear_before_reset = true;
  EXPECT_GIVES(op, operands, {"f32[1,1,1] 25", "f32[1,1] 25"});
}

TEST(ReferenceRecurrent, LstmUsesOnnxGateOrderAndPeepholes) {
  op::Recurrent op = LinearCell(op::CellKind::kLstm);
  Texts operands = {"f32[1,1,1] 1", "f32[4,1] 2 3 5 7", "f32[4,1] 0 0 0 1", "", "",
                    "f32[1,1] 1",   "f32[1,1] 10"};
  EXPECT_GIVES(op, operands, {"f32[1,1,1] 198", "f32[1,1] 198", "f32[1,1] 66"});
  // i = 12, f = 25, c = 25 * 10 + 12 * 8, and o = 3 + c / 2.
  operands.emplace_back("f32[3] 1 0.5 2");
  EXPECT_GIVES(op, operands, {"", "f32[1,1] 60896", "f32[1,1] 346"});
  op.input_forget = true;
  EXPECT_GIVES(op, operands, {"", "f32[1,1] 56", "f32[1,1] -14"});
  // Every gate is 1/2, so c = 1 and h = tanh(1) / 2.
  EXPECT_GIVES(op::Recurrent{},
               {"f32[1,1,1] 1", "f32[4,1] 0", "f32[4,1] 0", "", "", "", "f32[1,1] 2"},
               {"", "f32[1,1] 0.3807971", "f32[1,1] 1"});
}

TEST(ReferenceRandom, DrawsHaveTheRightRangeAndMoments) {
  for (const bool normal : {false, true}) {
    ASSERT_OK_AND_ASSIGN(const auto results, Evaluate(op::Random{ElementType::kBf16, normal, 5},
                                                      Texts{"i64[1] 20000"}));
    const std::vector<double> values = ValuesOf(results[0].view());
    EXPECT_NEAR(std::accumulate(values.begin(), values.end(), 0.0) / 20000, normal ? 0 : 0.5, 0.03);
    EXPECT_NEAR(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / 20000,
                normal ? 1 : 1.0 / 3, 0.03);
    EXPECT_EQ(std::ranges::min(values) >= 0 && std::ranges::max(values) < 1, !normal);
  }
}

TEST(ReferenceRandom, EachRunContinuesTheSeedsSequence) {
  const Op op = op::Random{.seed = 7};
  const FactSet in(Texts{"i64[1] 2"});
  const FactSet out(Texts{"f32[2]"});
  WeightStore store;
  ASSERT_OK_AND_ASSIGN(const auto kernel,
                       MakeReferenceKernel({op, in.facts(), out.facts(), store}));
  float draws[4];
  ASSERT_OK(RunOnce(*kernel, {}, {&draws[0]}));
  ASSERT_OK(RunOnce(*kernel, {}, {&draws[2]}));
  EXPECT_TRUE(std::ranges::equal(draws, Evaluate(op, Texts{"i64[1] 4"})->front().values<float>()));
  EXPECT_NE(draws[0],
            Evaluate(op::Random{.seed = 8}, Texts{"i64[1] 1"})->front().values<float>()[0]);
}

TEST(ReferenceCustom, CallsTheFunctionAndCatchesWhatItThrows) {
  const auto definition = std::make_shared<CustomOp>(
      CustomOp{.name = "Last",
               .shape_rule = [](const Attributes&,
                                std::span<const TensorType>) { return std::vector<TensorType>(1); },
               .run =
                   [](const Attributes& attributes, std::span<const TensorView> in,
                      std::span<const MutableTensorView> out) {
                     if (in[0].size == 0) throw std::runtime_error("nothing is last");
                     *static_cast<float*>(out[0].data) =
                         static_cast<const float*>(in[0].data)[in[0].shape[0] - 1] *
                         std::get<float>(attributes.begin()->second);
                     return absl::OkStatus();
                   },
               .realtime = true});
  const op::Custom op = {definition, {{"scale", 2.0F}}};
  EXPECT_GIVES(op, {"f32[3] 1.."}, {"f32[] 6"});
  EXPECT_ERROR(Evaluate(op, Texts{""}), "nothing is last");
}

}  // namespace
}  // namespace infer::test
