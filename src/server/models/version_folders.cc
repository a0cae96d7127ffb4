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

size_t FingerprintOf(const std::filesystem::path& folder) {
  const std::hash<std::string> hash;
  size_t sum = hash(folder);  // A sum, since the order of a listing may change.
  std::error_code error;
  constexpr auto kOptions = std::filesystem::directory_options::follow_directory_symlink |
                            std::filesystem::directory_options::skip_permission_denied;
  for (std::filesystem::recursive_directory_iterator entry(folder, kOptions, error), end;
       entry != end; entry.increment(error)) {
    constexpr int kDeepest = 2;  // Links may form a ring.
    if (entry.depth() == kDeepest) entry.disable_recursion_pending();
    struct stat file = {};
    if (stat(entry->path().c_str(), &file) != 0 || S_ISDIR(file.st_mode)) continue;
    // The time of the last change of any kind, which copying tools cannot set back.
    sum += hash(Cat(entry->path().string(), " ", file.st_size, " ", file.st_ctim.tv_sec, " ",
                    file.st_ctim.tv_nsec));
  }
  return sum;
}

}  // namespace infer::server
