#ifndef INFER_SRC_SERVER_WORK_SCHEDULER_H_
#define INFER_SRC_SERVER_WORK_SCHEDULER_H_

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "server/metrics.h"
#include "server/settings.h"
#include "server/work/job.h"

namespace infer::server {

// Decides where and when each job runs. Any thread may call any function.
//
// A job that takes less than handing it over would runs on the network thread that brought it. The
// others wait in a lane of their version, and the versions share the workers evenly by time. No
// more workers are at work than the CPU budget has CPUs; while fewer are, the library's pool lends
// the rest to their runs. Only if all have been in their runs for long do a few spare ones serve
// other versions beside them.
class Scheduler {
 public:
  Scheduler(const Settings& settings, Metrics& metrics);
  ~Scheduler() { Stop(); }

  // The job is answered in every case: at once if its lane is full.
  void Submit(Job job);
  // Takes the call's job from its lane, or stops its run.
  void Cancel(Call& call);
  // Cancels every job, and all later ones.
  void Stop();

  double cpu_budget() const { return cpu_budget_; }
  int64_t queued();

 private:
  // A version's jobs as they came, or the decoded jobs of a signature that wait for their batch.
  struct Lane {
    std::shared_ptr<Version> version;
    const Signature* batched = nullptr;
    std::deque<Job> jobs;
    int64_t rows = 0;
    int64_t running = 0;
  };
  // What a worker has taken. The calls are there for other threads to see.
  struct Turn {
    std::vector<std::shared_ptr<Call>> calls;
    std::atomic<bool> cancelled = false;
    const Version* version = nullptr;
    Clock::time_point start = Clock::now();
  };

  bool RunHere(Job& job);
  Clock::duration LongestWait(const Version& version) const;
  absl::Status Admit(const Job& job) const;
  void Enqueue(Job job);
  static Job Dequeue(Lane& lane, const std::deque<Job>::iterator& position);
  Clock::time_point ReadyAt(const Lane& lane) const;
  Lane* Pick(Clock::time_point& next_ready);

  void Work();
  void Serve(Lane& lane, std::unique_lock<std::mutex>& lock);
  void Watch();
  void FollowBudget();
  std::vector<Job> Sweep();

  const Settings& settings_;
  Metrics& metrics_;
  std::atomic<double> cpu_budget_ = 1;

  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable watch_;
  std::list<Lane> lanes_;  // Those with a job that waits or runs.
  std::list<Turn> turns_;
  int64_t slots_ = 1;
  Clock::duration least_spent_{};  // A version that was idle is owed no more than this one.
  Clock::time_point next_sweep_ = Clock::time_point::max();
  bool stopping_ = false;
  std::vector<std::thread> workers_;
  std::thread watcher_;
};

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_WORK_SCHEDULER_H_
