#include <algorithm>
#include <optional>
#include <vector>

#include "base/elements.h"
#include "kernels/lowered_ops.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "plan/lowering_rules.h"
#include "plan/view_algebra.h"
#include "plan/views.h"

namespace infer {
namespace {

bool IsStaticMove(Rewriter& r, const Node& node) {
  const bool moves = op::IsView(node.op) || node.op.As<op::Transpose>() != nullptr ||
                     node.op.As<op::Slice>() != nullptr || node.op.As<op::Expand>() != nullptr ||
                     node.op.As<lowered::Move>() != nullptr;
  return moves && std::ranges::none_of(node.inputs, [&](ValueId id) {
           return id != kNoValue && r.fact(id).open != nullptr;
         });
}

}  // namespace

Expr ComposeMoves(Rewriter& r, const Node& node, const Fact& result) {
  if (op::IsView(node.op) || !IsStaticMove(r, node) || !result.is_static() || result.count() == 0 ||
      IsString(result.type))
    return {};
  std::vector<Node> run;  // The last first.
  size_t copying = 0;     // Those up to the earliest that is no mere view.
  for (ValueId id = node.inputs[0]; r.uses(id) == 1; id = run.back().inputs[0]) {
    const Node* producer = r.builder().producer(id);
    if (producer == nullptr || !IsStaticMove(r, *producer) || run.size() == 8) break;
    run.push_back(*producer);
    if (!ViewOffset(r.builder().graph(), *producer)) copying = run.size();
  }
  if (copying == 0) return {};
  lowered::MatrixView dense = {result.dims(), result.dims().Strides()};
  for (int axis = 0; axis < result.rank(); ++axis)
    dense.strides[axis] *= result.shape[axis] == 1 ? 0 : 1;
  // The node is not in the new graph yet, and a view needs its result there.
  const Expr plain = r.Emit(node.op, node.inputs);
  const Node* last = r.builder().producer(plain.id());
  std::optional<lowered::MatrixView> view =
      last != nullptr ? ViewThrough(r, *last, dense) : std::nullopt;
  for (size_t i = 0; view && i < copying; ++i) view = SplitViewThrough(r, run[i], *view);
  // Repeats of a gathered line are quicker to copy than to gather again.
  if (!view || (result.count() > r.fact(node.inputs[0]).count() && view->strides.back() > 1))
    return plain;
  for (size_t i = 0; i < copying; ++i) r.Absorb(run[i].sources);
  return r.Emit(lowered::Move{*view, result.shape}, {run[copying - 1].inputs[0]});
}

}  // namespace infer
