#include "infer/batcher.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <utility>

#include "base/errors.h"
#include "infer/session.h"
#include "platform/no_cancel.h"
#include "runtime/joined_run.h"

namespace infer {

class Batcher::Impl {
 public:
  using Clock = std::chrono::steady_clock;
  using Result = absl::StatusOr<std::vector<Tensor>>;

  Impl(Session session, BatcherOptions options, bool rows_are_apart)
      : options_(std::move(options)),
        session_(std::move(session)),
        doubt_(rows_are_apart ? 0 : kDoubt) {
    // So that nothing can throw while the queue points into a caller's stack.
    batch_.reserve(std::min({options_.max_batch, options_.max_queue, kMostRequests}));
  }
  ~Impl() { Shutdown(); }

  const Model& model() const { return session_.model(); }

  Result Run(RequestViews inputs, Clock::time_point deadline) {
    INFER_ASSIGN_OR_RETURN(const int64_t rows, RowsOf(inputs));
    const NoCancel no_cancel;
    Request request = {inputs, rows, Clock::now() + options_.max_wait, deadline};
    std::unique_lock lock(mutex_);
    if (stopped_) return ShutDown();
    if (std::ssize(queue_) >= options_.max_queue) {
      ++stats_.refused;
      return Exhausted("the queue is full: BatcherOptions::max_queue is ", options_.max_queue);
    }

    queue_.push_back(&request);
    ++callers_;
    Await(request, lock);
    if (--callers_ == 0) empty_.notify_all();
    if (request.state == Request::State::kAnswered) return std::move(request.result);
    if (stopped_) return ShutDown();
    return absl::DeadlineExceededError("the request passed its deadline in the queue");
  }

  std::vector<Result> RunTogether(absl::Span<const absl::Span<const TensorView>> inputs,
                                  const RunOptions& options) {
    // All that may throw is done before the session is taken.
    std::vector<Request> requests(inputs.size());
    std::vector<std::vector<Request*>> batches;
    std::vector<int64_t> room;
    for (size_t i = 0; i < inputs.size(); ++i) {
      Request& request = requests[i];
      request.inputs = {inputs[i].data(), inputs[i].size()};
      request.deadline = options.deadline.value_or(Clock::time_point::max());
      const absl::StatusOr<int64_t> rows = RowsOf(request.inputs);
      if (!rows.ok()) {
        request.result = rows.status();
        continue;
      }
      size_t at = 0;
      while (at < batches.size() &&
             (room[at] < *rows || !CanJoin(batches[at][0]->inputs, request.inputs)))
        ++at;
      if (at == batches.size()) {
        batches.emplace_back();
        room.push_back(options_.max_batch);
      }
      batches[at].push_back(&request);
      room[at] -= *rows;
    }
    std::vector<Result> results;
    results.reserve(requests.size());

    const NoCancel no_cancel;
    std::unique_lock lock(mutex_);
    ++callers_;
    free_.wait(lock, [&] { return !running_; });
    for (const std::vector<Request*>& batch : batches) RunBatch(batch, options, lock);
    if (--callers_ == 0) empty_.notify_all();
    for (Request& request : requests) results.push_back(std::move(request.result));
    return results;
  }

  void Shutdown() {
    const NoCancel no_cancel;
    std::unique_lock lock(mutex_);
    stopped_ = true;
    for (Request* request : queue_) request->wake.notify_one();
    // A Cancel just before the session's Run begins is lost, hence the repeats.
    while (callers_ > 0) {
      session_.Cancel();
      empty_.wait_for(lock, std::chrono::milliseconds(1));
    }
  }

  BatcherStats stats() {
    const std::scoped_lock lock(mutex_);
    stats_.waiting = std::ssize(queue_);
    return stats_;
  }

 private:
  // Lives on its caller's stack.
  struct Request {
    RequestViews inputs;
    int64_t rows;
    Clock::time_point due;  // When it stops waiting for company.
    Clock::time_point deadline;
    enum class State : uint8_t { kQueued, kRunning, kAnswered } state = State::kQueued;
    Result result = absl::UnknownError("not answered");
    std::condition_variable wake;
  };

  static constexpr int64_t kMostRequests = 1 << 16;  // In one batch.

  // A check of a batch takes off 1, or 8 if it has different answers, which shows more.
  static constexpr int kDoubt = 32;

  static absl::Status ShutDown() { return absl::CancelledError("the batcher was shut down"); }

  absl::StatusOr<int64_t> RowsOf(RequestViews inputs) const {
    INFER_ASSIGN_OR_RETURN(const int64_t rows, CheckRequest(model(), inputs));
    if (rows <= options_.max_batch) return rows;
    return Invalid("the request has ", rows, " rows, and BatcherOptions::max_batch is ",
                   options_.max_batch);
  }

  // Returns with the request answered, or still kQueued but out of the queue.
  void Await(Request& request, std::unique_lock<std::mutex>& lock) {
    if (!running_ && NextBatch().full) WakeLeader();
    while (request.state == Request::State::kQueued) {
      const Clock::time_point now = Clock::now();
      if (stopped_ || now >= request.deadline) {
        std::erase(queue_, &request);
        WakeLeader();
        return;
      }
      const bool leads = !running_ && queue_.front() == &request;
      if (leads && (now >= request.due || NextBatch().full)) return Lead(lock);
      request.wake.wait_until(lock,
                              leads ? std::min(request.due, request.deadline) : request.deadline);
    }
    request.wake.wait(lock, [&] { return request.state == Request::State::kAnswered; });
  }

  void WakeLeader() {
    if (!running_ && !queue_.empty()) queue_.front()->wake.notify_one();
  }

  struct Extent {
    int64_t end = 0;    // Of the part of the queue that the batch is taken from.
    bool full = false;  // Waiting would add nothing.
  };

  bool JoinsLeader(const Request* request) const {
    return CanJoin(queue_.front()->inputs, request->inputs);
  }

  Extent NextBatch() const {
    int64_t room = options_.max_batch;
    for (int64_t i = 0; i < std::ssize(queue_); ++i) {
      if (JoinsLeader(queue_[i])) room -= queue_[i]->rows;
      if (room < 0) return {i, true};
      if (room == 0 || i + 1 == kMostRequests) return {i + 1, true};
    }
    return {std::ssize(queue_), std::ssize(queue_) == options_.max_queue};
  }

  void Lead(std::unique_lock<std::mutex>& lock) {
    batch_.clear();
    std::copy_if(queue_.begin(), queue_.begin() + NextBatch().end, std::back_inserter(batch_),
                 [&](const Request* request) { return JoinsLeader(request); });
    for (Request* request : batch_) request->state = Request::State::kRunning;
    std::erase_if(queue_, [](const Request* r) { return r->state == Request::State::kRunning; });
    RunBatch(batch_, {}, lock);
  }

  void RunBatch(std::span<Request* const> batch, const RunOptions& options,
                std::unique_lock<std::mutex>& lock) {
    stats_.requests += std::ssize(batch);
    ++stats_.batches;
    running_ = true;
    lock.unlock();
    Answer(batch, options);
    lock.lock();
    running_ = false;
    for (Request* request : batch) {
      request->state = Request::State::kAnswered;
      request->wake.notify_one();
    }
    free_.notify_all();
    WakeLeader();
  }

  // Where made-up rows showed nothing, the first batches are held against their first request
  // alone.
  absl::Status CheckApart(RequestViews first, const std::vector<std::vector<Tensor>>& results,
                          const RunOptions& options) {
    if (doubt_ <= 0 || results.size() == 1) return absl::OkStatus();
    const auto agree = [](const std::vector<Tensor>& a, const std::vector<Tensor>& b) {
      return std::ranges::equal(a, b, std::not_fn(DifferBeyondRounding));
    };
    INFER_ASSIGN_OR_RETURN(const auto alone, RunJoined(session_, {&first, 1}, options));
    rows_mix_ = !agree(alone[0], results[0]);
    doubt_ -= agree(results[0], results[1]) ? 1 : 8;
    return absl::OkStatus();
  }

  // A batch that fails is tried in halves, until the bad requests stand alone.
  void Answer(std::span<Request* const> requests, RunOptions options) {
    const absl::Status status = Guarded([&] {
      if (stopped_) return ShutDown();
      const auto apart = [&] { return !rows_mix_ || requests.size() == 1; };
      if (!apart()) return absl::AbortedError("");
      std::vector<RequestViews> inputs;
      Clock::time_point latest = Clock::time_point::min();
      for (const Request* request : requests) {
        inputs.push_back(request->inputs);
        latest = std::max(latest, request->deadline);
      }
      if (latest != Clock::time_point::max()) options.deadline = latest;
      INFER_ASSIGN_OR_RETURN(auto results, RunJoined(session_, inputs, options));
      INFER_RETURN_IF_ERROR(CheckApart(inputs[0], results, options));
      if (!apart()) return absl::AbortedError("");
      for (size_t i = 0; i < requests.size(); ++i) requests[i]->result = std::move(results[i]);
      return absl::OkStatus();
    });
    if (status.ok()) return;
    if (requests.size() == 1) {
      requests[0]->result = status;
      return;
    }
    Answer(requests.first(requests.size() / 2), options);
    Answer(requests.subspan(requests.size() / 2), options);
  }

  const BatcherOptions options_;
  Session session_;                    // The leader's, while `running_`.
  std::vector<Request*> batch_;        // Likewise.
  int doubt_;                          // Likewise.
  bool rows_mix_ = false;              // Likewise.
  std::atomic<bool> stopped_ = false;  // Set under the mutex; the leader also reads it without.

  std::mutex mutex_;
  std::condition_variable empty_;
  std::condition_variable free_;  // No batch is running.
  std::vector<Request*> queue_;   // Oldest first. The first one's caller leads the next batch.

  bool running_ = false;
  int64_t callers_ = 0;  // Queued, running, or answered and not yet gone.
  BatcherStats stats_;
};

absl::StatusOr<Batcher> Batcher::Create(const Model& model, const BatcherOptions& options) {
  return Guarded([&]() -> absl::StatusOr<Batcher> {
    if (options.max_batch < 1 || options.max_queue < 1) {
      return Invalid("BatcherOptions::max_batch is ", options.max_batch, " and max_queue ",
                     options.max_queue, "; expected 1 or more");
    }
    if (options.max_wait.count() < 0 || options.max_wait > std::chrono::days(1)) {
      return Invalid("BatcherOptions::max_wait is ", options.max_wait.count(),
                     " microseconds; expected from 0 to a day");
    }
    if (options.session.realtime || !options.session.carry.empty()) {
      return Invalid("a Batcher's session can have neither `realtime` nor `carry`");
    }
    INFER_ASSIGN_OR_RETURN(Session session, Session::Create(model, options.session));
    INFER_ASSIGN_OR_RETURN(const bool rows_are_apart, CheckJoinable(session));
    return Batcher(std::make_unique<Impl>(std::move(session), options, rows_are_apart));
  });
}

Batcher::Batcher(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Batcher::Batcher(Batcher&& other) noexcept = default;
Batcher& Batcher::operator=(Batcher&& other) noexcept = default;
Batcher::~Batcher() = default;

const Model& Batcher::model() const { return impl_->model(); }
void Batcher::Shutdown() { impl_->Shutdown(); }
BatcherStats Batcher::stats() const { return impl_->stats(); }

absl::StatusOr<std::vector<Tensor>> Batcher::Run(
    absl::Span<const TensorView> inputs,
    std::optional<std::chrono::steady_clock::time_point> deadline) {
  return Guarded([&] {
    return impl_->Run({inputs.data(), inputs.size()},
                      deadline.value_or(Impl::Clock::time_point::max()));
  });
}

absl::StatusOr<std::vector<absl::StatusOr<std::vector<Tensor>>>> Batcher::RunTogether(
    absl::Span<const absl::Span<const TensorView>> requests, const RunOptions& options) {
  return Guarded([&]() -> absl::StatusOr<std::vector<Impl::Result>> {
    return impl_->RunTogether(requests, options);
  });
}

}  // namespace infer
