#include "server/api/service.h"

#include <string>
#include <utility>

#include "base/errors.h"
#include "server/api/warm_up.h"
#include "server/formats/text_proto.h"
#include "tf_serving_config.pb.h"

namespace infer::server {
namespace {

absl::StatusOr<std::string> MetricsPath(const Settings& settings) {
  if (settings.monitoring_config_file.empty()) return "";
  tensorflow::serving::MonitoringConfig file;
  INFER_RETURN_IF_ERROR(ReadTextProto(settings.monitoring_config_file, file));
  if (!file.prometheus_config().enable()) return "";
  const std::string& path = file.prometheus_config().path();
  if (path.empty()) return "/monitoring/prometheus/metrics";
  return path.starts_with('/') ? path : "/" + path;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Service>> Service::Create(const Settings& settings) {
  // It would let a client fill the log with malformed requests, each of which gets an error.
  google::protobuf::SetLogHandler(nullptr);
  INFER_ASSIGN_OR_RETURN(std::string metrics_path, MetricsPath(settings));
  std::optional<Batching> batching;
  if (settings.enable_batching) batching.emplace();
  if (!settings.batching_parameters_file.empty()) {
    INFER_ASSIGN_OR_RETURN(batching, ReadBatching(settings.batching_parameters_file));
  }
  return std::make_unique<Service>(settings, std::move(metrics_path), batching);
}

Service::Service(Settings given, std::string metrics_path, std::optional<Batching> batching)
    : settings(std::move(given)),
      metrics(std::move(metrics_path)),
      pending(settings.max_pending_bytes),
      manager(settings, catalog,
              [this, batching](Version& version, const Version* serving) {
                version.batching = batching;
                INFER_RETURN_IF_ERROR(LoadSignatures(version, serving, settings));
                return WarmUp(version, settings);
              }),
      scheduler(settings, metrics) {}

absl::Status Service::Submit(const std::shared_ptr<Call>& call, absl::StatusOr<Request> request,
                             Api api) {
  absl::StatusOr<std::shared_ptr<Version>> version =
      request.ok() ? catalog.Find(request->choice) : request.status();
  const absl::Status status =
      version.ok() ? call->lease.Grow(request->parsed_bytes) : version.status();
  if (status.ok()) {
    scheduler.Submit({call, *std::move(version), std::move(request->inference), api});
  } else {
    const bool is_known = request.ok() && catalog.Lists(request->choice.model);
    metrics.CountRequest(is_known ? request->choice.model : "", api, status.code(), {});
  }
  return status;
}

void Service::Stop() {
  scheduler.Stop();
  manager.Stop();
}

}  // namespace infer::server
