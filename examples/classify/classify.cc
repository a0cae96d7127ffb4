// classify MODEL IMAGE [LABELS [DUMP]]: prints an ImageNet classifier's top five for a JPEG or PNG.
// The model takes [1, 3, height, width] and gives logits. LABELS has one class on each line. DUMP
// receives the input and then the logits as raw f32, for check.py.

#include <stb_image.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <memory>
#include <numeric>
#include <vector>

#include "check.h"
#include "infer/infer.h"

namespace {

struct Image {
  int width = 0;
  int height = 0;
  std::unique_ptr<unsigned char, void (*)(void*)> rgb{nullptr, stbi_image_free};

  // A triangle filter as wide as the step, so that shrinking skips no pixel.
  double Sample(double x, double y, double step, int channel) const {
    const double radius = std::max(step, 1.0);
    const auto first = [&](double at) { return std::max(static_cast<int>(at - radius), 0); };
    const auto weight = [&](int pixel, double at) {
      return std::max(0.0, radius - std::abs(pixel + 0.5 - at));
    };
    double sum = 0;
    double total = 0;
    for (int row = first(y); row < height && row < y + radius; ++row) {
      for (int column = first(x); column < width && column < x + radius; ++column) {
        const double share = weight(row, y) * weight(column, x);
        sum += share * rgb.get()[(int64_t{row} * width + column) * 3 + channel];
        total += share;
      }
    }
    return sum / total;
  }
};

// ImageNet's custom: the middle 7/8 of the picture, normalised for each channel.
void Preprocess(const Image& image, int64_t height, int64_t width, std::span<float> input) {
  constexpr double kMeans[] = {0.485, 0.456, 0.406};
  constexpr double kDeviations[] = {0.229, 0.224, 0.225};
  const double step = 0.875 * std::min(image.height / static_cast<double>(height),
                                       image.width / static_cast<double>(width));
  const auto place = [&](int64_t index, int64_t count, int size) {
    return (size + static_cast<double>(2 * index + 1 - count) * step) / 2;
  };
  for (int64_t i = 0; i < std::ssize(input); ++i) {
    const auto channel = static_cast<int>(i / width / height);
    const double level =
        image.Sample(place(i % width, width, image.width),
                     place(i / width % height, height, image.height), step, channel);
    input[i] = static_cast<float>((level / 255 - kMeans[channel]) / kDeviations[channel]);
  }
}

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

void PrintTopFive(std::span<const float> logits, const std::vector<std::string>& labels) {
  std::vector<size_t> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return std::pair(-logits[i], i); });
  double total = 0;
  for (const float logit : logits) total += std::exp(logit - logits[order[0]]);
  for (const size_t i : std::span(order).first(std::min<size_t>(5, order.size()))) {
    std::printf("%5.1f%%  logit %8.4f  class %3zu  %s\n",
                std::exp(logits[i] - logits[order[0]]) / total * 100, logits[i], i,
                i < labels.size() ? labels[i].c_str() : "");
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3 || argc > 5) Fail("usage: classify MODEL IMAGE [LABELS [DUMP]]");
  Image image;
  image.rgb.reset(stbi_load(argv[2], &image.width, &image.height, nullptr, 3));
  if (image.rgb == nullptr) Fail(std::string(argv[2]) + ": " + stbi_failure_reason());

  const infer::Model model = Check(infer::Model::Load(argv[1]));
  infer::Session session = Check(infer::Session::Create(model));
  const infer::Shape shape = InputShapeOf(model);
  const std::span<float> input = Check(session.Input<float>(0, shape));
  Preprocess(image, shape[2], shape[3], input);
  Check(session.Run());
  const std::span<const float> logits = Check(session.Output<float>(0));
  PrintTopFive(logits, argc > 3 ? ReadLabels(argv[3]) : std::vector<std::string>());

  if (argc > 4) {
    std::ofstream dump(argv[4], std::ios::binary);
    for (const auto bytes : {std::as_bytes(input), std::as_bytes(logits)}) {
      dump.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    }
    if (!dump.flush()) Fail(std::string("cannot write ") + argv[4]);
  }
}
