// tiles NAME...: checks the NEON tiles against plain sums, and that this CPU has just the named
// ones. It needs no library, so that it is quick to cross-build.

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "kernels/native/low_precision/convert_simd.h"
#include "kernels/native/low_precision/micro_kernels.h"

namespace infer::test {
namespace {

struct Bf16 {
  uint16_t bits = 0;

  Bf16() = default;
  explicit Bf16(int value) : bits(std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16) {}
};

// Whole numbers of T within `reach`, so that every sum is exact. The depth counts dwords.
template <typename T, typename Sum>
bool Agrees(const simd::MicroKernels& tiles, int reach, int64_t rows, int64_t columns,
            int64_t depth) {
  constexpr int64_t kEach = sizeof(uint32_t) / sizeof(T);
  constexpr int64_t kStride = 70;
  std::mt19937 random(rows * 1000 + columns * 10 + depth);
  const auto draw = [&](int64_t count) {
    std::vector<int> values(count);
    for (int& value : values) value = static_cast<int>(random() % (2 * reach)) - reach;
    return values;
  };
  // Two segments with a gap, which no sum may read.
  const int64_t segments[] = {0, depth + 1};
  const int64_t a_stride = 2 * depth + 2;
  const int64_t group_size = 2 * depth * simd::kGroup;
  const std::vector<int> a = draw(rows * a_stride * kEach);
  const std::vector<int> b = draw((columns + simd::kGroup - 1) / simd::kGroup * group_size * kEach);
  const std::vector<int> start = draw(rows * kStride);
  const std::vector<T> left(a.begin(), a.end());
  const std::vector<T> right(b.begin(), b.end());
  std::vector<Sum> c(start.begin(), start.end());
  const simd::Product product = {
      .rows = rows,
      .columns = columns,
      .depth = depth,
      .a = reinterpret_cast<const float*>(left.data()),
      .a_stride = a_stride,
      .segments = segments,
      .segment_count = 2,
      .b = RightSide::OfFloats(reinterpret_cast<const float*>(right.data()), simd::kGroup,
                               group_size),
      .c = reinterpret_cast<float*>(c.data()),
      .c_stride = kStride,
      .accumulates = true};
  columns > simd::kGroup ? tiles.multiply_row(product) : tiles.multiply(product, nullptr);
  for (int64_t i = 0; i < rows * kStride; ++i) {
    const int64_t column = i % kStride;
    int sum = start[i];
    for (int64_t k = 0; column < columns && k < 2 * depth * kEach; ++k) {
      const int64_t step = k / kEach;
      sum +=
          a[(i / kStride * a_stride + segments[step / depth] + step % depth) * kEach + k % kEach] *
          b[(column / simd::kGroup * group_size + step * simd::kGroup + column % simd::kGroup) *
                kEach +
            k % kEach];
    }
    if (c[i] != static_cast<Sum>(sum)) return false;
  }
  return true;
}

template <typename T, typename Sum>
std::string Check(const char* name, const simd::MicroKernels* tiles, int reach) {
  if (tiles == nullptr) return "";
  bool agrees = true;
  for (const int64_t depth : {1, 2, 3, 4, 7, 18}) {
    for (int64_t rows = 1; rows <= 13; ++rows) {
      for (const int64_t columns : {1, 6, 16})
        agrees &= Agrees<T, Sum>(*tiles, reach, rows, columns, depth);
    }
    agrees &= Agrees<T, Sum>(*tiles, reach, 1, 67, depth);
  }
  return std::string(agrees ? " " : " WRONG:") + name;
}

// Five pixels of 20 channels, with two taps.
bool MultipliesByChannel() {
  constexpr int64_t kChannels = 20;
  std::mt19937 random;
  std::vector<int8_t> a(kChannels * 4 * 8);
  std::vector<int8_t> b(simd::kGroup * 4 * 2 * 2);
  for (std::vector<int8_t>* side : {&a, &b})
    std::ranges::generate(*side, [&] { return static_cast<int8_t>(random()); });
  const int64_t offsets[] = {0, kChannels, 2 * kChannels, 3 * kChannels, 4 * kChannels};
  std::vector<int32_t> c(5 * kChannels);
  simd::ChannelRoutineFor(
      Isa::kNeon, kInt8x4)({.rows = 5,
                            .columns = kChannels,
                            .depth = 1,
                            .a = reinterpret_cast<const float*>(a.data()),
                            .a_rows = offsets,
                            .segments = offsets,
                            .segment_count = 2,
                            .b = RightSide::OfFloats(reinterpret_cast<const float*>(b.data()),
                                                     simd::kGroup, 2 * simd::kGroup),
                            .c = reinterpret_cast<float*>(c.data()),
                            .c_stride = kChannels});
  for (int64_t i = 0; i < std::ssize(c); ++i) {
    const int64_t column = i % kChannels;
    for (int64_t k = 0; k < 8; ++k) {
      const int64_t step = column / simd::kGroup * 2 + k / 4;
      c[i] -= a[4 * (i + k / 4 * kChannels) + k % 4] *
              b[4 * (step * simd::kGroup + column % simd::kGroup) + k % 4];
    }
  }
  return std::ranges::count(c, 0) == std::ssize(c);
}

bool RoundsToBf16() {
  const float reals[] = {1, 1.00390625F, 1.01171875F, -1.005F, 3e38F};
  const uint16_t nearest[] = {0x3f80, 0x3f80, 0x3f82, 0xbf81, 0x7f62};
  uint16_t rounded[std::size(reals)] = {};
  simd::ConvertRoutineFor(Isa::kNeon)({.columns = std::ssize(reals),
                                       .in = {simd::Format::kF32, reals},
                                       .out = {simd::Format::kBf16, rounded}});
  return std::ranges::equal(rounded, nearest);
}

}  // namespace
}  // namespace infer::test

int main(int argc, char** argv) {
  namespace simd = infer::simd;
  using infer::test::Check;
  const infer::Cpu cpu = infer::Cpu::CappedAt(infer::Isa::kNeon);
  const std::string found =
      Check<float, float>("f32", &simd::F32MicroKernelsFor(cpu.isa), 100) +
      Check<int16_t, int32_t>("int16", &simd::Int16MicroKernelsFor(cpu.isa), 2000) +
      Check<int8_t, int32_t>(cpu.i8mm ? "i8mm" : "dot", simd::Int8MicroKernelsFor(cpu), 128) +
      Check<infer::test::Bf16, float>("bf16", simd::Bf16MicroKernelsFor(cpu), 100);
  std::string wanted;
  for (int i = 1; i < argc; ++i) wanted += std::string(" ") + argv[i];
  std::printf("tiles:%s\n", found.c_str());
  return found == wanted && infer::test::RoundsToBf16() &&
                 (!cpu.vnni || infer::test::MultipliesByChannel())
             ? 0
             : 1;
}
