#include "import/tensorflow/checkpoint.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/crc32c.h"
#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/reader.h"
#include "import/tensorflow/graph_proto.h"
#include "import/tensorflow/tensor_slice.h"

namespace infer::tf {
namespace {

constexpr char kIndexName[] = "variables/variables.index";
constexpr char kCopyAgain[] = "; copy the whole SavedModel folder again";

absl::Status DamagedIndex(std::string_view how) {
  return Invalid(kIndexName, " ", how, kCopyAgain);
}

absl::StatusOr<File> OpenPart(const std::string& folder, const std::string& name) {
  absl::StatusOr<File> file = File::OpenInside(folder, name);
  if (!absl::IsNotFound(file.status())) return file;
  return NotFound(name, " is missing", kCopyAgain);
}

TensorSlice ParseSlice(Wire& wire, std::string_view message) {
  TensorSlice slice;
  for (Fields field(wire, message); field.Next();) {
    if (field.tag() != /*extent*/ 1) continue;
    slice.starts.push_back(0);
    slice.lengths.push_back(TensorSlice::kWholeAxis);
    for (Fields extent(wire, field.Text()); extent.Next();) {
      if (extent.tag() == /*start*/ 1) slice.starts.back() = extent.Int();
      if (extent.tag() == /*length*/ 2) slice.lengths.back() = extent.Int();
    }
  }
  return slice;
}

}  // namespace

struct Checkpoint::Entry {
  ElementType type = ElementType::kF32;
  Shape shape;
  int64_t shard = 0;
  int64_t offset = 0;
  int64_t size = 0;
  uint32_t checksum = 0;
  // If there are any, each has an entry of its own, and this one has no bytes.
  std::vector<std::string_view> slices;
};

absl::StatusOr<Checkpoint> Checkpoint::Open(const std::string& model_folder, Budget& budget) {
  INFER_ASSIGN_OR_RETURN(const File file, OpenPart(model_folder, kIndexName));
  INFER_ASSIGN_OR_RETURN(const std::string bytes, ReadWhole(file, budget));
  absl::StatusOr<TableRows> rows = ReadSortedTable(bytes, budget);
  if (absl::IsInvalidArgument(rows.status()))
    return DamagedIndex(std::string(rows.status().message()));
  Checkpoint checkpoint;
  checkpoint.folder_ = model_folder;
  INFER_ASSIGN_OR_RETURN(checkpoint.entries_, std::move(rows));
  const std::string& header = checkpoint.entries_[""];
  Wire wire = Wire::Over(header, kIndexName);
  for (Fields field(wire, header); field.Next();) {
    if (field.tag() == /*num_shards*/ 1) checkpoint.shard_count_ = field.Int();
    if (field.tag() == /*endianness*/ 2 && field.Int() != 0)
      return Unsupported("big-endian variables");
  }
  INFER_RETURN_IF_ERROR(wire.status);
  return checkpoint;
}

absl::StatusOr<Checkpoint::Entry> Checkpoint::Find(const std::string& key,
                                                   std::string_view name) const {
  const auto row = entries_.find(key);
  if (row == entries_.end()) {
    return Invalid(kIndexName, key == name ? " has no '" : " lacks a slice of '", name,
                   "'; it belongs to another model, or the variable was not saved");
  }
  Entry entry;
  DataType type = kDtUnknown;
  Wire wire = Wire::Over(row->second, kIndexName);
  for (Fields field(wire, row->second); field.Next();) {
    if (field.tag() == /*dtype*/ 1) type = field.Int();
    if (field.tag() == /*shape*/ 2)
      entry.shape = ParseShape(wire, field.Text()).value_or(Shape{kUnknownDim});
    if (field.tag() == /*shard_id*/ 3) entry.shard = field.Int();
    if (field.tag() == /*offset*/ 4) entry.offset = field.Int();
    if (field.tag() == /*size*/ 5) entry.size = field.Int();
    if (field.tag() == /*crc32c*/ 6) entry.checksum = field.Fixed32();
    if (field.tag() == /*slices*/ 7) entry.slices.push_back(field.Text());
  }
  INFER_RETURN_IF_ERROR(wire.status);
  INFER_ASSIGN_OR_RETURN(entry.type, ElementTypeFor(type));
  INFER_RETURN_IF_ERROR(CheckedCount(entry.shape).status());
  return entry;
}

absl::StatusOr<Tensor> Checkpoint::Read(const std::string& key, std::string_view slice,
                                        Budget& budget) {
  INFER_ASSIGN_OR_RETURN(const Entry entry, Find(key, key));
  INFER_ASSIGN_OR_RETURN(const TensorSlice wanted, TensorSlice::Parse(slice, entry.shape));
  if (entry.slices.empty() && wanted.lengths == entry.shape) return ReadStored(entry, budget);
  if (IsString(entry.type)) return Unsupported("'", key, "' holds strings, and is saved in slices");

  INFER_ASSIGN_OR_RETURN(Tensor tensor, budget.Allocate(entry.type, wanted.lengths));
  std::vector<bool> filled(tensor.size());
  if (entry.slices.empty()) {
    INFER_RETURN_IF_ERROR(KeepPiece(key, entry, budget));
    wanted.Fill(tensor, filled, TensorSlice::Whole(entry.shape), piece_);
  }
  Wire wire = Wire::Over(entries_[key], kIndexName);
  for (const std::string_view message : entry.slices) {
    const TensorSlice saved = ParseSlice(wire, message);
    INFER_RETURN_IF_ERROR(wire.status);
    INFER_ASSIGN_OR_RETURN(const TensorSlice box, saved.Within(entry.shape));
    if (Count(wanted.Overlap(box).lengths) == 0) continue;
    const std::string piece_key = saved.Key(key);
    INFER_ASSIGN_OR_RETURN(const Entry piece, Find(piece_key, key));
    // Only the count is sure to agree: a slice may be saved with axes of one element left out.
    if (piece.type != entry.type || Count(piece.shape) != Count(box.lengths)) {
      return DamagedIndex(Cat("gives ", piece.type, piece.shape, " for a slice of ", box.lengths));
    }
    INFER_RETURN_IF_ERROR(KeepPiece(piece_key, piece, budget));
    if (!wanted.Fill(tensor, filled, box, piece_)) {
      return DamagedIndex(Cat("has slices of '", key, "' that overlap"));
    }
  }
  if (std::find(filled.begin(), filled.end(), false) == filled.end()) return tensor;
  return DamagedIndex(Cat("has slices that do not cover '", key, "'"));
}

absl::Status Checkpoint::KeepPiece(const std::string& key, const Entry& entry,
                                   const Budget& budget) {
  if (piece_ && piece_key_ == key) return absl::OkStatus();
  piece_ = {};
  piece_key_ = key;
  Budget passing = budget;
  INFER_ASSIGN_OR_RETURN(piece_, ReadStored(entry, passing));
  return absl::OkStatus();
}

absl::StatusOr<Tensor> Checkpoint::ReadStrings(const File& file, const Entry& entry,
                                               Budget& budget) {
  constexpr size_t kChecksumBytes = 4;  // Of the lengths.
  INFER_RETURN_IF_ERROR(budget.CheckBytes(2 * entry.size));
  INFER_ASSIGN_OR_RETURN(const std::string bytes, file.ReadString(entry.offset, entry.size));
  INFER_ASSIGN_OR_RETURN(Tensor views, budget.Allocate(entry.type, entry.shape));
  INFER_RETURN_IF_ERROR(UnpackStrings(bytes, kChecksumBytes, views));
  // The entry's checksum has the lengths as words, and then all that follows them.
  std::string summed;
  size_t rest = kChecksumBytes;
  for (const std::string_view text : views.values<std::string_view>()) {
    const uint64_t length = text.size();
    summed.append(reinterpret_cast<const char*>(&length), length >> 32 == 0 ? 4 : 8);
    rest += length;
  }
  summed.append(bytes, bytes.size() - rest);
  if (MaskedCrc32c(summed) != entry.checksum)
    return Invalid("saved strings fail their checksum", kCopyAgain);
  return budget.OwnStrings(views);
}

absl::StatusOr<Tensor> Checkpoint::ReadStored(const Entry& entry, Budget& budget) {
  if (!IsString(entry.type) &&
      std::cmp_not_equal(entry.size, Count(entry.shape) * SizeOf(entry.type))) {
    return DamagedIndex(Cat("gives ", entry.size, " bytes for ", entry.type, entry.shape));
  }
  const std::string name =
      absl::StrFormat("variables/variables.data-%05d-of-%05d", entry.shard, shard_count_);
  if (!shards_.contains(entry.shard)) {
    // A policy for small shards may make more of them than a process can hold open.
    constexpr size_t kMostOpen = 16;
    if (shards_.size() == kMostOpen) shards_.clear();
    INFER_ASSIGN_OR_RETURN(File opened, OpenPart(folder_, name));
    shards_[entry.shard] = std::move(opened);
  }
  const File& file = shards_[entry.shard];
  if (!file.CheckRange(entry.offset, entry.size).ok()) {
    return Invalid(name, " is cut short", kCopyAgain);
  }
  if (IsString(entry.type)) return ReadStrings(file, entry, budget);
  INFER_ASSIGN_OR_RETURN(Tensor tensor, budget.Allocate(entry.type, entry.shape));
  INFER_RETURN_IF_ERROR(file.Read(entry.offset, entry.size, tensor.mutable_data()));
  if (MaskedCrc32c({static_cast<const char*>(tensor.data()), tensor.bytes()}) != entry.checksum) {
    return Invalid("the value in ", name, " fails its checksum", kCopyAgain);
  }
  NormalizeBools(tensor);
  return tensor;
}

}  // namespace infer::tf
