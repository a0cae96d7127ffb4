#include "server/work/job.h"

#include <algorithm>

#include "base/errors.h"

namespace infer::server {
namespace {

std::vector<TensorView> ViewsOf(std::span<const Tensor> tensors) {
  std::vector<TensorView> views;
  for (const Tensor& tensor : tensors) views.push_back(tensor.view());
  return views;
}

}  // namespace

absl::Status Job::Decode() {
  return Guarded([&] {
    INFER_RETURN_IF_ERROR(inference->Decode(*version));
    if (!version->batching || inference->tasks().size() != 1) return absl::OkStatus();
    const Inference::Task& task = inference->tasks().front();
    const int64_t count = task.signature->RowsOf(task.inputs);
    if (count > version->batching->request_rows)
      return Invalid("the request has ", count, " rows, and max_batch_size is ",
                     version->batching->request_rows);
    if (count == 0 || count > version->batching->batch_rows) return absl::OkStatus();
    rows = count;
    decoded = Clock::now();
    return ChargeTensors();
  });
}

absl::Status Job::ChargeTensors() {
  return std::exchange(is_charged, true) ? absl::OkStatus()
                                         : call->lease.Grow(inference->tensor_bytes());
}

absl::Status Job::Run(const RunOptions& options, Metrics& metrics) const {
  return Guarded([&] {
    INFER_RETURN_IF_ERROR(inference->Run(options));
    metrics.CountRun(version->model, api, inference->run_time());
    return absl::OkStatus();
  });
}

void Job::Finish(const absl::Status& status, Metrics& metrics) {
  absl::StatusOr<Reply> reply = Guarded([&]() -> absl::StatusOr<Reply> {
    INFER_RETURN_IF_ERROR(status);
    return inference->Finish();
  });
  metrics.CountRequest(version->model, api, reply.status().code(), Clock::now() - call->arrival);
  if (inference->examples() > 0) metrics.CountExamples(version->model, inference->examples());
  inference.reset();
  call->Answer(std::move(reply));
}

std::vector<absl::Status> RunAsBatch(std::span<Job> jobs, const std::atomic<bool>& cancelled,
                                     Metrics& metrics) {
  std::vector<absl::Status> statuses(jobs.size());
  std::vector<bool> unjoined(jobs.size());
  const absl::Status whole =
      jobs[0].inference->tasks()[0].signature->batchers().With([&](Batcher& batcher) {
        const Clock::time_point start = Clock::now();
        Clock::time_point latest = start;
        std::vector<std::vector<TensorView>> views;
        for (const Job& job : jobs) {
          views.push_back(ViewsOf(job.inference->tasks()[0].inputs));
          latest = std::max(latest, job.call->deadline);
          metrics.CountBatchWait(start - job.call->arrival);
        }
        const std::vector<absl::Span<const TensorView>> requests(views.begin(), views.end());
        INFER_ASSIGN_OR_RETURN(
            const auto results,
            batcher.RunTogether(requests, {.deadline = latest, .cancelled = &cancelled}));
        metrics.CountBatch();
        const Clock::duration time = Clock::now() - start;
        for (size_t i = 0; i < jobs.size(); ++i) {
          statuses[i] = Guarded([&] {
            return results[i].ok() ? jobs[i].inference->Take(ViewsOf(*results[i]))
                                   : results[i].status();
          });
          unjoined[i] = absl::IsInvalidArgument(results[i].status());
          if (statuses[i].ok()) metrics.CountRun(jobs[i].version->model, jobs[i].api, time);
        }
        return absl::OkStatus();
      });
  if (!whole.ok()) std::ranges::fill(statuses, whole);
  // The fault may only be that its outputs do not have its rows, as with ragged inputs.
  for (size_t i = 0; i < jobs.size(); ++i) {
    if (unjoined[i])
      statuses[i] =
          jobs[i].Run({.deadline = jobs[i].call->deadline, .cancelled = &cancelled}, metrics);
  }
  return statuses;
}

}  // namespace infer::server
