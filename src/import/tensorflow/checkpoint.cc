#include "import/tensorflow/checkpoint.h"

#include <snappy.h>

#include <cstring>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/errors.h"
#include "base/sizes.h"
#include "import/kit/reader.h"
#include "import/tensorflow/crc32c.h"
#include "import/tensorflow/graph_proto.h"

namespace infer::tf {
namespace {

constexpr char kIndexName[] = "variables/variables.index";
constexpr char kCopyAgain[] = "; copy the whole SavedModel folder again";

using TableRows = std::map<std::string, std::string>;

uint32_t Fixed32(std::string_view bytes, size_t offset) {
  uint32_t value = 0;
  std::memcpy(&value, bytes.data() + offset, sizeof(value));
  return value;
}

absl::Status DamagedIndex(std::string_view how) {
  return Invalid(kIndexName, " ", how, kCopyAgain);
}

// `handle` starts with the block's offset and size.
absl::StatusOr<std::string> ReadBlock(std::string_view file, std::string_view handle,
                                      Budget& budget) {
  constexpr size_t kTrailer = 5;  // How it is compressed, and a checksum that covers that too.
  const uint64_t offset = TakeVarint(handle);
  const uint64_t size = TakeVarint(handle);
  if (offset > file.size() || size > file.size() || offset + size + kTrailer > file.size()) {
    return DamagedIndex("points past its end");
  }
  if (MaskedCrc32c(file.substr(offset, size + 1)) != Fixed32(file, offset + size + 1)) {
    return DamagedIndex("fails its checksum");
  }
  const char* stored = file.data() + offset;
  const bool compressed = stored[size] != 0;
  size_t length = size;
  if (compressed && (stored[size] != 1 || !snappy::IsValidCompressedBuffer(stored, size) ||
                     !snappy::GetUncompressedLength(stored, size, &length))) {
    return DamagedIndex("has a block that cannot be unpacked");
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
  const uint64_t tail = block.size() < 4 ? 4 : 4 + uint64_t{4} * Fixed32(block, block.size() - 4);
  if (tail > block.size()) return DamagedIndex("has a damaged block");
  std::string key;
  for (std::string_view rest(block.data(), block.size() - tail); !rest.empty();) {
    const uint64_t shared = TakeVarint(rest);
    const uint64_t fresh = TakeVarint(rest);
    const uint64_t length = TakeVarint(rest);
    if (shared > key.size() || fresh > rest.size() || length > rest.size() - fresh) {
      return DamagedIndex("has a damaged entry");
    }
    key.resize(shared);
    key += rest.substr(0, fresh);
    INFER_RETURN_IF_ERROR(budget.ChargeBytes(sizeof(TableRows::value_type) + key.size()));
    rows[key] = rest.substr(fresh, length);
    rest.remove_prefix(fresh + length);
  }
  return absl::OkStatus();
}

absl::Status ReadTable(std::string_view file, Budget& budget, TableRows& rows) {
  constexpr size_t kFooter = 48;
  if (file.size() < kFooter || !file.ends_with("\x57\xfb\x80\x8b\x24\x75\x47\xdb")) {
    return DamagedIndex("is cut short or is no checkpoint index");
  }
  std::string_view footer = file.substr(file.size() - kFooter);
  TakeVarint(footer);  // The first handle is of a block that TensorFlow leaves empty.
  TakeVarint(footer);
  TableRows blocks;
  INFER_RETURN_IF_ERROR(AddRows(file, footer, budget, blocks));
  for (const auto& [last_key, handle] : blocks) {
    INFER_RETURN_IF_ERROR(AddRows(file, handle, budget, rows));
  }
  if (Message(rows[""]).Int(/*endianness*/ 2) != 0) return Unsupported("big-endian variables");
  return absl::OkStatus();
}

absl::StatusOr<File> OpenPart(const std::string& folder, const std::string& name) {
  absl::StatusOr<File> file = File::OpenInside(folder, name);
  if (!absl::IsNotFound(file.status())) return file;
  return NotFound(name, " is missing", kCopyAgain);
}

}  // namespace

absl::StatusOr<Checkpoint> Checkpoint::Open(const std::string& model_folder, Budget& budget) {
  INFER_ASSIGN_OR_RETURN(const File file, OpenPart(model_folder, kIndexName));
  INFER_ASSIGN_OR_RETURN(const std::string bytes, ReadWhole(file, budget));
  Checkpoint checkpoint;
  checkpoint.folder_ = model_folder;
  INFER_RETURN_IF_ERROR(
      Decode(kIndexName, [&] { return ReadTable(bytes, budget, checkpoint.entries_); }));
  return checkpoint;
}

absl::StatusOr<Tensor> Checkpoint::Read(const std::string& key, Budget& budget) {
  const auto entry = entries_.find(key);
  if (entry == entries_.end()) {
    return Invalid(kIndexName, " has no '", key, "'; it belongs to another model, or the ",
                   "variable was not saved");
  }
  Tensor tensor;
  INFER_RETURN_IF_ERROR(
      Decode(kIndexName, [&] { return ReadEntry(entry->second, budget, tensor); }));
  return tensor;
}

absl::Status Checkpoint::ReadEntry(std::string_view entry, Budget& budget, Tensor& tensor) {
  const Message message(entry);
  if (message.Has(/*slices*/ 7)) {
    return Unsupported("the variable is partitioned; export it without a partitioner, or freeze ",
                       "the graph");
  }
  INFER_ASSIGN_OR_RETURN(const ElementType type, ElementTypeFor(message.Int(/*dtype*/ 1)));
  const Shape shape = ParseShape(message.Child(2)).value_or(Shape{kUnknownDim});
  INFER_ASSIGN_OR_RETURN(const int64_t count, CheckedCount(shape));
  const int64_t shard = message.Int(/*shard_id*/ 3);
  const int64_t offset = message.Int(4);
  const int64_t size = message.Int(5);
  if (std::cmp_not_equal(size, count * SizeOf(type))) {
    return DamagedIndex(Cat("gives ", size, " bytes for ", type, shape));
  }
  const std::string name = absl::StrFormat("variables/variables.data-%05d-of-%05d", shard,
                                           Message(entries_[""]).Int(/*num_shards*/ 1));
  if (!shards_.contains(shard)) {
    INFER_ASSIGN_OR_RETURN(shards_[shard], OpenPart(folder_, name));
  }
  const File& file = shards_[shard];
  if (!file.CheckRange(offset, size).ok()) return Invalid(name, " is cut short", kCopyAgain);
  INFER_ASSIGN_OR_RETURN(tensor, budget.Allocate(type, shape));
  INFER_RETURN_IF_ERROR(file.Read(offset, size, tensor.mutable_data()));
  if (MaskedCrc32c({static_cast<const char*>(tensor.data()), tensor.bytes()}) !=
      message.Int(/*crc32c*/ 6)) {
    return Invalid("the value in ", name, " fails its checksum", kCopyAgain);
  }
  NormalizeBools(tensor);
  return absl::OkStatus();
}

}  // namespace infer::tf
