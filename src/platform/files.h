#ifndef INFER_SRC_PLATFORM_FILES_H_
#define INFER_SRC_PLATFORM_FILES_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace infer {

// A regular file open for reading, or bytes that stand in for one. Copies share it. It is read and
// never mapped, so a file that is cut meanwhile gives a status instead of SIGBUS.
class File {
 public:
  File() = default;
  static absl::StatusOr<File> Open(const std::string& path);
  // The bytes must outlive the File.
  static File Borrow(std::span<const std::byte> bytes);
  // Bytes that `reader` gives when asked, such as a member of an archive.
  using Reader = std::function<absl::Status(uint64_t offset, uint64_t size, void* out)>;
  static File Over(uint64_t size, Reader reader);

  // Opens `relative`, a name that came from a model, only if it lies inside `folder` once symbolic
  // links are followed. In a Hugging Face cache's snapshot, that cache's blobs count as inside.
  static absl::StatusOr<File> OpenInside(const std::string& folder, std::string_view relative);

  uint64_t size() const { return size_; }

  // Both fail unless the file holds the whole range.
  absl::Status Read(uint64_t offset, uint64_t size, void* out) const;
  absl::StatusOr<std::string> ReadString(uint64_t offset, uint64_t size) const;
  absl::Status CheckRange(uint64_t offset, uint64_t size) const;

 private:
  friend class FileImage;

  Reader reader_;  // Null for borrowed bytes.
  const char* borrowed_ = nullptr;
  uint64_t size_ = 0;
};

// A file laid out in memory, of which only the parts asked for are read or take up room. A parser
// can thus work in place on a model's structure, and copy its weights straight from the file.
class FileImage {
 public:
  static absl::StatusOr<FileImage> Of(const File& file);

  // The whole file. A part reads as zeros until it is fetched; the functions below take such parts.
  std::string_view bytes() const { return {data_, file_.size()}; }

  absl::Status Fetch(std::string_view part);
  // Needs no Fetch, and keeps nothing large in memory.
  absl::Status CopyTo(std::string_view part, void* out);

 private:
  File file_;
  const char* data_ = nullptr;
  std::shared_ptr<char> pages_;  // Null for borrowed bytes.
  std::vector<bool> fetched_;    // By block.
};

bool IsFolder(const std::string& path);
// The folder that holds `path`, without following a link at its end.
std::string FolderOf(const std::string& path);
// The names in a folder, sorted.
absl::StatusOr<std::vector<std::string>> ListFolder(const std::string& path);

}  // namespace infer

#endif  // INFER_SRC_PLATFORM_FILES_H_
