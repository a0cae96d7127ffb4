#include "runtime/destination.h"

#include <cstring>

#include "base/errors.h"

namespace infer {

absl::Status MemoryAccount::Grow(Buffer& buffer, size_t bytes) {
  const size_t others = used_ - buffer.capacity();
  if (bytes > limit_ - others) {
    return Exhausted("the session needs ", bytes, " bytes on top of ", others,
                     ", and Limits::max_memory_bytes is ", limit_);
  }
  RangeIndex::Slot slot = RangeIndex::NewSlot();
  const RangeIndex::Bytes old(buffer.data(), buffer.capacity());
  INFER_RETURN_IF_ERROR(buffer.Reserve(bytes));
  if (old.data() != nullptr) buffers_.Remove(old);
  buffers_.Add(std::move(slot), {buffer.data(), bytes});
  used_ = others + bytes;
  return absl::OkStatus();
}

void MemoryAccount::Free(Buffer& buffer) {
  used_ -= buffer.capacity();
  if (buffer.data() != nullptr) buffers_.Remove({buffer.data(), buffer.capacity()});
  buffer = {};
}

absl::Status Destination::Take(TensorRef& tensor, MemoryAccount& account) {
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
