#include "base/buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "base/errors.h"
#include "base/sizes.h"

namespace infer {
namespace {

constexpr size_t kHugePageBytes = size_t{2} << 20;

// Pages from the system, or null. Every whole huge page within them may be backed by one, which
// makes the first touch several times cheaper and spares the TLB when weights stream.
std::shared_ptr<void> MapPages(size_t bytes) {
  if (bytes > PTRDIFF_MAX / 2) return nullptr;
  bytes = RoundUp(static_cast<int64_t>(bytes), sysconf(_SC_PAGESIZE));
  void* mapped = mmap(nullptr, bytes + kHugePageBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const size_t head = -reinterpret_cast<uintptr_t>(mapped) % kHugePageBytes;
  char* aligned = static_cast<char*>(mapped) + head;
  if (head > 0) munmap(mapped, head);
  munmap(aligned + bytes, kHugePageBytes - head);
#ifdef MADV_HUGEPAGE
  madvise(aligned, bytes, MADV_HUGEPAGE);
#endif
  return {aligned, [bytes](void* pages) { munmap(pages, bytes); }};
}

}  // namespace

absl::StatusOr<std::shared_ptr<void>> AllocateBytes(size_t bytes) {
  if (bytes >= kHugePageBytes) {
    if (std::shared_ptr<void> pages = MapPages(bytes)) return pages;
  } else if (void* block = nullptr;
             posix_memalign(&block, kBufferAlignment, bytes + (bytes == 0)) == 0) {
    return std::shared_ptr<void>(block, std::free);
  }
  return Exhausted("out of memory: could not allocate ", bytes, " bytes");
}

absl::Status Buffer::Grow(size_t bytes, size_t capacity, size_t kept) {
  INFER_ASSIGN_OR_RETURN(std::shared_ptr<void> larger, AllocateBytes(capacity));
  if (kept > 0) std::memcpy(larger.get(), data_.get(), kept);
  data_ = std::move(larger);
  capacity_ = capacity;
  // The system's pages are zeros already.
  std::memset(data() + kept, 0, (capacity < kHugePageBytes ? capacity : bytes) - kept);
  return absl::OkStatus();
}

}  // namespace infer
