#ifndef INFER_SRC_SERVER_API_SERVICE_H_
#define INFER_SRC_SERVER_API_SERVICE_H_

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "server/api/request.h"
#include "server/metrics.h"
#include "server/models/batching.h"
#include "server/models/catalog.h"
#include "server/models/manager.h"
#include "server/settings.h"
#include "server/work/byte_budget.h"
#include "server/work/call.h"
#include "server/work/scheduler.h"

namespace infer::server {

// All of the server but its sockets.
struct Service {
  // Reads the configuration files. The models come with `manager.Start`.
  static absl::StatusOr<std::unique_ptr<Service>> Create(const Settings& settings);
  Service(Settings given, std::string metrics_path, std::optional<Batching> batching);

  // On success the call is the scheduler's to answer. Otherwise it is counted, and the caller's.
  absl::Status Submit(const std::shared_ptr<Call>& call, absl::StatusOr<Request> request, Api api);

  // Afterwards every call has been answered.
  void Stop();

  const Settings settings;
  Metrics metrics;
  ByteBudget pending;
  Catalog catalog;
  Manager manager;
  Scheduler scheduler;
};

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_API_SERVICE_H_
