#include "server/models/version_folders.h"

#include <sys/stat.h>

#include <string>

#include "absl/strings/numbers.h"
#include "base/errors.h"

namespace infer::server {

absl::StatusOr<VersionFolders> ListVersionFolders(const std::filesystem::path& base) {
  VersionFolders folders;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(base, error), end; entry != end;
       entry.increment(error)) {
    int64_t number = 0;
    std::error_code gone;
    if (!absl::SimpleAtoi(entry->path().filename().string(), &number) || number < 0 ||
        !entry->is_directory(gone))
      continue;
    // Of "1" and "001", the same one each time.
    std::filesystem::path& path = folders[number];
    path = std::max(path, entry->path());
  }
  if (error) return absl::ErrnoToStatus(error.value(), Cat("cannot read ", base.string()));
  return folders;
}

Snapshot::Snapshot(const std::filesystem::path& folder) {
  const auto nanoseconds = [](const timespec& time) {
    return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
  };
  std::error_code error;
  constexpr auto kOptions = std::filesystem::directory_options::follow_directory_symlink |
                            std::filesystem::directory_options::skip_permission_denied;
  for (std::filesystem::recursive_directory_iterator entry(folder, kOptions, error), end;
       entry != end; entry.increment(error)) {
    constexpr int kDeepest = 2;  // Links may form a ring.
    if (entry.depth() == kDeepest) entry.disable_recursion_pending();
    struct stat file = {};
    if (stat(entry->path().c_str(), &file) != 0 || S_ISDIR(file.st_mode)) continue;
    files_[entry->path().lexically_normal()] = {file.st_size, nanoseconds(file.st_mtim),
                                                nanoseconds(file.st_ctim)};
  }
}

Snapshot::Stamp Snapshot::StampOf(const std::filesystem::path& path) const {
  const auto found = files_.find(path.lexically_normal());
  return found == files_.end() ? Stamp() : Stamp{found->second.size, found->second.written};
}

bool Snapshot::Matches(const Snapshot& other, std::span<const std::string> paths) const {
  if (paths.empty()) return files_ == other.files_;
  return std::ranges::all_of(
      paths, [&](const std::string& path) { return StampOf(path) == other.StampOf(path); });
}

}  // namespace infer::server
