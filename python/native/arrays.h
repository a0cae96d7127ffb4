#ifndef INFER_PYTHON_NATIVE_ARRAYS_H_
#define INFER_PYTHON_NATIVE_ARRAYS_H_

// Between NumPy arrays and tensors.

#include <nanobind/ndarray.h>

#include "infer/port.h"
#include "infer/tensor.h"
#include "python/native/module.h"

namespace infer::python {

// It keeps its memory alive.
using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

// `array` is taken to hold elements of `type`.
TensorView ViewOf(const Array& array, ElementType type);

// A dense array as it is, and anything else through libinfer._arrays.dense.
Array ArrayFor(const PortInfo& port, nb::handle value);

// A copy of what libinfer._arrays.dense gave for that type.
Tensor TensorOf(ElementType type, nb::handle array);

// The same for any value that a port of strings takes.
Tensor StringsFor(const PortInfo& port, nb::handle value);

// A NumPy array over the view's memory, which `owner` keeps alive. Strings are copied, as bytes.
nb::object ToNumpy(const TensorView& view, nb::handle owner);

// A Python object that owns `value`.
template <typename T>
nb::capsule Owner(T value) {
  return {new T(std::move(value)), [](void* owned) noexcept { delete static_cast<T*>(owned); }};
}

}  // namespace infer::python

#endif  // INFER_PYTHON_NATIVE_ARRAYS_H_
