#ifndef INFER_SRC_RUNTIME_DESTINATION_H_
#define INFER_SRC_RUNTIME_DESTINATION_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "base/buffer.h"
#include "base/sizes.h"
#include "infer/element_type.h"
#include "runtime/range_index.h"

namespace infer {

// A tensor while a Run is under way. The shape and the elements belong to whoever computed it.
struct TensorRef {
  ElementType type = ElementType::kF32;
  const Shape* shape = nullptr;
  const void* data = nullptr;

  size_t bytes() const { return Count(*shape) * SizeOf(type); }
};

// Counts one session's buffers against Limits::max_memory_bytes, and knows where they are. A buffer
// lasts as long as the session, though it may change hands.
class MemoryAccount {
 public:
  explicit MemoryAccount(int64_t limit) : limit_(limit < 0 ? 0 : limit) {}

  // As Buffer::Reserve, for what is known beforehand.
  absl::Status Reserve(Buffer& buffer, size_t bytes, size_t kept = 0) {
    return Holds(buffer, bytes) ? absl::OkStatus() : Grow(buffer, bytes, bytes, kept);
  }
  // The same for room that may never be used. All that the buffer holds stays.
  absl::Status ReserveUntouched(Buffer& buffer, size_t bytes) {
    return Holds(buffer, bytes) ? absl::OkStatus()
                                : Grow(buffer, bytes, bytes, buffer.capacity(), true);
  }
  // For what a Run finds. The capacity doubles, so that a value that keeps growing is seldom moved.
  // The first `kept` bytes stay.
  absl::Status Extend(Buffer& buffer, size_t bytes, size_t kept = 0) {
    return Holds(buffer, bytes) ? absl::OkStatus() : Double(buffer, bytes, kept);
  }
  bool Owns(RangeIndex::Bytes memory) const { return buffers_.FindOverlap(memory) >= 0; }
  uint64_t growths() const { return growths_; }

  // Swaps a buffer for one of another account, with no allocation.
  void Trade(Buffer& mine, MemoryAccount& other, Buffer& theirs);
  bool TakeIfNoSmaller(Buffer& mine, MemoryAccount& other, Buffer& theirs) {
    if (theirs.capacity() < mine.capacity() || theirs.data() == nullptr) return false;
    Trade(mine, other, theirs);
    return true;
  }

 private:
  static bool Holds(const Buffer& buffer, size_t bytes) {
    return bytes <= buffer.capacity() && buffer.data() != nullptr;
  }
  absl::Status Double(Buffer& buffer, size_t bytes, size_t kept);
  absl::Status Grow(Buffer& buffer, size_t bytes, size_t capacity, size_t kept,
                    bool untouched = false);

  size_t limit_;
  size_t used_ = 0;
  uint64_t growths_ = 0;
  RangeIndex buffers_;
};

// Where a result goes: a buffer that grows to fit, or the caller's memory.
struct Destination {
  Buffer buffer;
  // For what a Loop carries: the version that the result replaces. The stage that computes the
  // result may take this buffer for it, if it is the last to read it.
  Buffer previous;
  size_t start = 0;  // Of the result in `buffer`. Only a Tape moves it.
  bool bound = false;
  std::span<std::byte> memory;  // If bound.
  std::string_view name;        // For the error if that is too small.

  std::byte* data() const {
    return bound && !memory.empty() ? memory.data() : buffer.data() + start;
  }
  // Afterwards data() has room for `bytes`.
  absl::Status Fit(size_t bytes, ElementType type, MemoryAccount& account) {
    if (bound && bytes > memory.size()) [[unlikely]]
      return TooSmall(bytes, type);
    return account.Extend(buffer, bound ? 0 : bytes);
  }
  // If `tensor` is the previous version, makes that the start of the result, and returns true.
  bool Reuse(const TensorRef& tensor) {
    if (previous.data() == nullptr || tensor.data != previous.data()) return false;
    std::swap(buffer, previous);
    return true;
  }

  // For a result of `bytes` that starts with `history`, which lies at data() and may be moved.
  absl::Status FitAfter(TensorRef& history, size_t bytes, MemoryAccount& account) {
    return start + bytes <= buffer.capacity() ? absl::OkStatus() : Rewind(history, bytes, account);
  }
  // With this capacity, a history is moved no more often than it is replaced.
  static size_t RoomToSlide(size_t history_bytes, size_t bytes) {
    constexpr size_t kLeastSpare = 2048;
    return bytes + std::max(history_bytes, kLeastSpare);
  }

  // Copies `tensor` here, and points it at the copy.
  absl::Status Take(TensorRef& tensor, MemoryAccount& account);

 private:
  absl::Status Rewind(TensorRef& history, size_t bytes, MemoryAccount& account);
  absl::Status TooSmall(size_t bytes, ElementType type) const;
};

}  // namespace infer

#endif  // INFER_SRC_RUNTIME_DESTINATION_H_
