#include "import/kit/zip_archive.h"

#include <zip.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "platform/imports.h"

namespace infer {
namespace {

struct ZipLibrary {
  Imports imports;
  INFER_IMPORT(zip_discard);
  INFER_IMPORT(zip_error_to_data);
  INFER_IMPORT(zip_fclose);
  INFER_IMPORT(zip_file_strerror);
  INFER_IMPORT(zip_fopen);
  INFER_IMPORT(zip_fread);
  INFER_IMPORT(zip_fseek);
  INFER_IMPORT(zip_get_name);
  INFER_IMPORT(zip_name_locate);
  INFER_IMPORT(zip_open_from_source);
  INFER_IMPORT(zip_source_free);
  INFER_IMPORT(zip_source_function_create);
  INFER_IMPORT(zip_source_seek_compute_offset);
  INFER_IMPORT(zip_stat);
  INFER_IMPORT(zip_strerror);
};

const absl::StatusOr<ZipLibrary>& LoadLibZip() {
  return ImportOnce<ZipLibrary>(INFER_ZIP_FILE, [](ZipLibrary&) { return absl::OkStatus(); });
}

// Once it is loaded.
const ZipLibrary& LibZip() { return *LoadLibZip(); }

// A File as libzip reads one.
struct ZipSource {
  File file;
  uint64_t position = 0;

  static zip_int64_t Serve(void* self, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    return Guarded([&]() -> absl::StatusOr<zip_int64_t> {
             return static_cast<ZipSource*>(self)->Do(command, data, size);
           })
        .value_or(-1);
  }

  zip_int64_t Do(zip_source_cmd_t command, void* data, uint64_t size) {
    zip_error_t error = {.zip_err = ZIP_ER_READ};
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_READ:
        size = std::min(size, file.size() - position);
        if (!file.Read(std::exchange(position, position + size), size, data).ok()) return -1;
        return static_cast<zip_int64_t>(size);
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t to =
            LibZip().zip_source_seek_compute_offset(position, file.size(), data, size, &error);
        if (to >= 0) position = to;
        return std::min<zip_int64_t>(to, 0);
      }
      case ZIP_SOURCE_TELL:
        return static_cast<zip_int64_t>(position);
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = file.size();
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_ERROR:
        return LibZip().zip_error_to_data(&error, data, size);
      default:
        return 0;
    }
  }
};

// Keeps its archive open.
using OpenMember = std::shared_ptr<zip_file_t>;

absl::StatusOr<OpenMember> OpenIn(const std::shared_ptr<zip>& archive, const char* name) {
  zip_file_t* member = LibZip().zip_fopen(archive.get(), name, 0);
  if (member == nullptr)
    return Invalid(name, " in the zip file: ", LibZip().zip_strerror(archive.get()));
  return OpenMember(member, [archive](zip_file_t* held) { LibZip().zip_fclose(held); });
}

absl::Status Damaged(const OpenMember& member, std::string_view name) {
  return Invalid(name, " in the zip file fails its checksum or cannot be unpacked (",
                 LibZip().zip_file_strerror(member.get()), "); copy the file again");
}

// Reads to the end, where libzip compares the checksum. `content` may be null.
absl::Status ReadThrough(const OpenMember& member, const zip_stat_t& stat, std::string* content) {
  std::vector<char> piece(std::min<uint64_t>(stat.size + 1, 1 << 16));
  uint64_t total = 0;
  while (const zip_int64_t count = LibZip().zip_fread(member.get(), piece.data(), piece.size())) {
    total += count;
    if (count < 0 || total > stat.size) return Damaged(member, stat.name);
    if (content != nullptr) content->append(piece.data(), count);
  }
  return total == stat.size ? absl::OkStatus() : Damaged(member, stat.name);
}

}  // namespace

absl::StatusOr<ZipArchive> ZipArchive::Open(const File& file) {
  if (!LoadLibZip().ok())
    return Annotate(LoadLibZip().status(), "reading a zip archive needs libzip");
  const auto bytes = std::make_shared<ZipSource>(ZipSource{file});
  zip_source_t* source =
      LibZip().zip_source_function_create(ZipSource::Serve, bytes.get(), nullptr);
  zip_t* opened =
      source != nullptr ? LibZip().zip_open_from_source(source, ZIP_RDONLY, nullptr) : nullptr;
  if (opened == nullptr) {
    LibZip().zip_source_free(source);
    return Invalid("the zip file is damaged or cut short");
  }
  ZipArchive archive;
  archive.zip_.reset(opened, [bytes](zip_t* held) { LibZip().zip_discard(held); });
  return archive;
}

bool ZipArchive::Has(const char* name) const {
  return LibZip().zip_name_locate(zip_.get(), name, 0) >= 0;
}

std::vector<std::string> ZipArchive::Names() const {
  std::vector<std::string> names;
  while (const char* name = LibZip().zip_get_name(zip_.get(), names.size(), 0))
    names.emplace_back(name);
  return names;
}

absl::StatusOr<File> ZipArchive::Member(const char* name, const Budget& budget) const {
  zip_stat_t stat;
  if (LibZip().zip_stat(zip_.get(), name, 0, &stat) != 0)
    return Invalid("the zip file has no ", name);
  INFER_RETURN_IF_ERROR(budget.CheckBytes(stat.size));
  INFER_ASSIGN_OR_RETURN(OpenMember member, OpenIn(zip_, name));
  // libzip crashes on a seek in an empty member.
  if (stat.comp_method != ZIP_CM_STORE || stat.size == 0) {
    // Reserved memory is not touched, so a false size costs nothing.
    const auto content = std::make_shared<std::string>();
    content->reserve(stat.size);
    INFER_RETURN_IF_ERROR(ReadThrough(member, stat, content.get()));
    return File::Over(stat.size, [content](uint64_t offset, uint64_t size, void* out) {
      content->copy(static_cast<char*>(out), size, offset);
      return absl::OkStatus();
    });
  }
  INFER_RETURN_IF_ERROR(ReadThrough(member, stat, nullptr));
  // libzip reads nothing more from a member whose end it has seen.
  INFER_ASSIGN_OR_RETURN(member, OpenIn(zip_, name));
  return File::Over(
      stat.size, [member, label = std::string(name)](uint64_t offset, uint64_t size, void* out) {
        const bool read =
            LibZip().zip_fseek(member.get(), static_cast<zip_int64_t>(offset), SEEK_SET) == 0 &&
            std::cmp_equal(LibZip().zip_fread(member.get(), out, size), size);
        return read ? absl::OkStatus() : Damaged(member, label);
      });
}

}  // namespace infer
