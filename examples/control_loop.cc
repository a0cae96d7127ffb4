// control_loop: balances a simulated pendulum at 1 kHz. The simulation writes its state straight
// into the session's input, and no call in the loop allocates, locks or enters the kernel.

#include <array>
#include <cmath>
#include <cstdio>

#include "check.h"
#include "infer/infer.h"

namespace {

// A trained policy would come from Model::Load instead.
infer::Model MakePolicy() {
  constexpr std::array<float, 2> kGains = {-3.0F, -0.8F};
  infer::GraphBuilder g;
  g.Output("torque", 12 * g.Tanh(g.Dense(g.Input("state", {1, 2}), g.Constant(kGains, {2, 1}))));
  return Check(g.Build());
}

}  // namespace

int main() {
  infer::Session session = Check(infer::Session::Create(MakePolicy(), {.realtime = true}));

  // An input keeps its values between runs, so this buffer is the simulation's state.
  const std::span<float> state = Check(session.Input<float>("state"));
  float& angle = state[0];
  float& velocity = state[1];
  angle = 0.8F;
  velocity = 0;

  constexpr float kStep = 1e-3F;
  constexpr float kGravity = 9.81F;
  for (int tick = 0; tick <= 3000; ++tick) {
    Check(session.Run());
    const float torque = Check(session.Output<float>("torque"))[0];
    if (tick % 500 == 0) std::printf("%4d ms  angle %6.3f  torque %7.3f\n", tick, angle, torque);
    velocity += (kGravity * std::sin(angle) + torque) * kStep;
    angle += velocity * kStep;
  }
}
