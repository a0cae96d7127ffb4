// The end of an SSD or an EfficientDet. No size depends on the data, and spare places hold zeros.

#include <cmath>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/known_ints.h"
#include "import/tflite/ops/op_table.h"
#include "ops/checks.h"
#include "ops/reduction/selection.h"

namespace infer::tflite {
namespace {

// Some of [n, 4] encodings, as ymin, xmin, ymax and xmax.
Expr DecodeBoxes(const OpCall& c, Expr encodings, Expr anchors) {
  const std::array scales = {c.Real("y_scale"), c.Real("x_scale"), c.Real("h_scale"),
                             c.Real("w_scale")};
  const Expr scaled = Slice(encodings, 1, 0, 4) /
                      Expr(c.builder(), c.builder().Constant(Tensor::Copy(scales, {4})));
  const Expr sizes = Slice(anchors, 1, 2, 4);
  const Expr centres = Slice(scaled, 1, 0, 2) * sizes + Slice(anchors, 1, 0, 2);
  const Expr halves = Unary(op::UnaryKind::kExp, Slice(scaled, 1, 2, 4)) * 0.5 * sizes;
  return Concat({centres - halves, centres + halves}, 1);
}

// For scores [lists, n]: each list's best boxes [lists, most], with -1 after the last, and their
// scores.
Exprs Suppress(const OpCall& c, Expr boxes, Expr scores, int64_t most) {
  Builder& b = c.builder();
  const auto real = [&](float value) { return ScalarConstant(b, ElementType::kF32, value); };
  // A score that equals the threshold is kept.
  const float below = std::min(std::nextafter(c.Real("nms_score_threshold"), -INFINITY),
                               c.Real("nms_score_threshold") - std::numeric_limits<float>::min());
  const Exprs found =
      EmitAll(b, op::SuppressBoxes{},
              {Unsqueeze(boxes, {0, 2}), Unsqueeze(scores, {0}), IntsConstant(b, {most}),
               real(c.Real("nms_iou_threshold")), real(below), real(0)},
              2);
  const auto padded = [&](Expr x) {
    return PadAxis(Squeeze(x, {0}), 1, 0, IntsConstant(b, {most}) - DimOf(x, 2));
  };
  return {padded(found[0] + 1) - 1, padded(found[1])};
}

Exprs ImportDetection(const OpCall& c) {
  Builder& b = c.builder();
  const int64_t classes = c.Int("num_classes");
  const int64_t most = c.Int("max_detections");
  const int64_t each = c.Int("max_classes_per_detection");
  const int64_t per_class = std::min(c.Int("detections_per_class", 100), most);
  constexpr int64_t kMost = 1 << 24;
  const auto [least, largest] = std::minmax({classes, most, each, per_class});
  if (least < 1 || largest > kMost)
    return {c.Fail(Invalid("its counts of classes and detections must be from 1 to ", kMost))};

  const Expr boxes = DecodeBoxes(c, Squeeze(c[0], {0}), c[2]);
  const Expr scores =
      Slice(Squeeze(c[1], {0}), 1, -classes, kToTheEnd);  // A first is the background's.
  c.Fail(op::CheckShape(scores.fact(), {kUnknownDim, classes}, "the scores"));

  Expr chosen;  // [most], and these two [most, 1 or more].
  Expr labels;
  Expr best;
  if (c.Flag("use_regular_nms")) {
    const Exprs found = Suppress(c, boxes, Transpose(scores, {1, 0}), per_class);
    const Expr places = PadAxis(ReshapeDims(found[0] + 1, {-1}), 0, 0, most) - 1;
    const Expr ranked =
        Where(Less(-1, places), PadAxis(ReshapeDims(found[1], {-1}), 0, 0, most), -kInfinity);
    const Exprs top = EmitAll(b, op::TopK{}, {ranked, IntsConstant(b, {most})}, 2);
    chosen = Gather(places, top[1]);
    labels = Unsqueeze(top[1] / static_cast<double>(per_class), {1});
    best = Unsqueeze(top[0], {1});
  } else {
    chosen =
        Squeeze(Suppress(c, boxes, Unsqueeze(Reduce(op::ReduceKind::kMax, scores, {1}, false), {0}),
                         most)[0],
                {0});
    const Exprs top = EmitAll(
        b, op::TopK{}, {Gather(scores, chosen), IntsConstant(b, {std::min(each, classes)})}, 2);
    best = top[0];
    labels = top[1];
  }
  const Expr valid = Unsqueeze(Less(-1, chosen), {1});
  const Expr corners = Expand(Unsqueeze(Where(valid, Gather(boxes, chosen), 0), {1}),
                              JoinDims(b, {ShapeOf(best), 4}));
  // The outputs have `each` places for each box, which the regular kind fills from the front.
  const auto laid_out = [&](Expr x) {
    const Expr rest = IntsConstant(b, {each}) - DimOf(x, 1);
    const Expr padded = c.Flag("use_regular_nms")
                            ? PadAxis(x, 0, 0, rest * static_cast<double>(most))
                            : PadAxis(x, 1, 0, rest);
    return ReshapeDims(padded, {1, most * each, DimsOf(x, 2)});
  };
  const Expr count = Reduce(op::ReduceKind::kSum, Cast(valid, ElementType::kF32), {0}, false);
  return {laid_out(corners), laid_out(Where(valid, Cast(labels, ElementType::kF32), 0)),
          laid_out(Where(valid, best, 0)), count};
}

constexpr OpRule kDetectionRules[] = {{"TFLite_Detection_PostProcess", ImportDetection}};

}  // namespace

std::span<const OpRule> DetectionRules() { return kDetectionRules; }

}  // namespace infer::tflite
