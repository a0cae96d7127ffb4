// custom_op MODEL: supplies MovingMedian, an op that libinfer lacks, to the model that
// make_model.py writes.

#include <algorithm>
#include <cstdio>
#include <vector>

#include "check.h"
#include "infer/infer.h"

namespace {

// Called at load, when the length may be unknown, and again for each length that is fed.
absl::StatusOr<std::vector<infer::TensorType>> MedianShape(
    const infer::Attributes& attributes, std::span<const infer::TensorType> inputs) {
  const int64_t window = std::get<int64_t>(attributes.at("window"));
  if (inputs.size() != 1 || inputs[0].type != infer::ElementType::kF32 ||
      inputs[0].shape.rank() != 1 || window < 1) {
    return absl::InvalidArgumentError("expected one f32 vector and a positive window");
  }
  infer::TensorType output = inputs[0];
  int64_t& length = output.shape[0];
  if (length != infer::kUnknownDim) length = std::max<int64_t>(length - window + 1, 0);
  return std::vector{output};
}

absl::Status RunMedian(const infer::Attributes& attributes,
                       std::span<const infer::TensorView> inputs,
                       std::span<const infer::MutableTensorView> outputs) {
  std::vector<float> window(std::get<int64_t>(attributes.at("window")));
  const auto middle = window.begin() + std::ssize(window) / 2;
  const auto* x = static_cast<const float*>(inputs[0].data);
  for (float& y : std::span(static_cast<float*>(outputs[0].data), outputs[0].size)) {
    std::copy_n(x++, window.size(), window.begin());
    std::ranges::nth_element(window, middle);
    y = *middle;
  }
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) Fail("usage: custom_op MODEL");
  std::printf("Without the op: %s\n", infer::Model::Load(argv[1]).status().ToString().c_str());

  const infer::CustomOp median = {
      .domain = "example", .name = "MovingMedian", .shape_rule = MedianShape, .run = RunMedian};
  const infer::Model model = Check(infer::Model::Load(argv[1], {.custom_ops = {median}}));
  infer::Session session = Check(infer::Session::Create(model));
  Check(session.Feed("signal", std::vector<float>{0, 1, 2, 3, 4, 5, 900, 6, 6}));
  Check(session.Run());
  const std::span<const float> smooth = Check(session.Output<float>("smooth"));
  for (const float value : smooth) std::printf("%g ", value);
  std::printf("\n");
}
