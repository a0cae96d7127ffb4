#include "import/keras/hdf5/chunks.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "base/sizes.h"
#include "import/keras/hdf5/address_arrays.h"
#include "import/keras/hdf5/btrees.h"

namespace infer::keras::hdf5 {
namespace {

constexpr std::string_view kChunks = "a dataset's chunks";

// Counted in chunks along each axis.
using Position = std::vector<uint64_t>;

struct StoredChunk {
  uint64_t address;
  uint64_t size;
  uint64_t skipped_filters = 0;
};

class ChunkReader {
 public:
  ChunkReader(Image& image, const Dataspace& space, const std::vector<Filter>& filters,
              Tensor& tensor)
      : image_(image), space_(space), filters_(filters), tensor_(tensor) {}

  void ReadOlder(Cursor layout) {
    layout.Check(layout.Number(1) == rank() + 1);
    const uint64_t tree = layout.Address();
    ReadChunkShape(layout, 4);
    if (tree == kUndefined) return;
    WalkBtree1(image_, tree, 8 * (rank() + 2), [&](Cursor key, uint64_t address) {
      const StoredChunk chunk = {address, key.Number(4), key.Number(4)};
      Position position;
      for (const uint64_t step : chunk_) {
        const uint64_t offset = key.Number(8);
        key.Check(offset % step == 0);
        position.push_back(offset / step);
      }
      Place(chunk, position);
    });
  }

  void ReadNewer(Cursor layout) {
    enum Index : uint8_t { kSingle = 1, kImplicit, kFixedArray, kExtensibleArray, kBtree2 };
    constexpr uint64_t kParameterBytes[] = {0, 0, 0, 1, 5, 6};
    const uint64_t flags = layout.Number(1);
    plain_edges_ = (flags & 1) != 0;
    layout.Check(layout.Number(1) == rank() + 1);
    ReadChunkShape(layout, layout.Number(1));
    const uint64_t index = layout.Number(1);
    layout.Check(index >= kSingle && index <= kBtree2);
    StoredChunk single = {0, chunk_bytes_};
    if (index == kSingle && (flags & 2) != 0) single = {0, layout.Length(), layout.Number(4)};
    layout.Skip(kParameterBytes[index]);
    const uint64_t address = single.address = layout.Address();
    if (address == kUndefined) return;
    const auto listed = [&](uint64_t i, Cursor entry) { Place(Entry(entry, 0), PositionOf(i)); };
    if (index == kSingle) Place(single, Position(rank()));
    if (index == kImplicit) PlaceAdjacent(address);
    if (index == kFixedArray) WalkFixedArray(image_, address, listed);
    if (index == kExtensibleArray) WalkExtensibleArray(image_, address, listed);
    if (index != kBtree2) return;
    WalkBtree2(image_, address, [&](Cursor record) {
      const StoredChunk chunk = Entry(record, 8 * rank());
      Position position;
      while (position.size() < rank()) position.push_back(record.Number(8));
      Place(chunk, position);
    });
  }

 private:
  size_t rank() const { return space_.shape.size(); }

  void ReadChunkShape(Cursor& layout, uint64_t width) {
    while (chunk_.size() < rank()) chunk_.push_back(static_cast<int64_t>(layout.Number(width)));
    const int64_t count = CheckedCount(chunk_).value_or(0);
    layout.Check(rank() > 0 && count > 0 && layout.Number(width) == SizeOf(tensor_.type()));
    chunk_bytes_ = count * SizeOf(tensor_.type());
    for (size_t axis = 0; axis < rank(); ++axis) {
      grid_.push_back(CeilDiv(space_.shape[axis], chunk_[axis]));
    }
    // Chunks may overhang the dataset by far, and all of each is unpacked.
    const absl::StatusOr<int64_t> all = CheckedMul(Count(grid_), chunk_bytes_);
    Must(all.ok() ? image_.budget().CheckBytes(*all) : all.status());
    placed_.resize(Count(grid_));
  }

  // A filtered chunk's size takes the bytes that the other fields leave.
  StoredChunk Entry(Cursor& entry, uint64_t bytes_after) const {
    const uint64_t address = entry.Address();
    if (filters_.empty()) return {address, chunk_bytes_};
    return {address, entry.Number(entry.left() - 4 - bytes_after), entry.Number(4)};
  }

  // Arrays count over the shape that the dataset may grow to, with an unlimited axis outermost.
  Position PositionOf(uint64_t index) const {
    const size_t unlimited = std::ranges::find(space_.largest, kUndefined) - space_.largest.begin();
    const size_t outermost = unlimited < rank() ? unlimited : 0;
    Position position(rank());
    for (size_t axis = rank(); axis-- > 0;) {
      if (axis == outermost) continue;
      const uint64_t count = (space_.largest[axis] - 1) / chunk_[axis] + 1;
      position[axis] = index % count;
      index /= count;
    }
    position[outermost] = index;
    return position;
  }

  void PlaceAdjacent(uint64_t address) {
    for (uint64_t i = 0; std::cmp_less(PositionOf(i)[0], grid_[0]); ++i) {
      Require(chunk_bytes_ <= image_.At(address, kChunks).left(), kChunks);
      Place({address, chunk_bytes_}, PositionOf(i));
      address += chunk_bytes_;
    }
  }

  void Place(const StoredChunk& chunk, const Position& position) {
    if (chunk.address == kUndefined) return;
    Shape extent;
    int64_t number = 0;
    for (size_t axis = 0; axis < rank(); ++axis) {
      if (std::cmp_greater_equal(position[axis], grid_[axis])) return;
      const auto at = static_cast<int64_t>(position[axis]);
      number = number * grid_[axis] + at;
      extent.push_back(std::min(chunk_[axis], space_.shape[axis] - at * chunk_[axis]));
    }
    Require(!placed_[number], kChunks);
    placed_[number] = true;
    const uint64_t skipped = plain_edges_ && extent != chunk_ ? kUndefined : chunk.skipped_filters;
    const size_t element = SizeOf(tensor_.type());
    Cursor place = image_.At(chunk.address, kChunks);
    place.Check(chunk.size <= place.left());
    std::string stored(chunk.size, '\0');
    place.TakeInto(stored);
    const std::string values = Unfilter(stored, filters_, skipped, chunk_bytes_, element);
    const Ints from_strides = StridesOf(chunk_);
    const Ints to_strides = StridesOf(space_.shape);
    const int64_t rows = Count(extent) / extent.back();
    for (int64_t row = 0; row < rows; ++row) {
      int64_t from = 0;
      int64_t to = 0;
      int64_t rest = row * extent.back();
      for (size_t axis = rank(); axis-- > 0; rest /= extent[axis]) {
        from += rest % extent[axis] * from_strides[axis];
        to += (rest % extent[axis] + position[axis] * chunk_[axis]) * to_strides[axis];
      }
      std::memcpy(static_cast<char*>(tensor_.mutable_data()) + to * element,
                  values.data() + from * element, extent.back() * element);
    }
  }

  Image& image_;
  const Dataspace& space_;
  const std::vector<Filter>& filters_;
  Tensor& tensor_;
  Shape chunk_;
  Shape grid_;  // The chunks along each axis.
  uint64_t chunk_bytes_ = 0;
  bool plain_edges_ = false;  // Chunks that overhang are not filtered.
  std::vector<bool> placed_;
};

}  // namespace

void ReadChunks(Image& image, uint64_t version, Cursor layout, const Dataspace& space,
                const std::vector<Filter>& filters, Tensor& tensor) {
  ChunkReader reader(image, space, filters, tensor);
  version == 3 ? reader.ReadOlder(layout) : reader.ReadNewer(layout);
}

}  // namespace infer::keras::hdf5
