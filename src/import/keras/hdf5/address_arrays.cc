#include "import/keras/hdf5/address_arrays.h"

#include <algorithm>
#include <bit>

namespace infer::keras::hdf5 {
namespace {

constexpr std::string_view kArray = "an array of chunks";

// What the blocks of one array have in common.
struct ArrayBlocks {
  Image& image;
  VisitEntry visit;
  uint64_t entry_size = 0;
  uint64_t page_entries = 0;

  Cursor Open(uint64_t address, std::string_view signature) const {
    Cursor block = image.At(address, kArray);
    block.Expect(signature, 0);
    block.Skip(1 + image.address_size());
    return block;
  }

  void SetPageBits(uint64_t bits) {
    Require(bits < 32 && entry_size > 0, kArray);
    page_entries = uint64_t{1} << bits;
  }

  // 0 if so few entries are kept in the block itself.
  uint64_t PagesFor(uint64_t count) const {
    return count > page_entries ? (count - 1) / page_entries + 1 : 0;
  }

  void Entries(Cursor& block, uint64_t first, uint64_t count) const {
    for (uint64_t i = 0; i < count; ++i)
      visit(first + i, image.Over(block.Take(entry_size), kArray));
  }

  // The rest of a data block. From bit `first_bit` on, `written` has one for each of its pages.
  void Data(Cursor block, uint64_t first, uint64_t count, std::string_view written,
            uint64_t first_bit) const {
    const uint64_t pages = PagesFor(count);
    if (pages == 0) Entries(block, first, count);
    block.VerifyChecksum();
    for (uint64_t i = 0; i < pages; ++i) {
      const uint64_t bit = first_bit + i;
      block.Check(bit / 8 < written.size());
      if ((written[bit / 8] >> (7 - bit % 8) & 1) == 0) continue;
      const uint64_t offset = i * (page_entries * entry_size + 4);
      block.Check(offset <= block.left());
      Cursor page = image.Over(block.rest().substr(offset), kArray);
      Entries(page, first + i * page_entries, std::min(page_entries, count - i * page_entries));
      page.VerifyChecksum();
    }
  }
};

}  // namespace

void WalkFixedArray(Image& image, uint64_t address, VisitEntry visit) {
  Cursor header = image.At(address, kArray);
  header.Expect("FAHD", 0);
  header.Skip(1);
  ArrayBlocks blocks = {image, visit, header.Number(1)};
  blocks.SetPageBits(header.Number(1));
  const uint64_t count = header.Length();
  const uint64_t data = header.Address();
  header.VerifyChecksum();
  if (data == kUndefined) return;
  Cursor block = blocks.Open(data, "FADB");
  const std::string_view written = block.Take((blocks.PagesFor(count) + 7) / 8);
  blocks.Data(block, 0, count, written, 0);
}

// The entries after the first few are in tiers, which by turns double the size of their data blocks
// and their number. The index block lists the first tiers' data blocks itself.
void WalkExtensibleArray(Image& image, uint64_t address, VisitEntry visit) {
  Cursor header = image.At(address, kArray);
  header.Expect("EAHD", 0);
  header.Skip(1);
  ArrayBlocks blocks = {image, visit, header.Number(1)};
  const uint64_t index_bits = header.Number(1);
  const uint64_t first_entries = header.Number(1);
  const uint64_t least_entries = header.Number(1);
  const uint64_t least_pointers = header.Number(1);
  blocks.SetPageBits(header.Number(1));
  header.Skip(6 * image.length_size());
  const uint64_t index_address = header.Address();
  header.VerifyChecksum();
  header.Check(index_bits >= 8 && index_bits <= 48 && std::has_single_bit(least_entries) &&
               std::has_single_bit(least_pointers));
  if (index_address == kUndefined) return;
  const uint64_t offset_size = (index_bits + 7) / 8;

  Cursor index = blocks.Open(index_address, "EAIB");
  blocks.Entries(index, 0, first_entries);
  uint64_t first = first_entries;
  for (uint64_t tier = 0; tier <= index_bits - std::countr_zero(least_entries); ++tier) {
    const uint64_t block_count = uint64_t{1} << (tier / 2);
    const uint64_t entries = least_entries << ((tier + 1) / 2);
    const uint64_t pages = blocks.PagesFor(entries);
    const auto data_blocks = [&](Cursor& addresses, std::string_view written) {
      for (uint64_t i = 0; i < block_count; ++i) {
        const uint64_t at = addresses.Address();
        if (at == kUndefined) continue;
        Cursor block = blocks.Open(at, "EADB");
        block.Skip(offset_size);
        blocks.Data(block, first + i * entries, entries, written, i * pages);
      }
    };
    if (block_count < least_pointers) {
      data_blocks(index, {});
    } else if (const uint64_t at = index.Address(); at != kUndefined) {
      Cursor secondary = blocks.Open(at, "EASB");
      secondary.Skip(offset_size);
      data_blocks(secondary, secondary.Take(block_count * ((pages + 7) / 8)));
      secondary.VerifyChecksum();
    }
    first += block_count * entries;
  }
  index.VerifyChecksum();
}

}  // namespace infer::keras::hdf5
