#include "platform/pages.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdint>

namespace infer {
void DiscardPages(void* data, size_t bytes) {
  const size_t page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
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

std::shared_ptr<void> MapSmallPages(size_t bytes) {
  void* const pages =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  UseSmallPages(pages, bytes);
  return {pages, [bytes](void* start) { munmap(start, bytes); }};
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
