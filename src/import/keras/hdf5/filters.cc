#include "import/keras/hdf5/filters.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "base/errors.h"
#include "import/keras/hdf5/checksums.h"

namespace infer::keras::hdf5 {
namespace {

constexpr std::string_view kChunkValues = "a chunk of values";
constexpr uint64_t kMostFilters = 32;

std::string Inflated(std::string_view packed, uint64_t most) {
  constexpr uint64_t kBestRatio = 1032;
  std::string bytes(std::min(most, kBestRatio * packed.size()), '\0');
  uLongf size = bytes.size();
  const int code = uncompress(reinterpret_cast<Bytef*>(bytes.data()), &size,
                              reinterpret_cast<const Bytef*>(packed.data()), packed.size());
  if (code == Z_MEM_ERROR) throw std::bad_alloc();
  Require(code == Z_OK, kChunkValues);
  bytes.resize(size);
  return bytes;
}

// The filter puts all elements' first bytes first, then their second ones, and so on.
std::string Unshuffled(std::string_view shuffled, uint64_t element_size) {
  std::string bytes(shuffled);
  const uint64_t count = bytes.size() / element_size;
  for (uint64_t byte = 0; byte < element_size; ++byte) {
    for (uint64_t i = 0; i < count; ++i)
      bytes[i * element_size + byte] = shuffled[byte * count + i];
  }
  return bytes;
}

void TakeOffChecksum(std::string& bytes) {
  uint32_t stored = 0;
  Require(bytes.size() >= sizeof stored, kChunkValues);
  std::memcpy(&stored, bytes.data() + bytes.size() - sizeof stored, sizeof stored);
  bytes.resize(bytes.size() - sizeof stored);
  Require(ChecksumsAgree(stored, Fletcher32(bytes)), kChunkValues);
}

}  // namespace

std::vector<Filter> ReadFilters(Cursor message) {
  const bool older = message.Number(1) == 1;
  const uint64_t count = message.Number(1);
  message.Check(count <= kMostFilters);
  if (older) message.Skip(6);
  std::vector<Filter> filters;
  while (filters.size() < count) {
    const uint64_t id = message.Number(2);
    if (id < 1 || id > 3) {
      Must(Unsupported("it needs HDF5 filter ", id, "; save it uncompressed or with gzip"));
    }
    const uint64_t name_size = older ? message.Number(2) : 0;
    message.Skip(2);
    const uint64_t parameters = message.Number(2);
    message.Skip(name_size + 4 * (older ? parameters + parameters % 2 : parameters));
    filters.push_back(static_cast<Filter>(id));
  }
  return filters;
}

std::string Unfilter(std::string_view stored, const std::vector<Filter>& filters, uint64_t skipped,
                     uint64_t size, uint64_t element_size) {
  std::string bytes(stored);
  for (size_t i = filters.size(); i-- > 0;) {
    if ((skipped >> i & 1) != 0) continue;
    if (filters[i] == Filter::kDeflate) bytes = Inflated(bytes, size + 4 * kMostFilters);
    if (filters[i] == Filter::kShuffle) bytes = Unshuffled(bytes, element_size);
    if (filters[i] == Filter::kFletcher32) TakeOffChecksum(bytes);
  }
  Require(bytes.size() == size, kChunkValues);
  return bytes;
}

}  // namespace infer::keras::hdf5
