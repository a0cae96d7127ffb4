#include "plan/view_algebra.h"

#include <algorithm>

#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"

namespace infer {
namespace {

// `view` is of a tensor of `shape`, whose own axes step through another by `steps` from `origin`.
// Gives the view of that other one, unless an axis of the view runs across two of the tensor's.
std::optional<lowered::MatrixView> ViewBehind(const lowered::MatrixView& view, const Dims& shape,
                                              const Dims& steps, const Dim& origin) {
  const Dims dense = shape.Strides();
  lowered::MatrixView behind = {view.shape, view.strides, origin};
  Dims pending = view.strides;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis].Is(1)) continue;
    Dim reach = view.offset / dense[axis] % shape[axis];
    behind.offset += reach * steps[axis];
    // Each axis of the view goes along the outermost one whose stride divides its own.
    for (int i = 0; i < view.shape.rank(); ++i) {
      const std::optional<Dim> step =
          pending[i].Is(0) ? std::nullopt : pending[i].DividedExactlyBy(dense[axis]);
      if (!step) continue;
      reach += *step * (view.shape[i] - 1);
      behind.strides[i] = *step * steps[axis];
      pending[i] = 0;
    }
    if (reach >= shape[axis]) return std::nullopt;
  }
  return behind;
}

}  // namespace

std::optional<lowered::MatrixView> ViewThrough(Rewriter& r, const Node& node,
                                               const lowered::MatrixView& view) {
  // An op whose operands are all static must be so itself.
  const auto is_open = [&](ValueId id) { return r.fact(id).open != nullptr; };
  if (node.inputs.empty() ||
      (!is_open(node.inputs[0]) && std::ranges::any_of(node.inputs, is_open)))
    return std::nullopt;
  if (op::IsView(node.op)) return view;

  if (const auto* move = node.op.As<lowered::Move>())
    return ViewBehind(view, move->view.shape, move->view.strides, move->view.offset);
  const Dims source = r.fact(node.inputs[0]).dims();
  const Dims shape = r.fact(node.outputs[0]).dims();
  Dims steps = source.Strides();
  Dim origin = 0;
  if (const auto* transpose = node.op.As<op::Transpose>()) {
    steps = steps.Permuted(transpose->PermFor(shape.rank()));
  } else if (node.op.As<op::Expand>() != nullptr) {
    for (int axis = 0; axis < source.rank(); ++axis) steps[axis] *= source[axis].Is(1) ? 0 : 1;
    steps.insert(steps.begin(), shape.size() - source.size(), Dim(0));
  } else if (node.op.As<op::Slice>() != nullptr) {
    int axis = 0;
    for (const auto& cut : op::Slice::ResolveOpen(FactList(r.builder().graph(), node.inputs))) {
      if (cut.step < 0) return std::nullopt;
      origin += cut.start * steps[axis];
      steps[axis++] *= cut.step;
    }
  } else {
    return std::nullopt;
  }
  return ViewBehind(view, shape, steps, origin);
}

std::optional<lowered::MatrixView> SplitViewThrough(Rewriter& r, const Node& node,
                                                    lowered::MatrixView view) {
  if (op::IsView(node.op)) return ViewThrough(r, node, view);
  const auto* move = node.op.As<lowered::Move>();
  for (const int64_t border :
       StridesOf(move != nullptr ? move->view.shape.values() : r.fact(node.outputs[0]).shape)) {
    for (int i = 0; i < view.shape.rank(); ++i) {
      const int64_t size = view.shape[i].value();
      const int64_t step = view.strides[i].value();
      if (step == 0 || step >= border || size * step <= border || border % step != 0 ||
          size * step % border != 0)
        continue;
      view.shape[i] = border / step;
      view.shape.insert(view.shape.begin() + i, size * step / border);
      view.strides.insert(view.strides.begin() + i, border);
    }
  }
  return ViewThrough(r, node, view);
}

}  // namespace infer
