#include "kernels/string_heap.h"

#include <algorithm>
#include <utility>

#include "base/buffer.h"
#include "base/errors.h"

namespace infer {

absl::Status StringHeap::CheckRoomFor(size_t bytes) const {
  if (bytes <= std::max(limit_ - held_, last_size_ - last_used_)) return absl::OkStatus();
  return Exhausted("strings need ", bytes, " bytes on top of ", held_,
                   ", and Limits::max_memory_bytes is ", limit_);
}

absl::StatusOr<char*> StringHeap::Take(size_t bytes) {
  if (blocks_.empty() || bytes > last_size_ - last_used_) {
    INFER_RETURN_IF_ERROR(CheckRoomFor(bytes));
    constexpr size_t kSmallestBlock = 4096;
    const size_t size = std::min(std::max({bytes, 2 * last_size_, kSmallestBlock}), limit_ - held_);
    INFER_ASSIGN_OR_RETURN(std::shared_ptr<void> block, AllocateBytes(size));
    blocks_.push_back(std::move(block));
    held_ += last_size_ = size;
    last_used_ = 0;
  }
  return static_cast<char*>(blocks_.back().get()) + std::exchange(last_used_, last_used_ + bytes);
}

absl::StatusOr<std::string_view> StringHeap::Keep(std::string_view text) {
  INFER_ASSIGN_OR_RETURN(char* const copy, Take(text.size()));
  std::ranges::copy(text, copy);
  return std::string_view(copy, text.size());
}

void StringHeap::Clear() {
  if (blocks_.size() > 1) blocks_.erase(blocks_.begin(), blocks_.end() - 1);
  held_ = last_size_;
  last_used_ = 0;
}

}  // namespace infer
