#include "tests/support/guarded_buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <new>

namespace infer::test {

GuardedBuffer::GuardedBuffer(size_t bytes, Side guarded) : bytes_(bytes) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t usable = (bytes + page - 1) / page * page;
  const size_t total = usable + 2 * page;
  void* mapped = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  mapping_.reset(mapped, [total](void* pages) { munmap(pages, total); });
  std::byte* first = static_cast<std::byte*>(mapped) + page;
  mprotect(first, usable, PROT_READ | PROT_WRITE);
  std::memset(first, 0xff, usable);
  data_ = guarded == Side::kEnd ? first + usable - bytes : first;
}

}  // namespace infer::test
