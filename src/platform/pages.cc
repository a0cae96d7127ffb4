#include "platform/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace infer {
namespace {

size_t WholePages(size_t bytes) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return (bytes + page - 1) / page * page;
}

}  // namespace

void* MapPages(size_t bytes) {
  if (bytes > PTRDIFF_MAX) return nullptr;
  bytes = WholePages(bytes);
  void* mapped = mmap(nullptr, bytes + kHugePageBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const size_t head = -reinterpret_cast<uintptr_t>(mapped) % kHugePageBytes;
  char* aligned = static_cast<char*>(mapped) + head;
  if (head > 0) munmap(mapped, head);
  munmap(aligned + bytes, kHugePageBytes - head);
  madvise(aligned, bytes, MADV_HUGEPAGE);
  return aligned;
}

void UnmapPages(void* pages, size_t bytes) { munmap(pages, WholePages(bytes)); }

}  // namespace infer
