#include "platform/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/errors.h"
#include "platform/file_log.h"

namespace infer {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBlockBytes = 8192;

absl::Status CannotOpen(const std::string& path, std::error_code error) {
  using enum absl::StatusCode;
  const absl::StatusCode code = error == std::errc::no_such_file_or_directory ? kNotFound
                                : error == std::errc::permission_denied       ? kPermissionDenied
                                                                              : kInvalidArgument;
  return MakeError(code, {"cannot open '", path, "': ", error.message()});
}

std::error_code LastError() { return {errno, std::generic_category()}; }

bool IsWithin(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

// The cache keeps CACHE/models--NAME/snapshots/REVISION/..., whose files are links into the
// repository's blobs, and those in turn may be links into CACHE/blobs, which all repositories
// share.
bool IsBlobOfSnapshot(const fs::path& path, fs::path folder) {
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    if (folder.parent_path().filename() != "snapshots") continue;
    const fs::path repository = folder.parent_path().parent_path();
    const bool in_cache = repository.filename().string().find("s--") != std::string::npos;
    if (IsWithin(path, repository / "blobs") ||
        (in_cache && IsWithin(path, repository.parent_path() / "blobs"))) {
      return true;
    }
  }
  return false;
}

absl::Status ReadAt(int descriptor, uint64_t offset, uint64_t size, void* out) {
  for (uint64_t done = 0; done < size;) {
    const ssize_t got = pread(descriptor, static_cast<char*>(out) + done, size - done,
                              static_cast<off_t>(offset + done));
    if (got == 0) return Invalid("the file was cut short while it was being read");
    if (got < 0 && errno != EINTR) return Invalid("cannot read the file: ", LastError().message());
    done += std::max<ssize_t>(got, 0);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<File> File::Open(const std::string& path) {
  const std::shared_ptr<int> descriptor(new int(-1), [](const int* held) {
    if (*held >= 0) close(*held);
    delete held;
  });
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  *descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  // Another process holds a lease, as a file server does. It has now been asked to give that up.
  while (*descriptor < 0 && (errno == EWOULDBLOCK || errno == EINTR)) {
    *descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  }
  struct stat facts{};
  if (*descriptor < 0 || fstat(*descriptor, &facts) != 0) return CannotOpen(path, LastError());
  if (!S_ISREG(facts.st_mode)) return Invalid("'", path, "' is not a regular file");
  return Over(facts.st_size, [descriptor](uint64_t offset, uint64_t size, void* out) {
    return ReadAt(*descriptor, offset, size, out);
  });
}

File File::Over(uint64_t size, Reader reader) {
  File file;
  file.reader_ = std::move(reader);
  file.size_ = size;
  return file;
}

File File::Borrow(std::span<const std::byte> bytes) {
  File file;
  file.borrowed_ = reinterpret_cast<const char*>(bytes.data());
  file.size_ = bytes.size();
  return file;
}

absl::StatusOr<File> File::OpenInside(const std::string& folder, std::string_view relative) {
  if (folder.empty()) {
    return Invalid("the model needs the file '", relative, "', so it must be loaded from a path");
  }
  const fs::path name(relative);
  if (name.empty() || name.is_absolute() || std::count(name.begin(), name.end(), "..") > 0 ||
      relative.find('\0') != std::string_view::npos) {
    return Invalid("the model names '", relative, "', which is not a path inside its own folder");
  }
  std::error_code error;
  const fs::path root = fs::canonical(folder, error);
  if (error) return CannotOpen(folder, error);
  const fs::path path = fs::canonical(root / name, error);
  if (error) return CannotOpen(folder / name, error);
  if (!IsWithin(path, root) && !IsBlobOfSnapshot(path, root)) {
    return Invalid("the model names '", relative, "', a link that leads out of its own folder");
  }
  FileLog::Note(folder / name);
  return Open(path);
}

absl::Status File::CheckRange(uint64_t offset, uint64_t size) const {
  if (offset <= size_ && size <= size_ - offset) return absl::OkStatus();
  return Invalid("the file is cut short: expected ", size, " bytes at offset ", offset,
                 ", but it ends at ", size_);
}

absl::Status File::Read(uint64_t offset, uint64_t size, void* out) const {
  INFER_RETURN_IF_ERROR(CheckRange(offset, size));
  if (reader_) return reader_(offset, size, out);
  std::copy_n(borrowed_ + offset, size, static_cast<char*>(out));
  return absl::OkStatus();
}

absl::StatusOr<std::string> File::ReadString(uint64_t offset, uint64_t size) const {
  INFER_RETURN_IF_ERROR(CheckRange(offset, size));
  std::string text(size, '\0');
  INFER_RETURN_IF_ERROR(Read(offset, size, text.data()));
  return text;
}

absl::StatusOr<FileImage> FileImage::Of(const File& file) {
  FileImage image;
  image.file_ = file;
  image.data_ = file.borrowed_;
  const size_t size = file.size();
  if (!file.reader_ || size == 0) return image;
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return Exhausted("no address space for a file of ", size, " bytes");
  madvise(pages, size, MADV_NOHUGEPAGE);
  image.pages_.reset(static_cast<char*>(pages), [size](char* held) { munmap(held, size); });
  image.data_ = image.pages_.get();
  image.fetched_.resize(size / kBlockBytes + 1);
  return image;
}

absl::Status FileImage::Fetch(std::string_view part) {
  if (!pages_ || part.empty()) return absl::OkStatus();
  const size_t offset = part.data() - data_;
  for (size_t block = offset / kBlockBytes; block * kBlockBytes < offset + part.size(); ++block) {
    if (fetched_[block]) continue;
    const size_t begin = block * kBlockBytes;
    INFER_RETURN_IF_ERROR(
        file_.Read(begin, std::min(kBlockBytes, file_.size() - begin), pages_.get() + begin));
    fetched_[block] = true;
  }
  return absl::OkStatus();
}

absl::Status FileImage::CopyTo(std::string_view part, void* out) {
  if (part.size() > kBlockBytes) return file_.Read(part.data() - data_, part.size(), out);
  INFER_RETURN_IF_ERROR(Fetch(part));
  std::ranges::copy(part, static_cast<char*>(out));
  return absl::OkStatus();
}

bool IsFolder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::string FolderOf(const std::string& path) {
  const fs::path parent = fs::path(path).parent_path();
  return parent.empty() ? "." : parent.string();
}

absl::StatusOr<std::vector<std::string>> ListFolder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) return CannotOpen(path, error);
  std::ranges::sort(names);
  return names;
}

}  // namespace infer
