#include "ops/reduction/reduction.h"
#include "ops/reduction/normalization.h"
#include "ops/reduction/selection.h"
#include "tests/kernels/reference/evaluate.h"

namespace infer::test {
namespace {

TEST(ReferenceReduce, FoldsAnySetOfAxes) {
  using enum op::ReduceKind;
  const std::string x = "f32[2,3,2] 1..";
  EXPECT_GIVES(op::Reduce{kSum}, {x}, {"f32[] 78"});
  EXPECT_GIVES(op::Reduce{kSum, true}, {x, "i64[2] 0 -1"}, {"f32[1,3,1] 18 26 34"});
  EXPECT_GIVES(op::Reduce{kMean}, {x, "i64[1] 1"}, {"f32[2,2] 3 4 9 10"});
  EXPECT_GIVES(op::Reduce{kMax}, {x, "i64[1] 0"}, {"f32[3,2] 7.."});
  EXPECT_GIVES(op::Reduce{kMin}, {x, "i64[2] 1 2"}, {"f32[2] 1 7"});
  EXPECT_GIVES(op::Reduce{kProduct}, {x, "i64[1] 2"}, {"f32[2,3] 2 12 30 56 90 132"});
  EXPECT_GIVES(op::Reduce{kSum}, {x, "i64[0]"}, {x});
  EXPECT_GIVES(op::Reduce{kSum}, {"i64[1001] 0.."}, {"i64[] 500500"});
  EXPECT_GIVES(
      op::Reduce{kSum}, {"i32[3,20,301] 0..", "i64[1] 1"},
      {Tabulated("i32[3,301]", [](int64_t i) { return 20 * (i / 301 * 6020 + i % 301) + 57190; })});
}

TEST(ReferenceReduce, HandlesNanEmptyAxesAndIntegers) {
  using enum op::ReduceKind;
  EXPECT_GIVES(op::Reduce{kMax}, {"f32[2,2] nan 1 2 nan", "i64[1] 1"}, {"f32[2] nan"});
  EXPECT_GIVES(op::Reduce{kMin}, {"f32[2,2] nan 1 2 nan", "i64[1] 0"}, {"f32[2] nan"});
  EXPECT_GIVES(op::Reduce{kMax}, {"f32[0,2]", "i64[1] 0"}, {"f32[2] -inf"});
  EXPECT_GIVES(op::Reduce{kMax}, {"i16[0]"}, {"i16[] -32768"});
  EXPECT_GIVES(op::Reduce{kMin}, {"bool[0]"}, {"bool[] 1"});
  EXPECT_GIVES(op::Reduce{kProduct}, {"f32[2,0]", "i64[1] 1"}, {"f32[2] 1"});
  EXPECT_GIVES(op::Reduce{kMean}, {"f32[0]"}, {"f32[] nan"});
  EXPECT_GIVES(op::Reduce{kMean}, {"i32[0]"}, {"i32[] 0"});
  EXPECT_GIVES(op::Reduce{kMean}, {"i32[2] -3 -4"}, {"i32[] -3"});
  EXPECT_GIVES(op::Reduce{kSum}, {"i64[2] 9007199254740992 1"}, {"i64[] 9007199254740993"});
}

TEST(ReferenceArgReduce, BreaksTiesAsAskedAndPrefersNan) {
  const Texts x = {"f32[3,3] 2 5 5 -1 -2 -2 1 nan -inf"};
  EXPECT_GIVES(op::ArgReduce{.axis = 1}, x, {"i64[3] 1 0 1"});
  EXPECT_GIVES(op::ArgReduce{.axis = 1, .last_of_equals = true}, x, {"i64[3] 2 0 1"});
  EXPECT_GIVES(op::ArgReduce{.axis = 0, .largest = false, .keep_dims = true}, x,
               {"i64[1,3] 1 2 2"});
  EXPECT_GIVES(op::ArgReduce{}, {"f32[2] -0 0"}, {"i64[] 0"});
  EXPECT_GIVES(op::ArgReduce{}, {"u64[2] 1 18446744073709551615"}, {"i64[] 1"});
  EXPECT_GIVES(op::ArgReduce{.largest = false}, {"i64[2] 9223372036854775807 0"}, {"i64[] 1"});
  EXPECT_GIVES(op::ArgReduce{}, {"i32[700,2] 0.."}, {"i64[2] 699"});
}

TEST(ReferenceCumSum, RunsEitherWayWithOrWithoutItself) {
  EXPECT_GIVES(op::CumSum{}, {"f32[2,2] 1..", "i32[] 0"}, {"f32[2,2] 1 2 4 6"});
  EXPECT_GIVES(op::CumSum{true, true}, {"i32[2,3] 1..", "i64[] -1"}, {"i32[2,3] 5 3 0 11 6 0"});
  EXPECT_GIVES(op::CumSum{}, {"i64[600] 1", "i64[] 0"}, {"i64[600] 1.."});
}

TEST(ReferenceSoftmax, IsStableAndKeepsNan) {
  EXPECT_GIVES(op::Softmax{}, {"f32[4,2] 1000 1001 -inf 0 1 nan -inf -inf"},
               {"f32[4,2] 0.2689414 0.7310586 0 1 nan nan nan nan"});
  EXPECT_GIVES(op::Softmax{0, true}, {"f32[2,2] 0 5 1 5"},
               {"f32[2,2] -1.3132617 -0.6931472 -0.3132617 -0.6931472"});
}

TEST(ReferenceNormalization, NormalizesLayersAndNeighbours) {
  EXPECT_GIVES(op::LayerNorm{-1, 0}, {"f32[2,2] 1 3 9 1", "f32[2] 2 3", "f32[] 10"},
               {"f32[2,2] 8 13 12 7"});
  EXPECT_GIVES(op::LayerNorm{0, 3}, {"f32[2,2] 1 3 1 3", "", "f32[2,1] 0 1"},
               {"f32[2,2] -0.5 0.5 0.5 1.5"});
  EXPECT_GIVES(op::LayerNorm{-1, 0, false}, {"f32[2] 1 7"}, {"f32[2] 0.2 1.4"});
  EXPECT_GIVES(op::Lrn{.before = 0, .after = 1, .alpha = 2, .beta = 1, .bias = 2}, {"f32[3] 1 2 3"},
               {"f32[3] 0.08333333 0.07142857 0.15"});
}

TEST(ReferenceTopK, SortsWithTheFirstOfEqualsFirst) {
  EXPECT_GIVES(op::TopK{}, {"f32[5] 1 4 nan 4 -2", "i64[] 3"}, {"f32[3] nan 4 4", "i64[3] 2 1 3"});
  EXPECT_GIVES(op::TopK{0, false}, {"i8[3,2] 3 -1 1 -1 2 -5", "i64[] 2"},
               {"i8[2,2] 1 -5 2 -1", "i64[2,2] 1 2 2 0"});
  EXPECT_GIVES(op::TopK{}, {"f32[999] 0..", "i64[] 2"}, {"f32[2] 998 997", "i64[2] 998 997"});
  EXPECT_GIVES(op::TopK{}, {"u8[999] 1 7 3", "i64[] 3"}, {"u8[3] 7", "i64[3] 1 4 7"});
}

// The rows in use, of an op that gives padded rows and a count.
std::vector<int64_t> RowsInUse(const Op& op, const Texts& operands) {
  const std::vector<Tensor> results = Evaluate(op, operands).value();
  const std::span<const int64_t> rows = results[0].values<int64_t>();
  return {rows.begin(), rows.begin() + results[1].values<int64_t>()[0] * results[0].shape()[1]};
}

TEST(ReferenceNonZero, ListsCoordinatesInOrder) {
  EXPECT_EQ(RowsInUse(op::NonZero{}, {"f32[2,3] 0 2 -0 nan 0 1"}),
            (std::vector<int64_t>{0, 1, 1, 0, 1, 2}));
  EXPECT_GIVES(op::NonZero{}, {"bool[] 1"}, {"i64[1,0]", "i64[1] 1"});
  EXPECT_GIVES(op::NonZero{}, {"bool[2,0]"}, {"i64[0,2]", "i64[1] 0"});
}

TEST(ReferenceNonMaxSuppression, KeepsTheBestOfOverlappingBoxes) {
  using Rows = std::vector<int64_t>;
  const op::NonMaxSuppression op;
  // The first two share a third of their union. The second's corners are flipped.
  const std::string boxes = "f32[1,3,4] 0 0 2 2  2 3 0 1  5 5 6 6";
  const std::string scores = "f32[1,2,3] 0.9 0.8 0.25  0.1 0.5 0.5";
  EXPECT_EQ(RowsInUse(op, {boxes, scores, "i64[] 9", "f32[] 0.3"}),
            (Rows{0, 0, 0, 0, 0, 2, 0, 1, 1, 0, 1, 2}));
  EXPECT_EQ(RowsInUse(op, {boxes, scores, "i64[] 9", "f32[] 0.33333334", "f32[] 0.5"}),
            (Rows{0, 0, 0, 0, 0, 1}));
  EXPECT_EQ(RowsInUse(op, {boxes, scores, "i64[] 1"}), (Rows{0, 0, 0, 0, 1, 1}));
  EXPECT_EQ(RowsInUse(op, {boxes, scores}), Rows{});
  EXPECT_EQ(RowsInUse(op, {"f32[1,0,4]", "f32[1,1,0]", "i64[] 9"}), Rows{});
  EXPECT_EQ(RowsInUse(op::NonMaxSuppression{true}, {"f32[2,2,4] 1 1 2 2  2 1 2 2  1 1 2 2  3 1 2 2",
                                                    "f32[2,1,2] 1 2", "i64[] 9", "f32[] 0.3"}),
            (Rows{0, 0, 1, 1, 0, 1, 1, 0, 0}));
}

}  // namespace
}  // namespace infer::test
