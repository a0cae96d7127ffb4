#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>
#include <vector>

#include "base/elements.h"
#include "kernels/lowered_ops.h"
#include "kernels/native/native.h"
#include "kernels/resize_taps.h"
#include "ops/checks.h"
#include "ops/movement/indexing.h"
#include "ops/product/quantized.h"
#include "ops/sampling/resize.h"
#include "plan/lowering_rules.h"
#include "plan/view_algebra.h"

namespace infer {
namespace {

// The way from a picture in memory to a Resize of it.
class PictureSource {
 public:
  PictureSource(Rewriter& r, const lowered::ViewResize& resize, ValueId x)
      : r_(r), resize_(resize), id_(x) {
    SetDenseView();
  }

  // Goes back through what moves elements, and through a Cast from bytes. With `defers`, also
  // through what may as well be done to the smaller picture.
  void Trace(bool defers) {
    while (r_.uses(id_) == 1 && r_.builder().producer(id_) != nullptr) {
      const Node node = *r_.builder().producer(id_);
      if (node.inputs.empty() || !r_.fact(node.inputs[0]).is_static()) return;
      if (node.op.As<op::Cast>() != nullptr && r_.fact(node.inputs[0]).type == ElementType::kU8 &&
          r_.fact(id_).type == ElementType::kF32) {
        id_ = node.inputs[0];
      } else if (defers && (IsAffine(node) || PicksChannels(node))) {
        deferred_.push_back(node);
        id_ = node.inputs[0];
        if (!has_moved_) SetDenseView();
      } else if (const auto view = ViewThrough(r_, node, resize_.view)) {
        lowered::ViewResize further = resize_;
        further.view = *view;
        if (!FitsViewResize(further)) return;
        resize_ = further;
        id_ = node.inputs[0];
        has_moved_ = true;
      } else {
        return;
      }
      absorbed_.push_back(node.sources);
    }
  }

  bool is_of_bytes() const { return r_.fact(id_).type == ElementType::kU8; }
  bool fits() const { return FitsViewResize(resize_); }

  Expr Emit() {
    for (const Sources& sources : absorbed_) r_.Absorb(sources);
    Expr result = r_.Emit(resize_, {id_});
    for (Node& node : std::views::reverse(deferred_)) {
      node.inputs[0] = result.id();
      result = r_.Emit(node.op, node.inputs);
    }
    return result;
  }

 private:
  void SetDenseView() {
    const Dims dims = r_.fact(id_).dims();
    resize_.view = {dims, dims.Strides()};
    for (int axis = 0; axis < dims.rank(); ++axis)
      resize_.view.strides[axis] *= dims[axis].Is(1) ? 0 : 1;
  }

  // The weights of a pixel add up to 1, so a scale and a shift can follow the Resize.
  bool IsAffine(const Node& node) const {
    using enum op::BinaryKind;
    const auto* binary = node.op.As<op::Binary>();
    if (binary == nullptr || r_.fact(id_).type != ElementType::kF32 || binary->kind > kDiv ||
        resize_.resize.coordinates == op::Coordinates::kTfCropAndResize)
      return false;
    const Fact& constant = r_.fact(node.inputs[1]);
    const bool is_by_channel = !has_moved_ && constant.count() == constant.dim(-1) &&
                               resize_.axes[1].axis + 1 < resize_.view.shape.rank();
    const auto is_tame = [&](float value) {
      return std::abs(value) < 1e9F && (binary->kind != kDiv || std::abs(value) > 1e-9F);
    };
    return constant.value && SameShape(r_.fact(node.inputs[0]), r_.fact(id_)) &&
           constant.rank() <= resize_.view.shape.rank() &&
           (constant.count() == 1 || is_by_channel) && deferred_.size() < 4 &&
           std::ranges::all_of(constant.value.values<float>(), is_tame);
  }

  bool PicksChannels(const Node& node) const {
    const auto* gather = node.op.As<op::Gather>();
    const int rank = resize_.view.shape.rank();
    return gather != nullptr && !has_moved_ && r_.fact(node.inputs[0]).rank() == rank &&
           r_.fact(node.inputs[1]).rank() == 1 &&
           op::WrapAxis(gather->axis, rank) > resize_.axes[1].axis;
  }

  Rewriter& r_;
  lowered::ViewResize resize_;
  ValueId id_;
  bool has_moved_ = false;
  std::vector<Node> deferred_;  // The last first.
  std::vector<Sources> absorbed_;
};

// The result is f32. Nothing unless two neighbouring axes change, and the kernel gains.
Expr ResizePicture(Rewriter& r, const Node& node, const op::Resize& resize, const Fact& result) {
  const Fact x = r.fact(node.inputs[0]);
  if (!x.is_static() || !result.is_static() || x.count() == 0 || result.count() == 0 ||
      (x.type != ElementType::kF32 && x.type != ElementType::kU8) ||
      std::ranges::any_of(node.inputs, [&](ValueId id) { return r.fact(id).open != nullptr; }))
    return {};
  auto changed = ResizeTaps::ChangedAxes(resize, FactList(r.builder().graph(), node.inputs));
  if (!changed.ok() || changed->size() != 2) return {};
  std::ranges::sort(*changed, {}, &op::ResizeAxis::axis);
  const lowered::ViewResize fused = {resize, {(*changed)[0], (*changed)[1]}};
  PictureSource deferring(r, fused, node.inputs[0]);
  // Bytes are rounded after the Resize, which no other op may pass.
  deferring.Trace(/*defers=*/x.type == ElementType::kF32);
  if (deferring.is_of_bytes() && deferring.fits()) return deferring.Emit();
  PictureSource plain(r, fused, node.inputs[0]);
  plain.Trace(/*defers=*/false);
  const bool has_few_channels = Count(x.shape, fused.axes[1].axis + 1, x.rank()) > 1 &&
                                resize.interpolation != op::Interpolation::kNearest;
  return plain.fits() && (plain.is_of_bytes() || has_few_channels) ? plain.Emit() : Expr();
}

}  // namespace

Expr ResizeThroughViews(Rewriter& r, const Node& node, const Fact& result) {
  const auto* resize = node.op.As<op::Resize>();
  if (resize == nullptr) return {};
  const bool rounds = op::IsByte(result.type);
  if (rounds && resize->interpolation == op::Interpolation::kNearest) return {};
  Expr reals = ResizePicture(r, node, *resize, result);
  if (!rounds) return reals;
  if (!reals) {
    ValueIds operands = node.inputs;
    operands[0] = Cast(r.expr(operands[0]), ElementType::kF32).id();
    reals = r.Emit(node.op, operands);
  }
  const float least = result.type == ElementType::kU8 ? 0 : -128;
  return Cast(Unary(op::UnaryKind::kClamp, Unary(op::UnaryKind::kRound, reals), least, least + 255),
              result.type);
}

}  // namespace infer
