#include "python/native/interrupts.h"

#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>

namespace infer::python {
namespace {

using Handler = void (*)(int);

std::atomic<Handler> pythons_handler = nullptr;
std::atomic<void*> watched = nullptr;
std::atomic<void (*)(void*)> cancel_watched = nullptr;
std::atomic<int> handlers_running = 0;  // One may be on another thread.
bool is_watching = false;               // A custom op may run another session.

void OnInterrupt(int number) {
  ++handlers_running;
  if (void* const target = watched) cancel_watched.load()(target);
  --handlers_running;
  pythons_handler.load()(number);
}

// Any call of signal.signal replaces ours. To look takes a system call, so it is done seldom.
void KeepHandlerInPlace() {
  constexpr int64_t kNanosecondsBetween = 20'000'000;
  static int64_t next_look = 0;
  timespec time = {};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  const int64_t now = time.tv_sec * 1'000'000'000 + time.tv_nsec;
  if (now < next_look) return;
  next_look = now + kNanosecondsBetween;

  struct sigaction action = {};
  sigaction(SIGINT, nullptr, &action);
  const Handler present = action.sa_handler;
  // Another library's handler may call ours.
  if (present == OnInterrupt || present == SIG_DFL || present == SIG_IGN ||
      (action.sa_flags & SA_SIGINFO) != 0 ||
      (pythons_handler != nullptr && present != pythons_handler))
    return;
  // A program's own handler may want the run to go on.
  const nb::module_ signals = nb::module_::import_("_signal");
  if (!signals.attr("getsignal")(SIGINT).is(signals.attr("default_int_handler"))) return;
  pythons_handler = present;
  action.sa_handler = OnInterrupt;
  sigaction(SIGINT, &action, nullptr);
}

bool IsMainThread() {
  thread_local const bool is_main = gettid() == getpid();
  return is_main;
}

}  // namespace

CancelOnInterrupt::CancelOnInterrupt() : is_active_(IsMainThread() && !is_watching) {
  if (!is_active_) return;
  KeepHandlerInPlace();
  is_watching = true;
}

void CancelOnInterrupt::Watch(void* target, void (*cancel)(void*)) {
  if (!is_active_) return;
  // The second store publishes the first.
  cancel_watched.store(cancel, std::memory_order_relaxed);
  watched.store(target, std::memory_order_release);
}

CancelOnInterrupt::~CancelOnInterrupt() {
  if (!is_active_) return;
  watched = nullptr;
  while (handlers_running > 0) sched_yield();
  is_watching = false;
}

}  // namespace infer::python
