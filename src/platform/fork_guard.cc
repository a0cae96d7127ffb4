#include "platform/fork_guard.h"

#include <pthread.h>

#include <new>
#include <shared_mutex>

namespace infer {
namespace {

std::shared_mutex fork_gate;
thread_local int guard_depth = 0;

// A child's thread has a new id, so it could not unlock what the parent's locked.
[[maybe_unused]] const int kGateRegistered =
    pthread_atfork([] { fork_gate.lock(); }, [] { fork_gate.unlock(); },
                   [] { new (&fork_gate) std::shared_mutex; });

}  // namespace

ForkGuard::ForkGuard() {
  if (guard_depth++ == 0) fork_gate.lock_shared();
}

ForkGuard::~ForkGuard() {
  if (--guard_depth == 0) fork_gate.unlock_shared();
}

}  // namespace infer
