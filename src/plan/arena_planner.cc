#include "plan/arena_planner.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "base/buffer.h"
#include "base/sizes.h"

namespace infer {
namespace {

constexpr int64_t kTooLarge = int64_t{1} << 60;

int64_t PaddedBytes(const Lifetime& buffer) {
  return RoundUp(std::clamp<int64_t>(buffer.bytes, 1, kTooLarge), kBufferAlignment);
}

// A best-fit allocator over an address range that grows at its end.
class FreeList {
 public:
  int64_t end() const { return end_; }

  int64_t Take(int64_t bytes) {
    const auto fit = by_size_.lower_bound({bytes, 0});
    if (fit != by_size_.end()) {
      const auto [size, offset] = *fit;
      Erase(offset, size);
      if (size > bytes) Insert(offset + bytes, size - bytes);
      return offset;
    }
    int64_t offset = end_;
    if (!by_offset_.empty()) {
      const auto [last_offset, last_size] = *by_offset_.rbegin();
      if (last_offset + last_size == end_) Erase(offset = last_offset, last_size);
    }
    end_ = offset + bytes;
    return offset;
  }

  void Give(int64_t offset, int64_t bytes) {
    if (const auto after = by_offset_.find(offset + bytes); after != by_offset_.end()) {
      bytes += after->second;
      Erase(after->first, after->second);
    }
    if (const auto next = by_offset_.lower_bound(offset); next != by_offset_.begin()) {
      const auto [before, size] = *std::prev(next);
      if (before + size == offset) {
        Erase(offset = before, size);
        bytes += size;
      }
    }
    Insert(offset, bytes);
  }

 private:
  void Insert(int64_t offset, int64_t bytes) {
    by_offset_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }
  void Erase(int64_t offset, int64_t bytes) {
    by_offset_.erase(offset);
    by_size_.erase({bytes, offset});
  }

  std::map<int64_t, int64_t> by_offset_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
  int64_t end_ = 0;
};

}  // namespace

ArenaLayout PlanArena(std::span<const Lifetime> buffers) {
  std::vector<int> by_first(buffers.size());
  std::iota(by_first.begin(), by_first.end(), 0);
  std::vector<int> by_last = by_first;
  std::ranges::sort(by_first, {}, [&](int i) { return std::pair(buffers[i].first, i); });
  std::ranges::sort(by_last, {}, [&](int i) { return std::pair(buffers[i].last, i); });
  const auto size = [&](int i) { return PaddedBytes(buffers[i]); };

  ArenaLayout layout = {std::vector<int64_t>(buffers.size())};
  FreeList free;
  auto ending = by_last.begin();
  for (const int index : by_first) {
    for (; buffers[*ending].last < buffers[index].first; ++ending) {
      free.Give(layout.offsets[*ending], size(*ending));
    }
    layout.offsets[index] = free.Take(size(index));
    if (free.end() >= kTooLarge) break;
  }
  layout.bytes = std::min(free.end(), kTooLarge);
  return layout;
}

ArenaStack::ArenaStack(std::span<const Lifetime> buffers, const ArenaLayout& layout) {
  std::vector<int> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) { return layout.offsets[i]; });
  std::map<int, int> tops = {{0, -1}};  // From each step on: the highest buffer so far.
  const auto cut_at = [&](int step) {
    return tops.try_emplace(step, std::prev(tops.upper_bound(step))->second).first;
  };
  for (const int index : order) {
    const auto end = cut_at(buffers[index].last + 1);
    const auto begin = cut_at(buffers[index].first);
    for (auto top = begin; top != end; ++top) {
      if (top->second >= 0) below_.push_back(top->second);
    }
    begin->second = index;
    tops.erase(std::next(begin), end);
    items_.push_back({index, below_.size()});
  }
}

void ArenaStack::Place(std::span<const Lifetime> buffers, ArenaLayout& layout) const {
  const auto end_of = [&](int i) {
    return std::min(layout.offsets[i] + PaddedBytes(buffers[i]), kTooLarge);
  };
  layout.bytes = 0;
  size_t next = 0;
  for (const Item& item : items_) {
    int64_t offset = 0;
    for (; next < item.end_of_below; ++next) offset = std::max(offset, end_of(below_[next]));
    layout.offsets[item.buffer] = offset;
    layout.bytes = std::max(layout.bytes, end_of(item.buffer));
  }
}

bool HasOverlap(std::span<const Lifetime> buffers, const ArenaLayout& layout) {
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (layout.offsets[i] + buffers[i].bytes > layout.bytes) return true;
    for (size_t j = 0; j < i; ++j) {
      if (buffers[i].first <= buffers[j].last && buffers[j].first <= buffers[i].last &&
          layout.offsets[i] < layout.offsets[j] + buffers[j].bytes &&
          layout.offsets[j] < layout.offsets[i] + buffers[i].bytes) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace infer
