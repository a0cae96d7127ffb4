#include "platform/threads.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <tuple>

namespace infer {
namespace {

const Scheduling kSchedulingAtLoad = Scheduling::OfThread(getpid());

}  // namespace

int StartThread(pthread_t& thread, void* (*body)(void*), void* argument) {
  sigset_t all;
  sigset_t saved;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &saved);
  const int error = pthread_create(&thread, nullptr, body, argument);
  pthread_sigmask(SIG_SETMASK, &saved, nullptr);
  return error;
}

Scheduling Scheduling::OfThread(pid_t thread) {
  sched_param parameters = {};
  sched_getparam(thread, &parameters);
  return {std::max(sched_getscheduler(thread), 0) & ~SCHED_RESET_ON_FORK, parameters.sched_priority,
          getpriority(PRIO_PROCESS, thread)};
}

Scheduling Scheduling::OfProcess() {
  Scheduling process = kSchedulingAtLoad;
  process.niceness =
      std::max(process.niceness, std::min(OfThread(getpid()).niceness, OfThread(0).niceness));
  return process;
}

void Scheduling::ApplyToThisThread() const {
  const sched_param parameters = {.sched_priority = priority};
  setpriority(PRIO_PROCESS, 0, niceness);
  sched_setscheduler(0, policy, &parameters);
}

bool Scheduling::YieldsTo(const Scheduling& other) const {
  return std::tuple(policy == SCHED_IDLE, niceness) >
         std::tuple(other.policy == SCHED_IDLE, other.niceness);
}

}  // namespace infer
