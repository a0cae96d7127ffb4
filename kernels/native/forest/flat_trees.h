#ifndef INFER_KERNELS_NATIVE_FOREST_FLAT_TREES_H_
#define INFER_KERNELS_NATIVE_FOREST_FLAT_TREES_H_

#include <bit>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "ops/reduction/forest.h"

namespace infer {

// Trees over f32, laid out so that a step down takes no branch: a node is followed by
// `jump + (keys[slot] > threshold)` nodes on.
//
// A row's values become integer keys in the same order. A feature has a slot in which NaN is the
// least, one in which it is the largest, or both. A leaf reads slot 0, whose key is never above its
// threshold, and so stays where it is.
struct FlatTrees {
  using Key = uint32_t;
  static constexpr Key kLeastKey = 0;
  static constexpr Key kLargestKey = std::numeric_limits<Key>::max();
  // Trees that are walked at once, so that the loads of one hide those of another.
  static constexpr int kTogether = 16;

  template <typename Index>
  struct NodeOf {
    Key threshold;  // A leaf's is its weight's bits if `votes_each` is 0, and else its first vote.
    Index slot;
    Index jump;
  };
  using Node = NodeOf<uint32_t>;
  using SmallNode = NodeOf<uint16_t>;
  struct Slot {
    int32_t feature;
    Key of_nan;
  };
  struct Vote {
    int32_t target;
    float weight;
  };

  // One of the two is empty.
  std::vector<Node> nodes;
  std::vector<SmallNode> small_nodes;
  std::vector<uint32_t> roots;  // Filled up to whole groups with trees that vote 0.
  std::vector<int32_t> depths;  // Of each group's deepest tree.
  std::vector<Slot> slots = {{}};
  std::vector<Vote> votes;
  int64_t votes_each = 0;  // For every leaf. It is 0 if all their weights are for target 0.

  // Nothing for trees that do not fit the layout.
  static std::optional<FlatTrees> Of(const op::Trees& trees);

  static Key KeyOf(float value, Key of_nan) {
    const auto bits = std::bit_cast<int32_t>(value);
    const int32_t size = bits & 0x7fffffff;
    const auto signed_size = static_cast<Key>((size ^ (bits >> 31)) - (bits >> 31));
    return size > 0x7f800000 ? of_nan : signed_size + 0x80000000;
  }
};

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_FOREST_FLAT_TREES_H_
