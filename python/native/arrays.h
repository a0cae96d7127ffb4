#ifndef INFER_PYTHON_NATIVE_ARRAYS_H_
#define INFER_PYTHON_NATIVE_ARRAYS_H_

// Between NumPy arrays and tensors.

#include "infer/port.h"
#include "infer/tensor.h"
#include "python/native/module.h"

namespace infer::python {

// Elements, and what keeps them alive. It is made and destroyed under the GIL.
class Array {
 public:
  Array() = default;

  // None unless `value` is a dense NumPy array of that type already.
  static Array IfReady(nb::handle value, ElementType type);
  // For what libinfer._arrays.dense or carrier gave for that type. Strings are copied.
  static Array Of(nb::handle dense, ElementType type);
  // Any value that the port takes.
  static Array For(const PortInfo& port, nb::handle value);

  explicit operator bool() const { return owner_.is_valid(); }
  // Python may reshape the array, so the shape is a copy.
  TensorView view() const { return {type_, shape_, data_, size_}; }
  const Shape& shape() const { return shape_; }
  nb::handle owner() const { return owner_; }

 private:
  nb::object owner_;
  ElementType type_ = ElementType::kF32;
  Shape shape_;
  const void* data_ = nullptr;
  size_t size_ = 0;
};

// A NumPy array over the view's memory, which `owner` keeps alive. Strings are copied, as bytes.
nb::object ToNumpy(const TensorView& view, nb::handle owner);
nb::object ToNumpy(const Tensor& tensor);

// A copy that runs no Python code and waits for nothing. None for strings, for bf16 and for what
// would hold the GIL for long.
nb::object QuickCopy(const TensorView& view);

}  // namespace infer::python

#endif  // INFER_PYTHON_NATIVE_ARRAYS_H_
