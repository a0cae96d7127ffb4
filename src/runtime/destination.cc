#include "runtime/destination.h"

#include <cstring>

#include "base/errors.h"
#include "platform/pages.h"

namespace infer {
namespace {

absl::Status GrowUntouched(Buffer& buffer, size_t capacity) {
  std::shared_ptr<void> pages = MapSmallPages(std::max<size_t>(capacity, 1));
  if (pages == nullptr) return Exhausted("out of memory: could not reserve ", capacity, " bytes");
  std::copy_n(buffer.data(), buffer.capacity(), static_cast<std::byte*>(pages.get()));
  buffer = Buffer(std::move(pages), capacity);
  return absl::OkStatus();
}

}  // namespace

absl::Status MemoryAccount::Double(Buffer& buffer, size_t bytes, size_t kept) {
  // Room to spare must not be what a later buffer lacks.
  const size_t doubled = 2 * buffer.capacity();
  if (doubled > bytes && used_ + doubled <= limit_ / 2 && Grow(buffer, bytes, doubled, kept).ok())
    return absl::OkStatus();
  return Grow(buffer, bytes, bytes, kept);
}

absl::Status MemoryAccount::Grow(Buffer& buffer, size_t bytes, size_t capacity, size_t kept,
                                 bool untouched) {
  const size_t others = used_ - buffer.capacity();
  if (others > limit_ || bytes > limit_ - others) {
    return Exhausted("the session needs ", bytes, " bytes on top of ", others,
                     ", and Limits::max_memory_bytes is ", limit_);
  }
  RangeIndex::Slot slot = RangeIndex::NewSlot();
  const RangeIndex::Bytes old(buffer.data(), buffer.capacity());
  INFER_RETURN_IF_ERROR(untouched ? GrowUntouched(buffer, capacity)
                                  : buffer.Grow(bytes, capacity, kept));
  if (old.data() != nullptr) buffers_.Remove(old);
  buffers_.Add(std::move(slot), {buffer.data(), capacity});
  used_ = others + capacity;
  ++growths_;
  return absl::OkStatus();
}

void MemoryAccount::Trade(Buffer& mine, MemoryAccount& other, Buffer& theirs) {
  const auto hand_over = [](const Buffer& buffer, MemoryAccount& from, MemoryAccount& to) {
    if (buffer.data() == nullptr) return;
    const RangeIndex::Bytes range(buffer.data(), buffer.capacity());
    to.buffers_.Add(from.buffers_.Remove(range), range);
    from.used_ -= range.size();
    to.used_ += range.size();
  };
  hand_over(mine, *this, other);
  hand_over(theirs, other, *this);
  std::swap(mine, theirs);
}

absl::Status Destination::Rewind(TensorRef& history, size_t bytes, MemoryAccount& account) {
  const size_t kept = history.bytes();
  const bool slides = start > 0;
  if (slides) std::memmove(buffer.data(), data(), kept);
  start = 0;
  absl::Status status = account.Extend(buffer, slides ? RoomToSlide(kept, bytes) : bytes, kept);
  history.data = data();
  return status;
}

absl::Status Destination::Take(TensorRef& tensor, MemoryAccount& account) {
  if (Reuse(tensor)) return absl::OkStatus();
  INFER_RETURN_IF_ERROR(Fit(tensor.bytes(), tensor.type, account));
  if (tensor.bytes() > 0) std::memcpy(data(), tensor.data, tensor.bytes());
  tensor.data = data();
  return absl::OkStatus();
}

absl::Status Destination::TooSmall(size_t bytes, ElementType type) const {
  return MakeError(absl::StatusCode::kOutOfRange,
                   {"output '", name, "' needs ", bytes / SizeOf(type),
                    " elements, but its bound memory holds ", memory.size() / SizeOf(type)});
}

}  // namespace infer
