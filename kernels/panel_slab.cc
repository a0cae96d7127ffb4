#include "kernels/panel_slab.h"

#include <cstring>
#include <utility>

#include "base/buffer.h"
#include "platform/pages.h"

namespace infer {

PanelMatrix PanelSlab::Take(PanelMatrix panels) {
  constexpr size_t kSlabBytes = size_t{64} << 20;
  constexpr size_t kLargest = size_t{4} << 20;
  // A smaller model's weights stay in the caches, and it would waste much of its last page.
  constexpr size_t kLeastSeen = size_t{8} << 20;
  const size_t bytes = panels.bytes();
  seen_bytes_ += bytes;
  if (bytes > kLargest || seen_bytes_ < kLeastSeen) return panels;
  if (slab_ == nullptr || used_ + bytes > kSlabBytes) {
    slab_ = HasHeadroom(16 * kSlabBytes) ? AllocateBytes(kSlabBytes).value_or(nullptr) : nullptr;
    used_ = 0;
    if (slab_ == nullptr) return panels;
  }
  void* const place = static_cast<std::byte*>(slab_.get()) + used_;
  used_ += RoundUp(static_cast<int64_t>(bytes), kBufferAlignment);
  std::memcpy(place, panels.data_.get(), bytes);
  // The heap puts each new matrix where another source was dropped, and would keep them all.
  if (panels.data_.use_count() == 1) DiscardPages(panels.data_.get(), bytes);
  panels.data_ = {place, [slab = slab_, bytes](void* own) { DiscardPages(own, bytes); }};
  return panels;
}

void PanelSlab::Drop(Tensor source) const {
  if (slab_ != nullptr && source && !source.is_shared())
    DiscardPages(source.mutable_data(), source.bytes());
}

}  // namespace infer
