#include <algorithm>

#include "base/permutation.h"
#include "ops/movement/indexing.h"
#include "ops/movement/movement.h"
#include "tests/kernels/reference/evaluate.h"

namespace infer::test {
namespace {

TEST(ReferenceTranspose, MovesEveryElementSizeByEveryPermutation) {
  EXPECT_GIVES(op::Transpose{}, {"f32[2,3] 0.."}, {"f32[3,2] 0 3 1 4 2 5"});
  const Shape shape = {3, 37, 2, 35};
  Ints perm = IdentityPermutation(4);
  int turn = 0;
  do {
    const char* type = std::array{"u8", "i16", "f32", "i64", "i32"}[turn++ % 5];
    const Shape dims = Permuted(shape, perm);
    const Ints strides = Permuted(StridesOf(shape), perm);
    const auto source = [&](int64_t i) {
      int64_t offset = 0;
      for (int axis = 3; axis >= 0; i /= dims[axis--]) offset += i % dims[axis] * strides[axis];
      return offset;
    };
    EXPECT_GIVES(op::Transpose{perm}, {Cat(type, shape, " 0..")},
                 {Tabulated(Cat(type, dims), source)});
  } while (std::ranges::next_permutation(perm).found);
}

TEST(ReferenceSlice, StepsBothWaysAndClamps) {
  EXPECT_GIVES(op::Slice{}, {"f32[3,4] 0..", "i64[2] 1 1", "i64[2] 99 -1"}, {"f32[2,2] 5 6 9 10"});
  EXPECT_GIVES(
      op::Slice{},
      {"i8[2,5] 0..", "i64[1] -1", "i64[1] -9223372036854775808", "i64[1] -1", "i64[1] -2"},
      {"i8[2,3] 4 2 0 9 7 5"});
}

TEST(ReferenceConcat, JoinsPartsOfAnyWidth) {
  EXPECT_GIVES(op::Concat{-1}, {"i16[2,0]", "i16[2,1] 1 2", "i16[2,0]", "i16[2,2] 3.."},
               {"i16[2,3] 1 3 4 2 5 6"});
  EXPECT_GIVES(op::Concat{1}, {"i64[7,1001] 0..", "i64[7,5000] -1"},
               {Tabulated("i64[7,6001]", [](int64_t i) {
                 return i % 6001 < 1001 ? i / 6001 * 1001 + i % 6001 : -1;
               })});
}

TEST(ReferencePad, EveryModeRepeatsPastOnePeriod) {
  using enum op::PadMode;
  const Texts operands = {"i32[3] 1 2 3", "i64[2] 5 4"};
  EXPECT_GIVES(op::Pad{kConstant}, operands, {"i32[12] 0 0 0 0 0 1 2 3 0 0 0 0"});
  EXPECT_GIVES(op::Pad{kReflect}, operands, {"i32[12] 2 1 2 3 2 1 2 3 2 1 2 3"});
  EXPECT_GIVES(op::Pad{kSymmetric}, operands, {"i32[12] 2 3 3 2 1 1 2 3 3 2 1 1"});
  EXPECT_GIVES(op::Pad{kEdge}, operands, {"i32[12] 1 1 1 1 1 1 2 3 3 3 3 3"});
  EXPECT_GIVES(op::Pad{kWrap}, operands, {"i32[12] 2 3 1 2 3 1 2 3 1 2 3 1"});
}

TEST(ReferencePad, CropsAndFills) {
  EXPECT_GIVES(op::Pad{}, {"f32[2,3] 1..", "i64[4] 1 -1 0 1", "f32[] 9"},
               {"f32[3,3] 9 9 9 2 3 9 5 6 9"});
  EXPECT_GIVES(op::Pad{op::PadMode::kEdge}, {"u8[2,2] 1..", "i64[2] 1 -1", "", "i64[1] 0"},
               {"u8[2,2] 1 2 1 2"});
  EXPECT_GIVES(op::Pad{}, {"f32[2] 1", "i64[2] -3 4"}, {"f32[3] 0"});
  EXPECT_GIVES(op::Pad{}, {"f32[0,2]", "i64[4] 1 0 1 0"}, {"f32[2,2] 0"});
  EXPECT_GIVES(op::Pad{}, {"f32[] 4", "i64[0]"}, {"f32[] 4"});
  EXPECT_GIVES(op::Pad{}, {"i64[7,5000] 1..", "i64[4] 0 0 0 3"},
               {Tabulated("i64[7,5003]",
                          [](int64_t i) { return i % 5003 < 5000 ? i - i / 5003 * 3 + 1 : 0; })});
}

TEST(ReferenceRepeat, ExpandsTilesAndCounts) {
  EXPECT_GIVES(op::Expand{}, {"f32[2,1] 1 2", "i64[3] 2 1 2"}, {"f32[2,2,2] 1 1 2 2"});
  EXPECT_GIVES(op::Expand{}, {"f16[] 3", "i64[1] 101"}, {"f16[101] 3"});
  EXPECT_GIVES(op::Tile{}, {"i32[2,2] 1..", "i64[2] 2 2"}, {"i32[4,4] 1 2 1 2 3 4 3 4"});
  EXPECT_GIVES(op::Range{}, {"i32[] 10", "i32[] 3", "i32[] -3"}, {"i32[3] 10 7 4"});
  EXPECT_GIVES(op::Range{}, {"f32[] 1", "f32[] 2", "f32[] 0.375"}, {"f32[3] 1 1.375 1.75"});
}

TEST(ReferenceGather, PicksSlicesElementsAndCoordinates) {
  EXPECT_GIVES(op::Gather{0}, {"f32[3,2] 0..", "i32[2,1] -1 0"}, {"f32[2,1,2] 4 5 0 1"});
  EXPECT_GIVES(op::Gather{1}, {"u8[2,3] 0..", "i64[] 1"}, {"u8[2] 1 4"});
  EXPECT_GIVES(op::Gather{0}, {"i64[2] 7 8", "u8[20001] 1 0 0"}, {"i64[20001] 8 7 7"});
  EXPECT_GIVES(op::GatherElements{0}, {"f32[3,3] 0..", "i64[2,2] 1 -1 2 0"}, {"f32[2,2] 3 7 6 1"});
  EXPECT_GIVES(op::GatherNd{}, {"f32[2,2,2] 0..", "i64[2,2] 0 1 1 -2"}, {"f32[2,2] 2 3 4 5"});
  EXPECT_GIVES(op::GatherNd{1}, {"f32[2,2,2] 0..", "i64[2,1] 1 0"}, {"f32[2,2] 2 3 4 5"});
  EXPECT_GIVES(op::GatherNd{}, {"f32[2] 1 2", "i64[2,0]"}, {"f32[2,2] 1 2 1 2"});
}

TEST(ReferenceScatter, AppliesUpdatesInOrder) {
  using enum op::ScatterMode;
  const Texts operands = {"i32[1,3] 1 4 3", "i64[1,2] 1 -2", "i32[1,2] 5 2"};
  EXPECT_GIVES(op::ScatterElements{1, kAssign}, operands, {"i32[1,3] 1 2 3"});
  EXPECT_GIVES(op::ScatterElements{1, kAdd}, operands, {"i32[1,3] 1 11 3"});
  EXPECT_GIVES(op::ScatterElements{1, kMul}, operands, {"i32[1,3] 1 40 3"});
  EXPECT_GIVES(op::ScatterElements{1, kMin}, operands, {"i32[1,3] 1 2 3"});
  EXPECT_GIVES(op::ScatterElements{1, kMax}, operands, {"i32[1,3] 1 5 3"});
  EXPECT_GIVES(op::ScatterNd{}, {"f32[3,2] 0..", "i64[1,1] 1", "f32[1,2] 8 9"},
               {"f32[3,2] 0 1 8 9 4 5"});
  EXPECT_GIVES(op::ScatterNd{kAdd}, {"f32[1,300] 1", "i64[2,1] 0", "f32[2,300] 2"},
               {"f32[1,300] 5"});
  EXPECT_GIVES(op::ScatterNd{}, {"f32[2] 1 2", "i64[0,1]", "f32[0]"}, {"f32[2] 1 2"});
}

TEST(ReferenceScatter, CombinesEachElementOfALongSliceWithItsOwnUpdate) {
  EXPECT_GIVES(op::ScatterNd{op::ScatterMode::kAdd},
               {"i32[1,600] 0..", "i64[1,1] 0", "i32[1,600] 1000.."},
               {Tabulated("i32[1,600]", [](int64_t i) { return 1000 + 2 * i; })});
}

TEST(ReferenceIndexing, AnIndexOutOfRangeFails) {
  for (const std::string index :
       {"i64[1] 3", "i64[1] -4", "u64[1] 18446744073709551615", "i64[1] -9223372036854775808"}) {
    const std::string message = Cat("index ", index.substr(7), " is out of range");
    EXPECT_ERROR(Evaluate(op::Gather{}, {"f32[3] 0", index}), message);
    EXPECT_ERROR(Evaluate(op::GatherElements{}, {"f32[3] 0", index}), message);
    EXPECT_ERROR(Evaluate(op::GatherNd{}, {"f32[3] 0", index}), message);
    EXPECT_ERROR(Evaluate(op::ScatterElements{}, {"f32[3] 0", index, "f32[1] 0"}), message);
    EXPECT_ERROR(Evaluate(op::ScatterNd{}, {"f32[3] 0", index, "f32[] 0"}), message);
  }
  EXPECT_ERROR(Evaluate(op::Gather{}, {"f32[0]", "i64[] 0"}), "dimension of 0");
}

}  // namespace
}  // namespace infer::test
