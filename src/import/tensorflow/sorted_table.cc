#include "import/tensorflow/sorted_table.h"

#include <snappy.h>

#include <cstring>

#include "base/crc32c.h"
#include "base/errors.h"
#include "import/kit/protobuf.h"

namespace infer::tf {
namespace {

// A damaged number is too large for whatever it measures.
uint64_t TakeSize(std::string_view& bytes) { return TakeVarint(bytes).value_or(UINT64_MAX); }

uint32_t Fixed32At(std::string_view bytes, size_t offset) {
  uint32_t value = 0;
  std::memcpy(&value, bytes.data() + offset, sizeof(value));
  return value;
}

// `handle` starts with the block's offset and size.
absl::StatusOr<std::string> ReadBlock(std::string_view file, std::string_view handle,
                                      Budget& budget) {
  constexpr size_t kTrailer = 5;  // How it is compressed, and a checksum that covers that too.
  const uint64_t offset = TakeSize(handle);
  const uint64_t size = TakeSize(handle);
  if (offset > file.size() || size > file.size() || offset + size + kTrailer > file.size()) {
    return Invalid("points past its end");
  }
  if (MaskedCrc32c(file.substr(offset, size + 1)) != Fixed32At(file, offset + size + 1)) {
    return Invalid("fails its checksum");
  }
  const char* stored = file.data() + offset;
  const bool compressed = stored[size] != 0;
  size_t length = size;
  if (compressed && (stored[size] != 1 || !snappy::IsValidCompressedBuffer(stored, size) ||
                     !snappy::GetUncompressedLength(stored, size, &length))) {
    return Invalid("has a block that cannot be unpacked");
  }
  INFER_RETURN_IF_ERROR(budget.ChargeBytes(length));
  if (!compressed) return std::string(stored, size);
  std::string block;
  snappy::Uncompress(stored, size, &block);
  return block;
}

absl::Status AddRows(std::string_view file, std::string_view handle, Budget& budget,
                     TableRows& rows) {
  INFER_ASSIGN_OR_RETURN(const std::string block, ReadBlock(file, handle, budget));
  // A block ends with offsets for a binary search, and their count.
  const uint64_t tail = block.size() < 4 ? 4 : 4 + uint64_t{4} * Fixed32At(block, block.size() - 4);
  if (tail > block.size()) return Invalid("has a damaged block");
  std::string key;
  for (std::string_view rest(block.data(), block.size() - tail); !rest.empty();) {
    const uint64_t shared = TakeSize(rest);
    const uint64_t fresh = TakeSize(rest);
    const uint64_t length = TakeSize(rest);
    if (shared > key.size() || fresh > rest.size() || length > rest.size() - fresh) {
      return Invalid("has a damaged entry");
    }
    key.resize(shared);
    key += rest.substr(0, fresh);
    INFER_RETURN_IF_ERROR(budget.ChargeBytes(sizeof(TableRows::value_type) + key.size()));
    rows[key] = rest.substr(fresh, length);
    rest.remove_prefix(fresh + length);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TableRows> ReadSortedTable(std::string_view file, Budget& budget) {
  constexpr size_t kFooter = 48;
  if (file.size() < kFooter || !file.ends_with("\x57\xfb\x80\x8b\x24\x75\x47\xdb")) {
    return Invalid("is cut short or is no checkpoint index");
  }
  std::string_view footer = file.substr(file.size() - kFooter);
  TakeSize(footer);  // The first handle is of a block that TensorFlow leaves empty.
  TakeSize(footer);
  TableRows blocks;
  INFER_RETURN_IF_ERROR(AddRows(file, footer, budget, blocks));
  TableRows rows;
  for (const auto& [last_key, handle] : blocks) {
    INFER_RETURN_IF_ERROR(AddRows(file, handle, budget, rows));
  }
  return rows;
}

}  // namespace infer::tf
