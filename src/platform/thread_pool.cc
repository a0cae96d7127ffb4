#include "platform/thread_pool.h"

#include <algorithm>
#include <cmath>
#include <new>
#include <system_error>

#include "base/errors.h"
#include "platform/cpu_budget.h"
#include "platform/float_mode.h"
#include "platform/no_cancel.h"
#include "platform/worker_group.h"

namespace infer {

ThreadPool& ThreadPool::Get() {
  // The pool is stopped at exit or unload but never destroyed, so that a session with static
  // storage can outlive its workers.
  struct Holder {
    alignas(ThreadPool) std::byte storage[sizeof(ThreadPool)];
    ThreadPool* pool = new (storage) ThreadPool;
    ~Holder() { pool->Stop(); }
  };
  static Holder holder;
  return *holder.pool;
}

ThreadPool::ThreadPool() {
  const auto before = [] { std::lock(Get().budget_mutex_, Get().mutex_); };
  const auto in_parent = [] { Get().Unlock(); };
  pthread_atfork(before, in_parent, [] { Get().ResetInChild(); });
}

void ThreadPool::Unlock() {
  mutex_.unlock();
  budget_mutex_.unlock();
}

void ThreadPool::DetectBudget() {
  CpuBudget budget = DetectCpuBudget();
  const std::scoped_lock lock(budget_mutex_, mutex_);
  affinity_ = budget.affinity;
  budget_ = std::move(budget);
  SetBudget(budget_.cpus);
}

void ThreadPool::FollowBudget() {
  if (std::chrono::steady_clock::now() < next_look_.load(std::memory_order_relaxed)) return;
  const NoCancel no_cancel;
  // Whoever holds the lock is looking already.
  const std::unique_lock lock(budget_mutex_, std::try_to_lock);
  if (lock) SetBudget(budget_.Current());
}

void ThreadPool::SetBudget(double cpus) {
  budget_threads_ = static_cast<int>(std::ceil(cpus));
  // Threads beyond a quota would only spend it sooner, on spinning too.
  cpus_ = budget_.groups.empty() ? budget_.allowed_cpus
                                 : std::min(budget_.allowed_cpus, budget_threads());
  next_look_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
}

void ThreadPool::Add(WorkerGroup& group) {
  const std::scoped_lock lock(mutex_);
  groups_.push_back(&group);
}

absl::Status ThreadPool::Staff(const WorkerGroup& group) {
  std::unique_lock lock(mutex_);
  RetireIfOutranked();
  const int error = Grow(group.seats() - 1);
  // What a thread does to start must not fall into the first Run.
  left_.wait(lock, [&] { return starting_ == 0; });
  if (error == 0) return absl::OkStatus();
  return Exhausted("could not start ", group.seats() - 1,
                   " worker threads: ", std::generic_category().message(error));
}

void ThreadPool::Remove(WorkerGroup& group) {
  const NoCancel no_cancel;
  std::unique_lock lock(mutex_);
  std::erase(groups_, &group);
  idle_ += group.invitations_;
  CountAwake(-group.invitations_);
  group.helpers_ -= group.invitations_;
  group.invitations_ = 0;
  left_.wait(lock, [&] { return group.helpers_ == 0; });
  if (groups_.empty()) groups_.shrink_to_fit();
}

int ThreadPool::Grow(int workers) {
  if (std::ssize(workers_) >= workers || stopping()) return 0;
  workers_.reserve(workers);
  wanted_ = Scheduling::OfProcess();
  int error = 0;
  while (error == 0 && std::ssize(workers_) < workers) {
    pthread_t thread{};
    const auto work = [](void* pool) -> void* {
      static_cast<ThreadPool*>(pool)->Work();
      return nullptr;
    };
    error = StartThread(thread, work, this);
    if (error != 0) break;
    pthread_setname_np(thread, "infer-worker");
    workers_.push_back(thread);
    ++starting_;
    ++idle_;
  }
  refused_ = error != 0;
  return error;
}

// Without privileges, a thread in the background can only start workers that stay there. A thread
// that is better placed starts others.
void ThreadPool::RetireIfOutranked() {
  if (workers_.empty() || starting_ > 0 || !granted_.YieldsTo(Scheduling::OfThread(0)) ||
      !granted_.YieldsTo(Scheduling::OfProcess())) {
    return;
  }
  retired_.insert(retired_.end(), workers_.begin(), workers_.end());
  workers_.clear();
  invited_.notify_all();
}

void ThreadPool::Invite(WorkerGroup& group, int helpers, int most_awake) {
  int invited = 0;
  {
    const std::scoped_lock lock(mutex_);
    // A forked child has too few. If it cannot start them, the caller does the work.
    if (!refused_) Grow(group.seats() - 1);
    invited = std::max(0, std::min({helpers - group.helpers_, idle_, most_awake - awake()}));
    idle_ -= invited;
    group.invitations_ += invited;
    group.helpers_ += invited;
    CountAwake(invited);
  }
  for (int i = 0; i < invited; ++i) invited_.notify_one();
}

void ThreadPool::Work() {
  const ScopedFloatMode float_mode;
  std::unique_lock lock(mutex_);
  if (affinity_.count() > 0) affinity_.ApplyToThisThread();
  NoteWorkerStarted();
  wanted_.ApplyToThisThread();
  granted_ = Scheduling::OfThread(0);
  --starting_;
  left_.notify_all();
  for (const size_t retired = retired_.size(); !stopping() && retired == retired_.size();) {
    const auto inviting = std::ranges::find_if(
        groups_, [](const WorkerGroup* group) { return group->invitations_ > 0; });
    if (inviting == groups_.end()) {
      invited_.wait(lock);
      continue;
    }
    WorkerGroup& group = **inviting;
    --group.invitations_;
    int seat = 1;
    while (group.seats_[seat].taken) ++seat;
    group.seats_[seat].taken = true;

    lock.unlock();
    group.Serve(seat);
    lock.lock();

    group.seats_[seat].taken = false;
    --group.helpers_;
    ++idle_;
    CountAwake(-1);
    left_.notify_all();
  }
  --idle_;
}

void ThreadPool::Stop() {
  const NoCancel no_cancel;
  std::vector<pthread_t> workers;
  std::vector<pthread_t> retired;
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    workers.swap(workers_);
    retired.swap(retired_);
  }
  invited_.notify_all();
  for (const pthread_t thread : workers) pthread_join(thread, nullptr);
  for (const pthread_t thread : retired) pthread_join(thread, nullptr);
  const std::scoped_lock lock(budget_mutex_);
  const CpuBudget freed = std::move(budget_);  // An unloaded library would leak it.
}

void ThreadPool::ResetInChild() {
  // The parent's workers are gone, but the condition variables still count them as waiting.
  new (&invited_) std::condition_variable;
  new (&left_) std::condition_variable;
  workers_.clear();
  retired_.clear();
  affinity_ = {};  // The child's workers go where its one thread may.
  starting_ = 0;
  idle_ = 0;
  awake_ = 0;
  refused_ = false;
  for (WorkerGroup* group : groups_) {
    group->open_ = false;
    group->invitations_ = 0;
    group->helpers_ = 0;
    for (WorkerGroup::Seat& seat : group->seats_) seat.taken = false;
  }
  Unlock();
}

}  // namespace infer
