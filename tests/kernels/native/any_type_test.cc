// The native kernels that take elements of any type.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "base/elements.h"
#include "base/permutation.h"
#include "kernels/native/native.h"
#include "ops/convolution/overlap_add.h"
#include "ops/elementwise/elementwise.h"
#include "ops/elementwise/rotary.h"
#include "ops/movement/indexing.h"
#include "ops/movement/movement.h"
#include "ops/product/fourier.h"
#include "ops/reduction/normalization.h"
#include "ops/reduction/reduction.h"
#include "ops/reduction/selection.h"
#include "ops/sampling/sampling.h"
#include "tests/kernels/kernel_check.h"

namespace infer::test {
namespace {

using enum ElementType;

constexpr ElementType kEveryType[] = {kBool, kI8,  kU8,  kI16,  kU16, kI32, kU32,
                                      kI64,  kU64, kF16, kBf16, kF32, kF64};
constexpr double kEndless = std::numeric_limits<double>::infinity();
constexpr double kNoNumber = std::numeric_limits<double>::quiet_NaN();

// With ties, and if `wild`, with the ends of the type. Never 0 if it `divides`.
Tensor AnyValues(Random& random, ElementType type, const Shape& shape, bool wild = false,
                 bool divides = false) {
  Tensor tensor = Tensor::Allocate(type, shape).value();
  const int bits = 8 * static_cast<int>(SizeOf(type));
  for (int64_t i = 0; i < Count(shape); ++i) {
    const int64_t small = random.Int(type == kBool ? 0 : -9, type == kBool ? 1 : 9);
    const bool extreme = wild && type != kBool && random.Chance(0.1);
    if (IsFloat(type)) {
      StoreReal(type, tensor.mutable_data(), i,
                extreme ? random.Pick({kNoNumber, kEndless, -kEndless, -0.0, 3e9, -7e4, 3e-6})
                        : static_cast<double>(small) * 0.37);
    } else {
      const uint64_t top = uint64_t{1} << (bits - 1);
      const auto value = extreme ? static_cast<int64_t>(random.Pick({top, top - 1})) : small;
      StoreInteger(type, tensor.mutable_data(), i, divides && value == 0 ? 1 : value);
    }
  }
  return tensor;
}

Shape AnyShape(Random& random, int64_t least_rank = 1) {
  Shape shape;
  for (int64_t axis = random.Int(least_rank, 4); axis > 0; --axis)
    shape.push_back(random.Int(1, 6));
  shape[random.Int(0, shape.rank() - 1)] = random.Pick({1, 3, 17, 70, 300});
  return shape;
}

Tensor IndicesBelow(Random& random, const Shape& shape, int64_t end) {
  std::vector<double> values(Count(shape));
  for (double& value : values) value = static_cast<double>(random.Int(-end, end - 1));
  return MakeTensor(random.Chance() ? kI32 : kI64, shape, values);
}

Tensor ListOf(const Ints& values) { return I64({values.rank()}, {values.begin(), values.end()}); }

bool FitsProgram(const KernelCase& node) {
  std::vector<Fact> facts;
  facts.reserve(node.operands.size());
  std::vector<const Fact*> in;
  in.reserve(node.operands.size());
  for (const Tensor& operand : node.operands)
    in.push_back(&facts.emplace_back(Fact::Of(operand).Like()));
  const Inferred results = node.op.Infer({in});
  return results.ok() && FitsElementProgram(node.op, {in}, results->front().type);
}

TEST_P(KernelTest, CastsAgreeBetweenAllTypes) {
  SKIP_VENDORS("vendors are given no cast");
  int served = 0;
  for (const ElementType from : kEveryType) {
    for (const ElementType to : kEveryType) {
      for (const bool wild : {false, true}) {
        const KernelCase node = {op::Cast{to},
                                 {AnyValues(random_, from, {random_.Int(1, 150)}, wild)}};
        if (!FitsProgram(node)) continue;
        ++served;
        ASSERT_TRUE(Agrees(node, 0)) << NameOf(from) << " to " << NameOf(to);
      }
    }
  }
  EXPECT_GT(served, 260);
}

TEST_P(KernelTest, EveryHalfWidensAndRoundsExactly) {
  SKIP_VENDORS("vendors are given no cast");
  for (const ElementType type : {kF16, kBf16}) {
    // Not the denormals of bf16, which a Run flushes.
    Tensor halves = Tensor::Allocate(type, {1 << 16}).value();
    std::vector<double> between;
    for (int bits = 0; bits < 1 << 16; ++bits) {
      static_cast<uint16_t*>(halves.mutable_data())[bits] =
          type == kBf16 && (bits & 0x7f80) == 0 ? 0 : bits;
      if (bits > 0 && (type == kF16 || (bits & 0x7f00) != 0))
        between.push_back((RealAt(halves, bits) + RealAt(halves, bits - 1)) / 2);
    }
    EXPECT_TRUE(Agrees({op::Cast{kF32}, {halves}}, 0));
    EXPECT_TRUE(Agrees({op::Cast{type}, {F32({std::ssize(between)}, between)}}, 0));
  }
}

TEST_P(KernelTest, ArithmeticAgreesInAllTypes) {
  SKIP_VENDORS("vendors are given no arithmetic");
  int served = 0;
  for (const ElementType type : kEveryType) {
    const double tolerance = type == kBf16 ? 1e-2 : type == kF16 ? 1e-3 : 1e-5;
    for (int kind = 0; kind <= static_cast<int>(op::BinaryKind::kLessOrEqual); ++kind) {
      const Shape shape = AnyShape(random_);
      Shape other = shape;
      for (int64_t& dim : other) dim = random_.Chance() ? dim : 1;
      const op::Binary binary = {static_cast<op::BinaryKind>(kind)};
      const KernelCase node = {
          binary,
          {AnyValues(random_, type, shape, true), AnyValues(random_, type, other, true, true)}};
      if (!FitsProgram(node)) continue;
      ++served;
      ASSERT_TRUE(Agrees(node, tolerance)) << NameOf(binary.kind) << " of " << NameOf(type);
    }
    for (int kind = 1; kind <= static_cast<int>(op::UnaryKind::kNot); ++kind) {
      const op::Unary unary = {{static_cast<op::UnaryKind>(kind), 0.5F, 3}};
      const KernelCase node = {unary, {AnyValues(random_, type, {random_.Int(50, 150)}, true)}};
      if (!FitsProgram(node)) continue;
      ++served;
      ASSERT_TRUE(Agrees(node, std::max(tolerance, 1e-4)))
          << NameOf(unary.function.kind) << " of " << NameOf(type);
    }
    ASSERT_TRUE(Agrees({op::Select{},
                        {AnyValues(random_, kBool, {5, 1, 1100}),
                         AnyValues(random_, type, {5, 3, 1}), AnyValues(random_, type, {3, 1100})}},
                       0));
  }
  EXPECT_GT(served, 300);
}

TEST_P(KernelTest, PixelsOfBytesBecomePlanesAndBack) {
  SKIP_VENDORS("vendors are given no copy");
  for (int round = 0; round < 40; ++round) {
    const int64_t planes = random_.Int(2, 5);
    const int64_t pixels = random_.Int(1, round % 4 == 0 ? 20000 : 200);
    for (const Shape& shape : {Shape{2, planes, pixels}, Shape{2, pixels, planes}})
      ASSERT_TRUE(Agrees({op::Transpose{{0, 2, 1}}, {AnyValues(random_, kU8, shape)}}, 0));
  }
}

TEST_P(KernelTest, CopiesAgreeForEveryElementSize) {
  SKIP_VENDORS("vendors are given no copy");
  for (int round = 0; round < 150; ++round) {
    const ElementType type = random_.Pick({kU8, kF16, kF32, kI64});
    Shape shape = AnyShape(random_);
    if (round % 4 == 0) shape = {2, random_.Int(1, 70), random_.Int(1, 150)};
    const Tensor x = AnyValues(random_, type, shape);
    Ints perm = IdentityPermutation(shape.rank());
    Ints starts;
    Ints ends;
    Ints steps;
    Ints repeats;
    Ints pads = Ints::Filled(2 * shape.size(), 0);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      std::swap(perm[axis], perm[random_.Int(0, axis)]);
      steps.push_back(random_.Pick({1, 1, 2, -1, -3}));
      starts.push_back(random_.Int(0, shape[axis] - 1));
      ends.push_back(1000 * steps.back());
      repeats.push_back(random_.Int(1, 2));
      const int most = axis == round % shape.rank() ? 40 : 3;
      for (const int at : {axis, axis + shape.rank()})
        pads[at] = random_.Chance() ? random_.Int(shape[axis] > 2 ? -1 : 0, most) : 0;
    }
    ASSERT_TRUE(Agrees({op::Transpose{perm}, {x}}, 0)) << ToString(perm);
    ASSERT_TRUE(
        Agrees({op::Slice{}, {x, ListOf(starts), ListOf(ends), {}, ListOf(steps)}, 0b11110}, 0));
    ASSERT_TRUE(Agrees({op::Tile{}, {x, ListOf(repeats)}, 0b10}, 0));
    const op::Pad pad = {static_cast<op::PadMode>(round % 5)};
    ASSERT_TRUE(Agrees({pad, {x, ListOf(pads), AnyValues(random_, type, {})}, 0b10}, 0))
        << ToString(pads);
    const int64_t axis = random_.Int(0, shape.rank() - 1);
    Shape thin = shape;
    thin[axis] = 1;
    ASSERT_TRUE(Agrees({op::Expand{}, {AnyValues(random_, type, thin), ListOf(shape)}, 0b10}, 0));
    ASSERT_TRUE(Agrees({op::Concat{axis}, {x, AnyValues(random_, type, thin), x}}, 0));
  }
}

TEST_P(KernelTest, GathersAndScattersAgree) {
  SKIP_VENDORS("vendors are given no indexing");
  for (int round = 0; round < 60; ++round) {
    const ElementType type = random_.Pick({kU8, kF32, kI64});
    const Shape shape = AnyShape(random_);
    const Tensor x = AnyValues(random_, type, shape);
    const int64_t axis = random_.Int(0, shape.rank() - 1);
    const auto mode = static_cast<op::ScatterMode>(round % 5);
    const Tensor elements = IndicesBelow(random_, shape, shape[axis]);
    const Tensor rows = IndicesBelow(random_, {7, 1}, shape[0]);
    Shape updates = shape;
    updates[0] = 7;
    ASSERT_TRUE(Agrees({op::Gather{axis}, {x, IndicesBelow(random_, {2, 9}, shape[axis])}}, 0));
    ASSERT_TRUE(Agrees({op::GatherElements{axis}, {x, elements}}, 0));
    ASSERT_TRUE(Agrees({op::GatherNd{}, {x, rows}}, 0));
    ASSERT_TRUE(Agrees({op::ScatterElements{axis, mode}, {x, elements, x}}, 0));
    ASSERT_TRUE(Agrees({op::ScatterNd{mode}, {x, rows, AnyValues(random_, type, updates)}}, 0));
  }
}

TEST_P(KernelTest, LinesAgreeAlongAnyAxis) {
  SKIP_VENDORS("vendors are given no reduction");
  for (int round = 0; round < 80; ++round) {
    const Shape shape = round % 10 == 0 ? Shape{2, 3000} : AnyShape(random_);
    const int64_t axis = random_.Int(0, shape.rank() - 1);
    const ElementType type = random_.Pick({kF32, kI32, kI64});
    const Tensor x = AnyValues(random_, type, shape, true);
    const Tensor tame = random_.Uniform(shape, 0.9F, 1.1F);
    const bool flags[] = {random_.Chance(), random_.Chance(), random_.Chance()};
    ASSERT_TRUE(Agrees({op::ArgReduce{axis, flags[0], true, flags[1], flags[2]}, {x}}, 0));
    ASSERT_TRUE(Agrees({op::CumSum{flags[0], flags[1]}, {x, I64({}, {axis})}, 0b10}));
    const op::Reduce reduce = {random_.Pick({op::ReduceKind::kSum, op::ReduceKind::kMax,
                                             op::ReduceKind::kMin, op::ReduceKind::kProduct})};
    ASSERT_TRUE(
        Agrees({reduce, {type == kF32 ? tame : x, ListOf({axis})}, 0b10}, type == kF32 ? 1e-5 : 0));
    ASSERT_TRUE(Agrees({op::Reduce{op::ReduceKind::kMin},
                        {AnyValues(random_, kBool, shape), ListOf({axis})},
                        0b10}));
    ASSERT_TRUE(Agrees({op::Softmax{axis, flags[0]}, {random_.Uniform(shape, -9, 9)}}));
    if (type == kI64) continue;
    ASSERT_TRUE(Agrees({op::TopK{axis, flags[0]},
                        {x, ListOf({random_.Int(1, std::min<int64_t>(shape[axis], 40))})},
                        0b10},
                       0));
  }
}

TEST_P(KernelTest, FourierTransformsAgreeForEveryRadix) {
  SKIP_VENDORS("vendors are given no transform");
  for (const int64_t length : {1, 2, 3, 8, 20, 49, 61, 400, 512}) {
    const Tensor x = random_.Uniform({3, length, random_.Int(1, 4), 2});
    ASSERT_TRUE(Agrees({op::Fourier{random_.Chance()}, {x, I64({}, {1})}, 0b10}, 1e-6, 1e-12))
        << length;
  }
}

TEST_P(KernelTest, RotationsAgree) {
  SKIP_VENDORS("vendors are given no rotation");
  for (int round = 0; round < 40; ++round) {
    const int64_t pairs = random_.Int(1, 40);
    const int64_t rest = random_.Pick({0, 0, 5});
    const Shape shape = {random_.Int(1, 3), random_.Int(1, 9), random_.Int(1, 4), 2 * pairs + rest};
    Shape table = shape;
    for (int64_t& dim : table) dim = random_.Chance() ? dim : 1;
    table.back() = pairs;
    ASSERT_TRUE(Agrees({op::Rotary{rest > 0 ? 2 * pairs : 0, round % 2 == 0},
                        {random_.Uniform(shape), random_.Uniform(table), random_.Uniform(table)}},
                       1e-6, 1e-6))
        << round;
  }
}

TEST_P(KernelTest, OverlappingBlocksAgree) {
  SKIP_VENDORS("vendors are given no Col2Im");
  for (int round = 0; round < 60; ++round) {
    op::OverlapAdd op;
    Ints image;
    Ints block;
    int64_t places = 1;
    for (int64_t axis = round % 3; axis >= 0; --axis) {
      block.push_back(random_.Int(1, 3));
      op.strides.push_back(random_.Pick({1, 1, 2, 30}));
      op.dilations.push_back(random_.Int(1, 2));
      op.pads_begin.push_back(random_.Int(0, 6));
      op.pads_end.push_back(random_.Int(4, 6));
      image.push_back(random_.Int(1, axis == 0 ? 40 : 5));
      const int64_t room = image.back() + op.pads_begin.back() + op.pads_end.back() -
                           (block.back() - 1) * op.dilations.back();
      places *= CeilDiv(room, op.strides.back());
    }
    ASSERT_TRUE(Agrees(
        {op, {random_.Uniform({2, 2 * Count(block), places}), ListOf(image), ListOf(block)}, 0b110},
        1e-6, 1e-5))
        << round;
  }
}

TEST_P(KernelTest, GridSamplesAgree) {
  SKIP_VENDORS("vendors are given no sampling");
  for (int round = 0; round < 36; ++round) {
    const op::GridSample op = {static_cast<op::Interpolation>(round % 3),
                               static_cast<op::GridPadding>(round / 3 % 3), round / 9 % 2 == 0};
    const int64_t channels = random_.Int(1, 20);
    const Tensor x =
        random_.Uniform(round < 18 ? Shape{2, 5, 7, channels} : Shape{2, 3, 4, 5, channels});
    const Tensor grid =
        random_.Uniform(round < 18 ? Shape{2, 6, 6, 2} : Shape{2, 2, 3, 4, 3}, -1.4F, 1.4F);
    // The weights are rounded, and the values are at most 1.
    ASSERT_TRUE(Agrees({op, {x, grid}}, 1e-5, 1e-6)) << round;
  }
}

}  // namespace
}  // namespace infer::test
