// find_faces MODEL IMAGE: prints the box of each face in a JPEG or PNG. MODEL is one of MediaPipe's
// face_detection_short_range.tflite and face_detection_full_range.tflite. One Run goes from the
// decoded bytes to the boxes.

#include <stb_image.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <vector>

#include "check.h"
#include "infer/infer.h"

namespace {

using infer::GraphBuilder;
using Sizes = std::vector<int64_t>;

// The centre that each of the model's boxes is measured from, as x and y in its input's pixels.
std::vector<float> AnchorsFor(int64_t side) {
  struct Layer {
    int64_t stride;
    int count;
  };
  std::vector<float> centres;
  for (const auto [stride, count] :
       side == 128 ? std::vector<Layer>{{8, 2}, {16, 6}} : std::vector<Layer>{{4, 1}}) {
    for (int64_t y = stride / 2; y < side; y += stride) {
      for (int64_t x = stride / 2; x < side; x += stride) {
        for (int i = 0; i < count; ++i)
          centres.insert(centres.end(), {static_cast<float>(x), static_cast<float>(y)});
      }
    }
  }
  return centres;
}

infer::Model MakeFinder(const infer::Model& detector, int64_t height, int64_t width) {
  const infer::Shape wanted = detector.inputs().empty()
                                  ? infer::Shape()
                                  : detector.inputs()[0].shape.value_or(infer::Shape());
  if (wanted.rank() != 4 || detector.outputs().size() != 2)
    Fail("the model is no face detector of MediaPipe's");
  const int64_t side = wanted[1];
  const int64_t longer = std::max(height, width);

  // The picture is shrunk to fit, and padded to a square below or on the right.
  GraphBuilder g;
  const Sizes fitted = {1, std::max<int64_t>(height * side / longer, 1),
                        std::max<int64_t>(width * side / longer, 1), 3};
  const GraphBuilder::Value picture = g.Cast(
      g.Input("picture", {1, height, width, 3}, infer::ElementType::kU8), infer::ElementType::kF32);
  const GraphBuilder::Value small = g.Op("Resize", {picture, {}, {}, g.Constant(fitted, {4})},
                                         {{"mode", "linear"}, {"antialias", 1}});
  const GraphBuilder::Value square = g.Op(
      "Pad", {small, g.Constant(Sizes{0, 0, 0, 0, 0, side - fitted[1], side - fitted[2], 0}, {8})});
  const GraphBuilder::Values found = g.Call(detector, {square / 127.5 - 1});

  const std::vector<float> anchors = AnchorsFor(side);
  const GraphBuilder::Value centres =
      g.Slice(found[0], 2, 0, 2) + g.Constant(anchors, {std::ssize(anchors) / 2, 2});
  const GraphBuilder::Value halves = g.Slice(found[0], 2, 2, 4) / 2;
  const GraphBuilder::Value corners =
      g.Op("Concat", {centres - halves, centres + halves}, {{"axis", 2}});
  const GraphBuilder::Value scores =
      g.Op("Sigmoid", {g.Reshape(found[1], {1, 1, infer::kUnknownDim})});
  const GraphBuilder::Value kept = g.Op(
      "NonMaxSuppression", {corners, scores, g.Constant(Sizes{100}, {1}),
                            g.Constant(std::array{0.3F}, {1}), g.Constant(std::array{0.5F}, {1})});
  const GraphBuilder::Value places = g.Reshape(g.Slice(kept, 1, 2, 3), {infer::kUnknownDim});
  g.Output("boxes", g.Gather(g.Reshape(corners, {infer::kUnknownDim, 4}), places) *
                        (static_cast<double>(longer) / static_cast<double>(side)));
  g.Output("scores", g.Gather(g.Reshape(scores, {infer::kUnknownDim}), places));
  return Check(g.Build());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) Fail("usage: find_faces MODEL IMAGE");
  int width = 0;
  int height = 0;
  const std::unique_ptr<uint8_t, void (*)(void*)> rgb(
      stbi_load(argv[2], &width, &height, nullptr, 3), stbi_image_free);
  if (rgb == nullptr) Fail(std::string(argv[2]) + ": " + stbi_failure_reason());

  infer::Session session =
      Check(infer::Session::Create(MakeFinder(Check(infer::Model::Load(argv[1])), height, width)));
  Check(session.Bind("picture", std::span(rgb.get(), int64_t{height} * width * 3)));
  Check(session.Run());

  const std::span<const float> scores = Check(session.Output<float>("scores"));
  const std::span<const float> boxes = Check(session.Output<float>("boxes"));
  std::printf("faces: %zu\n", scores.size());
  for (size_t i = 0; i < scores.size(); ++i) {
    std::printf("%3.0f%%  from (%.0f, %.0f) to (%.0f, %.0f)\n", scores[i] * 100, boxes[4 * i],
                boxes[4 * i + 1], boxes[4 * i + 2], boxes[4 * i + 3]);
  }
}
