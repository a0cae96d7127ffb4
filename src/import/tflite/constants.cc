#include "import/tflite/constants.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "base/sizes.h"

namespace infer::tflite {
namespace {

// A count, then where each string starts and the last ends, then their bytes.
absl::StatusOr<Tensor> ReadStrings(const File& buffer, const Shape& shape, Budget& budget) {
  INFER_RETURN_IF_ERROR(budget.CheckBytes(buffer.size()));
  INFER_ASSIGN_OR_RETURN(const std::string bytes, buffer.ReadString(0, buffer.size()));
  INFER_ASSIGN_OR_RETURN(const int64_t count, CheckedCount(shape));
  const auto word = [&](size_t index) {
    uint32_t value = 0;
    std::memcpy(&value, bytes.data() + index * sizeof(value), sizeof(value));
    return value;
  };
  if (std::ssize(bytes) / 4 < count + 2 || word(0) != count)
    return Invalid("its buffer does not hold ", count, " strings");
  INFER_ASSIGN_OR_RETURN(Tensor views, budget.Allocate(ElementType::kString, shape));
  for (int64_t i = 0; i < count; ++i) {
    if (word(i + 1) > word(i + 2) || word(i + 2) > bytes.size())
      return Invalid("its string ", i, " lies outside its buffer");
    views.mutable_values<std::string_view>()[i] =
        std::string_view(bytes).substr(word(i + 1), word(i + 2) - word(i + 1));
  }
  return budget.OwnStrings(views);
}

// In place. The earlier element is in the lower bits.
void UnpackNarrow(int bits, Tensor& tensor) {
  const auto* packed = static_cast<const uint8_t*>(tensor.data());
  auto* const out = static_cast<uint8_t*>(tensor.mutable_data());

  const int sign = tensor.type() == ElementType::kI8 ? 1 << (bits - 1) : 0;
  for (size_t i = tensor.size(); i-- > 0;)
    out[i] = (((packed[i * bits / 8] >> (i * bits % 8)) & ((1 << bits) - 1)) ^ sign) - sign;
}

Ints IndexListOf(fb::IndexList kind, const void* list) {
  if (list == nullptr) return {};
  switch (kind) {
    case fb::IndexList_I32List:
      return ListOf(static_cast<const fb::I32List*>(list)->values());
    case fb::IndexList_U16List:
      return ListOf(static_cast<const fb::U16List*>(list)->values());
    case fb::IndexList_U8List:
      return ListOf(static_cast<const fb::U8List*>(list)->values());
    default:
      return {};
  }
}

// The levels go over the tensor's blocks and then within one, each either over all its indices or
// over those that its parent's segment lists.
class Densifier {
 public:
  Densifier(std::string_view values, Tensor& dense) : values_(values), dense_(dense) {}

  absl::Status Run(const fb::Sparsity& sparsity) {
    const int rank = dense_.shape().rank();
    const Ints order = ListOf(sparsity.order());
    const Ints blocked = ListOf(sparsity.block_map());
    Ints sorted = order;
    std::ranges::sort(sorted);
    const int count = rank + blocked.rank();
    if (blocked.rank() > rank || order.rank() != count || SizeOf(sparsity.levels()) != count ||
        count == 0 || sorted.front() != 0 || sorted.back() != count - 1 ||
        std::ranges::adjacent_find(sorted) != sorted.end())
      return Damaged();
    Ints extents = dense_.shape();
    Ints strides = Ints::Filled(rank, 1);
    for (int axis = rank - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * extents[axis];
    for (int i = 0; i < blocked.rank(); ++i) {
      const int64_t size =
          sparsity.levels()->Get(std::ranges::find(order, rank + i) - order.begin())->dense_size();
      const int64_t axis = blocked[i];
      if (axis < 0 || axis >= rank || size < 1) return Damaged();
      extents[axis] /= size;  // The converter leaves out what fills no whole block.
      extents.push_back(size);
      strides.push_back(int64_t{strides[axis]});
      strides[axis] *= size;
    }
    for (int i = 0; i < count; ++i) {
      const fb::SparseLevel& level = *sparsity.levels()->Get(i);
      if (!level.is_compressed() && level.dense_size() != extents[order[i]]) return Damaged();
      levels_.push_back({extents[order[i]], strides[order[i]], level.is_compressed(),
                         IndexListOf(level.segments_type(), level.segments()),
                         IndexListOf(level.indices_type(), level.indices())});
      if (!std::ranges::is_sorted(levels_.back().segments)) return Damaged();
    }
    std::memset(dense_.mutable_data(), 0, dense_.bytes());
    const bool has_blocks = std::ranges::find(extents, 0) == extents.end();
    return (!has_blocks || Walk(0, 0, 0)) && values_.empty() ? absl::OkStatus() : Damaged();
  }

 private:
  struct Level {
    int64_t extent;
    int64_t stride;
    bool is_compressed;
    Ints segments;
    Ints indices;
  };

  static absl::Status Damaged() { return Invalid("its sparse form is damaged"); }

  bool Walk(size_t depth, int64_t parent, int64_t offset) {
    if (depth == levels_.size()) {
      const size_t size = SizeOf(dense_.type());
      if (values_.size() < size) return false;
      values_.copy(static_cast<char*>(dense_.mutable_data()) + offset * size, size);
      values_.remove_prefix(size);
      return true;
    }
    const Level& level = levels_[depth];
    if (level.is_compressed && parent + 1 >= std::ssize(level.segments)) return false;
    const int64_t first = level.is_compressed ? level.segments[parent] : parent * level.extent;
    const int64_t end = level.is_compressed ? level.segments[parent + 1] : first + level.extent;
    if (level.is_compressed &&
        (first < 0 || end > std::ssize(level.indices) || end - first > level.extent))
      return false;
    for (int64_t i = first; i < end; ++i) {
      const int64_t index = level.is_compressed ? level.indices[i] : i - first;
      if (index < 0 || index >= level.extent || !Walk(depth + 1, i, offset + index * level.stride))
        return false;
    }
    return true;
  }

  std::string_view values_;  // Those that are not yet placed.
  Tensor& dense_;
  std::vector<Level> levels_;
};

}  // namespace

absl::StatusOr<Tensor> ReadConstant(const FlatFile& file, const fb::Tensor& tensor,
                                    Budget& budget) {
  if (tensor.external_buffer() != 0)
    return Unsupported("its elements are in another file, which is not supported");
  INFER_ASSIGN_OR_RETURN(const File buffer, file.BufferAt(tensor.buffer()));
  const Shape shape = ListOf(tensor.shape());
  INFER_ASSIGN_OR_RETURN(const int64_t count, CheckedCount(shape));
  if (buffer.size() == 0 && count > 0 && tensor.sparsity() == nullptr) return Tensor();
  INFER_ASSIGN_OR_RETURN(const ElementType type, ElementTypeFor(tensor.type()));
  if (count == 0) return budget.Allocate(type, shape);
  if (IsString(type)) return ReadStrings(buffer, shape, budget);

  const int bits = NarrowBitsOf(tensor.type()) * static_cast<int>(SizeOf(type));
  const bool is_sparse = tensor.sparsity() != nullptr;
  if (is_sparse && bits < 8)
    return Unsupported("sparse tensors of ", bits, " bits are not supported");
  const auto bytes = static_cast<uint64_t>(CeilDiv(count * bits, 8));
  // Converters pad some buffers.
  if (!is_sparse && buffer.size() < bytes)
    return Invalid(type, shape, " takes ", bytes, " bytes, but its buffer has ", buffer.size());
  INFER_ASSIGN_OR_RETURN(Tensor value, budget.Allocate(type, shape));
  if (is_sparse) {
    INFER_RETURN_IF_ERROR(budget.CheckBytes(buffer.size()));
    INFER_ASSIGN_OR_RETURN(const std::string values, buffer.ReadString(0, buffer.size()));
    INFER_RETURN_IF_ERROR(Densifier(values, value).Run(*tensor.sparsity()));
  } else {
    INFER_RETURN_IF_ERROR(buffer.Read(0, bytes, value.mutable_data()));
    if (bits < 8) UnpackNarrow(bits, value);
  }
  if (type == ElementType::kBool) {
    for (uint8_t& byte : std::span(static_cast<uint8_t*>(value.mutable_data()), value.size()))
      byte = byte != 0 ? 1 : 0;
  }
  return value;
}

}  // namespace infer::tflite
