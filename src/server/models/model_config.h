#ifndef INFER_SRC_SERVER_MODELS_MODEL_CONFIG_H_
#define INFER_SRC_SERVER_MODELS_MODEL_CONFIG_H_

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/models/catalog.h"
#include "server/settings.h"
#include "tf_serving_config.pb.h"

namespace infer::server {

struct ModelConfig {
  std::filesystem::path base_path;
  // The highest `count` versions that load are served, from among `specific` if that is given.
  int64_t count = 1;
  std::optional<std::set<int64_t>> specific;
  Labels labels;

  bool operator==(const ModelConfig&) const = default;
};

using ModelConfigs = std::map<std::string, ModelConfig>;  // By name.

absl::StatusOr<ModelConfigs> CheckedConfigs(const tensorflow::serving::ModelServerConfig& message);

// From the configuration file, or without one from the flags.
absl::StatusOr<ModelConfigs> OperatorsConfigs(const Settings& settings);

// Refuses a base path that is under no root, with symbolic links followed.
absl::Status CheckUnderRoots(const ModelConfigs& configs,
                             const std::vector<std::filesystem::path>& roots);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_MODELS_MODEL_CONFIG_H_
