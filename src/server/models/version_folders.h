#ifndef INFER_SRC_SERVER_MODELS_VERSION_FOLDERS_H_
#define INFER_SRC_SERVER_MODELS_VERSION_FOLDERS_H_

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>

#include "absl/status/statusor.h"

namespace infer::server {

using VersionFolders = std::map<int64_t, std::filesystem::path, std::greater<>>;

// The folders in `base` that are named as integers, highest first.
absl::StatusOr<VersionFolders> ListVersionFolders(const std::filesystem::path& base);

// A hash of the paths, sizes and times of all the files within.
size_t FingerprintOf(const std::filesystem::path& folder);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_MODELS_VERSION_FOLDERS_H_
