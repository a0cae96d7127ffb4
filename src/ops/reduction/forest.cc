#include "ops/reduction/forest.h"

#include <algorithm>

#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {

absl::Status Trees::Check() const {
  const auto is_node = [&](int32_t index) { return index >= 0 && index < std::ssize(nodes); };
  if (!std::ranges::all_of(roots, is_node)) return Invalid("a tree has no root");
  for (const Vote& vote : votes) {
    if (vote.target < 0 || vote.target >= targets)
      return Invalid("a leaf votes for target ", vote.target, " of ", targets);
  }
  std::vector<int32_t> parents(nodes.size());
  for (const Node& node : nodes) {
    if (node.feature == Node::kLeaf) {
      if (node.children[0] < 0 || node.children[0] > node.children[1] ||
          node.children[1] > std::ssize(votes))
        return Invalid("a leaf has no votes");
      continue;
    }
    if (node.feature < 0 || node.feature >= features)
      return Invalid("a node reads feature ", node.feature);
    if (!std::ranges::all_of(node.children, is_node)) return Invalid("a node's child is missing");
    for (const int32_t child : node.children) ++parents[child];
  }
  std::vector<int32_t> freed;
  for (int32_t i = 0; i < std::ssize(nodes); ++i) {
    if (parents[i] == 0) freed.push_back(i);
  }
  for (size_t i = 0; i < freed.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
    const Node& node = nodes[freed[i]];
    for (const int32_t child : node.children) {
      if (node.feature != Node::kLeaf && --parents[child] == 0) freed.push_back(child);
    }
  }
  return freed.size() == nodes.size() ? absl::OkStatus() : Invalid("a tree has a cycle");
}

std::string ToString(const std::shared_ptr<const Trees>& trees) {
  return Cat(reinterpret_cast<uintptr_t>(trees.get()));
}

Inferred Forest::Infer(Facts in) const {
  const Fact& x = in[0];
  if (x.type != ElementType::kF64)
    INFER_RETURN_IF_ERROR(CheckType(x, ElementType::kF32, "the input"));
  INFER_RETURN_IF_ERROR(CheckRank(x, 2, "the input"));
  if (x.dim(1) != kUnknownDim && x.dim(1) < trees->features)
    return Invalid("the trees read ", trees->features, " features, but the input is ", ToString(x));
  return One(Fact::Of(x.type, {x.dim(0), trees->targets}));
}

OpenShapes Forest::InferOpen(Facts in) const {
  Assume(in[0].dims()[1] >= trees->features);
  return {{in[0].dims()[0], trees->targets}};
}

}  // namespace infer::op
