// digits MODEL: reads ten small drawings with the network that train.py made, and times a call.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <string_view>

#include "check.h"
#include "infer/infer.h"

namespace {

constexpr size_t kSide = 8;
constexpr size_t kPitch = kSide + 1;
constexpr std::string_view kInks = " .+#";
constexpr std::string_view kDrawings[kSide] = {
    "  .##.  |   .#+  |  +##.  |  +##+  |   .#.  | .####+ |   +#.  |  +####.|  .##+  |  +##+  ",
    "  #++#  |   +##  | .#.+#  | .+ .#. |   #+   | .#.    |  .#+   |  ...+# |  #..#. | .#..#. ",
    " .#  #. |  +###  |    .#  |    +#  |  +#  + | .#+.   |  +#    |     #+ |  #++#  | .#..#+ ",
    " .#  ++ | .++##  |    +#  |   ##.  | .#. +# | .####. |  ##+.  |  .++##.|  .##.  |  +###+ ",
    " .#  ++ |    ##  |   .#.  |    +#. | +#++#+ |     #+ |  ##+#+ |  +###+ |  +##+  |     ++ ",
    " .#  #. |    ##  |  .#+   |     ++ | .++##. |     ++ |  #+  #.|   +#   |  #..#. |     ++ ",
    "  #++#  |    ##  |  ##+++ |  +..#+ |    #+  |  +.+#. |  +#.+#.|   #+   |  #..#. |  ...#+ ",
    "  .##.  |   .##. |  +####.|  +##+  |   .#.  |  ###.  |   +##+ |  .#    |  .##+  |  +##+  ",
};

std::array<float, kSide * kSide> PixelsOf(size_t drawing) {
  std::array<float, kSide * kSide> pixels{};
  for (size_t i = 0; i < pixels.size(); ++i) {
    const char ink = kDrawings[i / kSide][drawing * kPitch + i % kSide];
    pixels[i] = static_cast<float>(kInks.find(ink)) / (kInks.size() - 1);
  }
  return pixels;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) Fail("usage: digits MODEL");
  const infer::Model model = Check(infer::Model::Load(argv[1]));
  infer::Session session = Check(infer::Session::Create(model));
  const auto classify = [&](std::span<const float> pixels) {
    Check(session.Feed("pixels", pixels));
    Check(session.Run());
    return Check(session.Output<float>("probabilities"));
  };

  for (const std::string_view row : kDrawings) std::puts(std::string(row).c_str());
  for (size_t drawing = 0; drawing < 10; ++drawing) {
    const std::span<const float> probabilities = classify(PixelsOf(drawing));
    const auto best = std::ranges::max_element(probabilities);
    std::printf(" %td %3.0f%%  ", best - probabilities.begin(), *best * 100);
  }

  constexpr int kCalls = 20'000;
  const auto pixels = PixelsOf(0);
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < kCalls; ++call) classify(pixels);
  const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
  std::printf("\n\n%.2f microseconds for Feed, Run and Output\n", taken.count() / kCalls);
}
