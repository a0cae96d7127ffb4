#ifndef INFER_SRC_IMPORT_KERAS_HDF5_OBJECTS_H_
#define INFER_SRC_IMPORT_KERAS_HDF5_OBJECTS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "import/keras/hdf5/fractal_heap.h"
#include "import/keras/hdf5/image.h"
#include "import/keras/hdf5/object_header.h"

namespace infer::keras::hdf5 {

// The structures that many addresses may lead to, each read once.
class Objects {
 public:
  explicit Objects(Image& image) : image_(image) {}

  Image& image() const { return image_; }
  const ObjectHeader& Header(uint64_t address);
  const FractalHeap& Heap(uint64_t address);
  // An object of a global heap, such as a string of variable length.
  std::string_view Global(uint64_t collection, uint64_t index);

  // The message itself, wherever it is shared from.
  Cursor Body(const HeaderMessage& message);
  std::optional<Cursor> Body(const ObjectHeader& header, MessageType type);
  // One that the file keeps once for all the objects that have it.
  std::string_view SharedInHeap(MessageType type, std::string_view id);

 private:
  Image& image_;
  std::map<uint64_t, ObjectHeader> headers_;
  std::map<uint64_t, FractalHeap> heaps_;
  std::map<uint64_t, std::map<uint64_t, std::string_view>> collections_;
};

}  // namespace infer::keras::hdf5

#endif  // INFER_SRC_IMPORT_KERAS_HDF5_OBJECTS_H_
