#ifndef INFER_TESTS_SUPPORT_ALLOCATION_COUNTER_H_
#define INFER_TESTS_SUPPORT_ALLOCATION_COUNTER_H_

#include <cstdint>

namespace infer::test {

// Under a sanitizer, an open plan checks each new size against the ops' rules, which allocate.
#ifdef INFER_SANITIZED
inline constexpr bool kSizingAllocates = true;
#else
inline constexpr bool kSizingAllocates = false;
#endif

// Counts the calls of malloc and its relatives, on every thread, since it was made. Linking this
// replaces the C library's functions with ones that count and then call them.
class AllocationCounter {
 public:
  AllocationCounter();
  int64_t count() const;

  // Has the call with that number, from 0, fail. Under a sanitizer this does nothing.
  void FailCall(int64_t number) const;
  ~AllocationCounter();

 private:
  int64_t start_;
};

// How often it has allocated or freed.
int64_t HeapCallsOfThisThread();

}  // namespace infer::test

#endif  // INFER_TESTS_SUPPORT_ALLOCATION_COUNTER_H_
