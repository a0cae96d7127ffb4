#include <cmath>

#include "base/budget.h"
#include "base/buffer.h"
#include "base/elements.h"
#include "base/permutation.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

TEST(Sizes, AreCheckedEvenInAnEmptyShape) {
  EXPECT_EQ(CheckedCount(Shape{}).value(), 1);
  EXPECT_EQ(CheckedCount(Shape{2, 0, 3}).value(), 0);
  EXPECT_EQ(CheckedCount(Shape{1 << 24, 1 << 24}).value(), kMaxElements);
  EXPECT_ERROR(CheckedCount(Shape{2, -1}), "INVALID_ARGUMENT", "[2,?]");
  EXPECT_ERROR(CheckedCount(Shape{0, 1L << 32, 1L << 32}), "RESOURCE_EXHAUSTED");
  EXPECT_ERROR(CheckedAdd(INT64_MAX, 1), "overflows");
  EXPECT_ERROR(CheckedMul(INT64_MIN, -1), "overflows");
  EXPECT_EQ(StridesOf(Shape{2, 3, 4}), (Ints{12, 4, 1}));
  EXPECT_EQ(BroadcastStrides(Shape{3, 1}, Shape{2, 3, 4}), (Ints{0, 1, 0}));
}

TEST(Permutations, ComposeAndTellWhenNothingMoves) {
  EXPECT_EQ(Inverse(ChannelsLastPermutation(4)), (Ints{0, 3, 1, 2}));
  EXPECT_TRUE(IsIdentity(Permuted(ChannelsFirstPermutation(5), ChannelsLastPermutation(5))));
  EXPECT_TRUE(KeepsOrder({2, 1, 3}, {1, 0, 2}));
  EXPECT_FALSE(KeepsOrder({2, 1, 3}, {2, 1, 0}));
}

TEST(Budget, AddsUpChargesButNotChecks) {
  Budget budget({.max_memory_bytes = 100});
  EXPECT_OK(budget.CheckBytes(100));
  EXPECT_OK(budget.Allocate(ElementType::kF32, {15}));
  EXPECT_ERROR(budget.ChargeBytes(41), "41 bytes on top of 60");
  EXPECT_ERROR(budget.ChargeBytes(UINT64_MAX), "max_memory_bytes");
  EXPECT_OK(budget.ChargeBytes(40));
}

TEST(Buffer, IsAlignedOnlyGrowsAndSurvivesAFailure) {
  Buffer buffer;
  for (const size_t bytes : {0, 100, 3 << 20}) {
    ASSERT_OK(buffer.Reserve(bytes));
    ASSERT_NE(buffer.data(), nullptr);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % kBufferAlignment, 0U);
  }
  const std::byte* data = buffer.data();
  EXPECT_OK(buffer.Reserve(1));
  EXPECT_ERROR(buffer.Reserve(SIZE_MAX), "out of memory");
  EXPECT_EQ(buffer.data(), data);
  EXPECT_EQ(buffer.capacity(), 3U << 20);
}

TEST(Tensor, ChecksItsSizeAndSharesItsElements) {
  const Tensor tensor = F32({2, 2}, {1, 2, 3, 4});
  EXPECT_EQ(tensor.Reshaped({4})->data(), tensor.data());
  EXPECT_ERROR(tensor.Reshaped({3}), "takes 3 elements, not 4");
  EXPECT_ERROR(Tensor::Copy(tensor.values<float>(), {5}), "takes 5");
  EXPECT_ERROR(Tensor::Copy({ElementType::kF32, tensor.shape(), nullptr, 4}), "null");
  EXPECT_ERROR(Tensor().Reshaped({0}), "holds nothing");
  EXPECT_TRUE(tensor.values<int32_t>().empty());
  EXPECT_TRUE(F32({0}, {}));
}

TEST(HalfFloats, RoundTripEveryValueAndRoundTiesToEven) {
  for (int bits = 0; bits < 1 << 16; ++bits) {
    const float half = ToFloat(Float16{static_cast<uint16_t>(bits)});
    const float brain = ToFloat(BFloat16{static_cast<uint16_t>(bits)});
    ASSERT_TRUE(std::isnan(half) ? std::isnan(ToFloat(ToFloat16(half)))
                                 : ToFloat16(half).bits == bits);
    ASSERT_TRUE(std::isnan(brain) ? std::isnan(ToFloat(ToBFloat16(brain)))
                                  : ToBFloat16(brain).bits == bits);
  }
  EXPECT_EQ(ToFloat(ToFloat16(2049)), 2048);
  EXPECT_EQ(ToFloat(ToFloat16(2049.0000001)), 2050);
  EXPECT_EQ(ToFloat(ToFloat16(65520)), INFINITY);
  EXPECT_EQ(ToFloat(ToBFloat16(259)), 260);
}

TEST(Elements, SaturateRealsAndWrapIntegers) {
  EXPECT_EQ(IntsOf(F32({4}, {-1.9, NAN, 1e30, -INFINITY})), (Ints{-1, 0, INT64_MAX, INT64_MIN}));
  EXPECT_EQ(IntsOf(MakeTensor(ElementType::kI8, {2}, {130, -1})), (Ints{-126, -1}));
}

TEST(Guarded, TurnsEveryExceptionIntoAStatus) {
  EXPECT_ERROR(Guarded([]() -> absl::Status { throw std::bad_alloc(); }), "RESOURCE_EXHAUSTED");
  EXPECT_ERROR(Guarded([]() -> absl::Status { throw std::logic_error("why"); }), "INTERNAL", "why");
  EXPECT_ERROR(Guarded([]() -> absl::StatusOr<int> { throw 1; }), "INTERNAL");
}

}  // namespace
}  // namespace infer::test
