#ifndef INFER_SRC_PLATFORM_THREAD_POOL_H_
#define INFER_SRC_PLATFORM_THREAD_POOL_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <vector>

#include <pthread.h>

#include "absl/status/status.h"
#include "platform/cpu_budget.h"
#include "platform/threads.h"

namespace infer {

class WorkerGroup;

// The process's one set of worker threads. They sleep until a WorkerGroup invites them, serve it
// until its Run ends or it has nothing for them, and sleep again. They end when the library is
// unloaded, and a forked child starts new ones when it needs them.
class ThreadPool {
 public:
  static ThreadPool& Get();

  // Looks up the CPU budget afresh.
  void DetectBudget();
  // Reads the quota again if a second has passed. It does not allocate.
  void FollowBudget();
  // The budget, rounded up.
  int budget_threads() const { return budget_threads_.load(std::memory_order_relaxed); }
  // The CPUs that the process may run on. More threads than that are never awake at once.
  int cpus() const { return cpus_.load(std::memory_order_relaxed); }

  // Remove waits until no worker is in the group.
  void Add(WorkerGroup& group);
  void Remove(WorkerGroup& group);

  // Grows the pool to serve `group` in full.
  absl::Status Staff(const WorkerGroup& group);

  // Wakes workers until `group` has `helpers`, or `most_awake` threads are at work in the process.
  void Invite(WorkerGroup& group, int helpers, int most_awake);

  // Counts the threads at work, callers of Run included. It is only a hint, so it orders nothing.
  int awake() const { return awake_.load(std::memory_order_relaxed); }
  void CountAwake(int change) { awake_.fetch_add(change, std::memory_order_relaxed); }
  bool stopping() const { return stopping_.load(std::memory_order_relaxed); }

 private:
  ThreadPool();
  int Grow(int workers);  // Gives the system's error number, or 0.
  void RetireIfOutranked();
  void Work();
  void Stop();
  void ResetInChild();
  void Unlock();
  void SetBudget(double cpus);

  std::mutex budget_mutex_;  // Apart from `mutex_`, so that reading files holds up no worker.
  CpuBudget budget_;

  std::mutex mutex_;
  std::condition_variable invited_;
  std::condition_variable left_;  // A worker has left a group, or has started.
  std::vector<pthread_t> workers_;
  std::vector<pthread_t> retired_;  // They end once they are free, and are joined with the rest.
  CpuSet affinity_;                 // What the workers ask for as they start.
  Scheduling wanted_;
  Scheduling granted_;  // What the last of them got.
  std::vector<WorkerGroup*> groups_;
  bool refused_ = false;  // The system refused the last thread that was asked for.
  int starting_ = 0;      // Workers that have not yet looked for a group.
  int idle_ = 0;          // Workers that neither serve a group nor are invited to one.

  std::atomic<int> awake_ = 0;
  std::atomic<bool> stopping_ = false;
  std::atomic<int> budget_threads_ = 1;
  std::atomic<int> cpus_ = 1;
  std::atomic<std::chrono::steady_clock::time_point> next_look_;
};

}  // namespace infer

#endif  // INFER_SRC_PLATFORM_THREAD_POOL_H_
