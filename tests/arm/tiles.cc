// tiles NAME...: checks the NEON tiles against plain sums, and that this CPU has just the named
// ones. It needs no library, so that it is quick to cross-build.

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "kernels/native/attention/key_span_simd.h"
#include "kernels/native/low_precision/convert_simd.h"
#include "kernels/native/low_precision/micro_kernels.h"
#include "kernels/native/product/block_dot_simd.h"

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

// Five panels of one block, whose scales are 1.
bool MultipliesCodes(const Cpu& cpu, int bits, int64_t rows) {
  const Packing packing = {bits == 4 ? Packing::Element::kU4 : Packing::Element::kU8, 32 / bits,
                           bits};
  const simd::BlockDotRoutines& routines = *simd::BlockDotRoutinesFor(cpu, packing);
  constexpr int64_t kColumns = 80;
  const int64_t dwords = packing.Bytes(bits, 16) / 4;
  std::mt19937 engine;
  std::vector<uint32_t> panels(5 * dwords);
  for (int64_t i = 0; i < std::ssize(panels); ++i)
    panels[i] = i % dwords < dwords - 16 ? engine() : std::bit_cast<uint32_t>(1.0F);
  std::vector<float> x(rows * 32);
  for (size_t i = 0; i < x.size(); ++i)
    x[i] = i % 32 == 0 ? 127 : static_cast<float>(engine() % 255) - 127;
  std::vector<simd::RoundedBlock> blocks(rows);
  for (int64_t row = 0; row < rows; ++row) routines.round(packing, &x[row * 32], 32, &blocks[row]);
  std::vector<float> sums(rows * kColumns);
  routines.multiply({&packing, reinterpret_cast<std::byte*>(panels.data()), dwords * 4,
                     blocks.data(), rows, 1, kColumns, sums.data(), kColumns});
  for (int64_t at = 0; at < std::ssize(sums); ++at) {
    for (int64_t k = 0, column = at % kColumns; k < 32; ++k) {
      const uint32_t dword = panels[column / 16 * dwords + k * bits / 32 * 16 + column % 16];
      const int code =
          static_cast<int>(dword >> (k * bits % 32) & ((1U << bits) - 1)) - (1 << (bits - 1));
      sums[at] -= x[at / kColumns * 32 + k] * static_cast<float>(code);
    }
  }
  return std::ranges::count(sums, 0) == std::ssize(sums);
}

// Key 5 of 7 takes all the weight.
bool AttendsToASpan() {
  constexpr int64_t kSize = 8;
  std::vector<float> lines(7 * kSize, 1);
  std::fill_n(&lines[5 * kSize], kSize, 30.0F);
  std::vector<float> scores(simd::KeySpan::kMostRows * simd::KeySpan::kMostKeys);
  float partial[kSize + simd::KeySpan::kExtras];
  const simd::KeySpan::Tile tile = {1, {lines.data()}, {partial}, {}, lines.data(), lines.data()};
  const simd::KeySpanRoutines& routines = *simd::KeySpanRoutinesFor(Isa::kNeon, false);
  routines.attend({&tile, 1, scores.data(), 7, kSize, kSize, kSize, kSize});
  float out[kSize];
  routines.join(partial, 1, 0, kSize, false, out);
  return std::ranges::count(out, 30) == kSize;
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
  for (const int bits : {4, 8}) {
    for (const int64_t rows : {1, 7}) {
      if (cpu.vnni && !infer::test::MultipliesCodes(cpu, bits, rows)) return 1;
    }
  }
  return found == wanted && infer::test::RoundsToBf16() && infer::test::AttendsToASpan() &&
                 (!cpu.vnni || infer::test::MultipliesByChannel())
             ? 0
             : 1;
}
