#include "import/onnx/ops/heads.h"

#include "import/kit/idioms.h"
#include "ops/movement/reshape.h"

namespace infer::onnx {

using op::UnaryKind;

Expr SplitHeads(Expr x, int64_t heads) {
  const Expr size = DimOf(x, 2) / static_cast<double>(heads);
  return Emit(x.builder(), op::Reshape{.zero_keeps_dim = true},
              {x, JoinDims(x.builder(), {0, 0, heads, size})});
}

Expr MergeHeads(Expr x) {
  return Emit(x.builder(), op::Reshape{.zero_keeps_dim = true},
              {x, JoinDims(x.builder(), {0, 0, CountOf(x, 2)})});
}

Expr SwapTokensAndHeads(Expr x) { return Transpose(x, {0, 2, 1, 3}); }

Expr ScaleByHeadSize(const Site& site, Expr x, Expr query) {
  if (site.Float("scale", 0) != 0) return x * site.Float("scale");
  const Expr size = Cast(AsScalar(DimOf(query, -1)), ElementType::kF64);
  return x * Cast(Unary(UnaryKind::kReciprocal, Unary(UnaryKind::kSqrt, size)), x.type());
}

Expr Rotate(Expr x, Expr cos, Expr sin, int64_t given, bool interleaved) {
  const Expr width = given != 0 ? IntsConstant(x.builder(), {given}) : DimOf(x, 3);
  const Expr rotated = Slice(x, 3, width * 0, width);

  // Splitting the axis fails for an odd width.
  const Expr two = IntsConstant(x.builder(), {2});
  const Expr pairs =
      Reshape(rotated, Concat({Slice(ShapeOf(x), 0, 0, 3), interleaved ? width / 2 : two,
                               interleaved ? two : width / 2},
                              0));
  const int axis = interleaved ? 4 : 3;
  // Each entry is its cosine times itself, and its sine times its partner, whose sign takes turns.
  const auto whole = [&](Expr first, Expr second) {
    const Expr both = Concat({Unsqueeze(first, {axis}), Unsqueeze(second, {axis})}, axis);
    return ReshapeTo(both, {DimsOf(first, 0, 3), width});
  };
  const Expr partners = Reshape(Reverse(pairs, axis), ShapeOf(rotated));
  const Expr y = rotated * whole(cos, cos) + partners * whole(Unary(UnaryKind::kNeg, sin), sin);
  return given != 0 ? Concat({y, Slice(x, 3, given, kToTheEnd)}, 3) : y;
}

}  // namespace infer::onnx
