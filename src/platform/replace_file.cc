#include "platform/replace_file.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include "base/errors.h"

namespace infer {

absl::Status ReplaceFile(const std::string& path, std::string_view content) {
  if (struct stat facts{}; stat(path.c_str(), &facts) == 0 && !S_ISREG(facts.st_mode)) {
    return Invalid("'", path, "' is not a regular file");
  }
  const auto failure = [&] {
    return Invalid("cannot write '", path, "': ", std::generic_category().message(errno));
  };
  const std::string draft = Cat(path, ".", std::random_device()(), ".tmp");
  std::FILE* file = std::fopen(draft.c_str(), "wxe");
  if (file == nullptr) return failure();
  const bool written = std::fwrite(content.data(), 1, content.size(), file) == content.size();
  if (std::fclose(file) == 0 && written && std::rename(draft.c_str(), path.c_str()) == 0) {
    return absl::OkStatus();
  }
  absl::Status status = failure();
  std::remove(draft.c_str());
  return status;
}

}  // namespace infer
