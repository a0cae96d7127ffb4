#ifndef INFER_TESTS_SUPPORT_PROCESS_H_
#define INFER_TESTS_SUPPORT_PROCESS_H_

#include <cstdint>
#include <functional>

#include "gtest/gtest.h"

// What a test can see of its own process.

namespace infer::test {

// A sanitizer has its own heap, threads and system calls, which some tests cannot allow for.
#ifdef INFER_SANITIZED
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

// QEMU has a thread of its own, cannot start threads after a fork or run this program afresh, and
// ignores a cap on memory.
#ifdef INFER_EMULATED
inline constexpr bool kEmulated = true;
#else
inline constexpr bool kEmulated = false;
#endif

// A figure of /proc/self/status, such as "Threads", or "VmRSS" in KiB.
int64_t ProcessStatus(const char* field);
// Whether the process comes to have that many. One that was joined may linger for a moment.
bool ThreadsComeTo(int64_t threads);
// In use, as malloc counts them.
int64_t HeapBytes();

// Runs `body`, which may hold assertions, in a forked child.
testing::AssertionResult PassesInChild(const std::function<void()>& body);

// Whether `condition` comes true within a time that only a hang would pass.
bool Eventually(const std::function<bool()>& condition);

}  // namespace infer::test

#endif  // INFER_TESTS_SUPPORT_PROCESS_H_
