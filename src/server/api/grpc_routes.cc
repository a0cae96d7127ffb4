#include "server/api/grpc_routes.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "health.pb.h"
#include "server/api/kserve_infer.h"
#include "server/api/kserve_status.h"
#include "server/api/tf_examples.h"
#include "server/api/tf_predict.h"
#include "server/api/tf_status.h"

namespace infer::server {
namespace {

namespace tfs = tensorflow::serving;
using Health = grpc::health::v1::HealthCheckResponse;
using grpc::health::v1::HealthCheckRequest;

constexpr std::string_view kPrediction = "tensorflow.serving.PredictionService";
constexpr std::string_view kModels = "tensorflow.serving.ModelService";
constexpr std::string_view kKserve = "inference.GRPCInferenceService";

// Those of the methods that run no model are held to this.
constexpr int64_t kMostQueryBytes = 4 << 20;

template <typename Message>
absl::StatusOr<Parsed<Message>> ParseQuery(std::string_view bytes) {
  if (std::ssize(bytes) > kMostQueryBytes)
    return Exhausted("this method takes at most ", kMostQueryBytes, " bytes");
  return Parsed<Message>::From(bytes, kMostQueryBytes);
}

Health HealthOf(const Catalog& catalog, const std::string& name) {
  Health health;
  if (name.empty() || name == kPrediction || name == kModels || name == kKserve) {
    health.set_status(catalog.ready() ? Health::SERVING : Health::NOT_SERVING);
  } else if (catalog.Lists(name)) {
    health.set_status(!catalog.draining() && catalog.Find({name}).ok() ? Health::SERVING
                                                                       : Health::NOT_SERVING);
  } else {
    health.set_status(Health::SERVICE_UNKNOWN);
  }
  return health;
}

inference::Verdict VerdictOf(bool holds) {
  inference::Verdict verdict;
  verdict.set_holds(holds);
  return verdict;
}

// Each of these answers one method at once.

absl::StatusOr<Health> CheckHealth(const Catalog& catalog, const HealthCheckRequest& request) {
  Health health = HealthOf(catalog, request.service());
  if (health.status() != Health::SERVICE_UNKNOWN) return health;
  return NotFound("no service or model is named '", request.service(), "'");
}

absl::StatusOr<tfs::GetModelStatusResponse> GetStatus(const Catalog& catalog,
                                                      const tfs::GetModelStatusRequest& request) {
  return ModelStatus(catalog, VersionChoice::Of(request.model_spec()));
}

absl::StatusOr<tfs::GetModelMetadataResponse> GetMetadata(
    const Catalog& catalog, const tfs::GetModelMetadataRequest& request) {
  const auto& fields = request.metadata_field();
  if (fields.empty() || std::ranges::count(fields, "signature_def") < fields.size())
    return Invalid("metadata_field must be 'signature_def'");
  INFER_ASSIGN_OR_RETURN(const std::shared_ptr<Version> version,
                         catalog.Find(VersionChoice::Of(request.model_spec())));
  return TfMetadata(*version);
}

using Nothing = google::protobuf::Empty;

absl::StatusOr<inference::Verdict> IsLive(const Catalog& /*catalog*/, const Nothing& /*request*/) {
  return VerdictOf(true);
}

absl::StatusOr<inference::Verdict> IsReady(const Catalog& catalog, const Nothing& /*request*/) {
  return VerdictOf(catalog.ready());
}

absl::StatusOr<inference::ServerMetadataResponse> GetServer(const Catalog& /*catalog*/,
                                                            const Nothing& /*request*/) {
  return KserveServer();
}

absl::StatusOr<inference::RepositoryIndexResponse> GetIndex(
    const Catalog& catalog, const inference::RepositoryIndexRequest& request) {
  return KserveIndex(catalog, request.ready());
}

absl::StatusOr<inference::Verdict> IsModelReady(const Catalog& catalog,
                                                const VersionChoice& choice) {
  return VerdictOf(catalog.Find(choice).ok());
}

template <typename Response>
absl::StatusOr<Reply> ReplyOf(const absl::StatusOr<Response>& response) {
  if (!response.ok()) return response.status();
  return Reply{response->SerializeAsString()};
}

template <typename Response, typename Message>
absl::StatusOr<Reply> Query(absl::StatusOr<Response> (*answer)(const Catalog&, const Message&),
                            const Catalog& catalog, std::string_view bytes) {
  if constexpr (std::same_as<Message, VersionChoice>) {
    INFER_ASSIGN_OR_RETURN(const auto request, ParseQuery<inference::ModelRequest>(bytes));
    INFER_ASSIGN_OR_RETURN(const VersionChoice choice,
                           VersionChoice::Of(request->name(), request->version()));
    return ReplyOf(answer(catalog, choice));
  } else {
    INFER_ASSIGN_OR_RETURN(const auto request, ParseQuery<Message>(bytes));
    return ReplyOf(answer(catalog, *request));
  }
}

// The handlers. One that fails leaves the call unanswered.

template <auto kAnswer>
absl::Status Tell(Service& service, std::string_view /*name*/, const std::shared_ptr<Call>& call) {
  call->Answer(Query(kAnswer, service.catalog, call->body));
  return absl::OkStatus();
}

template <RequestReader kRead>
absl::Status Infer(Service& service, std::string_view name, const std::shared_ptr<Call>& call) {
  absl::StatusOr<Request> request = kRead(service.settings, std::exchange(call->body, {}));
  return service.Submit(call, std::move(request), {name, "GRPC"});
}

absl::Status Reload(Service& service, std::string_view /*name*/,
                    const std::shared_ptr<Call>& call) {
  INFER_ASSIGN_OR_RETURN(const auto request, ParseQuery<tfs::ReloadConfigRequest>(call->body));
  INFER_ASSIGN_OR_RETURN(ModelConfigs configs, CheckedConfigs(request->config()));
  service.manager.Reload(std::move(configs), [call](const absl::Status& status) {
    tfs::ReloadConfigResponse response;
    *response.mutable_status() = ProtoOf(status);
    call->Answer(status.ok() ? absl::StatusOr<Reply>(Reply{response.SerializeAsString()}) : status);
  });
  return absl::OkStatus();
}

struct Method {
  std::string_view service;
  std::string_view name;
  absl::Status (*handle)(Service& service, std::string_view name,
                         const std::shared_ptr<Call>& call);
};

constexpr Method kMethods[] = {
    {kPrediction, "Predict", Infer<ReadPredict>},
    {kPrediction, "Classify", Infer<ReadClassify>},
    {kPrediction, "Regress", Infer<ReadRegress>},
    {kPrediction, "MultiInference", Infer<ReadMultiInference>},
    {kPrediction, "GetModelMetadata", Tell<GetMetadata>},
    {kModels, "GetModelStatus", Tell<GetStatus>},
    {kModels, "HandleReloadConfigRequest", Reload},
    {kKserve, "ModelInfer", Infer<ReadModelInfer>},
    {kKserve, "ServerLive", Tell<IsLive>},
    {kKserve, "ServerReady", Tell<IsReady>},
    {kKserve, "ServerMetadata", Tell<GetServer>},
    {kKserve, "ModelReady", Tell<IsModelReady>},
    {kKserve, "ModelMetadata", Tell<KserveMetadata>},
    {kKserve, "ModelConfig", Tell<KserveConfig>},
    {kKserve, "RepositoryIndex", Tell<GetIndex>},
    {"grpc.health.v1.Health", "Check", Tell<CheckHealth>},
};

// gRPC would unpack a message of any size, so it is told to leave that to us. It does not say which
// are packed, but no message of ours begins as gzip or zlib does.
absl::Status UnpackMessage(Call& call, int64_t most_bytes) {
  if (!call.body.starts_with('\x1f') && !call.body.starts_with('\x78')) return absl::OkStatus();
  return call.Unpack(most_bytes);
}

}  // namespace

void HandleGrpc(Service& service, std::string_view method, const std::shared_ptr<Call>& call) {
  const absl::Status status = Guarded([&] {
    const size_t slash = method.rfind('/');
    const Method* found = std::ranges::find_if(kMethods, [&](const Method& some) {
      return method.starts_with('/') && some.name == method.substr(slash + 1) &&
             some.service == method.substr(1, slash - 1);
    });
    if (found == std::end(kMethods)) return Unsupported("there is no method ", method);
    INFER_RETURN_IF_ERROR(UnpackMessage(*call, service.settings.max_request_bytes));
    return found->handle(service, found->name, call);
  });
  if (!status.ok()) call->Answer(status);
}

absl::StatusOr<std::string> WatchedHealth(const Service& service, std::string_view request) {
  INFER_ASSIGN_OR_RETURN(const auto message, ParseQuery<HealthCheckRequest>(request));
  return HealthOf(service.catalog, message->service()).SerializeAsString();
}

}  // namespace infer::server
