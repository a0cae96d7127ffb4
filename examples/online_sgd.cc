// online_sgd [STEPS]: fits Dense 1-128-128-1 to a sine, on a fresh batch of 10,000 each step. The
// batch, the gradient and the update are one graph, and the weights are its carried state.

#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "check.h"
#include "infer/infer.h"
#include "tests/support/allocation_counter.h"

namespace {

using Value = infer::GraphBuilder::Value;

constexpr int kBatch = 10'000;
constexpr int kWidths[] = {1, 128, 128, 1};
constexpr int kLayers = 3;
constexpr double kLearningRate = 0.01;

std::string WeightsName(int layer) { return std::string("w") += std::to_string(layer); }
std::string BiasName(int layer) { return std::string("b") += std::to_string(layer); }

infer::Session MakeTrainer() {
  infer::GraphBuilder g;
  const Value x = g.RandomUniform({kBatch, 1}, /*seed=*/1) * 2 - 1;
  std::vector<Value> weights;
  std::vector<Value> biases;
  std::vector<Value> activations = {x};
  for (int layer = 0; layer < kLayers; ++layer) {
    weights.push_back(g.Input(WeightsName(layer), {kWidths[layer], kWidths[layer + 1]}));
    biases.push_back(g.Input(BiasName(layer), {kWidths[layer + 1]}));
    const Value sums = g.Dense(activations[layer], weights[layer], biases[layer]);
    activations.push_back(layer + 1 < kLayers ? g.Relu(sums) : sums);
  }
  const Value error = activations.back() - g.Sin(3 * x);
  g.Output("loss", g.ReduceMean(error * error));

  infer::SessionOptions options{.realtime = true};
  const auto update = [&](const std::string& name, const Value& now, const Value& gradient) {
    g.Output("next_" + name, now - kLearningRate * gradient);
    options.carry.push_back({.output = "next_" + name, .input = name});
  };
  Value slope = error * (2.0 / kBatch);  // Of the loss, by the present layer's sums.
  for (int layer = kLayers - 1; layer >= 0; --layer) {
    const Value& below = activations[layer];
    update(WeightsName(layer), weights[layer], g.MatMul(below, slope, /*transpose_a=*/true));
    update(BiasName(layer), biases[layer], g.ReduceSum(slope, {0}));
    if (layer == 0) break;
    slope = g.MatMul(slope, weights[layer], /*transpose_a=*/false, /*transpose_b=*/true);
    slope = g.Select(g.Greater(below, 0), slope, 0);
  }
  return Check(infer::Session::Create(Check(g.Build()), options));
}

// Carried state starts at zero, from where no gradient would lead away.
void Randomize(infer::Session& session) {
  std::mt19937 engine(1);
  for (int layer = 0; layer < kLayers; ++layer) {
    const float bound = 1 / std::sqrt(static_cast<float>(kWidths[layer]));
    std::uniform_real_distribution<float> uniform(-bound, bound);
    for (const std::string& name : {WeightsName(layer), BiasName(layer)}) {
      const std::span<float> values = Check(session.Input<float>(name));
      for (float& value : values) value = uniform(engine);
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  constexpr int kReports = 5;
  int steps = 500;
  if (argc > 2 || (argc == 2 && !absl::SimpleAtoi(argv[1], &steps)) || steps < kReports) {
    Fail("usage: online_sgd [STEPS], with 5 steps or more");
  }
  infer::Session session = MakeTrainer();
  Randomize(session);

  const int stride = steps / kReports;
  std::printf("step  loss\n");  // The first print allocates its buffer.
  const infer::test::AllocationCounter allocations;
  const auto start = std::chrono::steady_clock::now();
  for (int report = 1; report <= kReports; ++report) {
    Check(session.Run(stride));
    std::printf("%4d  %.5f\n", report * stride, Check(session.Output<float>("loss"))[0]);
  }
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  std::printf("%.1f ms a step, %d allocations\n", taken.count() / (stride * kReports),
              static_cast<int>(allocations.count()));
}
