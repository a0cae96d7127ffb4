#include "import/keras/zip_archive.h"

#include <zip.h>

#include <array>

#include "base/errors.h"

namespace infer::keras {

absl::StatusOr<ZipArchive> ZipArchive::Open(std::string_view bytes) {
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  zip_t* opened = source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, nullptr) : nullptr;
  if (opened == nullptr) {
    zip_source_free(source);
    return Invalid("the zip file is damaged or cut short");
  }
  ZipArchive archive;
  archive.zip_.reset(opened, zip_discard);
  return archive;
}

bool ZipArchive::Has(const char* member) const {
  return zip_name_locate(zip_.get(), member, 0) >= 0;
}

absl::StatusOr<std::string> ZipArchive::Read(const char* member, const Budget& budget) const {
  zip_stat_t stat;
  if (zip_stat(zip_.get(), member, 0, &stat) != 0) return Invalid("the zip file has no ", member);
  INFER_RETURN_IF_ERROR(budget.CheckBytes(stat.size));
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen(zip_.get(), member, 0),
                                                               zip_fclose);
  if (file == nullptr) return Invalid(member, " in the zip file: ", zip_strerror(zip_.get()));
  // Reserved memory is not touched, so a false size costs nothing.
  std::string content;
  content.reserve(stat.size);
  std::array<char, 16384> piece;
  while (const zip_int64_t count = zip_fread(file.get(), piece.data(), piece.size())) {
    if (count < 0 || content.size() + count > stat.size) {
      return Invalid(member, " in the zip file fails its checksum or cannot be unpacked (",
                     zip_file_strerror(file.get()), "); copy the file again");
    }
    content.append(piece.data(), count);
  }
  return content;
}

}  // namespace infer::keras
