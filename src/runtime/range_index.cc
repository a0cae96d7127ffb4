#include "runtime/range_index.h"

#include <algorithm>
#include <bit>

namespace infer {
namespace {

std::pair<int, uintptr_t> KeyOfRange(RangeIndex::Bytes range) {
  return {std::bit_width(range.size()), reinterpret_cast<uintptr_t>(range.data())};
}

}  // namespace

RangeIndex::Slot RangeIndex::NewSlot() {
  Entries one = {{{}, {}}};
  return one.extract(one.begin());
}

void RangeIndex::Add(Slot slot, Bytes range, int owner) {
  slot.key() = KeyOfRange(range);
  slot.mapped() = {slot.key().second + range.size(), owner};
  entries_.insert(std::move(slot));
}

RangeIndex::Slot RangeIndex::Remove(Bytes range, int owner) {
  auto entry = entries_.lower_bound(KeyOfRange(range));
  while (entry->second.owner != owner) ++entry;
  return entries_.extract(entry);
}

int RangeIndex::FindOverlap(Bytes range, int except) const {
  if (range.empty()) return -1;
  const uintptr_t begin = KeyOfRange(range).second;
  const uintptr_t end = begin + range.size();
  for (auto next = entries_.lower_bound({1, 0}); next != entries_.end();) {
    const int width = next->first.first;
    const uintptr_t reach = std::min(begin, uintptr_t{1} << width);
    for (auto entry = entries_.lower_bound({width, begin - reach});
         entry != entries_.end() && entry->first < std::pair(width, end); ++entry) {
      if (entry->second.end > begin && entry->second.owner != except) return entry->second.owner;
    }
    next = entries_.lower_bound({width + 1, 0});
  }
  return -1;
}

}  // namespace infer
