#include "kernels/reference/text/hashes.h"

#include <algorithm>
#include <bit>

namespace infer::reference {
namespace {

// Takes up to eight bytes off the front, the first as the lowest.
uint64_t TakeWord(std::string_view& bytes) {
  const size_t size = std::min<size_t>(bytes.size(), 8);
  uint64_t word = 0;
  std::copy_n(bytes.data(), size, reinterpret_cast<char*>(&word));
  bytes.remove_prefix(size);
  return word;
}

}  // namespace

uint64_t MurmurHash64(std::string_view bytes, uint64_t seed) {
  constexpr uint64_t kFactor = 0xc6a4a7935bd1e995;
  const auto fold = [](uint64_t word) { return word ^ word >> 47; };
  uint64_t hash = seed ^ bytes.size() * kFactor;
  while (bytes.size() >= 8) hash = (hash ^ fold(TakeWord(bytes) * kFactor) * kFactor) * kFactor;
  if (!bytes.empty()) hash = (hash ^ TakeWord(bytes)) * kFactor;
  return fold(fold(hash) * kFactor);
}

uint64_t SipHash24(std::string_view bytes, const std::array<uint64_t, 2>& key) {
  uint64_t v[] = {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
                  key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573};
  const auto rounds = [&](int count) {
    const auto mix = [&](int sum, int turned, int bits) {
      v[sum] += v[turned];
      v[turned] = std::rotl(v[turned], bits) ^ v[sum];
    };
    for (; count > 0; --count) {
      mix(0, 1, 13);
      v[0] = std::rotl(v[0], 32);
      mix(2, 3, 16);
      mix(0, 3, 21);
      mix(2, 1, 17);
      v[2] = std::rotl(v[2], 32);
    }
  };
  const auto absorb = [&](uint64_t word) {
    v[3] ^= word;
    rounds(2);
    v[0] ^= word;
  };
  const uint64_t length = uint64_t{bytes.size()} << 56;
  while (bytes.size() >= 8) absorb(TakeWord(bytes));
  absorb(TakeWord(bytes) | length);
  v[2] ^= 0xff;
  rounds(4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}

}  // namespace infer::reference
