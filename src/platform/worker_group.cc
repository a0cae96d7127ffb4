#include "platform/worker_group.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <thread>

#include "base/errors.h"
#include "hwy/cache_control.h"
#include "platform/no_cancel.h"
#include "platform/thread_pool.h"

namespace infer {
namespace {

using Clock = std::chrono::steady_clock;
using std::memory_order_acq_rel, std::memory_order_acquire, std::memory_order_relaxed,
    std::memory_order_release;
using std::chrono::microseconds;

// Longer than the steps that are too small to share, and than the last chunk of most that are.
constexpr microseconds kPatience(200);
// With more threads than quota, every spin is taken from the work.
constexpr microseconds kThriftyPatience(20);

constexpr uint64_t Range(uint64_t begin, uint64_t end) { return begin | end << 32; }
constexpr uint32_t Begin(uint64_t range) { return static_cast<uint32_t>(range); }
constexpr uint32_t End(uint64_t range) { return static_cast<uint32_t>(range >> 32); }

// Returns whether `ready` came true in time.
template <typename Ready>
bool SpinUntil(Ready ready, microseconds patience) {
  Clock::time_point give_up;
  for (int round = 0;; ++round) {
    for (int i = 0; i < 64; ++i) {
      if (ready()) return true;
      hwy::Pause();
    }
    const Clock::time_point now = Clock::now();
    if (round == 0) give_up = now + patience;
    if (now >= give_up) return false;
    // The thread that we wait for may be waiting for this CPU.
    if (round % 8 == 7) std::this_thread::yield();
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<WorkerGroup>> WorkerGroup::Create(int seats, bool follows_budget) {
  std::unique_ptr<WorkerGroup> group(new WorkerGroup(seats, follows_budget));
  if (seats > 1) {
    ThreadPool::Get().Add(*group);
    group->pool_ = &ThreadPool::Get();
  }
  return group;
}

WorkerGroup::~WorkerGroup() {
  Dismiss();
  if (pool_ != nullptr) pool_->Remove(*this);
}

absl::Status WorkerGroup::Staff() {
  if (pool_ == nullptr) return absl::OkStatus();
  const absl::Status status = pool_->Staff(*this);
  return follows_budget_ ? absl::OkStatus() : status;
}

int WorkerGroup::threads() const {
  return pool_ != nullptr && follows_budget_ ? std::min(seats(), pool_->budget_threads()) : seats();
}

int WorkerGroup::MostAwake() const {
  return std::min(std::max(threads(), pool_->budget_threads()), pool_->cpus());
}

void WorkerGroup::ParallelFor(int64_t chunks, Job job) {
  int64_t sharers = 1;
  if (pool_ != nullptr && chunks <= std::numeric_limits<uint32_t>::max()) {
    if (!open_.load(memory_order_relaxed)) {
      open_.store(true, memory_order_relaxed);
      pool_->CountAwake(1);
    }
    const int most_awake = MostAwake();
    const int wanted = static_cast<int>(std::min<int64_t>(std::min(threads(), most_awake), chunks));
    if (helpers_.load(memory_order_relaxed) < wanted - 1 && pool_->awake() < most_awake) {
      pool_->Invite(*this, wanted - 1, most_awake);
    }
    sharers = std::min(wanted, 1 + helpers_.load(memory_order_relaxed));
  }
  if (sharers <= 1) {
    for (int64_t chunk = 0; chunk < chunks; ++chunk) job(0, chunk, chunk > 0);
    return;
  }

  job_ = &job;
  dealt_.store(false, memory_order_relaxed);
  unfinished_.store(chunks, memory_order_relaxed);
  // Release: whoever claims a chunk sees the job, and all that earlier steps wrote.
  for (int64_t seat = 0; seat < sharers; ++seat) {
    seats_[seat].range.store(Range(chunks * seat / sharers, chunks * (seat + 1) / sharers),
                             memory_order_release);
  }
  dealt_.store(true, memory_order_release);
  jobs_posted_.fetch_add(1, memory_order_release);
  Drain(0);
  // Acquire: the other threads' results are ours to read.
  while (!SpinUntil([&] { return unfinished_.load(memory_order_acquire) == 0; }, 5 * kPatience)) {
    Drain(0);
    // A real-time caller's yield would never let a worker of lower priority finish.
    const NoCancel no_cancel;
    std::this_thread::sleep_for(microseconds(20));
  }
}

void WorkerGroup::Close() {
  open_.store(false, memory_order_relaxed);
  pool_->CountAwake(-1);
}

void WorkerGroup::Serve(int seat) {
  const microseconds patience = threads() > pool_->budget_threads() ? kThriftyPatience : kPatience;
  const auto dismissed = [&] { return !open_.load(memory_order_relaxed) || pool_->stopping(); };
  // Callers come first: a worker leaves when they alone fill the budget.
  while (!dismissed() && pool_->awake() <= MostAwake()) {
    const uint64_t seen = jobs_posted_.load(memory_order_acquire);
    Drain(seat);
    const auto news = [&] {
      return jobs_posted_.load(memory_order_relaxed) != seen || dismissed();
    };
    if (!SpinUntil(news, patience)) return;
  }
}

void WorkerGroup::Drain(int seat) {
  std::atomic<uint64_t>& own = seats_[seat].range;
  int64_t finished = 0;
  int64_t expected_next = -1;
  // `finished` is reported only at the end, so all of these chunks belong to one job.
  const auto run = [&](int64_t chunk) {
    (*job_)(seat, chunk, chunk == expected_next);
    expected_next = chunk + 1;
    ++finished;
  };
  for (;;) {
    uint64_t range = own.load(memory_order_relaxed);
    if (Begin(range) < End(range)) {
      if (own.compare_exchange_weak(range, range + 1, memory_order_acq_rel)) run(Begin(range));
      continue;
    }
    const uint64_t loot = Steal(seat);
    if (loot == 0) break;
    // Offer the loot to other thieves. A worker that was still leaving the previous job may have
    // stolen before its own seat was dealt, and must not lose either range.
    if (dealt_.load(memory_order_acquire)) {
      range = own.load(memory_order_relaxed);
      if (Begin(range) >= End(range)) {
        own.store(loot, memory_order_release);
        continue;
      }
    }
    for (int64_t chunk = Begin(loot); chunk < End(loot); ++chunk) run(chunk);
  }
  // Release: publishes the results, and ends this thread's use of the job.
  if (finished > 0) unfinished_.fetch_sub(finished, memory_order_release);
}

uint64_t WorkerGroup::Steal(int seat) {
  for (int offset = 1; offset < seats(); ++offset) {
    std::atomic<uint64_t>& victim = seats_[(seat + offset) % seats()].range;
    uint64_t range = victim.load(memory_order_relaxed);
    while (Begin(range) < End(range)) {
      const uint32_t middle = Begin(range) + (End(range) - Begin(range)) / 2;
      // A stale `range` that happens to match a later job's is a good claim on that job, since the
      // job is read afterwards.
      if (victim.compare_exchange_weak(range, Range(Begin(range), middle), memory_order_acq_rel)) {
        return Range(middle, End(range));
      }
    }
  }
  return 0;
}

}  // namespace infer
