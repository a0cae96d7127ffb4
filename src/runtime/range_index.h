#ifndef INFER_SRC_RUNTIME_RANGE_INDEX_H_
#define INFER_SRC_RUNTIME_RANGE_INDEX_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <utility>

namespace infer {

// Ranges of memory, which may overlap, each with a number for its owner. It finds one that meets a
// given range in logarithmic time. Only NewSlot allocates.
class RangeIndex {
  struct Entry {
    uintptr_t end;
    int owner;
  };
  // By the bit width of the size and then the start, so that a search need look back no further
  // than the sizes of that width reach.
  using Entries = std::multimap<std::pair<int, uintptr_t>, Entry>;

 public:
  using Bytes = std::span<const std::byte>;
  // The memory for one range's entry, while it is out of the index.
  using Slot = Entries::node_type;
  static Slot NewSlot();

  void Add(Slot slot, Bytes range, int owner = 0);
  // The range was added with that owner.
  Slot Remove(Bytes range, int owner = 0);

  // The owner of a range that shares a byte with this one, other than `except`; or -1.
  int FindOverlap(Bytes range, int except = -1) const;

 private:
  Entries entries_;
};

}  // namespace infer

#endif  // INFER_SRC_RUNTIME_RANGE_INDEX_H_
