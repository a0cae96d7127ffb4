#include "server/api/rest_routes.h"

#include <microhttpd.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "base/errors.h"
#include "server/api/kserve_infer.h"
#include "server/api/kserve_status.h"
#include "server/api/tf_examples.h"
#include "server/api/tf_predict.h"
#include "server/api/tf_status.h"
#include "server/formats/json.h"

namespace infer::server {
namespace {

bool SameWord(std::string_view a, std::string_view b) {
  return absl::EqualsIgnoreCase({a.data(), a.size()}, {b.data(), b.size()});
}

// What is left of a path.
class Segments {
 public:
  explicit Segments(std::string_view path) : rest_(path) {}

  bool empty() const { return rest_.empty(); }

  // Each of these passes over what it matches. `words` begins with its slash.
  bool Take(std::string_view words) {
    const bool ends =
        rest_.size() == words.size() || (rest_.size() > words.size() && rest_[words.size()] == '/');
    if (!ends || !SameWord(rest_.substr(0, words.size()), words)) return false;
    rest_.remove_prefix(words.size());
    return true;
  }
  bool TakeLast(std::string_view words) { return rest_.size() == words.size() && Take(words); }
  bool TakeVerb(std::string_view verb) {
    if (rest_.size() < verb.size() || !SameWord(rest_.substr(rest_.size() - verb.size()), verb))
      return false;
    rest_.remove_suffix(verb.size());
    return true;
  }
  // Unescaped only now, so that a name may hold a slash. Empty if there is none.
  std::string TakeName() {
    if (rest_.empty()) return "";
    std::string name(rest_.substr(1, rest_.find('/', 1) - 1));
    rest_.remove_prefix(1 + name.size());
    name.resize(MHD_http_unescape(name.data()));
    return name;
  }

 private:
  std::string_view rest_;
};

// No reply means that the call has been handed on.
using Outcome = absl::StatusOr<std::optional<Reply>>;

Outcome JsonReply(absl::StatusOr<std::string> json) {
  if (!json.ok()) return json.status();
  return Reply{*std::move(json)};
}

class RestRouter {
 public:
  RestRouter(Service& service, const RestHead& head, const std::shared_ptr<Call>& call)
      : service_(service),
        head_(head),
        call_(call),
        path_(head.path),
        gets_(head.method == "GET" || head.method == "HEAD"),
        posts_(head.method == "POST") {}

  Outcome Route() {
    if (posts_) INFER_RETURN_IF_ERROR(Unpack());
    if (gets_ && !head_.path.empty() && head_.path == service_.metrics.path()) {
      return Reply{service_.metrics.Page({service_.scheduler.cpu_budget(),
                                          service_.scheduler.queued(), service_.pending.held()}),
                   "text/plain; version=0.0.4; charset=utf-8"};
    }
    if (head_.method == "OPTIONS") return Reply{};
    if (path_.Take("/v1/models")) return TfServing();
    if (path_.Take("/v2/models")) return KserveModel();
    return path_.Take("/v2") ? Kserve() : NoRoute();
  }

 private:
  absl::Status NoRoute() const {
    return Invalid("there is no route for ", head_.method, " ", head_.path);
  }

  absl::Status Unpack() {
    const std::string_view encoding = head_.content_encoding;
    if (encoding.empty() || SameWord(encoding, "identity")) return absl::OkStatus();
    if (!SameWord(encoding, "gzip") && !SameWord(encoding, "deflate"))
      return Unsupported("the Content-Encoding '", encoding, "' is neither gzip nor deflate");
    return call_->Unpack(service_.settings.max_request_bytes);
  }

  absl::StatusOr<VersionChoice> TakeChoice() {
    model_ = path_.TakeName();
    const bool is_number = path_.Take("/versions");
    if (!is_number && !path_.Take("/labels")) return VersionChoice{model_};
    version_ = path_.TakeName();
    if (version_.empty()) return NoRoute();
    if (is_number) return VersionChoice::Of(model_, version_);
    return VersionChoice{model_, std::nullopt, version_};
  }

  Outcome Submit(const VersionChoice& choice, std::unique_ptr<Inference> inference,
                 std::string_view api) {
    INFER_RETURN_IF_ERROR(
        service_.Submit(call_, Request{choice, std::move(inference)}, {api, "REST"}));
    return std::nullopt;
  }

  Outcome TfServing() {
    if (gets_ && (path_.empty() || path_.TakeLast("/")))
      return JsonReply(TfJson(ListModels(service_.catalog)));
    struct Verb {
      std::string_view name;
      std::unique_ptr<Inference> (*make)(const Settings&, std::string&);
    };
    static constexpr Verb kVerbs[] = {{":predict", PredictFromJson},
                                      {":classify", ClassifyFromJson},
                                      {":regress", RegressFromJson}};
    for (const Verb& verb : kVerbs) {
      if (!path_.TakeVerb(verb.name)) continue;
      INFER_ASSIGN_OR_RETURN(const VersionChoice choice, TakeChoice());
      if (!posts_ || !path_.empty()) return NoRoute();
      return Submit(choice, verb.make(service_.settings, call_->body), verb.name.substr(1));
    }
    INFER_ASSIGN_OR_RETURN(const VersionChoice choice, TakeChoice());
    if (gets_ && path_.empty()) {
      INFER_ASSIGN_OR_RETURN(const auto status, ModelStatus(service_.catalog, choice));
      return JsonReply(TfJson(status));
    }
    if (!gets_ || !path_.TakeLast("/metadata")) return NoRoute();
    INFER_ASSIGN_OR_RETURN(const std::shared_ptr<Version> version, service_.catalog.Find(choice));
    return JsonReply(TfMetadataJson(*version));
  }

  Outcome Kserve() {
    if (gets_ && (path_.empty() || path_.TakeLast("/"))) return Reply{KserveJson(KserveServer())};
    if (gets_ && path_.TakeLast("/health/live")) return Reply{R"({"live":true})"};
    if (gets_ && path_.TakeLast("/health/ready")) {
      if (!service_.catalog.ready()) return NotReady("the server is not ready");
      return Reply{R"({"ready":true})"};
    }
    if (!posts_ || !path_.TakeLast("/repository/index")) return NoRoute();
    bool only_ready = false;
    if (!call_->body.empty()) {
      INFER_ASSIGN_OR_RETURN(const std::vector<Json> values,
                             ParseJson(call_->body, service_.settings.max_tensor_bytes));
      const Json* ready = values[0].Find("ready");
      only_ready = ready != nullptr && ready->kind() == Json::Kind::kTrue;
    }
    Reply reply;
    AppendJsonList(reply.body, KserveIndex(service_.catalog, only_ready).models(),
                   [&](const auto& model) { reply.body += KserveJson(model); });
    return reply;
  }

  Outcome KserveModel() {
    const Catalog& catalog = service_.catalog;
    if (gets_ && (path_.empty() || path_.TakeLast("/"))) {
      std::string names;
      AppendJsonList(names, catalog.Models(),
                     [&](const std::string& name) { AppendQuoted(names, name); });
      return Reply{Cat(R"({"models":)", names, "}")};
    }
    INFER_ASSIGN_OR_RETURN(const VersionChoice choice, TakeChoice());
    if (posts_ && path_.TakeLast("/infer")) {
      std::optional<size_t> json_bytes;
      if (!head_.json_bytes.empty() &&
          !absl::SimpleAtoi(std::string(head_.json_bytes), &json_bytes.emplace()))
        return Invalid("Inference-Header-Content-Length is '", head_.json_bytes, "'");
      return Submit(choice, InferFromJson(service_.settings, call_->body, json_bytes), "infer");
    }
    if (gets_ && path_.empty()) {
      INFER_ASSIGN_OR_RETURN(const auto metadata, KserveMetadata(catalog, choice));
      return Reply{KserveJson(metadata)};
    }
    if (gets_ && path_.TakeLast("/config")) {
      INFER_ASSIGN_OR_RETURN(const auto response, KserveConfig(catalog, choice));
      return Reply{KserveJson(response.config())};
    }
    if (!gets_ || !path_.TakeLast("/ready")) return NoRoute();
    INFER_RETURN_IF_ERROR(catalog.Find(choice).status());
    return Reply{Cat(R"({"name":)", Quoted(model_), R"(,"ready":true})")};
  }

  Service& service_;
  const RestHead& head_;
  const std::shared_ptr<Call>& call_;
  Segments path_;
  const bool gets_;
  const bool posts_;
  std::string model_;
  std::string version_;
};

}  // namespace

void HandleRest(Service& service, const RestHead& head, const std::shared_ptr<Call>& call) {
  Outcome outcome = Guarded([&] { return RestRouter(service, head, call).Route(); });
  if (!outcome.ok()) return call->Answer(outcome.status());
  if (std::optional<Reply>& reply = *outcome) call->Answer(*std::move(reply));
}

}  // namespace infer::server
