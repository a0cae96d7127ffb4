#include "import/keras/hdf5/fractal_heap.h"

#include <algorithm>
#include <bit>
#include <string>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "import/keras/hdf5/btrees.h"
#include "import/keras/hdf5/checksums.h"

namespace infer::keras::hdf5 {
namespace {

constexpr std::string_view kFractalHeap = "a fractal heap";

std::string_view HugeObjectAt(Image& image, Cursor& place) {
  const uint64_t address = place.Address();
  return image.At(address, kFractalHeap).Take(place.Length());
}

}  // namespace

FractalHeap::FractalHeap(Image& image, uint64_t address) : image_(image) {
  Cursor header = image.At(address, kFractalHeap);
  header.Expect("FRHP", 0);
  header.Skip(2);
  if (header.Number(2) != 0) Must(Unsupported("an HDF5 group whose links are compressed"));
  checksummed_ = (header.Number(1) & 2) != 0;
  const uint64_t largest_managed = header.Number(4);
  header.Length();
  const uint64_t huge_index = header.Address();
  header.Skip(9 * image.length_size() + image.address_size());  // Statistics and free space.
  width_ = header.Number(2);
  first_size_ = header.Length();
  largest_direct_ = header.Length();
  offset_size_ = (header.Number(2) + 7) / 8;
  header.Skip(2);
  const uint64_t root = header.Address();
  const uint64_t rows = header.Number(2);
  header.VerifyChecksum();
  header.Check(std::has_single_bit(width_) && std::has_single_bit(first_size_) &&
               std::has_single_bit(largest_direct_));
  length_size_ =
      std::min<uint64_t>((std::countr_zero(largest_direct_) + 7) / 8, BytesFor(largest_managed));

  if (root != kUndefined) rows == 0 ? AddDirectBlock(root, first_size_) : AddBlocks(root, rows);
  if (huge_index == kUndefined) return;
  WalkBtree2(image, huge_index, [&](Cursor record) {
    const std::string_view object = HugeObjectAt(image, record);
    if (record.left() > 0) huge_[record.Length()] = object;
  });
}

// The blocks of a table's first two rows have the first size, and each further row doubles it.
void FractalHeap::AddBlocks(uint64_t root, uint64_t root_rows) {
  for (std::vector<std::pair<uint64_t, uint64_t>> pending = {{root, root_rows}};
       !pending.empty();) {
    const auto [address, rows] = pending.back();
    pending.pop_back();
    Cursor table = image_.At(address, kFractalHeap);
    table.Expect("FHIB", 0);
    table.Skip(image_.address_size() + offset_size_);
    table.Check(rows < 64);
    for (uint64_t i = 0; i < rows * width_; ++i) {
      const uint64_t row = i / width_;
      const uint64_t size = first_size_ << (row == 0 ? 0 : row - 1);
      const uint64_t child = table.Address();
      if (child == kUndefined) continue;
      if (size <= largest_direct_) {
        AddDirectBlock(child, size);
      } else {
        pending.emplace_back(child, row - std::countr_zero(width_));
      }
    }
    table.VerifyChecksum();
  }
}

void FractalHeap::AddDirectBlock(uint64_t address, uint64_t size) {
  const std::string_view bytes = image_.At(address, kFractalHeap).Take(size);
  Cursor block = image_.Over(bytes, kFractalHeap);
  block.Expect("FHDB", 0);
  block.Address();
  blocks_[block.Number(offset_size_)] = bytes;
  if (!checksummed_) return;
  const uint64_t stored = block.Number(4);
  const std::string summed = std::string(bytes).replace(block.taken() - 4, 4, 4, '\0');
  block.Check(ChecksumsAgree(stored, Lookup3(summed)));
}

std::string_view FractalHeap::Object(std::string_view id) const {
  enum Kind : uint8_t { kManaged, kHuge, kTiny };
  Cursor fields = image_.Over(id, kFractalHeap);
  const uint64_t first = fields.Number(1);
  if (first >> 4 == kTiny) return fields.Take((first & 15) + 1);
  if (first >> 4 == kHuge) {
    if (fields.left() >= image_.address_size() + image_.length_size()) {
      return HugeObjectAt(image_, fields);
    }
    const auto found = huge_.find(fields.Number(std::min<size_t>(fields.left(), 8)));
    fields.Check(found != huge_.end());
    return found->second;
  }
  const uint64_t offset = fields.Number(offset_size_);
  const uint64_t length = fields.Number(length_size_);
  const auto after = blocks_.upper_bound(offset);
  fields.Check(first >> 4 == kManaged && after != blocks_.begin());
  const auto [start, block] = *std::prev(after);
  fields.Check(offset - start <= block.size());
  return image_.Over(block.substr(offset - start), kFractalHeap).Take(length);
}

}  // namespace infer::keras::hdf5
