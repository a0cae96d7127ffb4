#ifndef INFER_SRC_PLAN_ARENA_PLANNER_H_
#define INFER_SRC_PLAN_ARENA_PLANNER_H_

#include <cstdint>
#include <span>
#include <vector>

namespace infer {

// A buffer that is in use from step `first` through step `last`.
struct Lifetime {
  int64_t bytes = 0;
  int first = 0;
  int last = 0;
};

struct ArenaLayout {
  std::vector<int64_t> offsets;  // One for each buffer, a multiple of kBufferAlignment.
  int64_t bytes = 0;             // Saturates, so that a limit on it is a check for overflow too.
};

// Places the buffers so that no two that are in use together overlap, in O(n log n).
ArenaLayout PlanArena(std::span<const Lifetime> buffers);

// Which buffers of a layout rest on which. Keeping that order gives a layout for any other sizes.
class ArenaStack {
 public:
  ArenaStack(std::span<const Lifetime> buffers, const ArenaLayout& layout);

  // For the same buffers with new sizes, in O(n) and with no allocation.
  void Place(std::span<const Lifetime> buffers, ArenaLayout& layout) const;

 private:
  struct Item {
    int buffer;
    size_t end_of_below;
  };

  std::vector<Item> items_;  // From the bottom up.
  std::vector<int> below_;
};

// The planner's own check, for tests.
bool HasOverlap(std::span<const Lifetime> buffers, const ArenaLayout& layout);

}  // namespace infer

#endif  // INFER_SRC_PLAN_ARENA_PLANNER_H_
