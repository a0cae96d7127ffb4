#include "kernels/native/forest/flat_trees.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_map>
#include <utility>

namespace infer {
namespace {

using TreeNode = op::Trees::Node;

// The largest key that goes to the first child.
FlatTrees::Key ThresholdOf(const TreeNode& node) {
  constexpr double kMost = std::numeric_limits<float>::max();
  const auto nearest = static_cast<float>(
      std::isinf(node.threshold) ? node.threshold : std::clamp(node.threshold, -kMost, kMost));
  const bool passes = node.strict ? nearest < node.threshold : nearest <= node.threshold;
  return FlatTrees::KeyOf(nearest, 0) - (passes ? 0 : 1);
}

class Flattener {
 public:
  explicit Flattener(const op::Trees& trees) : trees_(trees), pairs_(trees.nodes.size(), kNoPair) {}

  std::optional<FlatTrees> Run() && {
    int64_t leaves = 0;
    for (const TreeNode& node : trees_.nodes) {
      if (node.feature != TreeNode::kLeaf) {
        SlotOf(node);
      } else {
        ++leaves;
        flat_.votes_each = std::max<int64_t>(flat_.votes_each, node.children[1] - node.children[0]);
      }
    }
    if (std::ranges::all_of(trees_.votes,
                            [](const op::Trees::Vote& vote) { return vote.target == 0; }))
      flat_.votes_each = 0;
    // A few leaves with many votes must not make all the others as large.
    const int64_t padded = leaves * flat_.votes_each;
    if (padded > std::min<int64_t>(16 * (std::ssize(trees_.votes) + leaves), 1 << 29) ||
        trees_.nodes.size() > 1 << 29)
      return std::nullopt;
    flat_.votes.resize(flat_.votes_each);
    flat_.nodes.emplace_back();  // A leaf that votes 0.
    for (const int32_t root : trees_.roots) {
      if (flat_.roots.size() % FlatTrees::kTogether == 0) flat_.depths.push_back(0);
      if (!AddTree(root)) return std::nullopt;
    }
    flat_.roots.resize(flat_.depths.size() * FlatTrees::kTogether);
    ShrinkNodes();
    return std::move(flat_);
  }

 private:
  static constexpr int64_t kNoPair = -1;

  void ShrinkNodes() {
    const auto fits = [](const FlatTrees::Node& node) {
      return (node.slot | node.jump) >> 16 == 0;
    };
    if (!std::ranges::all_of(flat_.nodes, fits)) return;
    flat_.small_nodes.reserve(flat_.nodes.size());
    for (const FlatTrees::Node& node : std::exchange(flat_.nodes, {})) {
      flat_.small_nodes.push_back(
          {node.threshold, static_cast<uint16_t>(node.slot), static_cast<uint16_t>(node.jump)});
    }
  }

  uint32_t SlotOf(const TreeNode& node) {
    const auto [entry, is_new] = slots_.try_emplace(
        2 * int64_t{node.feature} + (node.nan_goes_first ? 1 : 0), flat_.slots.size());
    if (is_new)
      flat_.slots.push_back(
          {node.feature, node.nan_goes_first ? FlatTrees::kLeastKey : FlatTrees::kLargestKey});
    return entry->second;
  }

  uint32_t AddVotes(const TreeNode& leaf) {
    const auto votes =
        std::span(trees_.votes).subspan(leaf.children[0], leaf.children[1] - leaf.children[0]);
    if (flat_.votes_each == 0) {
      double sum = 0;
      for (const op::Trees::Vote& vote : votes) sum += vote.weight;
      return std::bit_cast<uint32_t>(static_cast<float>(sum));
    }
    const size_t first = flat_.votes.size();
    for (const op::Trees::Vote& vote : votes)
      flat_.votes.push_back({vote.target, static_cast<float>(vote.weight)});
    flat_.votes.resize(first + flat_.votes_each);
    return static_cast<uint32_t>(first);
  }

  // A node's children get their places once all its copies have theirs, so every step goes forward.
  bool AddTree(int32_t root) {
    std::unordered_map<int32_t, int32_t>
        waiting;  // By node: its parents that have no children yet.
    std::vector<int32_t> order = {root};
    for (size_t i = 0; i < order.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      const TreeNode& node = trees_.nodes[order[i]];
      // Trees that share their branches could be far larger than their file.
      if (node.feature != TreeNode::kLeaf && pairs_[order[i]] != kNoPair) return false;
      for (const int32_t child : node.children) {
        if (node.feature != TreeNode::kLeaf && waiting[child]++ == 0) order.push_back(child);
      }
    }
    std::unordered_map<int32_t, int32_t> depths;
    std::vector<int32_t> placed = {root};
    const int64_t base = std::ssize(flat_.nodes);
    order = {root};
    for (size_t i = 0; i < order.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      const TreeNode& node = trees_.nodes[order[i]];
      const int32_t depth = depths[order[i]];
      flat_.depths.back() = std::max(flat_.depths.back(), depth);
      if (node.feature == TreeNode::kLeaf) continue;
      pairs_[order[i]] = base + std::ssize(placed);
      for (const int32_t child : node.children) {
        placed.push_back(child);
        depths[child] = std::max(depths[child], depth + 1);
        if (--waiting[child] == 0) order.push_back(child);
      }
    }
    flat_.roots.push_back(base);
    for (const int32_t index : placed) {
      const TreeNode& node = trees_.nodes[index];
      if (node.feature == TreeNode::kLeaf) {
        if (pairs_[index] == kNoPair) pairs_[index] = AddVotes(node);
        flat_.nodes.push_back({static_cast<FlatTrees::Key>(pairs_[index]), 0, 0});
        continue;
      }
      const auto jump = static_cast<uint32_t>(pairs_[index] - std::ssize(flat_.nodes));
      flat_.nodes.push_back({ThresholdOf(node), SlotOf(node), jump});
    }
    return true;
  }

  const op::Trees& trees_;
  FlatTrees flat_;
  std::vector<int64_t> pairs_;  // By node: the place of its children, or a leaf's threshold.
  std::unordered_map<int64_t, uint32_t> slots_;
};

}  // namespace

std::optional<FlatTrees> FlatTrees::Of(const op::Trees& trees) { return Flattener(trees).Run(); }

}  // namespace infer
