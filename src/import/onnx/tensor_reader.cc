#include "import/onnx/tensor_reader.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <span>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/mistaken_files.h"
#include "import/kit/name_list.h"

namespace infer::onnx {
namespace {

absl::StatusOr<uint64_t> ParseByteCount(std::string_view key, std::string_view text) {
  uint64_t count = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, count);
  if (error == std::errc() && stop == end) return count;
  return Invalid("the external data's ", key, " is '", text, "', not a number of bytes");
}

}  // namespace

struct TensorReader::Header {
  ElementType type = ElementType::kF32;
  Shape shape;
  uint64_t bytes = 0;
  std::string_view raw;
  int64_t location = 0;
  ByName<std::string_view> external;

  absl::Status WrongSize(uint64_t found) const {
    return Invalid("a tensor of ", type, shape, " takes ", bytes, " bytes, but has ", found);
  }
};

absl::StatusOr<ElementType> ElementTypeFor(int64_t data_type) {
  using enum ElementType;
  struct Line {
    std::string_view lacking;
    ElementType type = kF32;
  };
  static constexpr Line kTypes[] = {
      {"", kF32},  {"", kU8},        {"", kI8},          {"", kU16},     {"", kI16},
      {"", kI32},  {"", kI64},       {"", kString},      {"", kBool},    {"", kF16},
      {"", kF64},  {"", kU32},       {"", kU64},         {"complex64"},  {"complex128"},
      {"", kBf16}, {"float8e4m3fn"}, {"float8e4m3fnuz"}, {"float8e5m2"}, {"float8e5m2fnuz"},
      {"uint4"},   {"int4"},         {"float4e2m1"},     {"float8e8m0"}, {"uint2"},
      {"int2"}};
  if (data_type < 1) return Invalid("the element type is missing");
  if (data_type > std::ssize(kTypes)) {
    return Unsupported("ONNX's element type ", data_type, " is not supported");
  }
  const Line& line = kTypes[data_type - 1];
  if (line.lacking.empty()) return line.type;
  return Unsupported("the element type ", line.lacking, " is not supported");
}

absl::StatusOr<Tensor> TensorReader::Read(const StoredTensor& stored, Budget& budget,
                                          bool* nibbles) {
  INFER_ASSIGN_OR_RETURN(Tensor tensor, stored.sparse ? ReadSparse(stored.message, budget)
                                                      : ReadDense(stored.message, budget, nibbles));
  if (tensor.type() == ElementType::kBool) {
    for (uint8_t& byte : std::span(static_cast<uint8_t*>(tensor.mutable_data()), tensor.size())) {
      byte = std::min<uint8_t>(byte, 1);
    }
  }
  return tensor;
}

absl::StatusOr<Tensor> TensorReader::ReadDense(std::string_view message, Budget& budget,
                                               bool* nibbles) {
  Header header;
  int64_t data_type = 0;
  for (Fields field(wire_, message); field.Next();) {
    if (field.tag() == 1) {
      field.EachInt([&](int64_t dim) {
        header.shape.push_back(dim);
        wire_.status.Update(budget.CheckRank(header.shape.rank()));
      });
    }
    if (field.tag() == 2) data_type = field.Int();
    if (field.tag() == 3) return Unsupported("a tensor in segments is not supported");
    if (field.tag() == 9) header.raw = field.Unread();
    if (field.tag() == 14) header.location = field.Int();
    if (field.tag() != 13) continue;
    std::string_view key;
    std::string_view value;
    for (Fields entry(wire_, field.Unread()); entry.Next();) {
      if (entry.tag() == 1) key = entry.Text();
      if (entry.tag() == 2) value = entry.Text();
    }
    // The onnx package writes the last two, which do not say where the bytes are.
    if (wire_.status.ok() && !IsOneOf(key, "location offset length checksum basepath")) {
      return Unsupported("the external data's key '", key, "' is not supported");
    }
    header.external[key] = value;
  }
  INFER_RETURN_IF_ERROR(wire_.status);
  constexpr int64_t kUint4 = 21;
  constexpr int64_t kInt4 = 22;
  INFER_ASSIGN_OR_RETURN(const int64_t count, CheckedCount(header.shape));
  if (nibbles == nullptr || (data_type != kUint4 && data_type != kInt4)) {
    INFER_ASSIGN_OR_RETURN(header.type, ElementTypeFor(data_type));
    header.bytes = count * SizeOf(header.type);
    return ReadElements(header, message, budget);
  }
  *nibbles = true;
  header.type = ElementType::kU8;
  const Shape shape = std::exchange(header.shape, {CeilDiv(count, 2)});
  header.bytes = header.shape[0];
  INFER_ASSIGN_OR_RETURN(const Tensor pairs, ReadElements(header, message, budget));
  INFER_ASSIGN_OR_RETURN(
      Tensor bytes,
      budget.Allocate(data_type == kInt4 ? ElementType::kI8 : ElementType::kU8, shape));
  const int sign = data_type == kInt4 ? 8 : 0;
  const uint8_t* from = pairs.values<uint8_t>().data();
  auto* to = static_cast<uint8_t*>(bytes.mutable_data());
  for (int64_t i = 0; i < count; ++i) to[i] = ((from[i / 2] >> (i % 2 * 4) & 15) ^ sign) - sign;
  return bytes;
}

absl::StatusOr<Tensor> TensorReader::ReadElements(const Header& header, std::string_view message,
                                                  Budget& budget) {
  if (IsString(header.type)) return ReadStrings(header, message, budget);
  if (header.location == 1) return ReadExternal(header, budget);
  if (header.location != 0)
    return Unsupported("the data location ", header.location, " is not supported");
  const std::string_view raw = header.raw;
  const int64_t count = Count(header.shape);
  // A listed value takes at least a byte, so a small file cannot ask for much memory.
  if (raw.empty() ? std::cmp_greater(count, message.size()) : raw.size() != header.bytes) {
    return header.WrongSize(raw.size());
  }
  INFER_ASSIGN_OR_RETURN(Tensor tensor, budget.Allocate(header.type, header.shape));
  INFER_RETURN_IF_ERROR(raw.empty() ? ReadListed(message, tensor)
                                    : wire_.image.CopyTo(raw, tensor.mutable_data()));
  return tensor;
}

absl::StatusOr<Tensor> TensorReader::ReadStrings(const Header& header, std::string_view message,
                                                 Budget& budget) {
  if (header.location != 0 || !header.raw.empty())
    return Invalid("a tensor of strings cannot have raw or external data");
  constexpr uint32_t kStringData = 6;
  int64_t count = 0;
  for (Fields field(wire_, message); field.Next();) count += field.tag() == kStringData ? 1 : 0;
  INFER_RETURN_IF_ERROR(wire_.status);
  if (count != Count(header.shape))
    return Invalid("a tensor of ", header.type, header.shape, " has ", count, " strings");
  INFER_ASSIGN_OR_RETURN(Tensor views, budget.Allocate(header.type, header.shape));
  std::span rest = views.mutable_values<std::string_view>();
  for (Fields field(wire_, message); !rest.empty() && field.Next();) {
    if (field.tag() != kStringData) continue;
    rest.front() = field.Text();
    rest = rest.subspan(1);
  }
  INFER_RETURN_IF_ERROR(wire_.status);
  return budget.OwnStrings(views);
}

absl::Status TensorReader::ReadListed(std::string_view message, Tensor& tensor) {
  using enum ElementType;
  const ElementType type = tensor.type();
  const size_t width = SizeOf(type);
  const bool is_fixed = type == kF32 || type == kF64;
  uint32_t tag = 5;  // int32_data holds the narrower types too, and the bits of 16-bit reals.
  if (is_fixed) tag = type == kF32 ? 4 : 10;
  if (type == kI64) tag = 7;
  if (type == kU32 || type == kU64) tag = 11;

  char* const data = static_cast<char*>(tensor.mutable_data());
  size_t bytes = 0;
  for (Fields field(wire_, message); field.Next();) {
    if (field.tag() != tag) continue;
    if (is_fixed) {
      const std::string_view part = field.UnreadFixed(width);
      if (bytes + part.size() <= tensor.bytes()) {
        INFER_RETURN_IF_ERROR(wire_.image.CopyTo(part, data + bytes));
      }
      bytes += part.size();
      continue;
    }
    field.EachInt([&](int64_t value) {
      if (bytes < tensor.bytes()) std::memcpy(data + bytes, &value, width);
      bytes += width;
    });
  }
  INFER_RETURN_IF_ERROR(wire_.status);
  if (bytes == tensor.bytes()) return absl::OkStatus();
  return Header{type, tensor.shape(), tensor.bytes()}.WrongSize(bytes);
}

absl::StatusOr<Tensor> TensorReader::ReadExternal(const Header& header, Budget& budget) {
  std::string_view name;
  uint64_t offset = 0;
  for (const std::string_view key : {"location", "offset", "length"}) {
    const auto entry = header.external.find(key);
    if (entry == header.external.end()) continue;
    if (key == "location") {
      name = entry->second;
      continue;
    }
    INFER_ASSIGN_OR_RETURN(const uint64_t number, ParseByteCount(key, entry->second));
    if (key == "offset") offset = number;
    if (key == "length" && number != header.bytes) return header.WrongSize(number);
  }
  if (name != open_name_ || name.empty()) {
    INFER_ASSIGN_OR_RETURN(open_file_, File::OpenInside(folder_, name));
    open_name_ = name;
    constexpr uint64_t kHeadBytes = 64;
    INFER_ASSIGN_OR_RETURN(const std::string head,
                           open_file_.ReadString(0, std::min(open_file_.size(), kHeadBytes)));
    if (head.starts_with("version https://git-lfs")) {
      open_name_ = {};
      return Invalid("'", name, "' is ", DescribeMistakenFile(head));
    }
  }
  if (const absl::Status holds = open_file_.CheckRange(offset, header.bytes); !holds.ok()) {
    return Annotate(holds, name);
  }
  INFER_ASSIGN_OR_RETURN(Tensor tensor, budget.Allocate(header.type, header.shape));
  INFER_RETURN_IF_ERROR(open_file_.Read(offset, header.bytes, tensor.mutable_data()));
  return tensor;
}

absl::StatusOr<Tensor> TensorReader::ReadSparse(std::string_view message, Budget& budget) {
  std::string_view parts[2];
  Shape shape;
  for (Fields field(wire_, message); field.Next();) {
    if (field.tag() <= 2) parts[field.tag() - 1] = field.Unread();
    if (field.tag() == 3) field.EachInt([&](int64_t dim) { shape.push_back(dim); });
  }
  INFER_ASSIGN_OR_RETURN(const Tensor values, ReadDense(parts[0], budget));
  INFER_ASSIGN_OR_RETURN(const Tensor indices, ReadDense(parts[1], budget));
  if (IsString(indices.type())) return Invalid("the indices of a sparse tensor are strings");
  INFER_ASSIGN_OR_RETURN(Tensor dense, budget.Allocate(values.type(), shape));

  // A value's index is a row of coordinates, or one position in the flattened tensor.
  const Shape bounds = indices.shape().rank() == 2 ? shape : Shape{dense.size()};
  if (indices.size() != values.size() * bounds.size()) {
    return Invalid("a sparse tensor has ", values.size(), " values for the indices ",
                   indices.shape());
  }
  const size_t width = SizeOf(dense.type());
  char* const data = static_cast<char*>(dense.mutable_data());
  std::memset(data, 0, dense.bytes());
  int64_t next = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    int64_t position = 0;
    for (const int64_t bound : bounds) {
      const int64_t index = IntegerAt(indices, next++);
      if (index < 0 || index >= bound) {
        return Invalid("the index ", index, " is outside a sparse tensor of ", shape);
      }
      position = position * bound + index;
    }
    std::memcpy(data + position * width, static_cast<const char*>(values.data()) + i * width,
                width);
  }
  if (IsString(dense.type())) return budget.OwnStrings(dense);
  return dense;
}

}  // namespace infer::onnx
