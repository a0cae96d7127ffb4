#include <algorithm>

#include "base/elements.h"
#include "ops/convolution/convolution.h"
#include "ops/movement/movement.h"
#include "passes/rules.h"

namespace infer {

// Not for pools: MaxPool ignores its own padding, and a Pad's zeros take part.
Expr FusePad(Rewriter& r, const Node& node, const Fact& /*result*/) {
  const auto* conv = node.op.As<op::Conv>();
  if (conv == nullptr || conv->window.padding != op::Padding::kExplicit) return {};
  const auto pad = r.Producer<op::Pad>(node.inputs[0]);
  if (!pad || pad->op.mode != op::PadMode::kConstant || !r.fact(pad->inputs[0]).ranked) return {};
  for (size_t i = 1; i < pad->inputs.size(); ++i) {
    if (pad->inputs[i] != kNoValue && !r.fact(pad->inputs[i]).value) return {};
  }
  if (pad->input(2) != kNoValue && RealAt(r.fact(pad->input(2)).value, 0) != 0) return {};

  const op::Pad::Amounts pads = op::Pad::Resolve(FactList(r.builder().graph(), pad->inputs));
  const int rank = static_cast<int>(pads.size() / 2);
  if (pads[0] != 0 || pads[rank - 1] != 0 || pads[rank] != 0 || pads.back() != 0 ||
      std::ranges::any_of(pads, [](int64_t amount) { return amount < 0 || amount > 1024; })) {
    return {};
  }
  op::Conv fused = *conv;
  fused.window.pads_begin.resize(rank - 2);
  fused.window.pads_end.resize(rank - 2);
  for (int axis = 1; axis < rank - 1; ++axis) {
    fused.window.pads_begin[axis - 1] += pads[axis];
    fused.window.pads_end[axis - 1] += pads[rank + axis];
  }
  ValueIds operands = node.inputs;
  operands[0] = pad->inputs[0];
  r.Absorb(pad->sources);
  return r.Emit(fused, operands);
}

}  // namespace infer
