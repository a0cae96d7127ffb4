#ifndef INFER_SRC_SERVER_MODELS_VERSION_FOLDERS_H_
#define INFER_SRC_SERVER_MODELS_VERSION_FOLDERS_H_

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>

#include "absl/status/statusor.h"

namespace infer::server {

using VersionFolders = std::map<int64_t, std::filesystem::path, std::greater<>>;

// The folders in `base` that are named as integers, highest first.
absl::StatusOr<VersionFolders> ListVersionFolders(const std::filesystem::path& base);

// What can be told of the files in a folder without reading them.
class Snapshot {
 public:
  Snapshot() = default;
  explicit Snapshot(const std::filesystem::path& folder);

  // Whether these files have the same content, going by their sizes and times. If none is named,
  // whether nothing at all has changed, not even a file's mode.
  bool Matches(const Snapshot& other, std::span<const std::string> paths = {}) const;

 private:
  struct Stamp {
    int64_t size = -1;
    int64_t written = 0;
    int64_t changed = 0;
    bool operator==(const Stamp&) const = default;
  };

  Stamp StampOf(const std::filesystem::path& path) const;

  std::map<std::filesystem::path, Stamp> files_;
};

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_MODELS_VERSION_FOLDERS_H_
