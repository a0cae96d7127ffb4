#include "python/native/arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_24_API_VERSION
#include <numpy/arrayobject.h>

#include <cstring>
#include <vector>

#include "base/strings.h"

namespace infer::python {
namespace {

// NumPy has no bfloat16 of its own, so that type travels as the uint16 with its bits.
int CarrierOf(ElementType type) {
  constexpr int kNumbers[] = {NPY_BOOL,   NPY_INT8,    NPY_UINT8,   NPY_INT16,  NPY_UINT16,
                              NPY_INT32,  NPY_UINT32,  NPY_INT64,   NPY_UINT64, NPY_FLOAT16,
                              NPY_UINT16, NPY_FLOAT32, NPY_FLOAT64, NPY_OBJECT};
  return kNumbers[static_cast<size_t>(type)];
}

bool NeedsPython(ElementType type) {
  return type == ElementType::kBf16 || type == ElementType::kString;
}

// Python code may let go of the GIL, and nothing here may be destroyed without it.
template <typename... Arguments>
nb::object CallHelper(const char* name, const Arguments&... arguments) {
  const nb::object helper = nb::module_::import_("libinfer._arrays").attr(name);
  PyObject* const result = UnlessExiting(
      [&] { return PyObject_CallFunctionObjArgs(helper.ptr(), arguments.ptr()..., nullptr); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

PyArrayObject* AsNumpy(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

bool IsDense(nb::handle value, ElementType type) {
  if (!PyArray_Check(value.ptr()) || !PyArray_ISCARRAY_RO(AsNumpy(value))) return false;
  const int number = PyArray_TYPE(AsNumpy(value));
  return number == CarrierOf(type) || PyArray_EquivTypenums(number, CarrierOf(type)) != 0;
}

// With null `data`, it has memory of its own.
nb::object NewArray(const TensorView& view, const void* data) {
  PyObject* const array = PyArray_New(
      &PyArray_Type, static_cast<int>(view.shape.size()), view.shape.data(), CarrierOf(view.type),
      nullptr, const_cast<void*>(data), 0, data != nullptr ? NPY_ARRAY_CARRAY : 0, nullptr);
  if (array == nullptr) throw nb::python_error();
  return nb::steal(array);
}

nb::capsule Owner(const Tensor& tensor) {
  return {new Tensor(tensor), [](void* owned) noexcept { delete static_cast<Tensor*>(owned); }};
}

}  // namespace

void DefineArrays() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

Array Array::IfReady(nb::handle value, ElementType type) {
  return !NeedsPython(type) && IsDense(value, type) ? Of(value, type) : Array();
}

Array Array::Of(nb::handle dense, ElementType type) {
  if (!IsDense(dense, type))
    Raise(absl::InvalidArgumentError("an array is not dense and aligned, or has another type"));
  Array array;
  array.owner_ = nb::borrow(dense);
  array.type_ = type;
  array.shape_.assign(PyArray_DIMS(AsNumpy(dense)),
                      PyArray_DIMS(AsNumpy(dense)) + PyArray_NDIM(AsNumpy(dense)));
  array.data_ = PyArray_DATA(AsNumpy(dense));
  array.size_ = 1;
  for (const int64_t dim : array.shape_) array.size_ *= dim;
  if (type != ElementType::kString) return array;
  std::vector<std::string_view> views;
  for (PyObject* item : std::span(static_cast<PyObject* const*>(array.data_), array.size_)) {
    const auto bytes = nb::cast<nb::bytes>(nb::handle(item));
    views.emplace_back(bytes.c_str(), bytes.size());
  }
  const Tensor copy = Check(Tensor::Copy(views, array.shape_));
  array.owner_ = Owner(copy);
  array.data_ = copy.data();
  return array;
}

Array Array::For(const PortInfo& port, nb::handle value) {
  if (Array ready = IfReady(value, port.type)) return ready;
  return Of(CallHelper("dense", value, Text(NameOf(port.type)), Text(port.name)), port.type);
}

nb::object ToNumpy(const TensorView& view, nb::handle owner) {
  if (view.type == ElementType::kString) {
    nb::list items;
    for (const std::string_view text : StringsAt(view.data, view.size))
      items.append(nb::bytes(text.data(), text.size()));
    nb::list dims;
    for (const int64_t dim : view.shape) dims.append(dim);
    return CallHelper("objects", items, dims);
  }
  nb::object array = NewArray(view, view.data);
  if (PyArray_SetBaseObject(AsNumpy(array), owner.inc_ref().ptr()) < 0) throw nb::python_error();
  return view.type == ElementType::kBf16 ? array.attr("view")(CallHelper("dtype_of", Text("bf16")))
                                         : array;
}

nb::object ToNumpy(const Tensor& tensor) { return ToNumpy(tensor.view(), Owner(tensor)); }

nb::object QuickCopy(const TensorView& view) {
  constexpr size_t kMostBytes = 1 << 20;
  const size_t bytes = view.size * SizeOf(view.type);
  if (NeedsPython(view.type) || bytes > kMostBytes) return {};
  nb::object array = NewArray(view, nullptr);
  if (bytes > 0) std::memcpy(PyArray_DATA(AsNumpy(array)), view.data, bytes);
  return array;
}

}  // namespace infer::python
