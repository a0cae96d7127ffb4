// classify MODEL IMAGE [LABELS [DUMP]]: prints an ImageNet classifier's top five for a JPEG or PNG.
// One Run goes from the decoded bytes to the five: the model is called between a crop, a resize and
// a normalisation, and a top-k. The model takes [1, 3, height, width] and gives logits. LABELS has
// one class on each line. DUMP receives the input and then the logits as raw f32, for check.py.

#include <stb_image.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <memory>
#include <vector>

#include "check.h"
#include "infer/infer.h"

namespace {

using infer::GraphBuilder;
using Integers = std::vector<int64_t>;

infer::Shape InputShapeOf(const infer::Model& model) {
  infer::Shape shape = {1, 3, 224, 224};
  if (model.inputs().size() != 1) Fail("the model must have one input");
  const infer::Shape declared = model.inputs()[0].shape.value_or(shape);
  if (declared.rank() != 4 || declared[1] > 3)
    Fail("the model's input must be [1, 3, height, width]");
  for (const int axis : {2, 3}) shape[axis] = declared[axis] > 0 ? declared[axis] : shape[axis];
  return shape;
}

std::vector<std::string> ReadLabels(const std::string& path) {
  std::ifstream file(path);
  if (!file) Fail("cannot read " + path);
  std::vector<std::string> labels;
  for (std::string line; std::getline(file, line);) labels.push_back(line);
  return labels;
}

// ImageNet's custom: the middle 7/8 of the picture, normalised for each channel. `picture` is
// [1, height, width, 3]. A camera's padded rows would be sliced off here too, at no cost.
GraphBuilder::Value Preprocess(GraphBuilder& g, GraphBuilder::Value picture,
                               const infer::Shape& size, const infer::Shape& wanted) {
  const auto ratio = [&](int axis) {
    return static_cast<double>(size[axis]) / static_cast<double>(wanted[axis + 1]);
  };
  const double step = 0.875 * std::min(ratio(1), ratio(2));
  for (const int axis : {1, 2}) {
    const int64_t kept =
        std::max<int64_t>(std::llround(step * static_cast<double>(wanted[axis + 1])), 1);
    picture = g.Slice(picture, axis, (size[axis] - kept) / 2, (size[axis] + kept) / 2);
  }
  const GraphBuilder::Value sizes = g.Constant(Integers{1, wanted[2], wanted[3], 3}, {4});
  const GraphBuilder::Value resized =
      g.Op("Resize", {g.Cast(picture, infer::ElementType::kF32), {}, {}, sizes},
           {{"mode", "linear"}, {"antialias", 1}});
  constexpr std::array kMeans = {0.485F, 0.456F, 0.406F};
  constexpr std::array kDeviations = {0.229F, 0.224F, 0.225F};
  return g.Transpose((resized / 255 - g.Constant(kMeans, {3})) / g.Constant(kDeviations, {3}),
                     {0, 3, 1, 2});
}

infer::Model MakePipeline(const infer::Model& network, const infer::Shape& size, bool dumps) {
  GraphBuilder g;
  const GraphBuilder::Value input =
      Preprocess(g, g.Input("picture", size, infer::ElementType::kU8), size, InputShapeOf(network));
  const GraphBuilder::Value logits = g.Reshape(g.Call(network, {input}), {infer::kUnknownDim});
  const GraphBuilder::Value count = g.Min(g.Op("Shape", {logits}), 5);
  const GraphBuilder::Values best = g.Op("TopK", {logits, count});
  g.Output("best", best[0]);
  g.Output("classes", best[1]);
  g.Output("shares", g.Gather(g.Softmax(logits), best[1]));
  if (dumps) {
    g.Output("input", input);
    g.Output("logits", logits);
  }
  return Check(g.Build());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3 || argc > 5) Fail("usage: classify MODEL IMAGE [LABELS [DUMP]]");
  int width = 0;
  int height = 0;
  const std::unique_ptr<uint8_t, void (*)(void*)> rgb(
      stbi_load(argv[2], &width, &height, nullptr, 3), stbi_image_free);
  if (rgb == nullptr) Fail(std::string(argv[2]) + ": " + stbi_failure_reason());

  const infer::Model pipeline =
      MakePipeline(Check(infer::Model::Load(argv[1])), {1, height, width, 3}, argc > 4);
  infer::Session session = Check(infer::Session::Create(pipeline));
  Check(session.Bind("picture", std::span(rgb.get(), int64_t{height} * width * 3)));
  Check(session.Run());

  const std::vector<std::string> labels =
      argc > 3 ? ReadLabels(argv[3]) : std::vector<std::string>();
  const std::span<const int64_t> classes = Check(session.Output<int64_t>("classes"));
  for (size_t i = 0; i < classes.size(); ++i) {
    const auto index = static_cast<size_t>(classes[i]);
    std::printf("%5.1f%%  logit %8.4f  class %3zu  %s\n",
                Check(session.Output<float>("shares"))[i] * 100,
                Check(session.Output<float>("best"))[i], index,
                index < labels.size() ? labels[index].c_str() : "");
  }
  if (argc > 4) {
    std::ofstream dump(argv[4], std::ios::binary);
    for (const char* name : {"input", "logits"}) {
      const auto bytes = std::as_bytes(Check(session.Output<float>(name)));
      dump.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    }
    if (!dump.flush()) Fail(std::string("cannot write ") + argv[4]);
  }
}
