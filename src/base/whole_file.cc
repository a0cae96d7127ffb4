#include "base/whole_file.h"
#include "base/replace_file.h"

#include <cerrno>
#include <fstream>

namespace infer {

absl::StatusOr<std::string> ReadWholeFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  char block[1 << 16];
  while (file) bytes.append(block, file.read(block, sizeof block).gcount());
  if (!file.eof()) return absl::ErrnoToStatus(errno, "cannot read " + path);
  return bytes;
}

absl::Status WriteWholeFile(const std::string& path, std::string_view bytes) {
  if (!IsStream(path)) return ReplaceFile(path, bytes);
  std::ofstream file(path, std::ios::binary);
  file << bytes;
  file.close();
  return file ? absl::OkStatus() : absl::ErrnoToStatus(errno, "cannot write " + path);
}

}  // namespace infer
