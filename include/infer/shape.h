#ifndef INFER_SHAPE_H_
#define INFER_SHAPE_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "absl/container/inlined_vector.h"
#include "infer/element_type.h"
#include "infer/export.h"

namespace infer {

// A dimension that the model leaves to the caller, or that depends on the data.
inline constexpr int64_t kUnknownDim = -1;

// Shapes up to this rank live without the heap.
inline constexpr size_t kInlineRank = 8;

// Dimensions, outermost first. `Shape{}` is a scalar's. Any mix of integer types may be written
// in the braces, as in `{1, tokens.size()}`.
class Shape : public absl::InlinedVector<int64_t, kInlineRank> {
 public:
  struct Dim {
    template <std::integral T>
    constexpr Dim(T dim) : value(static_cast<int64_t>(dim)) {}
    int64_t value;
  };

  Shape() = default;
  Shape(std::initializer_list<Dim> dims) {
    for (const Dim dim : dims) push_back(dim.value);
  }
  template <ElementRange R>
    requires std::integral<RangeElement<R>>
  Shape(const R& dims) {
    for (const auto dim : dims) push_back(static_cast<int64_t>(dim));
  }

  static Shape Filled(size_t rank, int64_t dim) {
    Shape shape;
    shape.assign(rank, dim);
    return shape;
  }

  int rank() const { return static_cast<int>(size()); }
};

// "[1,3,?,?]".
INFER_API std::string ToString(const Shape& shape);

}  // namespace infer

#endif  // INFER_SHAPE_H_
