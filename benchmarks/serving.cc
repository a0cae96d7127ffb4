// serving callers|batching|sparse MODEL [SECONDS]: how a model with f32 inputs serves many threads,
// or a few calls a second. Set-ups take turns of SECONDS, and every answer is checked.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <functional>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "examples/check.h"
#include "infer/infer.h"

namespace infer::benchmarks {
namespace {

using ServingClock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using Request = std::function<void(int caller)>;

constexpr int kRounds = 5;

// One row of noise for each input, and the first output that it gives on one thread.
struct Example {
  explicit Example(const Model& model) {
    std::minstd_rand dice;
    for (const PortInfo& port : model.inputs()) {
      Shape shape = port.shape.value_or(Shape{});
      std::ranges::replace(shape, kUnknownDim, 1);
      Tensor& tensor = inputs.emplace_back(Check(Tensor::Allocate(ElementType::kF32, shape)));
      for (float& x : tensor.mutable_values<float>())
        x = std::uniform_real_distribution(0.0F)(dice);
    }
    Session session = Check(Session::Create(model, {.threads = 1}));
    std::ranges::copy(Run(session), std::back_inserter(expected));
    for (const float y : expected) largest = std::max(largest, std::abs(y));
  }

  std::span<const float> Run(Session& session) const {
    for (size_t i = 0; i < inputs.size(); ++i) Check(session.Feed(i, inputs[i]));
    Check(session.Run());
    return Check(session.Output<float>(0));
  }

  void Expect(std::span<const float> actual, float tolerance) const {
    const auto close = [&](float a, float b) { return std::abs(a - b) <= tolerance * largest; };
    if (!std::ranges::equal(actual, expected, close)) Check(absl::InternalError("a wrong answer"));
  }

  std::vector<Tensor> inputs;
  std::vector<float> expected;
  float largest = 0;
};

struct Setup {
  std::string name;
  int callers;
  Request request;
  std::vector<double> rates;  // One for each round.
  std::vector<double> latencies;
};

double Quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<size_t>(share * static_cast<double>(values.size()))];
}

// Their answers must have the same bits as a single caller's.
Setup WithSessions(const Model& model, const Example& example, int callers, int threads) {
  auto sessions = std::make_shared<std::vector<Session>>();
  for (int i = 0; i < callers; ++i) {
    example.Run(sessions->emplace_back(Check(Session::Create(model, {.threads = threads}))));
  }
  return {"a session each, `threads = " + std::to_string(threads) + "`", callers,
          [=, &example](int caller) { example.Expect(example.Run((*sessions)[caller]), 0); }};
}

Setup WithBatcher(const Model& model, const Example& example, int callers, int max_batch) {
  auto batcher = std::make_shared<Batcher>(Check(Batcher::Create(model, {.max_batch = max_batch})));
  std::vector<TensorView> views;
  for (const Tensor& input : example.inputs) views.push_back(input.view());
  return {"`max_batch = " + std::to_string(max_batch) + "`", callers, [=, &example](int) {
            example.Expect(Check(batcher->Run(views))[0].values<float>(), 1e-4F);
          }};
}

// Each caller sends its next request when it has the answer to the last.
void TakeTurn(Setup& setup, Seconds length) {
  std::vector<std::vector<double>> latencies(setup.callers);
  const auto start = ServingClock::now();
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < setup.callers; ++caller) {
    callers.emplace_back([&, caller] {
      for (auto sent = ServingClock::now(); sent - start < length; sent = ServingClock::now()) {
        setup.request(caller);
        latencies[caller].push_back(Seconds(ServingClock::now() - sent).count());
      }
    });
  }
  callers.clear();
  const double seconds = Seconds(ServingClock::now() - start).count();
  const size_t before = setup.latencies.size();
  for (const auto& some : latencies) std::ranges::copy(some, std::back_inserter(setup.latencies));
  setup.rates.push_back(static_cast<double>(setup.latencies.size() - before) / seconds);
}

void Compete(std::vector<Setup> setups, Seconds turn) {
  for (Setup setup : setups) TakeTurn(setup, turn / 4);  // NOLINT(performance-*): a copy warms up.
  for (size_t round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < setups.size(); ++i) TakeTurn(setups[(round + i) % setups.size()], turn);
  }
  std::puts("| Callers | Set-up | Requests a second | p50 | p99 |\n|--:|---|--:|--:|--:|");
  for (const Setup& setup : setups) {
    std::printf("| %d | %s | %.1f | %.3g ms | %.3g ms |\n", setup.callers, setup.name.c_str(),
                Quantile(setup.rates, 0.5), 1e3 * Quantile(setup.latencies, 0.5),
                1e3 * Quantile(setup.latencies, 0.99));
  }
}

// The CPU time of the whole process, workers included, over ten calls in a second.
void MeasureSparseCalls(const std::vector<Setup>& setups) {
  constexpr int kCalls = 10;
  std::vector<std::vector<double>> costs(setups.size());
  for (size_t turn = 0; turn < kRounds * setups.size(); ++turn) {
    const std::clock_t start = std::clock();
    for (int call = 0; call < kCalls; ++call) {
      const auto next = ServingClock::now() + std::chrono::milliseconds(1000 / kCalls);
      setups[turn % setups.size()].request(0);
      std::this_thread::sleep_until(next);
    }
    costs[turn % setups.size()].push_back(1e3 * (std::clock() - start) / CLOCKS_PER_SEC / kCalls);
  }
  std::puts("| Set-up | CPU time for each call |\n|---|--:|");
  for (size_t i = 0; i < setups.size(); ++i) {
    std::printf("| %s | %.3g ms |\n", setups[i].name.c_str(), Quantile(costs[i], 0.5));
  }
}

int Serve(const std::string& figure, const char* path, Seconds turn) {
  const Model model = Check(Model::Load(path));
  const Example example(model);
  const auto sessions = [&](int callers, int threads) {
    return WithSessions(model, example, callers, threads);
  };
  const int cpus = GetSystemInfo().threads;
  if (figure == "callers") {
    Compete({sessions(1, 0), sessions(cpus, 1), sessions(8, 1), sessions(8, 0)}, turn);
  } else if (figure == "batching") {
    std::vector<Setup> setups = {sessions(cpus, 1), sessions(16, 0)};
    for (const int rows : {1, 2, 4, 8, 16}) setups.push_back(WithBatcher(model, example, 16, rows));
    Compete(std::move(setups), turn);
  } else {
    MeasureSparseCalls({sessions(1, 1), sessions(1, 0)});
  }
  return 0;
}

}  // namespace
}  // namespace infer::benchmarks

int main(int argc, char** argv) {
  const std::string figure = argc > 2 ? argv[1] : "";
  const infer::benchmarks::Seconds turn(argc > 3 ? std::atof(argv[3]) : 1);
  if ((figure == "callers" || figure == "batching" || figure == "sparse") && turn.count() >= 0.01) {
    return infer::benchmarks::Serve(figure, argv[2], turn);
  }
  std::fputs("usage: serving callers|batching|sparse MODEL [SECONDS, 0.01 or more]\n", stderr);
  return 2;
}
