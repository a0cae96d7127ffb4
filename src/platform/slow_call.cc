#include "platform/slow_call.h"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cfenv>
#include <cstdint>
#include <span>

#include "base/nesting.h"
#include "platform/no_cancel.h"

#ifdef INFER_SANITIZED
#include <sanitizer/common_interface_defs.h>
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber
#endif

namespace infer {
namespace {

using Body = absl::FunctionRef<void()>;

// About twice what an unoptimised build takes, with room for the vendor libraries.
constexpr size_t kBaseStack = size_t{512} << 10;
constexpr size_t kStackPerNesting = size_t{64} << 10;
constexpr size_t kGuardBytes = size_t{64} << 10;

thread_local const Body* body_in_progress = nullptr;

// Zero on a stack that is not the thread's own, such as a fibre's.
size_t StackLeft() {
  thread_local const std::span<const char> stack = [] {
    void* lowest = nullptr;
    size_t size = 0;
    if (pthread_attr_t facts; pthread_getattr_np(pthread_self(), &facts) == 0) {
      pthread_attr_getstack(&facts, &lowest, &size);
      pthread_attr_destroy(&facts);
    }
    return std::span(static_cast<const char*>(lowest), size);
  }();
  const size_t left = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) -
                      reinterpret_cast<uintptr_t>(stack.data());
  return left < stack.size() ? left : 0;
}

// AddressSanitizer must be told of each change of stack.
struct StackChange {
  const void* lowest = nullptr;
  size_t size = 0;
  void* frames = nullptr;

  void Begin([[maybe_unused]] bool for_good) {
#ifdef INFER_SANITIZED
    if (&__sanitizer_start_switch_fiber == nullptr) return;
    __sanitizer_start_switch_fiber(for_good ? nullptr : &frames, lowest, size);
#endif
  }
  // Afterwards it describes the stack that was left.
  void End() {
#ifdef INFER_SANITIZED
    if (&__sanitizer_finish_switch_fiber == nullptr) return;
    __sanitizer_finish_switch_fiber(frames, &lowest, &size);
#endif
  }
};

void EnterNewStack() {
  StackChange back;
  back.End();
  (*body_in_progress)();
  back.Begin(true);
}

// Gives false if there is no memory for one.
bool CallOnNewStack(size_t bytes) {
  void* const stack = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) return false;
  mprotect(stack, kGuardBytes, PROT_NONE);
  ucontext_t caller;
  ucontext_t callee;
  getcontext(&callee);
  callee.uc_stack = {.ss_sp = stack, .ss_size = bytes};
  callee.uc_link = &caller;
  makecontext(&callee, EnterNewStack, 0);
  StackChange change = {stack, bytes};
  change.Begin(false);
  swapcontext(&caller, &callee);
  change.End();
  munmap(stack, bytes);
  return true;
}

}  // namespace

absl::Status CallInOwnConditions(const Limits& limits, Body body) {
  const NoCancel no_cancel;
  std::fenv_t host;
  std::fegetenv(&host);
  std::fesetenv(FE_DFL_ENV);
  const Body* const outer = std::exchange(body_in_progress, &body);
  const size_t needed =
      kBaseStack + kStackPerNesting * std::clamp(limits.max_nesting, 0, kDeepestNesting);
  bool called = true;
  if (outer != nullptr || StackLeft() >= needed) {
    body();
  } else {
    called = CallOnNewStack(needed);
  }
  body_in_progress = outer;
  std::fesetenv(&host);
  return called ? absl::OkStatus() : Exhausted("out of memory: no room for a stack");
}

}  // namespace infer
