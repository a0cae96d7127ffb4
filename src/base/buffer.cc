#include "base/buffer.h"

#include <cstdlib>
#include <cstring>

#include "base/errors.h"
#include "base/sizes.h"
#include "platform/pages.h"

namespace infer {

absl::StatusOr<std::shared_ptr<void>> AllocateBytes(size_t bytes) {
  if (bytes >= kHugePageBytes) {
    void* pages = MapPages(bytes);
    if (pages != nullptr)
      return std::shared_ptr<void>(pages, [=](void* p) { UnmapPages(p, bytes); });
  } else if (void* block = nullptr;
             posix_memalign(&block, kBufferAlignment, bytes + (bytes == 0)) == 0) {
    return std::shared_ptr<void>(block, std::free);
  }
  return Exhausted("out of memory: could not allocate ", bytes, " bytes");
}

absl::Status Buffer::Grow(size_t bytes) {
  INFER_ASSIGN_OR_RETURN(data_, AllocateBytes(bytes));
  capacity_ = bytes;
  std::memset(data_.get(), 0, bytes);
  return absl::OkStatus();
}

}  // namespace infer
