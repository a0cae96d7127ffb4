#ifndef INFER_SRC_SERVER_METRICS_H_
#define INFER_SRC_SERVER_METRICS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "server/settings.h"

namespace infer::server {

// How a request came, as TensorFlow Serving labels it.
struct Api {
  std::string_view name;        // A literal.
  std::string_view entrypoint;  // "GRPC" or "REST".
};

// What the server counts for Prometheus. Any thread may call any function.
class Metrics {
 public:
  struct Load {
    double cpu_budget = 0;
    int64_t queued_requests = 0;
    int64_t pending_bytes = 0;
  };

  // Without a path, it counts nothing.
  explicit Metrics(std::string path);
  ~Metrics();

  const std::string& path() const { return path_; }

  // `model` is empty for a name that is not served, so that clients cannot add series.
  void CountRequest(std::string_view model, Api api, absl::StatusCode code, Clock::duration time);
  void CountRun(std::string_view model, Api api, Clock::duration time);
  void CountExamples(std::string_view model, int64_t examples);
  void CountBatch();
  void CountBatchWait(Clock::duration time);

  std::string Page(const Load& load);

 private:
  struct Families;

  std::string path_;
  std::unique_ptr<Families> families_;
};

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_METRICS_H_
