#include "platform/pages.h"

#include <sys/mman.h>
#include <sys/resource.h>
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

void DiscardPages(void* data, size_t bytes) {
  const size_t page = WholePages(1);
  const size_t head = -reinterpret_cast<uintptr_t>(data) % page;
  if (bytes > head)
    madvise(static_cast<char*>(data) + head, (bytes - head) / page * page, MADV_DONTNEED);
}

void UseSmallPages(void* pages, size_t bytes) { madvise(pages, bytes, MADV_NOHUGEPAGE); }

void MergeIntoHugePages(void* pages, size_t bytes) {
  constexpr int kCollapse = 25;  // MADV_COLLAPSE. Before Linux 6.1 they merge in the background.
  madvise(pages, bytes, MADV_HUGEPAGE);
  madvise(pages, bytes, kCollapse);
}

bool HasHeadroom(size_t bytes) {
  rlimit space = {};
  rlimit data = {};
  getrlimit(RLIMIT_AS, &space);
  getrlimit(RLIMIT_DATA, &data);
  if (space.rlim_cur == RLIM_INFINITY && data.rlim_cur == RLIM_INFINITY) return true;
  void* const trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

}  // namespace infer
