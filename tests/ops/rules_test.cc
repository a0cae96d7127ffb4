#include <string>
#include <vector>

#include "ops/convolution/convolution.h"
#include "ops/convolution/pooling.h"
#include "ops/elementwise/elementwise.h"
#include "ops/elementwise/random.h"
#include "ops/movement/indexing.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "ops/product/matmul.h"
#include "ops/product/recurrent.h"
#include "ops/reduction/normalization.h"
#include "ops/reduction/reduction.h"
#include "ops/reduction/selection.h"
#include "ops/sampling/resize.h"
#include "ops/sampling/sampling.h"
#include "tests/support/op_text.h"
#include "tests/support/status.h"

namespace infer::test {
namespace {

struct RuleCase {
  Op op;
  std::vector<std::string> operands;
  std::string expected;  // The results, or a part of the refusal.
};

void ExpectResults(const std::vector<RuleCase>& cases) {
  for (const auto& [op, operands, expected] : cases) {
    SCOPED_TRACE(Cat(op.name(), " of ", operands[0]));
    const Inferred facts = op.Infer(FactSet(operands).facts());
    std::string text = facts.ok() ? "" : facts.status().ToString();
    for (const Fact& fact : facts.value_or(std::vector<Fact>()))
      text += Cat(text.empty() ? "" : " ", ToString(fact));
    EXPECT_EQ(text, expected);
  }
}

void ExpectRefusals(const std::vector<RuleCase>& cases) {
  for (const auto& [op, operands, expected] : cases) {
    EXPECT_ERROR(op.Infer(FactSet(operands).facts()), expected) << op.name() << ": " << expected;
  }
}

TEST(Rules, SayAsMuchAsIsKnown) {
  ExpectResults({
      {op::Binary{}, {"f32[?,1,3]", "f32[?,?]"}, "f32[?,?,3]"},
      {op::Binary{op::BinaryKind::kLess}, {"i64[0,1]", "i64[4]"}, "bool[0,4]"},
      {op::Select{}, {"bool[2,1]", "u8[3]", "u8[...]"}, "u8[...]"},
      {op::Cast{ElementType::kI8}, {"f32[?]"}, "i8[?]"},
      {op::ShapeOf{}, {"f32[?,2]"}, "i64[2]"},
      {op::Reshape{true}, {"f32[?,4,6]", "i64[3] 0 -1 8"}, "f32[?,3,8]"},
      {op::Reshape{}, {"f32[6]", "i64[2]"}, "f32[?,?]"},
      {op::Squeeze{}, {"f32[1,?]"}, "f32[...]"},
      {op::Squeeze{}, {"f32[2,?]", "i64[1] -1"}, "f32[2]"},
      {op::Unsqueeze{}, {"f32[0,?]", "i64[2] -1 0"}, "f32[1,0,?,1]"},
      {op::Transpose{{1, 0}}, {"f32[...]"}, "f32[?,?]"},
      {op::Concat{1}, {"f32[?,2]", "f32[3,5]"}, "f32[3,7]"},
      {op::Concat{0}, {"f32[...]", "f32[3,5]"}, "f32[?,5]"},
      {op::Slice{}, {"f32[4,9]", "i64[1]", "i64[1]", "i64[1] 1"}, "f32[4,?]"},
      {op::Slice{}, {"f32[4]", "i64[1] 3", "i64[1] 1"}, "f32[0]"},
      {op::Pad{}, {"f32[?,4]", "i64[4] 1 -1 1 3"}, "f32[?,6]"},
      {op::Expand{}, {"f32[?,1]", "i64[3] 2 1 5"}, "f32[2,?,5]"},
      {op::Tile{}, {"f32[?,2]", "i64[2] 2 3"}, "f32[?,6]"},
      {op::Range{},
       {"i64[] -9223372036854775808", "i64[] 9223372036854775807", "i64[] 9223372036854775807"},
       "i64[3]"},
      {op::Gather{1}, {"f32[2,3,4]", "i32[?,5]"}, "f32[2,?,5,4]"},
      {op::GatherNd{1}, {"f32[2,3,4]", "i64[?,7,1]"}, "f32[2,7,4]"},
      {op::MatMul{false, true}, {"f32[5,1,?,3]", "f32[4,2,3]"}, "f32[5,4,?,2]"},
      {op::Conv{{.size = {3, 3}, .strides = {2, 2}}},
       {"f32[?,9,?,3]", "f32[8,3,3,3]"},
       "f32[?,4,?,8]"},
      {op::ConvTranspose{{.size = {3}, .strides = {2}, .padding = op::Padding::kSameUpper}, 2},
       {"f32[1,5,4]", "f32[4,3,3]"},
       "f32[1,10,6]"},
      {op::Pool{.window = {.size = {1}, .strides = {2}, .ceil_mode = true}, .with_indices = true},
       {"f32[1,2,3]"},
       "f32[1,1,3] i64[1,1,3]"},
      {op::Reduce{.keep_dims = true}, {"f32[2,3]", "i64[1]"}, "f32[?,?]"},
      {op::Reduce{.empty_axes_mean_all = true}, {"f32[2,3]", "i64[0]"}, "f32[]"},
      {op::Resize{.axes = {0}}, {"f32[10,?]", "", "f32[1] 0.7"}, "f32[7,?]"},
      {op::Resize{.aspect = op::AspectPolicy::kNotLarger},
       {"f32[2,4]", "", "", "i64[2] 7 8"},
       "f32[4,8]"},
      {op::RoiAlign{7, 5}, {"f32[1,9,9,3]", "f32[?,4]", "i64[2]"}, "f32[2,7,5,3]"},
      {op::GridSample{}, {"f32[?,9,9,3]", "f32[2,4,5,2]"}, "f32[2,4,5,3]"},
      {op::TopK{}, {"f32[2,9]", "i64[1]"}, "f32[2,?] i64[2,?]"},
      {op::NonZero{}, {"bool[2,?]"}, "i64[?,2] i64[1]"},
      {op::NonMaxSuppression{}, {"f32[2,5,4]", "f32[2,3,5]"}, "i64[30,3] i64[1]"},
      {op::Recurrent{}, {"f32[?,2,3]", "f32[20,3]", "f32[20,5]"}, "f32[?,2,5] f32[2,5] f32[2,5]"},
  });
}

TEST(Rules, RefuseWhatDoesNotFitAndSayWhy) {
  ExpectRefusals({
      {op::Binary{}, {"f32[2]"}, "lacks operand 1"},
      {op::Unary{}, {"f32[2]", "f32[2]"}, "at most 1"},
      {op::Binary{}, {"f32[2]", "f32[3]"}, "[2] and [3] do not broadcast"},
      {op::Binary{}, {"f32[2]", "i32[2]"}, "f32 and i32"},
      {op::Binary{op::BinaryKind::kXor}, {"f32[2]", "f32[2]"}, "Xor does not take f32"},
      {op::Select{}, {"u8[]", "f32[]", "f32[]"}, "must be bool"},
      {op::Reshape{}, {"f32[6]", "i64[2] 4 -1"}, "cannot reshape [6]"},
      {op::Reshape{}, {"f32[6]", "i64[2] -1 -1"}, "negative"},
      {op::Squeeze{}, {"f32[2]", "i64[1] 0"}, "cannot squeeze"},
      {op::Transpose{{0, 0}}, {"f32[2,2]"}, "listed twice"},
      {op::Concat{0}, {"f32[1,2]", "f32[1,3]"}, "each part"},
      {op::Slice{}, {"f32[4]", "i64[1] 0", "i64[1] 1", "", "i64[1] 0"}, "step is 0"},
      {op::Pad{op::PadMode::kEdge}, {"f32[0]", "i64[2] 1 0"}, "nothing to repeat"},
      {op::Gather{2}, {"f32[2,2]", "i64[]"}, "axis 2 is out of range"},
      {op::GatherElements{}, {"f32[2,2]", "i64[2,3]"}, "outgrow"},
      {op::ScatterNd{}, {"f32[2,3]", "i64[1,1]", "f32[1,2]"}, "the updates"},
      {op::MatMul{}, {"f32[2,3]", "f32[4,2]"}, "are 3 and 4"},
      {op::MatMul{}, {"f32[2,3]", "f32[3,2]", "f32[3]"}, "the bias"},
      {op::Conv{{.size = {3}}}, {"f32[1,1,1]", "f32[1,1,3]"}, "does not fit"},
      {op::Conv{{.size = {3, 3}}}, {"f32[1,2,2,1]", "f32[1,1,3,3]"}, "does not fit"},
      {op::Conv{{.size = {1}}, 2}, {"f32[1,2,3]", "f32[2,1,1]"}, "has 3 channels"},
      {op::Conv{{.size = {1}, .strides = {0}}}, {"f32[1,2,1]", "f32[1,1,1]"}, "strides"},
      {op::Pool{op::PoolKind::kAverage, {.size = {1}}}, {"i8[1,2,1]"}, "floating-point"},
      {op::ArgReduce{}, {"f32[0]"}, "no element"},
      {op::LayerNorm{}, {"f32[2,3]", "f32[2,3]"}, "does not broadcast"},
      {op::Resize{}, {"f32[2]", "", "f32[1] nan"}, "positive and finite"},
      {op::Resize{}, {"f32[0]", "", "", "i64[1] 1"}, "empty axis"},
      {op::TopK{}, {"f32[2]", "i64[] 3"}, "cannot take 3"},
      {op::Recurrent{}, {"f32[1,1,3]", "f32[15,3]", "f32[15,5]"}, "the recurrent weights"},
      {op::Random{ElementType::kI32}, {"i64[1] 2"}, "floating-point"},
  });
}

TEST(Rules, RefuseSizesThatWouldOverflow) {
  ExpectRefusals({
      {op::Expand{}, {"f32[1]", "i64[2] 4294967296 4294967296"}, "too large"},
      {op::Binary{}, {"f32[4294967296,1]", "f32[4294967296]"}, "too large"},
      {op::Tile{}, {"f32[1099511627776]", "i64[1] 1099511627776"}, "overflows"},
      {op::Pad{}, {"f32[1]", "i64[2] 9223372036854775807 1"}, "too large"},
      {op::Range{}, {"f64[] 0", "f64[] 1e300", "f64[] 1"}, "too long"},
      {op::Resize{}, {"f32[2]", "", "f32[1] 1e30"}, "cannot resize"},
      {op::Reshape{}, {"f32[1]", "i64[100000000]"}, "short list"},
      {op::ConvTranspose{{.size = {1}, .strides = {1 << 30}}},
       {"f32[1,1099511627776,1]", "f32[1,1,1]"},
       "too large"},
  });
}

}  // namespace
}  // namespace infer::test
