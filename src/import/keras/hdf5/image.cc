#include "import/keras/hdf5/image.h"

#include <cstring>
#include <utility>

#include "base/errors.h"
#include "import/keras/hdf5/checksums.h"
#include "import/keras/hdf5/signature.h"

namespace infer::keras::hdf5 {

void Must(const absl::Status& status) {
  if (!status.ok()) throw Failure{status};
}

void Require(bool holds, std::string_view structure) {
  if (holds) return;
  throw Failure{
      Invalid("the HDF5 file is damaged or cut short, in ", structure, "; copy the file again")};
}

std::string_view Cursor::Advance(uint64_t count) {
  Check(count <= rest_.size());
  image_->Spend(count);
  const std::string_view part = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return part;
}

std::string_view Cursor::Take(uint64_t count) {
  const std::string_view part = Advance(count);
  Must(image_->file_.Fetch(part));
  return part;
}

void Cursor::TakeInto(std::span<char> out) {
  Must(image_->file_.CopyTo(Advance(out.size()), out.data()));
}

uint64_t Cursor::Number(uint64_t width) {
  uint64_t number = 0;
  Check(width <= sizeof number);
  Take(width).copy(reinterpret_cast<char*>(&number), width);
  return number;
}

uint64_t Cursor::NumberOrUndefined(uint64_t width) {
  const uint64_t number = Number(width);
  return number == kUndefined >> (64 - 8 * width) ? kUndefined : number;
}

uint64_t Cursor::Address() { return NumberOrUndefined(image_->address_size()); }
uint64_t Cursor::Length() { return NumberOrUndefined(image_->length_size()); }

void Cursor::Expect(std::string_view signature, uint64_t version) {
  Check(Take(signature.size()) == signature);
  Check(Number(1) == version);
}

void Cursor::VerifyChecksum() {
  const uint32_t sum = Lookup3({start_, taken()});
  Check(ChecksumsAgree(Number(4), sum));
}

Image::Image(const File& file, Budget& budget)
    : budget_(budget), allowance_(16 * file.size() + (1 << 20)) {
  const std::optional<uint64_t> start = FindSuperblock(file);
  Require(start.has_value(), "its signature");
  absl::StatusOr<FileImage> image = FileImage::Of(file);
  Must(image.status());
  file_ = *std::move(image);
  bytes_ = file_.bytes().substr(*start);
  Cursor block = At(0, "its superblock");
  block.Skip(kSignature.size());
  const uint64_t version = block.Number(1);
  if (version > 3) Must(Unsupported("version ", version, " of HDF5's superblock"));
  if (version < 2) block.Skip(4);
  for (uint64_t* size : {&address_size_, &length_size_}) {
    *size = block.Number(1);
    block.Check(*size == 2 || *size == 4 || *size == 8);
  }
  block.Skip(version == 0 ? 9 : version == 1 ? 13 : 1);
  const uint64_t base = block.Address();
  const uint64_t extension = block.Address();
  const uint64_t end = block.Address();
  Require(end - base <= bytes_.size(), "its length");
  if (version < 2) block.Skip(address_size_ + length_size_);
  root_ = block.Address();
  if (version < 2) return;
  extension_ = extension;
  block.VerifyChecksum();
}

Cursor Image::At(uint64_t address, std::string_view structure) {
  Require(address <= bytes_.size(), structure);
  return Over(bytes_.substr(address), structure);
}

void Image::Spend(uint64_t bytes) {
  Require(bytes <= allowance_, "structures that lead back to each other");
  allowance_ -= bytes;
}

}  // namespace infer::keras::hdf5
