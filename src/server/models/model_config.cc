#include "server/models/model_config.h"

#include <algorithm>
#include <limits>
#include <string_view>

#include "absl/strings/strip.h"
#include "base/errors.h"
#include "server/formats/text_proto.h"
#include "server/log.h"

namespace infer::server {
namespace {

absl::StatusOr<std::filesystem::path> LocalPath(const std::string& text) {
  const std::string path(absl::StripPrefix(text, "file://"));
  if (path.find("://") != std::string::npos)
    return Unsupported("the base path '", path, "' is remote; mount it or copy it to a folder");
  if (path.empty() || path.find('\0') != std::string::npos)
    return Invalid("the base path '", path, "' is no path");
  return std::filesystem::path(path);
}

absl::StatusOr<ModelConfig> CheckedConfig(const tensorflow::serving::ModelConfig& message) {
  ModelConfig config;
  INFER_ASSIGN_OR_RETURN(config.base_path, LocalPath(message.base_path()));
  if (!config.base_path.is_absolute())
    return Invalid("the base path '", message.base_path(), "' is not absolute");
  if (message.has_logging_config()) return Unsupported("logging_config is not supported");
  const tensorflow::serving::VersionPolicy& policy = message.model_version_policy();
  config.count = policy.has_all() || policy.has_specific()
                     ? std::numeric_limits<int64_t>::max()
                     : std::max<int64_t>(policy.latest().num_versions(), 1);
  if (policy.has_specific())
    config.specific.emplace(policy.specific().versions().begin(),
                            policy.specific().versions().end());
  for (const auto& [label, number] : message.version_labels()) config.labels[label] = number;
  return config;
}

absl::Status CheckModelName(const std::string& name) {
  return name.empty() || !IsUtf8(name)
             ? Invalid("a model is named '", name, "'; expected UTF-8 text")
             : absl::OkStatus();
}

// With no separator at the end.
std::filesystem::path Resolved(const std::filesystem::path& path, std::error_code& error) {
  return (std::filesystem::weakly_canonical(std::filesystem::absolute(path), error) / "")
      .parent_path();
}

}  // namespace

absl::StatusOr<ModelConfigs> CheckedConfigs(const tensorflow::serving::ModelServerConfig& message) {
  if (!message.has_model_config_list())
    return Invalid("the configuration has no model_config_list");
  ModelConfigs configs;
  for (const tensorflow::serving::ModelConfig& model : message.model_config_list().config()) {
    INFER_RETURN_IF_ERROR(CheckModelName(model.name()));
    const absl::StatusOr<ModelConfig> config = CheckedConfig(model);
    if (!config.ok()) return Annotate(config.status(), Cat("model '", model.name(), "'"));
    if (!configs.emplace(model.name(), *config).second)
      return Invalid("model '", model.name(), "' is listed twice");
  }
  return configs;
}

absl::StatusOr<ModelConfigs> OperatorsConfigs(const Settings& settings) {
  if (settings.model_config_file.empty()) {
    INFER_RETURN_IF_ERROR(CheckModelName(settings.model_name));
    INFER_ASSIGN_OR_RETURN(const std::filesystem::path path, LocalPath(settings.model_base_path));
    return ModelConfigs{{settings.model_name, {std::filesystem::absolute(path)}}};
  }
  tensorflow::serving::ModelServerConfig message;
  INFER_RETURN_IF_ERROR(ReadTextProto(settings.model_config_file, message));
  absl::StatusOr<ModelConfigs> configs = CheckedConfigs(message);
  return configs.ok() ? configs : Annotate(configs.status(), settings.model_config_file);
}

absl::Status CheckUnderRoots(const ModelConfigs& configs,
                             const std::vector<std::filesystem::path>& roots) {
  for (const auto& [name, config] : configs) {
    std::error_code error;
    const std::filesystem::path path = Resolved(config.base_path, error);
    const auto holds_it = [&](const std::filesystem::path& given) {
      const std::filesystem::path root = Resolved(given, error);
      return !error &&
             std::mismatch(root.begin(), root.end(), path.begin(), path.end()).first == root.end();
    };
    // After a folder that does not exist yet, nobody can tell where ".." will lead.
    const bool climbs = std::count(config.base_path.begin(), config.base_path.end(), "..") > 0;
    if (!error && !climbs && std::ranges::any_of(roots, holds_it)) continue;
    return MakeError(
        absl::StatusCode::kPermissionDenied,
        {"model '", name, "': the base path '", config.base_path.string(),
         "' is under neither --model_roots nor a base path that the server was given"});
  }
  return absl::OkStatus();
}

}  // namespace infer::server
