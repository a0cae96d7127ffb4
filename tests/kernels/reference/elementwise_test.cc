#include <utility>

#include "ops/elementwise/elementwise.h"
#include "tests/kernels/reference/evaluate.h"

namespace infer::test {
namespace {

TEST(ReferenceUnary, EveryRealFunctionGivesItsValueAndKeepsNan) {
  using enum op::UnaryKind;
  const std::pair<op::Activation, std::string> cases[] = {
      {{kIdentity}, "-0.5 0.5"},
      {op::Activation::Relu(), "0 0.5"},
      {{kClamp, -0.25F, 0.125F}, "-0.25 0.125"},
      {{kLeakyRelu, 0.5F}, "-0.25 0.5"},
      {{kElu, 2}, "-0.7869387 0.5"},
      {{kHardSigmoid, 1.5F, 0.125F}, "0 0.875"},
      {{kHardSwish, 0.5F, 0.5F}, "-0.125 0.375"},
      {{kSigmoid}, "0.3775407 0.6224593"},
      {{kSilu, 2}, "-0.1344707 0.3655293"},
      {{kTanh}, "-0.4621172 0.4621172"},
      {{kGelu}, "-0.1542688 0.3457312"},
      {{kGeluTanh}, "-0.1542860 0.3457140"},
      {{kSoftplus}, "0.4740770 0.9740770"},
      {{kErf}, "-0.5204999 0.5204999"},
      {{kExp}, "0.6065307 1.6487213"},
      {{kLog}, "nan -0.6931472"},
      {{kSqrt}, "nan 0.7071068"},
      {{kReciprocal}, "-2 2"},
      {{kAbs}, "0.5 0.5"},
      {{kNeg}, "0.5 -0.5"},
      {{kSign}, "-1 1"},
      {{kFloor}, "-1 0"},
      {{kCeil}, "0 1"},
      {{kRound}, "0 0"},
      {{kSin}, "-0.4794255 0.4794255"},
      {{kCos}, "0.8775826 0.8775826"},
      {{kTan}, "-0.5463025 0.5463025"},
      {{kAsin}, "-0.5235988 0.5235988"},
      {{kAcos}, "2.0943951 1.0471976"},
      {{kAtan}, "-0.4636476 0.4636476"},
      {{kSinh}, "-0.5210953 0.5210953"},
      {{kCosh}, "1.1276260 1.1276260"},
      {{kAsinh}, "-0.4812118 0.4812118"},
      {{kAcosh}, "nan nan"},
      {{kAtanh}, "-0.5493061 0.5493061"},
  };
  for (const auto& [function, values] : cases) {
    EXPECT_GIVES(op::Unary{function}, {"f32[3] -0.5 0.5 nan"}, {"f32[3] " + values + " nan"})
        << NameOf(function.kind);
  }
  EXPECT_GIVES(op::Unary{{kSoftplus}}, {"f64[3] 1000 -inf inf"}, {"f64[3] 1000 0 inf"});
  EXPECT_GIVES(op::Unary{{kRound}}, {"f16[3] 1.5 2.5 -3.5"}, {"f16[3] 2 2 -4"});
}

TEST(ReferenceUnary, IntegersAreExactAndWrap) {
  using enum op::UnaryKind;
  EXPECT_GIVES(op::Unary{{kAbs}}, {"i64[2] -9007199254740993 -9223372036854775808"},
               {"i64[2] 9007199254740993 -9223372036854775808"});
  EXPECT_GIVES(op::Unary{{kNeg}}, {"i8[2] -128 5"}, {"i8[2] -128 -5"});
  EXPECT_GIVES(op::Unary{{kSign}}, {"i32[3] -7 0 9"}, {"i32[3] -1 0 1"});
  EXPECT_GIVES(op::Unary{{kSign}}, {"u64[1] 18446744073709551615"}, {"u64[1] 1"});
  EXPECT_GIVES(op::Unary{op::Activation::Relu()}, {"i64[2] -3 9007199254740993"},
               {"i64[2] 0 9007199254740993"});
  EXPECT_GIVES(op::Unary{{kClamp, -300, 6}}, {"u8[2] 1 200"}, {"u8[2] 1 6"});
  EXPECT_GIVES(op::Unary{{kNot}}, {"bool[2] 0 1"}, {"bool[2] 1 0"});
  EXPECT_GIVES(op::Unary{{kNot}}, {"u8[2] 0 5"}, {"u8[2] 255 250"});
  EXPECT_GIVES(op::Unary{{kSqrt}}, {"i32[2] 17 -1"}, {"i32[2] 4 0"});
}

TEST(ReferenceBinary, EveryKindGivesItsValue) {
  using enum op::BinaryKind;
  struct Case {
    op::BinaryKind kind;
    std::string integers;
    std::string reals;
  };
  const Case cases[] = {
      {kAdd, "i32[3] -5 5 6", "f32[3] -5 5 nan"},
      {kSub, "i32[3] -9 9 0", "f32[3] -9 9 nan"},
      {kMul, "i32[3] -14 -14 9", "f32[3] -14 -14 nan"},
      {kDiv, "i32[3] -3 -3 1", "f32[3] -3.5 -3.5 nan"},
      {kMin, "i32[3] -7 -2 3", "f32[3] -7 -2 nan"},
      {kMax, "i32[3] 2 7 3", "f32[3] 2 7 nan"},
      {kPRelu, "i32[3] -14 7 3", "f32[3] -14 7 3"},
      {kPow, "i32[3] 49 0 27", "f32[3] 49 0.02040816 nan"},
      {kMod, "i32[3] 1 -1 0", "f32[3] 1 -1 nan"},
      {kFmod, "i32[3] -1 1 0", "f32[3] -1 1 nan"},
      {kAnd, "i32[3] 0 6 3", ""},
      {kOr, "i32[3] -5 -1 3", ""},
      {kXor, "i32[3] -5 -7 0", ""},
      {kShiftLeft, "i32[3] -28 0 24", ""},
      {kShiftRight, "i32[3] -2 0 0", ""},
      {kEqual, "bool[3] 0 0 1", "bool[3] 0 0 0"},
      {kLess, "bool[3] 1 0 0", "bool[3] 1 0 0"},
      {kLessOrEqual, "bool[3] 1 0 1", "bool[3] 1 0 0"},
  };
  for (const auto& [kind, integers, reals] : cases) {
    SCOPED_TRACE(NameOf(kind));
    EXPECT_GIVES(op::Binary{kind}, {"i32[3] -7 7 3", "i32[3] 2 -2 3"}, {integers});
    if (reals.empty()) continue;
    EXPECT_GIVES(op::Binary{kind}, {"f32[3] -7 7 3", "f32[3] 2 -2 nan"}, {reals});
  }
  EXPECT_GIVES(op::Binary{kMax}, {"f32[1] nan", "f32[1] 1"}, {"f32[1] nan"});
  EXPECT_GIVES(op::Binary{kPow}, {"i64[2] 9 2", "f32[2] 0.5 3"}, {"i64[2] 3 8"});
  EXPECT_GIVES(op::Binary{kPow}, {"f32[1] 0.5", "u8[1] 3"}, {"f32[1] 0.125"});
}

TEST(ReferenceBinary, IntegerOverflowWrapsAndNeverTraps) {
  using enum op::BinaryKind;
  const Texts lowest = {"i64[] -9223372036854775808", "i64[] -1"};
  EXPECT_GIVES(op::Binary{kDiv}, lowest, {lowest[0]});
  EXPECT_GIVES(op::Binary{kMul}, lowest, {lowest[0]});
  EXPECT_GIVES(op::Binary{kMod}, lowest, {"i64[] 0"});
  EXPECT_GIVES(op::Binary{kFmod}, lowest, {"i64[] 0"});
  EXPECT_GIVES(op::Binary{kAdd}, lowest, {"i64[] 9223372036854775807"});
  EXPECT_GIVES(op::Binary{kAdd}, {"u8[] 200", "u8[] 100"}, {"u8[] 44"});
  EXPECT_GIVES(op::Binary{kShiftLeft}, {"u64[2] 1", "u64[2] 63 64"},
               {"u64[2] 9223372036854775808 0"});
  EXPECT_GIVES(op::Binary{kLess}, {"u64[] 1", "u64[] 18446744073709551615"}, {"bool[] 1"});
  EXPECT_GIVES(op::Binary{kPow}, {"i64[3] 3 -1 1", "i64[3] 39 -3 -8"},
               {"i64[3] 4052555153018976267 -1 1"});
  for (const op::BinaryKind kind : {kDiv, kMod, kFmod}) {
    EXPECT_ERROR(Evaluate(op::Binary{kind}, {"i32[2] 1", "i32[2] 1 0"}), "divided by zero");
  }
  EXPECT_ERROR(Evaluate(op::Binary{kPow}, {"i32[] 0", "i32[] -1"}), "divided by zero");
}

TEST(ReferenceBinary, BroadcastsAcrossBlocksAndChunks) {
  EXPECT_GIVES(op::Binary{}, {"i32[2,1,2] 1 2 3 4", "i32[2,1] 10 20"},
               {"i32[2,2,2] 11 12 21 22 13 14 23 24"});
  EXPECT_GIVES(op::Binary{}, {"i32[7,11,301] 0..", "i32[11,1] 0.."},
               {Tabulated("i32[7,11,301]", [](int64_t i) { return i + i / 301 % 11; })});
  // The operand has as many bytes as the result, but cannot be overwritten by it.
  EXPECT_GIVES(op::Binary{op::BinaryKind::kLess}, {"f32[300] 0..", "f32[4,1] 100"},
               {Tabulated("bool[4,300]", [](int64_t i) { return i % 300 < 100; })});
}

TEST(ReferenceSelect, BroadcastsAllThree) {
  EXPECT_GIVES(op::Select{}, {"bool[2,1] 1 0", "f32[2] 1 nan", "f32[] 7"}, {"f32[2,2] 1 nan 7 7"});
  EXPECT_GIVES(op::Select{}, {"bool[600] 1 0", "u8[600] 1", "u8[600] 2"}, {"u8[600] 1 2"});
}

TEST(ReferenceCast, ConvertsBetweenEveryPairOfTypes) {
  for (int from = 1; from <= static_cast<int>(ElementType::kF64); ++from) {
    for (int to = 0; to <= static_cast<int>(ElementType::kF64); ++to) {
      const auto type = static_cast<ElementType>(to);
      EXPECT_GIVES(op::Cast{type}, {Cat(static_cast<ElementType>(from), "[37] 0..")},
                   {Cat(type, "[37] 0..")});
    }
  }
}

TEST(ReferenceCast, TruncatesWrapsAndRounds) {
  using enum ElementType;
  EXPECT_GIVES(op::Cast{kI64}, {"f32[4] -2.9 nan inf -inf"},
               {"i64[4] -2 0 9223372036854775807 -9223372036854775808"});
  EXPECT_GIVES(op::Cast{kI8}, {"i32[2] 200 -129"}, {"i8[2] -56 127"});
  EXPECT_GIVES(op::Cast{kBool}, {"f32[3] -0 nan 0.1"}, {"bool[3] 0 1 1"});
  EXPECT_GIVES(op::Cast{kF64}, {"u64[] 18446744073709551615"}, {"f64[] 0x1p64"});
  EXPECT_GIVES(op::Cast{kU64}, {"f64[] 0x1.8p63"}, {"u64[] 13835058055282163712"});
  EXPECT_GIVES(op::Cast{kF16}, {"f32[3] 2049 2051 70000"}, {"f16[3] 2048 2052 inf"});
}

}  // namespace
}  // namespace infer::test
