#include "tests/support/allocation_counter.h"

#include <atomic>
#include <cerrno>
#include <cstddef>

namespace {
std::atomic<int64_t> allocations = 0;
std::atomic<int64_t> failing_allocation = -1;
thread_local int64_t heap_calls = 0;

// Returns whether the call may succeed.
bool CountAllocation() {
  ++heap_calls;
  const bool fails = allocations.fetch_add(1, std::memory_order_relaxed) == failing_allocation;
  if (fails) errno = ENOMEM;
  return !fails;
}
}  // namespace

// NOLINTBEGIN: the C library and the sanitizers choose these names.
extern "C" {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(INFER_SANITIZED)
// A sanitizer has its own malloc, which calls this.
void __sanitizer_malloc_hook(const volatile void*, size_t) { CountAllocation(); }
void __sanitizer_free_hook(const volatile void*) { ++heap_calls; }
#else
void __libc_free(void*);
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);

void* malloc(size_t bytes) noexcept { return CountAllocation() ? __libc_malloc(bytes) : nullptr; }
void free(void* block) noexcept {
  heap_calls += block != nullptr ? 1 : 0;
  __libc_free(block);
}
void* calloc(size_t count, size_t bytes) noexcept {
  return CountAllocation() ? __libc_calloc(count, bytes) : nullptr;
}
void* realloc(void* block, size_t bytes) noexcept {
  return CountAllocation() ? __libc_realloc(block, bytes) : nullptr;
}
void* memalign(size_t alignment, size_t bytes) noexcept {
  return CountAllocation() ? __libc_memalign(alignment, bytes) : nullptr;
}
void* aligned_alloc(size_t alignment, size_t bytes) noexcept { return memalign(alignment, bytes); }
int posix_memalign(void** block, size_t alignment, size_t bytes) noexcept {
  *block = memalign(alignment, bytes);
  return *block != nullptr ? 0 : ENOMEM;
}
#endif
}
// NOLINTEND

namespace infer::test {

AllocationCounter::AllocationCounter() : start_(allocations.load()) {}
AllocationCounter::~AllocationCounter() { failing_allocation = -1; }

void AllocationCounter::FailCall(int64_t number) const { failing_allocation = start_ + number; }

int64_t AllocationCounter::count() const { return allocations.load() - start_; }

int64_t HeapCallsOfThisThread() { return heap_calls; }

}  // namespace infer::test
