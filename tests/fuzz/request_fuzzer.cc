// The libFuzzer target for the server's requests, which go on through the models in
// ./models.config. An input's first line is "METHOD PATH [JSON BYTES [ENCODING]]", "GRPC METHOD" or
// "WARM-UP MODEL", and the rest is the body.

#include <cstdio>
#include <cstdlib>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "server/api/grpc_routes.h"
#include "server/api/rest_routes.h"
#include "server/api/service.h"
#include "server/api/warm_up.h"
#include "tests/fuzz/mutators.h"

namespace infer::fuzz {
namespace {

using server::Service;

void Require(bool truth, const absl::Status& status) {
  if (truth) return;
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::abort();
}

Service& TheService() {
  static Service* const service = [] {
    auto made = Service::Create({.model_config_file = "models.config",
                                 .file_system_poll_wait_seconds = 0,
                                 .max_request_bytes = 1 << 20,
                                 .max_tensor_bytes = 1 << 20,
                                 .max_model_bytes = 16 << 20});
    const absl::Status status = made.ok() ? (*made)->manager.Start() : made.status();
    Require(status.ok() && (*made)->catalog.ready(), status);
    return made->release();
  }();
  return *service;
}

struct AwaitedCall final : server::Call {
  using Call::Call;
  void Answer(absl::StatusOr<server::Reply> reply) override { answered.set_value(reply.status()); }

  std::promise<absl::Status> answered;
};

absl::Status Ask(std::vector<std::string> words, std::string body) {
  Service& service = TheService();
  words.resize(4);
  if (words[0] == "WARM-UP") {
    const auto version = service.catalog.Find({words[1]});
    return version.ok() ? server::ReplayRecords(body, **version, service.settings)
                        : version.status();
  }
  // A reload that succeeded would leave later inputs no models.
  if (words[1].ends_with("ReloadConfigRequest")) {
    tensorflow::serving::ReloadConfigRequest request;
    if (!request.ParseFromString(body)) return absl::OkStatus();
    INFER_ASSIGN_OR_RETURN(const server::ModelConfigs configs,
                           server::CheckedConfigs(request.config()));
    return server::CheckUnderRoots(configs, {"."});
  }
  const auto call = std::make_shared<AwaitedCall>(service.pending);
  std::future<absl::Status> answer = call->answered.get_future();
  call->body = std::move(body);
  call->arrival = server::Clock::now();
  call->deadline = call->arrival + std::chrono::milliseconds(300);
  if (words[0] == "GRPC") {
    server::HandleGrpc(service, words[1], call);
  } else {
    server::HandleRest(service, {words[0], words[1], words[3], words[2]}, call);
  }
  return answer.get();
}

std::pair<std::string, std::string> HeadAndBody(const uint8_t* data, size_t size) {
  return absl::StrSplit(std::string(data, data + size), absl::MaxSplits('\n', 1));
}

}  // namespace
}  // namespace infer::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  auto [head, body] = infer::fuzz::HeadAndBody(data, size);
  const absl::Status status = infer::fuzz::Ask(absl::StrSplit(head, ' '), std::move(body));
  infer::fuzz::Require(!absl::IsInternal(status), status);
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  namespace fuzz = infer::fuzz;
  fuzz::Dice dice(seed);
  auto [head, body] = fuzz::HeadAndBody(data, size);
  const auto mutate = head.starts_with("GRPC") ? fuzz::MutateProtobuf : fuzz::MutateJson;
  if (dice() % 16 == 0) {
    fuzz::MutateBytes(head, dice);
  } else if (dice() % 4 == 0 || !mutate(body, dice)) {
    fuzz::MutateBytes(body, dice);
  }
  return (head + "\n" + body).copy(reinterpret_cast<char*>(data), most);
}
