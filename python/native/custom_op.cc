#include "python/native/custom_op.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>
#include <variant>

#include "base/errors.h"
#include "python/native/arrays.h"

namespace infer::python {
namespace {

// Python may keep what it is given, so it gets copies.
nb::object CopyOf(const TensorView& view) { return ToNumpy(Check(Tensor::Copy(view))); }

template <typename T>
nb::object ValueOf(const T& value) {
  if constexpr (std::is_same_v<T, Tensor>) {
    return CopyOf(value.view());
  } else if constexpr (std::is_same_v<T, std::string>) {
    return nb::bytes(value.data(), value.size()).attr("decode")("utf-8", "surrogateescape");
  } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    nb::list texts;
    for (const std::string& text : value) texts.append(ValueOf(text));
    return texts;
  } else {
    return nb::cast(value);
  }
}

nb::dict DictOf(const Attributes& attributes) {
  const auto convert = [](const auto& value) { return ValueOf(value); };
  nb::dict all;
  for (const auto& [name, value] : attributes) all[Text(name)] = std::visit(convert, value);
  return all;
}

template <typename Body>
auto InPython(Body body) -> decltype(body()) {
  return UnlessExiting([&]() -> decltype(body()) {
    const nb::gil_scoped_acquire gil;
    try {
      return body();
    } catch (const nb::python_error& error) {
      // The library cannot carry it, so it is kept until the call's own error is raised.
      nb::module_::import_("libinfer._errors").attr("remember")(error.value());
      return absl::UnknownError(nb::cast<std::string>(nb::repr(error.value())));
    }
  });
}

}  // namespace

CustomOp CustomOpOf(nb::handle op) {
  const std::shared_ptr<PyObject> held(op.inc_ref().ptr(), [](PyObject* object) {
    if (!nb::is_alive()) return;
    const nb::gil_scoped_acquire gil;
    Py_DECREF(object);
  });
  const auto shape_rule = [held](const Attributes& attributes, std::span<const TensorType> inputs) {
    return InPython([&]() -> absl::StatusOr<std::vector<TensorType>> {
      nb::list given;
      for (const TensorType& input : inputs)
        given.append(nb::make_tuple(Text(NameOf(input.type)),
                                    std::vector(input.shape.begin(), input.shape.end())));
      std::vector<TensorType> outputs;
      for (const nb::handle output :
           nb::handle(held.get()).attr("_types")(DictOf(attributes), given)) {
        const auto [type, dims] = nb::cast<std::pair<int, std::vector<int64_t>>>(output);
        outputs.push_back({static_cast<ElementType>(type), dims});
      }
      return outputs;
    });
  };
  const auto run = [held](const Attributes& attributes, std::span<const TensorView> inputs,
                          std::span<const MutableTensorView> outputs) {
    return InPython([&] {
      nb::list given;
      for (const TensorView& input : inputs) given.append(CopyOf(input));
      const auto results =
          nb::cast<nb::list>(nb::handle(held.get()).attr("_results")(DictOf(attributes), given));
      if (results.size() != outputs.size())
        return Invalid("it gave ", results.size(), " results, and its shape rule ", outputs.size());
      for (size_t i = 0; i < outputs.size(); ++i) {
        const Array result = Array::For({Cat("result ", i), outputs[i].type}, results[i]);
        if (result.shape() != Shape(outputs[i].shape))
          return Invalid("result ", i, " is ", result.shape(), ", and its shape rule gave ",
                         Shape(outputs[i].shape));
        if (outputs[i].size > 0)
          std::memcpy(outputs[i].data, result.view().data,
                      outputs[i].size * SizeOf(outputs[i].type));
      }
      return absl::OkStatus();
    });
  };
  return {nb::cast<std::string>(op.attr("domain")), nb::cast<std::string>(op.attr("name")),
          shape_rule, run};
}

}  // namespace infer::python
