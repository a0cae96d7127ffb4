#ifndef INFER_SRC_IMPORT_KERAS_HDF5_IMAGE_H_
#define INFER_SRC_IMPORT_KERAS_HDF5_IMAGE_H_

#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "base/budget.h"
#include "platform/files.h"

// The bytes of an HDF5 file. Everything in this folder reads them through a Cursor, which checks
// bounds and counts work, and throws Failure, which only Hdf5File catches. Structures and fields
// have the names of the HDF5 File Format Specification, version 3.

namespace infer::keras::hdf5 {

struct Failure {
  absl::Status status;
};

void Must(const absl::Status& status);
// Unless it `holds`, the file's `structure` is damaged.
void Require(bool holds, std::string_view structure);

inline constexpr uint64_t kUndefined = std::numeric_limits<uint64_t>::max();

class Image;

class Cursor {
 public:
  Cursor(Image& image, std::string_view bytes, std::string_view structure)
      : image_(&image), start_(bytes.data()), rest_(bytes), structure_(structure) {}

  size_t left() const { return rest_.size(); }
  size_t taken() const { return rest_.data() - start_; }
  // Only for making another Cursor: these bytes may not have been read from the file yet.
  std::string_view rest() const { return rest_; }

  std::string_view Take(uint64_t count);
  // For a weight's values, which the image then does not hold as well.
  void TakeInto(std::span<char> out);
  void Skip(uint64_t count) { Take(count); }
  // Little-endian, of up to eight bytes.
  uint64_t Number(uint64_t width);
  // Both give kUndefined where all bits are set.
  uint64_t Address();
  uint64_t Length();

  void Check(bool holds) const { Require(holds, structure_); }
  // Takes a signature and the version after it.
  void Expect(std::string_view signature, uint64_t version);
  // Takes a checksum of all that was taken before.
  void VerifyChecksum();

 private:
  std::string_view Advance(uint64_t count);
  uint64_t NumberOrUndefined(uint64_t width);

  Image* image_;
  const char* start_;
  std::string_view rest_;
  std::string_view structure_;
};

class Image {
 public:
  // Finds the superblock, which a user block may precede.
  Image(const File& file, Budget& budget);

  uint64_t size() const { return bytes_.size(); }
  uint64_t address_size() const { return address_size_; }
  uint64_t length_size() const { return length_size_; }
  uint64_t root() const { return root_; }
  uint64_t extension() const { return extension_; }
  Budget& budget() const { return budget_; }

  // From `address` to the end of the file.
  Cursor At(uint64_t address, std::string_view structure);
  Cursor Over(std::string_view bytes, std::string_view structure) {
    return {*this, bytes, structure};
  }

  // A sound file's structures are each read a few times at most. So an allowance in proportion to
  // the file ends every ring of addresses, and every tree whose branches meet again.
  void Spend(uint64_t bytes);
  void Allow(uint64_t bytes) { allowance_ += bytes; }

 private:
  friend class Cursor;

  FileImage file_;
  std::string_view bytes_;  // From the superblock on.
  Budget& budget_;
  uint64_t allowance_;
  uint64_t address_size_ = 8;
  uint64_t length_size_ = 8;
  uint64_t root_ = kUndefined;
  uint64_t extension_ = kUndefined;
};

}  // namespace infer::keras::hdf5

#endif  // INFER_SRC_IMPORT_KERAS_HDF5_IMAGE_H_
