#include "base/replace_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <system_error>

#include "base/errors.h"

namespace infer {

namespace {

// Where the links at the end of a path lead, whether or not there is a file.
std::filesystem::path LinkTarget(std::filesystem::path path) {
  constexpr int kMostLinks = 40;  // As many as Linux follows.
  std::error_code error;
  for (int links = 0; links < kMostLinks; ++links) {
    const std::filesystem::path target = std::filesystem::read_symlink(path, error);
    if (error) break;
    path = path.parent_path() / target;
  }
  return path;
}

}  // namespace

bool IsStream(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_other(path, ignored) || path.starts_with("/dev/std") ||
         path.starts_with("/dev/fd/") || path.starts_with("/proc/");
}

bool IsSameFile(const std::string& first, const std::string& second) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path one = fs::absolute(LinkTarget(first), error);
  const fs::path other = fs::absolute(LinkTarget(second), error);
  return fs::equivalent(one, other, error) ||
         (one.filename() == other.filename() &&
          fs::equivalent(one.parent_path(), other.parent_path(), error));
}

absl::Status ReplaceFile(const std::string& path, std::string_view content) {
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) return Invalid("'", path, "' is not a regular file");
  const auto failure = [&] {
    return Invalid("cannot write '", path, "': ", std::generic_category().message(errno));
  };
  if (exists && access(path.c_str(), W_OK) != 0) return failure();
  const std::filesystem::path target = LinkTarget(path);
  const std::string draft = target.parent_path() / Cat(".infer-", std::random_device()(), ".tmp");
  std::FILE* file = std::fopen(draft.c_str(), "wxe");
  if (file == nullptr) return failure();
  if (exists) fchmod(fileno(file), old.st_mode & ACCESSPERMS);
  const bool written = std::fwrite(content.data(), 1, content.size(), file) == content.size();
  if (std::fclose(file) == 0 && written && std::rename(draft.c_str(), target.c_str()) == 0) {
    return absl::OkStatus();
  }
  absl::Status status = failure();
  std::remove(draft.c_str());
  return status;
}

}  // namespace infer
