#ifndef INFER_SRC_PLATFORM_THREADS_H_
#define INFER_SRC_PLATFORM_THREADS_H_

#include <pthread.h>
#include <sched.h>
#include <sys/types.h>

// What a thread of ours must not take over from whichever of the host's happens to start it.

namespace infer {

// With every signal blocked, so that none of the host's lands on it. Gives the error number, or 0.
int StartThread(pthread_t& thread, void* (*body)(void*), void* argument);

// A thread's scheduling class and niceness.
struct Scheduling {
  int policy = SCHED_OTHER;
  int priority = 0;
  int niceness = 0;

  // 0 is the caller.
  static Scheduling OfThread(pid_t thread);
  // What `chrt` or `nice` gave the process: the main thread's when the library was loaded. It is
  // nicer if the main thread and the caller both have become so.
  static Scheduling OfProcess();

  // As far as it may: without privileges a thread can only step back.
  void ApplyToThisThread() const;
  // Whether it gets less of a busy CPU, real-time classes aside.
  bool YieldsTo(const Scheduling& other) const;
};

}  // namespace infer

#endif  // INFER_SRC_PLATFORM_THREADS_H_
