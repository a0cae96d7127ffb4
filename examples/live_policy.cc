// live_policy [SECONDS]: a pendulum is balanced at 1 kHz, while a second thread keeps improving the
// policy and publishes each better one with Session::Replace. The control loop never waits for it.

#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <thread>

#include "absl/strings/numbers.h"
#include "check.h"
#include "infer/infer.h"

namespace {

using Gains = std::array<float, 2>;

struct Pendulum {
  static constexpr float kSeconds = 1e-3F;
  std::array<float, 2> state = {0.8F, 0};  // The angle from upright, and its rate.

  void Tick(infer::Session& policy) {
    Check(policy.Feed("state", state));
    Check(policy.Run());
    const float torque = Check(policy.Output<float>("torque"))[0];
    state[1] += (9.81F * std::sin(state[0]) + torque) * kSeconds;
    state[0] += state[1] * kSeconds;
  }
};

// A trainer in another process would write a file, and this would be Model::Load.
infer::Model PolicyWith(const Gains& gains) {
  infer::GraphBuilder g;
  g.Output("torque", 12 * g.Tanh(g.Dense(g.Input("state", {1, 2}), g.Constant(gains, {2, 1}))));
  return Check(g.Build());
}

// The mean squared angle over two simulated seconds.
float CostOf(const infer::Model& model) {
  constexpr int kTicks = 2000;
  infer::Session policy = Check(infer::Session::Create(model, {.threads = 1}));
  Pendulum pendulum;
  float cost = 0;
  for (int tick = 0; tick < kTicks; ++tick) {
    pendulum.Tick(policy);
    cost += pendulum.state[0] * pendulum.state[0] / kTicks;
  }
  return cost;
}

// Climbs by random steps, and gives the number of policies that it published.
int Train(Gains gains, infer::Session& live, const std::atomic<bool>& stop) {
  std::mt19937 engine(1);
  std::normal_distribution<float> step(0, 0.5F);
  float best = CostOf(PolicyWith(gains));
  int published = 0;
  for (int tries = 0; tries < 300 && !stop; ++tries) {
    const Gains other = {gains[0] + step(engine), gains[1] + step(engine)};
    const infer::Model model = PolicyWith(other);
    const float cost = CostOf(model);
    if (cost >= best) continue;
    Check(live.Replace(model));
    gains = other;
    best = cost;
    ++published;
  }
  return published;
}

}  // namespace

int main(int argc, char** argv) {
  int seconds = 3;
  if (argc > 2 || (argc == 2 && !absl::SimpleAtoi(argv[1], &seconds)))
    Fail("usage: live_policy [SECONDS]");
  constexpr Gains kTooWeak = {-0.5F, -0.1F};
  infer::Session policy = Check(infer::Session::Create(PolicyWith(kTooWeak), {.realtime = true}));
  std::atomic<bool> stop = false;
  int published = 0;
  std::thread trainer([&] { published = Train(kTooWeak, policy, stop); });

  Pendulum pendulum;
  auto next = std::chrono::steady_clock::now();
  for (int64_t tick = 0; tick <= int64_t{seconds} * 1000; ++tick) {
    std::this_thread::sleep_until(next += std::chrono::milliseconds(1));
    pendulum.Tick(policy);
  }
  stop = true;
  trainer.join();
  std::printf("%d policies were published, and the angle is %.2f\n", published,
              std::abs(std::remainder(pendulum.state[0], 2 * M_PI)));
}
