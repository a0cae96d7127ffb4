// Loads the digits model, as a program outside the project would.

#include <infer/infer.h>

#include <iostream>
#include <numeric>
#include <vector>

int main(int argc, char** argv) {
  const absl::StatusOr<infer::Model> model = infer::Model::Load(argc > 1 ? argv[1] : "");
  absl::StatusOr<infer::Session> session =
      model.ok() ? infer::Session::Create(*model) : model.status();
  absl::Status status =
      session.ok() ? session->Feed("pixels", std::vector<float>(64)) : session.status();
  if (status.ok()) status = session->Run();
  if (!status.ok()) {
    std::cerr << status << '\n';
    return 1;
  }
  const std::span<const float> y = *session->Output<float>("probabilities");
  const float sum = std::accumulate(y.begin(), y.end(), 0.0F);
  return y.size() == 10 && sum > 0.999F && sum < 1.001F && infer::GetSystemInfo().optimized ? 0 : 1;
}
