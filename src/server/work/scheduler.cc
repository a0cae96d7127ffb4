#include "server/work/scheduler.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "infer/system_info.h"
#include "server/log.h"

namespace infer::server {
namespace {

constexpr Clock::time_point kNever = Clock::time_point::max();

// Two wake-ups and the way back to the socket cost 20 to 50 microseconds.
constexpr std::chrono::microseconds kQuickJob(200);
constexpr int64_t kQuickBodyBytes = 64 << 10;
// A run that belies its version's record is stopped, and begun again by a worker.
constexpr std::chrono::milliseconds kLongestRunHere(2);

constexpr std::chrono::milliseconds kLongTurn(250);
constexpr int64_t kSpareWorkers = 2;

// A version's typical time may be that of other requests, so only a wait that has been seen counts
// as overload.
bool IsLongFor(const Call& call, Clock::duration wait) {
  return wait > (call.deadline - call.arrival) / 4;
}

// It falls fast and rises slowly, so that one slow or preempted job refuses no others.
void NoteTime(Version& version, Clock::duration time) {
  const Clock::duration old = version.pace.typical.load(std::memory_order_relaxed);
  const Clock::duration next = old.count() == 0 ? time
                               : time < old     ? (old + time) / 2
                                                : old + std::min(time - old, old) / 8;
  version.pace.typical.store(next, std::memory_order_relaxed);
}

Clock::duration TypicalTime(const Job& job) {
  return job.version->pace.typical.load(std::memory_order_relaxed);
}

absl::Status WhyAbandoned(const Call& call) {
  return call.cancelled && Clock::now() < call.deadline
             ? absl::CancelledError("the request was cancelled")
             : absl::DeadlineExceededError("the request could not start in time for its deadline");
}

absl::Status ShuttingDown() { return absl::UnavailableError("the server is shutting down"); }

}  // namespace

Scheduler::Scheduler(const Settings& settings, Metrics& metrics)
    : settings_(settings), metrics_(metrics) {
  FollowBudget();
  watcher_ = std::thread([this] { Watch(); });
}

void Scheduler::Submit(Job job) {
  if (RunHere(job)) return;
  std::unique_lock lock(mutex_);
  const absl::Status admitted = Admit(job);
  // While all are at work on this version, whichever ends first will find the job.
  const bool has_room = std::ranges::count(turns_, job.version.get(), &Turn::version) < slots_;
  if (admitted.ok()) Enqueue(std::move(job));
  lock.unlock();
  if (admitted.ok() && has_room) work_.notify_one();
  if (admitted.ok()) return;
  job.Finish(admitted, metrics_);  // NOLINT(bugprone-use-after-move): it was not admitted.
}

bool Scheduler::RunHere(Job& job) {
  const Clock::duration typical = TypicalTime(job);
  if (typical.count() == 0 || typical > kQuickJob || job.call->lease.bytes() > kQuickBodyBytes ||
      job.version->batching || job.version->is_stateful())
    return false;
  const Clock::time_point start = Clock::now();
  const Clock::time_point limit = start + kLongestRunHere;
  absl::Status status = job.Decode();
  const auto must_load = [](const Inference::Task& task) {
    return task.any_shape && task.signature->MustLoadFor(task.inputs);
  };
  bool is_slow = status.ok() && (job.inference->tensor_bytes() > kQuickBodyBytes ||
                                 std::ranges::any_of(job.inference->tasks(), must_load));
  if (status.ok() && !is_slow) {
    status = job.Run({.deadline = std::min(limit, job.call->deadline)}, metrics_);
    is_slow = absl::IsDeadlineExceeded(status) && limit < job.call->deadline;
  }
  if (is_slow) status = job.ChargeTensors();
  if (is_slow && status.ok()) return false;
  if (status.ok()) NoteTime(*job.version, Clock::now() - start);
  job.Finish(status, metrics_);
  return true;
}

Clock::duration Scheduler::LongestWait(const Version& version) const {
  const Clock::time_point now = Clock::now();
  Clock::time_point oldest = now;
  for (const Lane& lane : lanes_) {
    if (lane.version.get() == &version && !lane.jobs.empty())
      oldest = std::min(oldest, lane.jobs.front().call->arrival);
  }
  return now - oldest;
}

absl::Status Scheduler::Admit(const Job& job) const {
  if (stopping_) return ShuttingDown();
  const Version& version = *job.version;
  const int64_t waiting = version.pace.waiting_rows;
  const int64_t most = version.batching
                           ? version.batching->queued_batches * version.batching->batch_rows
                           : settings_.max_queued_requests;
  if (waiting >= most)
    return absl::UnavailableError(
        Cat("the queue of model '", version.model, "' is full, with ", waiting, " waiting"));
  // To take it would only spend time on an answer that comes too late.
  if (waiting > 2 * slots_ && IsLongFor(*job.call, LongestWait(version)) &&
      Clock::now() + TypicalTime(job) * (waiting / slots_ + 2) > job.call->deadline) {
    return absl::UnavailableError(
        Cat("the queue of model '", version.model, "' is longer than the request's deadline"));
  }
  return absl::OkStatus();
}

void Scheduler::Enqueue(Job job) {
  const Signature* batched = job.rows > 0 ? job.inference->tasks()[0].signature : nullptr;
  auto lane = std::ranges::find_if(lanes_, [&](const Lane& some) {
    return some.version == job.version && some.batched == batched;
  });
  if (lane == lanes_.end()) lane = lanes_.insert(lane, {job.version, batched});
  Version::Pace& pace = job.version->pace;
  pace.spent = std::max(pace.spent, least_spent_);
  pace.waiting_rows += std::max<int64_t>(job.rows, 1);
  lane->rows += job.rows;
  const Clock::time_point sweep = job.call->cancelled ? Clock::now() : job.call->deadline;
  if (sweep < next_sweep_) {
    next_sweep_ = sweep;
    watch_.notify_one();
  }
  lane->jobs.push_back(std::move(job));
}

Job Scheduler::Dequeue(Lane& lane, const std::deque<Job>::iterator& position) {
  Job job = std::move(*position);
  lane.jobs.erase(position);
  lane.rows -= job.rows;
  lane.version->pace.waiting_rows -= std::max<int64_t>(job.rows, 1);
  return job;
}

Clock::time_point Scheduler::ReadyAt(const Lane& lane) const {
  const Version& version = *lane.version;
  if (lane.jobs.empty()) return kNever;
  if (lane.batched == nullptr)
    return version.is_stateful() && lane.running > 0 ? kNever : Clock::time_point();
  if (lane.running >= version.batching->running_batches) return kNever;
  if (lane.rows >= version.batching->batch_rows) return {};
  // A batch also waits for the jobs that had come by then to be decoded.
  const Job& oldest = lane.jobs.front();
  const Clock::time_point due =
      std::max(oldest.call->arrival + version.batching->wait, oldest.decoded);
  const bool expects_more = std::ranges::any_of(lanes_, [&](const Lane& other) {
    return other.version == lane.version && other.batched == nullptr && !other.jobs.empty() &&
           other.jobs.front().call->arrival <= due;
  });
  return expects_more ? kNever : due;
}

Scheduler::Lane* Scheduler::Pick(Clock::time_point& next_ready) {
  const Clock::time_point now = Clock::now();
  const auto rank = [](const Lane& lane) {
    return std::pair(lane.version->pace.spent, lane.jobs.front().call->arrival);
  };
  Lane* best = nullptr;
  for (Lane& lane : lanes_) {
    Clock::time_point ready = ReadyAt(lane);
    if (std::ssize(turns_) >= slots_) {
      const bool is_served = std::ranges::count(turns_, lane.version.get(), &Turn::version) > 0;
      ready = is_served ? kNever : std::max(ready, turns_.back().start + kLongTurn);
    }
    if (ready > now) {
      next_ready = std::min(next_ready, ready);
    } else if (best == nullptr || rank(lane) < rank(*best)) {
      best = &lane;
    }
  }
  return best;
}

void Scheduler::Work() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    Clock::time_point next_ready = kNever;
    if (Lane* lane = std::ssize(turns_) < slots_ + kSpareWorkers ? Pick(next_ready) : nullptr) {
      Serve(*lane, lock);
    } else {
      work_.wait_until(lock, next_ready);
    }
  }
}

void Scheduler::Serve(Lane& lane, std::unique_lock<std::mutex>& lock) {
  Version& version = *lane.version;
  const auto turn = turns_.emplace(turns_.end());
  turn->version = &version;
  std::vector<Job> jobs;
  int64_t rows = 0;
  do {
    const Job& job = jobs.emplace_back(Dequeue(lane, lane.jobs.begin()));
    rows += job.rows;
    turn->calls.push_back(job.call);
  } while (rows > 0 && !lane.jobs.empty() &&
           rows + lane.jobs.front().rows <= version.batching->batch_rows);
  ++lane.running;
  least_spent_ = version.pace.spent;
  const bool others_wait = !lane.jobs.empty();
  // Another worker may have a batch's time to keep.
  if ((others_wait && std::ssize(turns_) < slots_) || lanes_.size() > 1) work_.notify_one();
  lock.unlock();

  const Clock::time_point start = Clock::now();
  std::vector<absl::Status> statuses;
  if (rows > 0) {
    statuses = RunAsBatch(jobs, turn->cancelled, metrics_);
  } else {
    Job& job = jobs[0];
    const Call& call = *job.call;
    // Were each job begun just before its deadline, none would ever finish. Times vary, too.
    const bool is_hopeless =
        call.cancelled || (others_wait && IsLongFor(call, start - call.arrival) &&
                           start + TypicalTime(job) * 3 / 2 > call.deadline);
    absl::Status status = is_hopeless ? WhyAbandoned(call) : job.Decode();
    if (!status.ok()) {
      statuses.push_back(status);
    } else if (job.rows == 0) {
      statuses.push_back(
          job.Run({.deadline = call.deadline, .cancelled = &turn->cancelled}, metrics_));
    }
  }
  const Clock::duration time = Clock::now() - start;
  if (!statuses.empty() && statuses[0].ok()) NoteTime(version, time / std::max<int64_t>(rows, 1));
  for (size_t i = 0; i < statuses.size(); ++i) jobs[i].Finish(statuses[i], metrics_);

  lock.lock();
  if (statuses.empty()) Enqueue(std::move(jobs[0]));
  version.pace.spent += time;
  turns_.erase(turn);
  --lane.running;
  lanes_.remove_if([](const Lane& some) { return some.running == 0 && some.jobs.empty(); });
}

void Scheduler::Cancel(Call& call) {
  const std::scoped_lock lock(mutex_);
  call.cancelled = true;
  next_sweep_ = {};
  watch_.notify_one();
}

// Stops the runs that nobody waits for, and gives the jobs that are to wait no longer.
std::vector<Job> Scheduler::Sweep() {
  const Clock::time_point now = Clock::now();
  const auto is_abandoned = [&](const std::shared_ptr<Call>& call) {
    return stopping_ || call->cancelled;
  };
  for (Turn& turn : turns_) turn.cancelled = std::ranges::all_of(turn.calls, is_abandoned);
  next_sweep_ = kNever;
  std::vector<Job> abandoned;
  for (Lane& lane : lanes_) {
    for (size_t i = 0; i < lane.jobs.size();) {
      const std::shared_ptr<Call>& call = lane.jobs[i].call;
      if (is_abandoned(call) || call->deadline <= now) {
        abandoned.push_back(Dequeue(lane, lane.jobs.begin() + i));
      } else {
        next_sweep_ = std::min(next_sweep_, call->deadline);
        ++i;
      }
    }
  }
  lanes_.remove_if([](const Lane& lane) { return lane.running == 0 && lane.jobs.empty(); });
  if (!abandoned.empty()) work_.notify_one();
  return abandoned;
}

void Scheduler::Watch() {
  constexpr std::chrono::seconds kBetweenLooks(1);
  Clock::time_point next_look = Clock::now() + kBetweenLooks;
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (Clock::now() < next_sweep_) watch_.wait_until(lock, std::min(next_sweep_, next_look));
    if (stopping_) break;
    std::vector<Job> abandoned = Clock::now() >= next_sweep_ ? Sweep() : std::vector<Job>();
    lock.unlock();
    for (Job& job : abandoned) job.Finish(WhyAbandoned(*job.call), metrics_);
    abandoned.clear();
    if (Clock::now() >= next_look) {
      const double old = cpu_budget_;
      FollowBudget();
      if (cpu_budget_ != old) Log("the CPU budget is now ", cpu_budget());
      next_look = Clock::now() + kBetweenLooks;
    }
    lock.lock();
  }
}

void Scheduler::FollowBudget() {
  const SystemInfo system = GetSystemInfo();
  cpu_budget_ = system.cpu_budget;
  const std::scoped_lock lock(mutex_);
  if (std::exchange(slots_, system.threads) < system.threads) work_.notify_all();
  while (std::ssize(workers_) < slots_ + kSpareWorkers && !stopping_)
    workers_.emplace_back([this] { Work(); });
}

void Scheduler::Stop() {
  std::unique_lock lock(mutex_);
  if (std::exchange(stopping_, true)) return;
  std::vector<Job> abandoned = Sweep();
  lock.unlock();
  work_.notify_all();
  watch_.notify_one();
  watcher_.join();
  for (std::thread& worker : workers_) worker.join();
  lock.lock();
  for (Job& job : Sweep()) abandoned.push_back(std::move(job));
  lock.unlock();
  for (Job& job : abandoned) job.Finish(ShuttingDown(), metrics_);
}

int64_t Scheduler::queued() {
  const std::scoped_lock lock(mutex_);
  int64_t count = 0;
  for (const Lane& lane : lanes_) count += std::ssize(lane.jobs);
  return count;
}

}  // namespace infer::server
