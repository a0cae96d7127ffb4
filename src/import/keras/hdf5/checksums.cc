#include "import/keras/hdf5/checksums.h"

#include <array>
#include <bit>

namespace infer::keras::hdf5 {

uint32_t Lookup3(std::string_view bytes) {
  std::array<uint32_t, 3> state;
  state.fill(0xdeadbeef + static_cast<uint32_t>(bytes.size()));
  if (bytes.empty()) return state[2];
  while (true) {
    std::array<uint32_t, 3> words = {};
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(words.data()), sizeof words));
    for (int i = 0; i < 3; ++i) state[i] += words[i];
    if (bytes.empty()) break;
    for (int i = 0; const int turn : {4, 6, 8, 16, 19, 4}) {
      uint32_t& before = state[(i + 2) % 3];
      state[i % 3] = (state[i % 3] - before) ^ std::rotl(before, turn);
      before += state[++i % 3];
    }
  }
  for (int i = 1; const int turn : {14, 11, 25, 16, 4, 14, 24}) {
    const uint32_t before = state[i % 3];
    uint32_t& word = state[++i % 3];
    word = (word ^ before) - std::rotl(before, turn);
  }
  return state[2];
}

uint32_t Fletcher32(std::string_view bytes) {
  // A sum that is a multiple of 65535, but not zero, is kept as 65535.
  const auto fold = [](uint32_t sum) { return (sum & 0xffff) + (sum >> 16); };
  const auto byte = [&](size_t i) { return i < bytes.size() ? static_cast<uint8_t>(bytes[i]) : 0; };
  uint32_t low = 0;
  uint32_t high = 0;
  for (size_t i = 0; i < bytes.size(); i += 2) {
    low = fold(low + (byte(i) << 8 | byte(i + 1)));
    high = fold(high + low);
  }
  return high << 16 | low;
}

}  // namespace infer::keras::hdf5
