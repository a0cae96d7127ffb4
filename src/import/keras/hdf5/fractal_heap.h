#ifndef INFER_SRC_IMPORT_KERAS_HDF5_FRACTAL_HEAP_H_
#define INFER_SRC_IMPORT_KERAS_HDF5_FRACTAL_HEAP_H_

#include <cstdint>
#include <map>
#include <string_view>

#include "import/keras/hdf5/image.h"

namespace infer::keras::hdf5 {

// Where the newer layout keeps an object's links or attributes, once they are many or large.
class FractalHeap {
 public:
  FractalHeap(Image& image, uint64_t address);

  std::string_view Object(std::string_view id) const;

 private:
  void AddBlocks(uint64_t root, uint64_t rows);
  void AddDirectBlock(uint64_t address, uint64_t size);

  Image& image_;
  uint64_t offset_size_;
  uint64_t length_size_;
  uint64_t width_;
  uint64_t first_size_;
  uint64_t largest_direct_;
  bool checksummed_;
  std::map<uint64_t, std::string_view> blocks_;  // By their offset in the heap.
  std::map<uint64_t, std::string_view> huge_;    // By their number.
};

}  // namespace infer::keras::hdf5

#endif  // INFER_SRC_IMPORT_KERAS_HDF5_FRACTAL_HEAP_H_
