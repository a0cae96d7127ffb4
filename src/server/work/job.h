#ifndef INFER_SRC_SERVER_WORK_JOB_H_
#define INFER_SRC_SERVER_WORK_JOB_H_

#include <memory>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "server/metrics.h"
#include "server/models/version.h"
#include "server/work/call.h"
#include "server/work/inference.h"

namespace infer::server {

// An inference on its way through the server. No exception leaves these functions.
struct Job {
  // It may be called again. Afterwards `rows` is set.
  absl::Status Decode();
  // For a decoded job that is to wait, since a short message may have filled large tensors.
  absl::Status ChargeTensors();
  absl::Status Run(const RunOptions& options, Metrics& metrics) const;
  // Answers the call.
  void Finish(const absl::Status& status, Metrics& metrics);

  std::shared_ptr<Call> call;
  std::shared_ptr<Version> version;
  std::unique_ptr<Inference> inference;
  Api api;
  int64_t rows = 0;  // In a batch; none if it runs alone.
  Clock::time_point decoded;
  bool is_charged = false;
};

// Runs decoded jobs of one signature together, and gives each one's status.
std::vector<absl::Status> RunAsBatch(std::span<Job> jobs, const std::atomic<bool>& cancelled,
                                     Metrics& metrics);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_WORK_JOB_H_
