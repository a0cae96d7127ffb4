#include "import/tensorflow/tensor_slice.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "base/errors.h"

namespace infer::tf {
namespace {

// Keys are in an "ordered code", whose bytes sort as its values do.

void AppendOrderedCount(std::string& key, uint64_t count) {
  const int bytes = (static_cast<int>(std::bit_width(count)) + 7) / 8;
  key += static_cast<char>(bytes);
  for (int i = bytes - 1; i >= 0; --i) key += static_cast<char>(count >> 8 * i);
}

// Big-endian, with as many leading bits flipped as it has bytes. It has at most eight.
void AppendOrderedInt(std::string& key, int64_t value) {
  const auto magnitude = static_cast<uint64_t>(value < 0 ? ~value : value);
  const int bytes = static_cast<int>(std::bit_width(magnitude)) / 7 + 1;
  const uint64_t bits = static_cast<uint64_t>(value) ^ ((uint64_t{1} << bytes) - 1) << 7 * bytes;
  for (int i = bytes - 1; i >= 0; --i) key += static_cast<char>(bits >> 8 * i);
}

bool TakeNumber(std::string_view& text, int64_t& number) {
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(stop - text.data());
  return error == std::errc();
}

bool TakeMark(std::string_view& text, char mark) {
  const bool found = text.starts_with(mark);
  if (found) text.remove_prefix(1);
  return found;
}

}  // namespace

absl::StatusOr<TensorSlice> TensorSlice::Parse(std::string_view text, const Shape& shape) {
  if (text.empty()) return Whole(shape);
  std::string_view rest = text;
  bool fits = true;
  for (const int64_t dim : shape) {
    int64_t given = 0;
    fits = fits && TakeNumber(rest, given) && given == dim && TakeMark(rest, ' ');
  }
  TensorSlice slice = Whole(shape);
  for (int axis = 0; fits && axis < shape.rank(); ++axis) {
    fits = (axis == 0 || TakeMark(rest, ':')) &&
           (TakeMark(rest, '-') || (TakeNumber(rest, slice.starts[axis]) && TakeMark(rest, ',') &&
                                    TakeNumber(rest, slice.lengths[axis])));
  }
  if (fits && rest.empty()) return slice.Within(shape);
  return Invalid("the graph restores the slice '", text, "' of a tensor that was saved as ", shape);
}

absl::StatusOr<TensorSlice> TensorSlice::Within(const Shape& shape) const {
  TensorSlice slice = *this;
  bool fits = starts.size() == shape.size();
  for (int axis = 0; fits && axis < shape.rank(); ++axis) {
    int64_t& length = slice.lengths[axis];
    if (length == kWholeAxis) length = shape[axis];
    fits = starts[axis] >= 0 && length >= 0 && length <= shape[axis] - starts[axis];
  }
  if (fits) return slice;
  return Invalid("a slice of ", lengths, " from ", starts, " does not lie in ", shape);
}

std::string TensorSlice::Key(std::string_view name) const {
  std::string key;
  AppendOrderedCount(key, 0);
  for (const char c : name) {
    key += c;
    if (c == '\0' || c == '\xff') key += static_cast<char>(~c);
  }
  key += {'\0', '\1'};
  AppendOrderedCount(key, starts.size());
  for (int axis = 0; axis < starts.rank(); ++axis) {
    AppendOrderedInt(key, starts[axis]);
    AppendOrderedInt(key, lengths[axis]);
  }
  return key;
}

TensorSlice TensorSlice::Overlap(const TensorSlice& other) const {
  TensorSlice both;
  for (int axis = 0; axis < starts.rank(); ++axis) {
    const int64_t start = std::max(starts[axis], other.starts[axis]);
    const int64_t end =
        std::min(starts[axis] + lengths[axis], other.starts[axis] + other.lengths[axis]);
    both.starts.push_back(start);
    both.lengths.push_back(std::max<int64_t>(end - start, 0));
  }
  return both;
}

bool TensorSlice::Fill(Tensor& elements, std::vector<bool>& filled, const TensorSlice& from,
                       const Tensor& source) const {
  const TensorSlice both = Overlap(from);
  const int64_t row = both.lengths.empty() ? 1 : both.lengths.back();
  const size_t size = SizeOf(elements.type());
  const Ints to_strides = StridesOf(lengths);
  const Ints from_strides = StridesOf(from.lengths);
  for (int64_t first = 0, count = Count(both.lengths); first < count; first += row) {
    int64_t to_offset = 0;
    int64_t from_offset = 0;
    int64_t rest = first;
    for (int axis = starts.rank() - 1; axis >= 0; rest /= both.lengths[axis--]) {
      const int64_t at = both.starts[axis] + rest % both.lengths[axis];
      to_offset += (at - starts[axis]) * to_strides[axis];
      from_offset += (at - from.starts[axis]) * from_strides[axis];
    }
    const auto marks = filled.begin() + to_offset;
    if (std::find(marks, marks + row, true) != marks + row) return false;
    std::fill(marks, marks + row, true);
    std::memcpy(static_cast<char*>(elements.mutable_data()) + to_offset * size,
                static_cast<const char*>(source.data()) + from_offset * size, row * size);
  }
  return true;
}

}  // namespace infer::tf
