// Streams audio, and replaces a running policy, with libinfer and with ONNX Runtime on one thread.
//   realtime stream MODEL ROUNDS SECONDS
//   realtime replace MODEL OTHER_MODEL COUNT
// It prints one JSON object for each row of results, and fails if the two disagree.

#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <functional>
#include <memory>
#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "infer/infer.h"

namespace {

using Clock = std::chrono::steady_clock;
using Floats = std::vector<float>;

constexpr int64_t kLargestBlock = 512;

void Check(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}
template <typename T>
T Check(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double Quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<size_t>(share * static_cast<double>(values.size() - 1))];
}

// Of memory that no file backs.
double ResidentBytes() {
  double size = 0;
  double resident = 0;
  double shared = 0;
  std::ifstream("/proc/self/statm") >> size >> resident >> shared;
  return (resident - shared) * 4096;
}

bool AreClose(std::span<const float> a, std::span<const float> b) {
  return std::ranges::equal(a, b, [](float x, float y) { return std::abs(x - y) < 1e-4F; });
}

// With its buffers bound once. Each output past the first is the next value of that input.
class Peer {
 public:
  Peer(const std::string& path, const infer::Model& ports, const infer::Shape& x_shape,
       size_t y_size)
      : session_(Environment(), path.c_str(), OneThread()), x_(Count(x_shape)), y_(y_size) {
    infer::Shape y_shape = *ports.outputs()[0].shape;
    y_shape.back() = static_cast<int64_t>(y_size);
    for (int side = 0; side < 2; ++side) {
      bindings_[side].BindInput(ports.inputs()[0].name.c_str(), Over(x_, x_shape));
      bindings_[side].BindOutput(ports.outputs()[0].name.c_str(), Over(y_, y_shape));
    }
    for (size_t i = 1; i < ports.inputs().size(); ++i) {
      const infer::Shape& shape = *ports.inputs()[i].shape;
      for (int side = 0; side < 2; ++side) {
        const Ort::Value state = Over(states_.emplace_back(Count(shape)), shape);
        bindings_[side].BindInput(ports.inputs()[i].name.c_str(), state);
        bindings_[1 - side].BindOutput(ports.outputs()[i].name.c_str(), state);
      }
    }
  }

  void Process(std::span<const float> x, float* y) {
    std::ranges::copy(x, x_.begin());
    session_.Run(options_, bindings_[side_ ^= 1]);
    std::ranges::copy(y_, y);
  }

 private:
  static Ort::Env& Environment() {
    static Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
    environment.DisableTelemetryEvents();
    return environment;
  }
  static Ort::SessionOptions OneThread() {
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(1);
    return options;
  }
  static size_t Count(const infer::Shape& shape) {
    size_t count = 1;
    for (const int64_t dim : shape) count *= dim;
    return count;
  }
  static Ort::Value Over(Floats& values, const infer::Shape& shape) {
    return Ort::Value::CreateTensor(
        Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault), values.data(),
        values.size(), shape.data(), shape.size());
  }

  Ort::Session session_;
  Ort::RunOptions options_;
  Ort::IoBinding bindings_[2] = {Ort::IoBinding(session_), Ort::IoBinding(session_)};
  int side_ = 0;
  Floats x_;
  Floats y_;
  std::vector<Floats> states_;
};

void Process(infer::Session& session, std::span<const float> x, float* y) {
  Check(session.Feed(0, x));
  Check(session.Run());
  std::ranges::copy(Check(session.Output<float>(0)), y);
}

Floats Noise(size_t count) {
  std::mt19937 engine(1);
  std::uniform_real_distribution<float> noise(-1, 1);
  Floats values(count);
  for (float& value : values) value = noise(engine);
  return values;
}

// The median seconds of a call.
double TimeOf(const std::function<void()>& call, double seconds) {
  std::vector<double> times;
  for (const auto start = Clock::now(); times.empty() || SecondsSince(start) < seconds;) {
    const auto before = Clock::now();
    call();
    times.push_back(SecondsSince(before));
  }
  return Quantile(times, 0.5);
}

void Stream(const std::string& path, int rounds, double seconds) {
  const infer::Model model = Check(infer::Model::Load(path));
  infer::SessionOptions options = {.realtime = true, .max_shapes = {{0, {1, 1, kLargestBlock}}}};
  for (size_t i = 1; i < model.inputs().size(); ++i) options.carry.push_back({i, i});
  const double resident = ResidentBytes();
  const auto start = Clock::now();
  infer::Session session = Check(infer::Session::Create(model, options));
  const double create_seconds = SecondsSince(start);
  std::printf(R"({"create": %g, "bytes": %g})"
              "\n",
              create_seconds, ResidentBytes() - resident);

  const Floats x = Noise(8 * kLargestBlock);
  Floats y[2] = {x, x};
  for (const size_t block : {1, 64, 512}) {
    Peer peer(path, model, {1, 1, block}, block);
    session.ResetState();
    const std::function<void()> passes[] = {
        [&] {
          for (size_t at = 0; at < x.size(); at += block)
            Process(session, std::span(x).subspan(at, block), &y[0][at]);
        },
        [&] {
          for (size_t at = 0; at < x.size(); at += block)
            peer.Process(std::span(x).subspan(at, block), &y[1][at]);
        }};
    for (const auto& pass : passes) pass();
    if (!AreClose(y[0], y[1])) throw std::runtime_error("the outputs differ");
    std::vector<double> times[2];
    for (int turn = 0; turn < 2 * rounds; ++turn)
      times[turn % 2].push_back(TimeOf(passes[turn % 2], seconds));
    const double share = static_cast<double>(block) / static_cast<double>(x.size());
    std::printf(R"({"block": %zu, "ours": %g, "peer": %g})"
                "\n",
                block, Quantile(times[0], 0.5) * share, Quantile(times[1], 0.5) * share);
  }
}

// Runs at 1 kHz while another thread publishes `count` models, one every few ticks.
void TimeLoop(const char* who, int count, std::span<const Floats> answers,
              const std::function<void(float*)>& run, const std::function<void(int)>& publish) {
  std::atomic<bool> done = false;
  const std::jthread trainer([&] {
    for (int i = 1; i <= count; ++i) {
      publish(i % 2);
      std::this_thread::sleep_for(std::chrono::milliseconds(3));
    }
    done = true;
  });
  std::vector<double> times;
  Floats y = answers[0];
  for (auto next = Clock::now(); !done;) {
    std::this_thread::sleep_until(next += std::chrono::milliseconds(1));
    const auto start = Clock::now();
    run(y.data());
    times.push_back(SecondsSince(start));
    if (!AreClose(y, answers[0]) && !AreClose(y, answers[1]))
      throw std::runtime_error("a result is that of neither model");
  }
  std::printf(R"({"who": "%s", "runs": %zu, "p50": %g, "p99.9": %g, "worst": %g})"
              "\n",
              who, times.size(), Quantile(times, 0.5), Quantile(times, 0.999), Quantile(times, 1));
}

void Replace(const std::string (&paths)[2], int count) {
  const infer::Model first = Check(infer::Model::Load(paths[0]));
  const infer::Shape shape = *first.inputs()[0].shape;
  const Floats x = Noise(shape.back());
  const size_t y_size = first.outputs()[0].shape->back();
  const auto make_peer = [&](int i) {
    return std::make_shared<Peer>(paths[i], first, shape, y_size);
  };
  Floats answers[2] = {Floats(y_size), Floats(y_size)};
  for (int i = 0; i < 2; ++i) make_peer(i)->Process(x, answers[i].data());

  infer::Session session = Check(infer::Session::Create(first, {.realtime = true}));
  TimeLoop(
      "ours", count, answers, [&](float* y) { Process(session, x, y); },
      [&](int i) { Check(session.Replace(Check(infer::Model::Load(paths[i])))); });

  // The trainer also warms the new session up, and frees the old.
  std::atomic<std::shared_ptr<Peer>> live = make_peer(0);
  std::shared_ptr<Peer> retired;
  TimeLoop(
      "peer", count, answers, [&](float* y) { live.load()->Process(x, y); },
      [&](int i) {
        std::shared_ptr<Peer> next = make_peer(i);
        Floats y(y_size);
        next->Process(x, y.data());
        retired = live.exchange(std::move(next));
      });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 4) throw std::runtime_error("see realtime.cc for the arguments");
  if (words[0] == "stream") {
    Stream(words[1], std::stoi(words[2]), std::stod(words[3]));
  } else {
    Replace({words[1], words[2]}, std::stoi(words[3]));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
