#ifndef INFER_TENSOR_H_
#define INFER_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <utility>

#include "absl/status/statusor.h"
#include "infer/element_type.h"
#include "infer/export.h"
#include "infer/shape.h"

namespace infer {

// Dense, row-major elements that someone else owns.
struct TensorView {
  ElementType type = ElementType::kF32;
  std::span<const int64_t> shape;
  const void* data = nullptr;
  size_t size = 0;  // In elements.
};

// Dense, row-major elements on the heap. Copies share the elements, so fill a tensor before it is
// copied or handed to the library; after that any thread may read it.
class INFER_API Tensor {
 public:
  // Holds nothing, and converts to false.
  Tensor() = default;

  // Numbers are left uninitialised. Strings are empty, and the tensor does not own the bytes of
  // those that are assigned to it.
  static absl::StatusOr<Tensor> Allocate(ElementType type, const Shape& shape);

  // Fails unless `view.size` is the product of its shape. The bytes of strings are copied too.
  static absl::StatusOr<Tensor> Copy(const TensorView& view);
  template <ElementRange R>
  static absl::StatusOr<Tensor> Copy(const R& values, const Shape& shape) {
    return Copy({ElementTypeOf<RangeElement<R>>(), shape, std::data(values), std::size(values)});
  }
  template <StringRange R>
  static absl::StatusOr<Tensor> Copy(R&& strings, const Shape& shape) {
    return internal::WithViews(std::forward<R>(strings),
                               [&](const auto& views) { return Copy(views, shape); });
  }
  template <Element T>
  static absl::StatusOr<Tensor> Scalar(T value) {
    return Copy({ElementTypeOf<T>(), {}, &value, 1});
  }

  // The same elements under another shape of the same size.
  absl::StatusOr<Tensor> Reshaped(const Shape& shape) const;

  explicit operator bool() const { return data_ != nullptr; }
  // Whether another Tensor has the same elements.
  bool is_shared() const { return data_.use_count() > 1; }
  ElementType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  size_t size() const { return size_; }
  size_t bytes() const { return size_ * SizeOf(type_); }
  TensorView view() const { return {type_, shape_, data_.get(), size_}; }

  const void* data() const { return data_.get(); }
  void* mutable_data() { return data_.get(); }

  // Empty unless `T` is the tensor's type.
  template <Element T>
  std::span<const T> values() const {
    return {static_cast<const T*>(data()), type_ == ElementTypeOf<T>() ? size_ : 0};
  }
  template <Element T>
  std::span<T> mutable_values() {
    return {static_cast<T*>(mutable_data()), type_ == ElementTypeOf<T>() ? size_ : 0};
  }

 private:
  ElementType type_ = ElementType::kF32;
  Shape shape_;
  size_t size_ = 0;
  std::shared_ptr<void> data_;
};

}  // namespace infer

#endif  // INFER_TENSOR_H_
