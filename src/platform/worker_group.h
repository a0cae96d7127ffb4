#ifndef INFER_SRC_PLATFORM_WORKER_GROUP_H_
#define INFER_SRC_PLATFORM_WORKER_GROUP_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace infer {

class ThreadPool;

// One session's share of the pool. The caller has seat 0, and workers take the others as they come.
//
// Each seat starts with a run of neighbouring chunks, so that a thread tends to meet the rows that
// it wrote in the step before. A thread that runs out takes half of what another has left. Nobody
// waits for a thread that holds no chunk, so a worker that is late or descheduled delays nothing.
class WorkerGroup {
 public:
  // `continues`: this seat's previous chunk of this job was `chunk - 1`.
  using Job = absl::FunctionRef<void(int seat, int64_t chunk, bool continues)>;

  // With `follows_budget`, no more threads work than the CPU budget allows at the time.
  static absl::StatusOr<std::unique_ptr<WorkerGroup>> Create(int seats, bool follows_budget);
  ~WorkerGroup();

  int seats() const { return static_cast<int>(seats_.size()); }
  // The threads that a large job would be offered now.
  int threads() const;

  // Starts the workers that the pool lacks. A group that follows the budget makes do without them.
  absl::Status Staff();

  // Returns when every chunk is done. It does not allocate.
  void ParallelFor(int64_t chunks, Job job);
  // Sends the workers back to sleep. Call it when a Run ends.
  void Dismiss() {
    if (open_.load(std::memory_order_relaxed)) Close();
  }

 private:
  friend class ThreadPool;

  struct alignas(64) Seat {
    std::atomic<uint64_t> range = 0;  // The chunks not yet claimed: begin, and end << 32.
    bool taken = false;               // Guarded by the pool's mutex.
  };

  WorkerGroup(int seats, bool follows_budget) : seats_(seats), follows_budget_(follows_budget) {}
  int MostAwake() const;
  void Close();
  void Serve(int seat);
  void Drain(int seat);
  uint64_t Steal(int seat);  // A range, or 0.

  std::vector<Seat> seats_;
  bool follows_budget_;
  ThreadPool* pool_ = nullptr;  // Null for one seat.

  // Written under the pool's mutex.
  int invitations_ = 0;
  std::atomic<int> helpers_ = 0;  // Seated or invited.

  alignas(64) std::atomic<uint64_t> jobs_posted_ = 0;
  std::atomic<bool> open_ = false;
  std::atomic<bool> dealt_ = false;  // Every seat has its range of the present job.
  const Job* job_ = nullptr;  // Read only while holding a chunk, which keeps it from changing.
  alignas(64) std::atomic<int64_t> unfinished_ = 0;
};

}  // namespace infer

#endif  // INFER_SRC_PLATFORM_WORKER_GROUP_H_
