#ifndef INFER_SRC_IMPORT_TFLITE_FLAT_FILE_H_
#define INFER_SRC_IMPORT_TFLITE_FLAT_FILE_H_

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/budget.h"
#include "base/sizes.h"
#include "platform/files.h"
#include "tflite_generated.h"

namespace infer::tflite {

// A list that is left out of a file is empty.
template <typename T>
int SizeOf(const flatbuffers::Vector<T>* list) {
  return list == nullptr ? 0 : static_cast<int>(list->size());
}
using infer::SizeOf;

inline std::string_view TextOf(const flatbuffers::String* text) {
  return text == nullptr ? "" : std::string_view(text->c_str(), text->size());
}

template <typename T>
Ints ListOf(const flatbuffers::Vector<T>* list) {
  Ints values = Ints::Filled(SizeOf(list), 0);
  // The verifier holds a list to four bytes' alignment, whatever its elements need.
  for (T value; int64_t& out : values) {
    std::memcpy(&value, list->Data() + (&out - values.data()) * sizeof(T), sizeof(T));
    out = value;
  }
  return values;
}

// The format's numbers for the types that the code names.
enum TensorKind : int8_t {
  kUint8 = 3,
  kComplex64 = 8,
  kResource = 13,
  kVariant = 14,
  kInt4 = 17,
  kInt2 = 19,
  kUint4 = 20
};

// Integers under a byte are widened to one, and a complex64 is the u64 with its bits.
absl::StatusOr<ElementType> ElementTypeFor(int kind);

// Of a type that is widened to a byte, and otherwise 8.
inline int NarrowBitsOf(int kind) {
  return kind == kInt2 ? 2 : kind == kInt4 || kind == kUint4 ? 4 : 8;
}

// A file whose tables are verified, and whose indices of tensors, buffers and codes lie in range.
class FlatFile {
 public:
  static absl::StatusOr<FlatFile> Open(const File& file, Budget& budget);

  const fb::Model& model() const { return *fb::GetModel(bytes_.data()); }
  const File& file() const { return file_; }
  // The part of the file that is in memory, which holds all the tables.
  std::string_view tables() const { return bytes_; }

  int subgraph_count() const { return SizeOf(model().subgraphs()); }
  const fb::Subgraph& subgraph(int64_t index) const { return *model().subgraphs()->Get(index); }
  absl::StatusOr<File> BufferAt(uint32_t index) const;
  absl::StatusOr<std::string> CustomOptionsOf(const fb::Operator& op) const;

  // "CONV_2D", or a custom op's own.
  std::string NameOf(const fb::Operator& op) const;
  bool IsCustom(const fb::Operator& op) const;

  // With its free dimensions unknown, or absent if even the rank is.
  std::optional<Shape> DeclaredShape(const fb::Tensor& tensor) const;

 private:
  absl::Status CheckIndices(Budget& budget);
  int CodeOf(const fb::Operator& op) const;

  File file_;
  std::string bytes_;
  bool tells_ranks_ = false;  // In older files, an empty shape is always a scalar's.
};

}  // namespace infer::tflite

#endif  // INFER_SRC_IMPORT_TFLITE_FLAT_FILE_H_
