#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <ranges>
#include <variant>

#include "base/elements.h"
#include "ops/movement/indexing.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "ops/product/attention.h"
#include "ops/product/quantized.h"
#include "ops/reduction/normalization.h"
#include "passes/rules.h"

namespace infer {
namespace {

constexpr int64_t kWhole = -1;

// A few neighbours along an axis. A negative start counts from the end.
struct Cut {
  int64_t axis;
  int64_t start;
  int64_t count;

  Expr Of(Expr x, int64_t along) const {
    const int64_t end = start + count;
    return Slice(x, along, start, end == 0 ? std::numeric_limits<int64_t>::max() : end);
  }
};

std::optional<Cut> CutOfGather(Rewriter& r, const Node& node, int64_t axis) {
  const Tensor index = r.fact(node.inputs[1]).value;
  if (!index || index.size() != 1 || index.type() == ElementType::kU64) return std::nullopt;
  const Dims dims = r.fact(node.inputs[0]).dims();
  const int64_t at = IntegerAt(index, 0);
  if (at < -kMaxElements || (at < 0 ? -at > dims.At(axis) : at >= dims.At(axis)))
    return std::nullopt;
  return Cut{axis < 0 ? axis + dims.rank() : axis, at, 1};
}

std::optional<Cut> CutOfSlice(Rewriter& r, const Node& node) {
  const Dims dims = r.fact(node.inputs[0]).dims();
  const auto axes = op::Slice::ResolveOpen(FactList(r.builder().graph(), node.inputs));
  std::optional<Cut> cut;
  for (int axis = 0; axis < dims.rank(); ++axis) {
    const auto& [start, step, count] = axes[axis];
    if (!step.Is(1)) return std::nullopt;
    if (count.Is(dims[axis])) continue;
    if (cut || count.is_open() || (start.is_open() && !start.Is(dims[axis] - count)))
      return std::nullopt;
    cut = {axis, start.is_open() ? -count.value() : start.value(), count.value()};
  }
  return cut;
}

const op::MatMul* ProductOf(const Op& op) {
  const auto* quantized = op.As<op::QuantizedLinear>();
  return quantized != nullptr ? std::get_if<op::MatMul>(&quantized->product) : op.As<op::MatMul>();
}

// For each operand, the axis that is the result's `axis`, or kWhole. Empty if the node mixes
// elements along that axis.
Ints OperandAxes(Rewriter& r, const Node& node, int64_t axis) {
  const Op& op = node.op;
  const Dims result = r.fact(node.outputs[0]).dims();
  const int rank = result.rank();
  Ints axes = Ints::Filled(node.inputs.size(), kWhole);
  const auto broadcast = [&](size_t i, int64_t along) {
    if (i >= node.inputs.size() || node.inputs[i] == kNoValue) return;
    const Dims dims = r.fact(node.inputs[i]).dims();
    const int64_t own = along - rank + dims.rank();
    if (own >= 0 && !dims[own].Is(1)) axes[i] = own;
  };
  if (op.As<op::Unary>() != nullptr || op.As<op::Binary>() != nullptr ||
      op.As<op::Select>() != nullptr || op.As<op::Cast>() != nullptr) {
    // An integer that is divided by zero must still fail the Run.
    if (!IsFloat(r.fact(node.outputs[0]).type)) return {};
    for (size_t i = 0; i < node.inputs.size(); ++i) broadcast(i, axis);
  } else if (const op::MatMul* product = ProductOf(op)) {
    if (product->transpose_a || r.fact(node.inputs[1]).rank() != 2 || axis == rank - 1) return {};
    broadcast(op::QuantizedLinear::kX, axis);
    broadcast(op::QuantizedLinear::kResidual, axis);
  } else if (const auto* norm = op.As<op::LayerNorm>()) {
    if (axis >= (norm->axis < 0 ? norm->axis + rank : norm->axis)) return {};
    axes[0] = axis;
  } else if (const auto* attention = op.As<op::Attention>()) {
    if (axis != rank - 2) return {};
    broadcast(0, attention->transpose_q ? axis + 1 : axis);
    broadcast(3, axis);
  } else if (const auto* transpose = op.As<op::Transpose>()) {
    axes[0] = transpose->PermFor(rank)[axis];
  } else if (op::IsView(op)) {
    const Dims source = r.fact(node.inputs[0]).dims();
    for (int own = 0; own < source.rank(); ++own) {
      if (source[own].Is(result[axis]) && source.Product(0, own).Is(result.Product(0, axis)))
        axes[0] = own;
    }
  }
  return std::ranges::count(axes, kWhole) == std::ssize(axes) ? Ints() : axes;
}

// The nodes that can compute just the cut of `x`, with the axes to cut, by their results.
struct Narrowed {
  Node node;
  int64_t axis;
  Ints operand_axes;
};
std::map<ValueId, Narrowed> FindNarrowed(Rewriter& r, ValueId x, int64_t axis) {
  // A value comes after its operands, so all of its readers are seen before it.
  std::map<ValueId, Ints, std::greater<>> reads = {{x, {axis}}};
  std::map<ValueId, Narrowed> found;
  for (const auto& [id, axes] : reads) {
    const Node* node = r.builder().producer(id);
    if (node == nullptr || node->outputs.size() != 1 ||
        std::ranges::count(axes, axes[0]) != r.uses(id))
      continue;
    const Ints operand_axes = OperandAxes(r, *node, axes[0]);
    if (operand_axes.empty()) continue;
    found.emplace(id, Narrowed{*node, axes[0], operand_axes});
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      if (operand_axes[i] != kWhole) reads[node->inputs[i]].push_back(operand_axes[i]);
    }
  }
  return found;
}

Expr Hoisted(Rewriter& r, ValueId x, const Cut& cut) {
  if (2 * cut.count > r.fact(x).dims()[cut.axis].value()) return {};
  const std::map<ValueId, Narrowed> nodes = FindNarrowed(r, x, cut.axis);
  if (std::ranges::none_of(nodes,
                           [](const auto& entry) { return ProductOf(entry.second.node.op); }))
    return {};
  std::map<std::pair<ValueId, int64_t>, Expr> parts;
  for (const auto& [id, narrowed] : nodes) {
    const auto& [node, axis, operand_axes] = narrowed;
    r.builder().SetSources(node.sources);
    ValueIds operands = node.inputs;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operand_axes[i] == kWhole) continue;
      Expr& part = parts[{operands[i], operand_axes[i]}];
      if (!part) part = cut.Of(r.expr(operands[i]), operand_axes[i]);
      operands[i] = part.id();
    }
    Dims dims = r.fact(id).dims();
    dims[axis] = cut.count;
    parts[{id, axis}] =
        op::IsView(node.op) ? ReshapeToDims(r.expr(operands[0]), dims) : r.Emit(node.op, operands);
  }
  return parts[{x, cut.axis}];
}

}  // namespace

Expr HoistSlice(Rewriter& r, const Node& node, const Fact& result) {
  const auto* gather = node.op.As<op::Gather>();
  if ((gather == nullptr && node.op.As<op::Slice>() == nullptr) || result.dims().Product().Is(0))
    return {};
  const ValueId x = node.inputs[0];
  const std::optional<Cut> cut =
      gather != nullptr ? CutOfGather(r, node, gather->axis) : CutOfSlice(r, node);
  if (!cut) return {};
  const Expr part = Hoisted(r, x, *cut);
  if (gather == nullptr) return part;
  return ReshapeToDims(part ? part : cut->Of(r.expr(x), cut->axis), result.dims());
}

}  // namespace infer
