// voice_activity MODEL WAV: prints when somebody speaks, by Silero VAD (version 5 or later), one
// chunk of 32 ms at a time. The network's state is carried from each chunk to the next.

#include <sndfile.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>
#include <numeric>
#include <vector>

#include "check.h"
#include "infer/infer.h"
#include "tests/support/allocation_counter.h"

namespace {

constexpr double kChunkSeconds = 0.032;

class Detector {
 public:
  Detector(const infer::Model& model, int rate)
      : chunk_(rate * 32 / 1000),
        context_(chunk_ / 8),
        session_(Check(infer::Session::Create(
            model, {.shapes = {{{"input", {1, context_ + chunk_}}, {"state", {2, 1, 128}}}},
                    .carry = {{.output = "stateN", .input = "state"}},
                    .realtime = true}))),
        window_(Check(session_.Input<float>("input"))) {
    Check(session_.Feed("sr", int64_t{rate}));
    std::ranges::fill(window_, 0.0F);
  }

  // Where the next samples go.
  std::span<float> chunk() const { return window_.last(chunk_); }

  float ProbabilityOfSpeech() {
    Check(session_.Run());
    // The network also sees the end of the chunk before.
    std::ranges::copy(window_.last(context_), window_.begin());
    return Check(session_.Output<float>("output"))[0];
  }

 private:
  int chunk_;
  int context_;
  infer::Session session_;
  std::span<float> window_;
};

// Speech ends at a lower level than it starts at, so that a wavering score does not split it.
void PrintSpeech(const std::vector<float>& probabilities) {
  const auto seconds = [&](auto at) {
    return static_cast<double>(at - probabilities.begin()) * kChunkSeconds;
  };
  for (auto end = probabilities.begin();;) {
    const auto start = std::find_if(end, probabilities.end(), [](float p) { return p >= 0.5F; });
    if (start == probabilities.end()) return;
    end = std::find_if(start, probabilities.end(), [](float p) { return p < 0.35F; });
    std::printf("speech from %.2f s to %.2f s\n", seconds(start), seconds(end));
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) Fail("usage: voice_activity MODEL WAV");
  SF_INFO format{};
  const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file(sf_open(argv[2], SFM_READ, &format),
                                                         sf_close);
  if (file == nullptr) Fail(std::string(argv[2]) + ": " + sf_strerror(nullptr));
  if (format.samplerate != 8000 && format.samplerate != 16000) {
    Fail("the recording is at " + std::to_string(format.samplerate) +
         " Hz; expected 8000 or 16000");
  }
  Detector detector(Check(infer::Model::Load(argv[1])), format.samplerate);

  const std::span<float> chunk = detector.chunk();
  std::vector<float> frames(chunk.size() * format.channels);
  std::vector<float> probabilities;
  int64_t allocations = 0;
  std::chrono::duration<double, std::micro> taken{};
  while (sf_readf_float(file.get(), frames.data(), std::ssize(chunk)) == std::ssize(chunk)) {
    for (auto frame = frames.begin(); float& sample : chunk) {
      sample = std::accumulate(frame, frame + format.channels, 0.0F) /
               static_cast<float>(format.channels);
      frame += format.channels;
    }
    const infer::test::AllocationCounter counter;
    const auto start = std::chrono::steady_clock::now();
    const float probability = detector.ProbabilityOfSpeech();
    taken += std::chrono::steady_clock::now() - start;
    allocations += counter.count();
    probabilities.push_back(probability);
  }
  PrintSpeech(probabilities);
  std::printf("%zu chunks, %.0f microseconds each, %d allocations\n", probabilities.size(),
              taken.count() / std::max(1.0, static_cast<double>(probabilities.size())),
              static_cast<int>(allocations));
}
