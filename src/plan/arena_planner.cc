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
  const auto size = [&](int i) {
    return RoundUp(std::clamp<int64_t>(buffers[i].bytes, 1, kTooLarge), kBufferAlignment);
  };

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
