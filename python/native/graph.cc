#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <tuple>
#include <vector>

#include "infer/graph_builder.h"
#include "python/native/arrays.h"

// These hold the GIL, which is what keeps other threads from a builder.

namespace infer::python {
namespace {

using Value = GraphBuilder::Value;

template <typename T>
T Checked(const GraphBuilder& builder, T result) {
  Check(builder.status());
  return result;
}

// `kind` is the position of the alternative. A tensor comes with the number of its type.
AttributeValue AttributeOf(int kind, nb::handle value) {
  switch (kind) {
    case 0:
      return nb::cast<int64_t>(value);
    case 1:
      return nb::cast<float>(value);
    case 2:
      return nb::cast<std::string>(value);
    case 3: {
      const auto [type, array] = nb::cast<std::tuple<int, nb::object>>(value);
      return Check(Tensor::Copy(Array::Of(array, static_cast<ElementType>(type)).view()));
    }
    case 4:
      return nb::cast<std::vector<int64_t>>(value);
    case 5:
      return nb::cast<std::vector<float>>(value);
    default:
      return nb::cast<std::vector<std::string>>(value);
  }
}

std::vector<Value> AddOp(GraphBuilder& builder, std::string_view name,
                         const std::vector<std::optional<Value>>& inputs,
                         const std::vector<std::tuple<std::string, int, nb::object>>& given,
                         int outputs) {
  std::vector<Value> operands;
  operands.reserve(inputs.size());
  for (const std::optional<Value>& input : inputs) operands.push_back(input.value_or(Value()));
  Attributes attributes;
  for (const auto& [key, kind, value] : given) attributes[key] = AttributeOf(kind, value);
  return Checked(builder, builder.Op(name, operands, attributes, outputs));
}

}  // namespace

void DefineGraphBuilder(nb::module_& module) {
  nb::class_<Value>(module, "Value")
      .def("type", [](const Value& value) { return Text(NameOf(value.type())); })
      .def("shape", [](const Value& value) -> std::optional<std::vector<int64_t>> {
        const std::optional<Shape> shape = value.shape();
        if (!shape) return std::nullopt;
        return std::vector(shape->begin(), shape->end());
      });
  nb::class_<GraphBuilder>(module, "GraphBuilder")
      .def(
          "__init__",
          [](GraphBuilder* builder, const std::tuple<int64_t, int64_t, int, int, int64_t>& limits) {
            new (builder)
                GraphBuilder(std::apply([](auto... all) { return Limits{all...}; }, limits));
          })
      .def("input",
           [](GraphBuilder& builder, std::string_view name, const std::vector<int64_t>& shape,
              int type) {
             return Checked(builder, builder.Input(name, shape, static_cast<ElementType>(type)));
           })
      .def("constant",
           [](GraphBuilder& builder, int type, nb::handle array) {
             return Checked(builder, builder.Constant(
                                         Array::Of(array, static_cast<ElementType>(type)).view()));
           })
      .def("op", AddOp)
      .def("call",
           [](GraphBuilder& builder, const Model& model, const std::vector<Value>& inputs)
               -> std::vector<Value> { return Checked(builder, builder.Call(model, inputs)); })
      .def("output",
           [](GraphBuilder& builder, std::string_view name, const Value& value) {
             builder.Output(name, value);
             Check(builder.status());
           })
      .def("build", [](GraphBuilder& builder) { return Check(builder.Build()); });
}

}  // namespace infer::python
