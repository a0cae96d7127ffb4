#ifndef INFER_SRC_IMPORT_TENSORFLOW_TENSOR_SLICE_H_
#define INFER_SRC_IMPORT_TENSORFLOW_TENSOR_SLICE_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/sizes.h"
#include "infer/tensor.h"

namespace infer::tf {

// A box within a tensor, as variables are saved and restored in parts.
struct TensorSlice {
  static constexpr int64_t kWholeAxis = -1;

  Ints starts;
  Ints lengths;

  static TensorSlice Whole(const Shape& shape) { return {Ints::Filled(shape.size(), 0), shape}; }
  // From RestoreV2's "4 6 0,2:-", for a tensor that was saved with `shape`.
  static absl::StatusOr<TensorSlice> Parse(std::string_view text, const Shape& shape);

  // With its lengths spelled out. It must lie inside the shape.
  absl::StatusOr<TensorSlice> Within(const Shape& shape) const;
  // Where a checkpoint keeps this slice of the tensor `name`.
  std::string Key(std::string_view name) const;

  // These two are for slices that came from Within.
  TensorSlice Overlap(const TensorSlice& other) const;
  // Copies the overlap from the elements of `from`, and marks them in `filled`. Gives false if one
  // was marked already.
  bool Fill(Tensor& elements, std::vector<bool>& filled, const TensorSlice& from,
            const Tensor& source) const;
};

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_TENSOR_SLICE_H_
