#ifndef INFER_SRC_BASE_BUFFER_H_
#define INFER_SRC_BASE_BUFFER_H_

#include <cstddef>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"

namespace infer {

// A cache line, and the widest vector.
inline constexpr size_t kBufferAlignment = 64;

// Uninitialised, aligned and never null, even for zero bytes. Large blocks come straight from the
// system, on huge pages where it has them, and go back to it when freed.
absl::StatusOr<std::shared_ptr<void>> AllocateBytes(size_t bytes);

// Memory that only grows.
class Buffer {
 public:
  Buffer() = default;
  Buffer(std::shared_ptr<void> data, size_t capacity)
      : data_(std::move(data)), capacity_(capacity) {}

  // Makes room for `bytes`. Growing drops the contents and writes zeros, which takes the page
  // faults now; on failure nothing changes.
  absl::Status Reserve(size_t bytes) {
    return bytes <= capacity_ && data_ != nullptr ? absl::OkStatus() : Grow(bytes, bytes, 0);
  }

  // Takes new memory of `capacity`, which starts with the first `kept` bytes and goes on with
  // zeros. Only the first `bytes` are sure to be paged in.
  absl::Status Grow(size_t bytes, size_t capacity, size_t kept);

  void Swap(Buffer& other) noexcept {
    data_.swap(other.data_);
    std::swap(capacity_, other.capacity_);
  }

  std::byte* data() const { return static_cast<std::byte*>(data_.get()); }
  size_t capacity() const { return capacity_; }

 private:
  std::shared_ptr<void> data_;
  size_t capacity_ = 0;
};

}  // namespace infer

#endif  // INFER_SRC_BASE_BUFFER_H_
