// The custom ops in MediaPipe's models.

#include <array>
#include <cstring>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"
#include "import/tflite/ops/op_table.h"
#include "ops/convolution/convolution.h"
#include "ops/convolution/pooling.h"
#include "ops/movement/indexing.h"
#include "ops/sampling/sampling.h"

namespace infer::tflite {
namespace {

using op::UnaryKind;
constexpr ElementType kReal = ElementType::kF32;

// The options are the start of a C struct: the padding, and each pair as width and then height.
op::Window StoredWindow(const OpCall& c, bool has_size) {
  std::array<int32_t, 6> fields = {};
  const std::string bytes = c.Text("custom_options");
  std::memcpy(fields.data(), bytes.data(),
              std::min(bytes.size(), sizeof(int32_t) * (has_size ? 6 : 3)));
  const auto [padding, stride_w, stride_h, width, height, activation] = fields;
  if (padding < 1 || padding > 2 || std::min(stride_w, stride_h) < 1 ||
      (has_size && std::min(width, height) < 1))
    c.Fail(Invalid("its options hold no padding, strides and size"));
  if (activation != 0) c.Fail(Unsupported("its fused activation is not supported"));
  return {.size = {height, width},
          .strides = {stride_h, stride_w},
          .padding = padding == 1 ? op::Padding::kSameUpper : op::Padding::kExplicit};
}

Expr SizeOfImage(Expr x) { return DimsOf(x, 1, 3); }

Expr ImportTransposeBias(const OpCall& c) {
  const op::Window window = StoredWindow(c, false);
  const Expr strides = IntsConstant(c.builder(), window.strides);
  const Expr filter = SizeOfImage(c[1]);
  const Expr last = SizeOfImage(c[0]) - 1;
  Expr size = last * strides + filter;
  if (window.padding != op::Padding::kExplicit)
    size = size - Max(filter - Mod(last, strides) - 1, 0);
  return ConvolveTransposed(c[0], Transpose(c[1], {1, 2, 0, 3}), window, size) + c[2];
}

// The first row and column of each window over an image of `size`, to broadcast over the `pooled`
// one.
std::array<Expr, 2> WindowOrigins(const op::Window& window, Expr pooled, Expr size) {
  std::array<Expr, 2> origins;
  for (const int axis : {0, 1}) {
    const Expr count = DimOf(pooled, axis + 1);
    const auto stride = static_cast<double>(window.strides[axis]);
    const Expr excess = (count - 1) * stride + static_cast<double>(window.size[axis]) -
                        Slice(size, 0, axis, axis + 1);
    origins[axis] = AlongAxis(Iota(count) * stride - Max(excess, 0) / 2, pooled, axis + 1);
  }
  return origins;
}

// The position within the window comes as a real, a tenth above it.
Exprs ImportPoolWithArgmax(const OpCall& c) {
  const op::Window window = StoredWindow(c, true);
  const Exprs pooled = EmitAll(c.builder(), op::Pool{op::PoolKind::kMax, window, true}, {c[0]}, 2);
  const auto [top, left] = WindowOrigins(window, pooled[0], SizeOfImage(c[0]));
  const Expr width = DimOf(c[0], 2);
  const Expr within = (pooled[1] / width - top) * static_cast<double>(window.size[1]) +
                      Mod(pooled[1], width) - left;
  return {pooled[0], Cast(within, kReal) + 0.1};
}

Expr ImportUnpooling(const OpCall& c) {
  Builder& b = c.builder();
  const op::Window window = StoredWindow(c, true);
  const Expr x = c[0];
  if (window.size != window.strides)
    return c.Fail(Unsupported("only windows that lie side by side are supported"));
  const Expr size = SizeOfImage(x) * IntsConstant(b, window.size);
  const auto [top, left] = WindowOrigins(window, x, size);
  const Expr within = Cast(c[1], ElementType::kI64);
  const Expr width = IntsConstant(b, {window.size[1]});
  const Expr places = (top + within / width) * Slice(size, 0, 1, 2) + left + Mod(within, width);
  const auto flat = [&](Expr image) {
    return ReshapeDims(image, {DimOf(x, 0), CountOf(x, 1, 3), DimOf(x, 3)});
  };
  const Expr zeros = Fill(ScalarLike(x, 0),
                          {DimOf(x, 0), Slice(size, 0, 0, 1) * Slice(size, 0, 1, 2), DimOf(x, 3)});
  return ReshapeDims(Emit(b, op::ScatterElements{1}, {zeros, flat(places), flat(x)}),
                     {DimOf(x, 0), size, DimOf(x, 3)});
}

void RequireSecondVersion(const OpCall& c) {
  const int version =
      c.frame().environment().file.model().codes()->Get(c.op().code_index())->version();
  if (version != 2) c.Fail(Unsupported("only version 2 of it is supported, not ", version));
}

Expr RealsConstant(Builder& b, std::initializer_list<float> values, const Shape& shape) {
  return {b, b.Constant(Tensor::Copy(std::span(values), shape))};
}

// The 4 x 4 matrix that takes an output's pixel to the box around some landmarks, turned upright.
Expr ImportLandmarksToMatrix(const OpCall& c) {
  RequireSecondVersion(c);
  Builder& b = c.builder();
  const Expr points = Slice(ReshapeDims(c[0], {-1, 3}), 1, 0, 2);
  const Expr line =
      Pick(points, 0, c.Int("right_rotation_idx")) - Pick(points, 0, c.Int("left_rotation_idx"));
  const Expr angle = Binary(op::BinaryKind::kAtan2, Pick(line, 0, 1), Pick(line, 0, 0)) * -1 +
                     c.Real("target_rotation_radians");
  // Rows of points times this are turned by the angle, and this times columns back again.
  const Expr turn = Unary(UnaryKind::kCos, angle) * RealsConstant(b, {1, 0, 0, 1}, {2, 2}) +
                    Unary(UnaryKind::kSin, angle) * RealsConstant(b, {0, 1, -1, 0}, {2, 2});
  const Expr turned = MatMul(Gather(points, IntsConstant(b, c.IntList("subset_idxs"))), turn);
  const Expr low = Reduce(op::ReduceKind::kMin, turned, {0}, true);
  const Expr high = Reduce(op::ReduceKind::kMax, turned, {0}, true);
  const Expr pixels = RealsConstant(b, {c.Real("output_width"), c.Real("output_height")}, {1, 2});
  const Expr linear =
      turn *
      ((high - low) * RealsConstant(b, {c.Real("scale_x"), c.Real("scale_y")}, {1, 2}) / pixels);
  const Expr shift =
      MatMul(turn, (low + high) * 0.5, false, true) - MatMul(linear, pixels * 0.5, false, true);
  const Expr rows = Concat({PadAxis(linear, 1, 0, 1), shift}, 1);
  return Unsqueeze(Concat({rows, RealsConstant(b, {0, 0, 1, 0, 0, 0, 0, 1}, {2, 4})}, 0), {0});
}

// Of [..., 2] points as x and y.
Expr Transformed(Expr points, Expr matrix) {
  const Expr rows = Slice(Reshape(matrix, {4, 4}), 0, 0, 2);
  return MatMul(points, Slice(rows, 1, 0, 2), false, true) + Pick(rows, 1, 3);
}

Expr ImportTransformLandmarks(const OpCall& c) {
  RequireSecondVersion(c);
  return Concat({Transformed(Slice(c[0], -1, 0, 2), c[1]), Slice(c[0], -1, 2, kToTheEnd)}, -1);
}

// Pixels have their centres at halves, and what falls outside the outer centres is zero.
Expr ImportTransformTensor(const OpCall& c) {
  RequireSecondVersion(c);
  Builder& b = c.builder();
  const Expr size = IntsConstant(b, {1, c.Int("output_height"), c.Int("output_width")});
  const Expr columns = Expand(Iota(Slice(size, 0, 2, 3)), size);
  const Expr rows = Expand(Unsqueeze(Iota(Slice(size, 0, 1, 2)), {1}), size);
  const Expr places = Transformed(Cast(Stack({columns, rows}, 3), kReal) + 0.5, c[1]) - 0.5;
  const Expr last = Cast(Reverse(SizeOfImage(c[0]), 0), kReal) - 1;
  const Expr inside = ReduceBools(false, And(Not(Less(places, 0)), LessOrEqual(places, last)),
                                  IntsConstant(b, {3}), true);
  return Where(
      inside, Emit(b, op::GridSample{.align_corners = true}, {c[0], places * 2 / Max(last, 1) - 1}),
      0);
}

constexpr OpRule kMediaPipeRules[] = {
    {"Convolution2DTransposeBias", ImportTransposeBias, {0, kRawOptions}},
    {"Landmarks2TransformMatrix", ImportLandmarksToMatrix},
    {"MaxPoolingWithArgmax2D", ImportPoolWithArgmax, {0, kRawOptions}},
    {"MaxUnpooling2D", ImportUnpooling, {0, kRawOptions}},
    {"TransformLandmarks", ImportTransformLandmarks},
    {"TransformTensorBilinear", ImportTransformTensor},
};

}  // namespace

std::span<const OpRule> MediaPipeRules() { return kMediaPipeRules; }

}  // namespace infer::tflite
