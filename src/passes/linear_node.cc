#include "passes/linear_node.h"

namespace infer {
namespace {

template <typename T>
std::optional<LinearNode> FindAs(Rewriter& r, ValueId id, int64_t (*channel_axis)(const T&)) {
  const auto node = r.SoleProducer<T>(id);
  if (!node || !node->op.activation.is_identity()) return std::nullopt;
  // A vector on the right leaves the result no axis of channels.
  if (r.fact(id).type != ElementType::kF32 || r.fact(node->inputs[1]).rank() < 2)
    return std::nullopt;
  return LinearNode{node->op,       node->input(0), node->input(1),        node->input(2),
                    node->input(3), node->sources,  channel_axis(node->op)};
}

}  // namespace

std::optional<LinearNode> LinearNode::Find(Rewriter& rewriter, ValueId id) {
  if (auto conv = FindAs<op::Conv>(rewriter, id, [](const op::Conv&) { return int64_t{0}; }))
    return conv;
  return FindAs<op::MatMul>(rewriter, id,
                            [](const op::MatMul& op) { return int64_t{op.transpose_b ? -2 : -1}; });
}

Expr LinearNode::Emit(Rewriter& rewriter, const op::Activation& activation) {
  rewriter.Absorb(sources);
  const auto emit = [&](auto& attributes) {
    attributes.activation = activation;
    return rewriter.Emit(attributes, {x, weights, bias, residual});
  };
  return std::visit(emit, op);
}

}  // namespace infer
