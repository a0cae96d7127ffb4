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
// `(word >> slot_bits) + (keys[word & slot_mask] > threshold)` nodes on.
//
// A row's values become integer keys in the same order. A feature has a slot in which NaN is the
// least, one in which it is the largest, or both. A leaf reads slot 0, whose key is never above its
// threshold, and so stays where it is.
struct FlatTrees {
  static constexpr int32_t kLeastKey = std::numeric_limits<int32_t>::min();
  static constexpr int32_t kLargestKey = std::numeric_limits<int32_t>::max();
  // Trees that are walked at once, so that the loads of one hide those of another.
  static constexpr int kTogether = 16;

  struct Node {
    int32_t
        threshold;  // A leaf's is its weight's bits if `votes_each` is 0, and else its first vote.
    uint32_t word;
  };
  struct Slot {
    int32_t feature;
    int32_t of_nan;
  };
  struct Vote {
    int32_t target;
    float weight;
  };

  std::vector<Node> nodes;
  std::vector<uint32_t> roots;  // Filled up to whole groups with trees that vote 0.
  std::vector<int32_t> depths;  // Of each group's deepest tree.
  std::vector<Slot> slots = {{}};
  int slot_bits = 0;
  std::vector<Vote> votes;
  int64_t votes_each = 0;  // For every leaf. It is 0 if all their weights are for target 0.

  // Nothing for trees that do not fit the layout.
  static std::optional<FlatTrees> Of(const op::Trees& trees);

  static int32_t KeyOf(float value, int32_t of_nan) {
    const auto bits = std::bit_cast<int32_t>(value);
    const int32_t size = bits & kLargestKey;
    return size > 0x7f800000 ? of_nan : (size ^ (bits >> 31)) - (bits >> 31);
  }
};

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_FOREST_FLAT_TREES_H_
