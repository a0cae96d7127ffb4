#include "import/keras/hdf5/dataset.h"

#include <algorithm>
#include <span>

#include "base/errors.h"
#include "base/sizes.h"
#include "import/keras/hdf5/array_type.h"
#include "import/keras/hdf5/chunks.h"

namespace infer::keras::hdf5 {
namespace {

constexpr std::string_view kDataset = "a dataset";

std::span<char> BytesOf(Tensor& tensor) {
  return {static_cast<char*>(tensor.mutable_data()), tensor.bytes()};
}

// For the elements that were never written.
void ApplyFillValue(std::optional<Cursor> message, Tensor& tensor) {
  std::string_view value;
  if (message) {
    const uint64_t version = message->Number(1);
    if (version < 3) message->Skip(2);
    const bool defined = (message->Number(1) & (version < 3 ? 1 : 0x20)) != 0;
    if (defined) value = message->Take(message->Number(4));
  }
  const std::span<char> bytes = BytesOf(tensor);
  if (value.empty()) {
    std::ranges::fill(bytes, 0);
    return;
  }
  Require(value.size() == SizeOf(tensor.type()), kDataset);
  for (size_t at = 0; at < bytes.size(); at += value.size()) value.copy(&bytes[at], value.size());
}

void ToNativeForm(const Datatype& type, Tensor& tensor) {
  const std::span<char> bytes = BytesOf(tensor);
  for (size_t at = 0; type.big_endian && at < bytes.size(); at += type.size) {
    std::ranges::reverse(bytes.subspan(at, type.size));
  }
  if (tensor.type() != ElementType::kBool) return;
  for (char& byte : bytes) byte = byte != 0 ? 1 : 0;
}

}  // namespace

Tensor ReadDataset(Objects& objects, const ObjectHeader& header) {
  enum Storage : uint8_t { kCompact, kContiguous, kChunked, kVirtual };
  Image& image = objects.image();
  const auto required = [&](MessageType type) {
    const std::optional<Cursor> body = objects.Body(header, type);
    if (!body) Must(Invalid("it is not an array"));
    return *body;
  };
  const Datatype type = ReadDatatype(required(MessageType::kDatatype));
  const Dataspace space = ReadDataspace(required(MessageType::kDataspace));
  Cursor layout = required(MessageType::kLayout);
  const uint64_t version = layout.Number(1);
  const uint64_t storage = layout.Number(1);
  if (version < 3 || version > 5) Must(Unsupported("version ", version, " of HDF5's layouts"));
  if (storage == kVirtual || header.Find(MessageType::kExternalFiles) != nullptr) {
    Must(Invalid("its values are in an external file, which is never read; save the model again ",
                 "as one file"));
  }
  if (!type.number) Must(Unsupported("its elements are not numbers"));
  layout.Check(storage < kVirtual && space.count == Count(space.shape));

  // A weight may be read many times, and have an index entry for each element.
  const uint64_t size = space.count * type.size;
  image.Allow(4096 + 256 * std::min<uint64_t>(size, image.size()));
  std::optional<Cursor> stored;
  if (storage == kCompact) {
    layout.Check(layout.Number(2) == size);
    stored = layout;
  }
  if (storage == kContiguous) {
    const uint64_t address = layout.Address();
    layout.Check(layout.Length() == size);
    if (address != kUndefined) stored = image.At(address, kDataset);
  }
  layout.Check(!stored || size <= stored->left());

  absl::StatusOr<Tensor> tensor = image.budget().Allocate(*type.number, space.shape);
  Must(tensor.status());
  if (stored) {
    stored->TakeInto(BytesOf(*tensor));
  } else {
    ApplyFillValue(objects.Body(header, MessageType::kFillValue), *tensor);
  }
  if (storage == kChunked && size > 0) {
    const std::optional<Cursor> filters = objects.Body(header, MessageType::kFilters);
    ReadChunks(image, version, layout, space,
               filters ? ReadFilters(*filters) : std::vector<Filter>(), *tensor);
  }
  ToNativeForm(type, *tensor);
  return *std::move(tensor);
}

}  // namespace infer::keras::hdf5
