#include "python/native/arrays.h"

#include "base/strings.h"

#include <vector>

namespace infer::python {
namespace {

// NumPy exchanges no bfloat16, so that type travels as the uint16 with its bits.
nb::dlpack::dtype CarrierOf(ElementType type) {
  using enum nb::dlpack::dtype_code;
  constexpr nb::dlpack::dtype_code kCodes[] = {Bool, Int,  UInt,  Int,  UInt,  Int,  UInt,
                                               Int,  UInt, Float, UInt, Float, Float};
  return {static_cast<uint8_t>(kCodes[static_cast<size_t>(type)]),
          static_cast<uint8_t>(8 * SizeOf(type)), 1};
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

}  // namespace

TensorView ViewOf(const Array& array, ElementType type) {
  return {type, {array.shape_ptr(), array.ndim()}, array.data(), array.size()};
}

Array ArrayFor(const PortInfo& port, nb::handle value) {
  if (Array array; port.type != ElementType::kBf16 && nb::try_cast(value, array, false) &&
                   array.dtype() == CarrierOf(port.type)) {
    return array;
  }
  return nb::cast<Array>(CallHelper("dense", value, Text(NameOf(port.type)), Text(port.name)),
                         false);
}

Tensor TensorOf(ElementType type, nb::handle array) {
  if (type != ElementType::kString)
    return Check(Tensor::Copy(ViewOf(nb::cast<Array>(array), type)));
  const nb::object items = array.attr("ravel")().attr("tolist")();
  std::vector<std::string_view> views;
  for (const nb::handle item : items) {
    const auto bytes = nb::cast<nb::bytes>(item);
    views.emplace_back(bytes.c_str(), bytes.size());
  }
  Shape shape;
  for (const nb::handle dim : array.attr("shape")) shape.push_back(nb::cast<int64_t>(dim));
  return Check(Tensor::Copy(views, shape));
}

Tensor StringsFor(const PortInfo& port, nb::handle value) {
  return TensorOf(port.type, CallHelper("dense", value, Text(NameOf(port.type)), Text(port.name)));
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
  const absl::InlinedVector<size_t, kInlineRank> shape(view.shape.begin(), view.shape.end());
  nb::object array = nb::ndarray<nb::numpy>(const_cast<void*>(view.data), shape.size(),
                                            shape.data(), owner, nullptr, CarrierOf(view.type))
                         .cast();
  if (!array.is_valid()) throw nb::python_error();
  return view.type == ElementType::kBf16 ? array.attr("view")(CallHelper("dtype_of", Text("bf16")))
                                         : array;
}

}  // namespace infer::python
