#include "infer/model.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <tuple>

#include "python/native/arrays.h"
#include "python/native/custom_op.h"

namespace infer::python {
namespace {

using Constant = std::tuple<std::string, int, nb::object>;  // With the number of its ElementType.

void MakeLoadOptions(LoadOptions* options, std::vector<std::string> inputs,
                     std::vector<std::string> outputs, const std::vector<Constant>& constants,
                     std::string signature,
                     const std::tuple<int64_t, int64_t, int, int, int64_t>& limits,
                     std::vector<std::string> formats, const nb::list& custom_ops,
                     bool ignore_dim_names) {
  LoadOptions made = {
      .inputs = std::move(inputs),
      .outputs = std::move(outputs),
      .signature = std::move(signature),
      .limits = std::apply([](auto... values) { return Limits{values...}; }, limits),
      .formats = std::move(formats),
      .ignore_dim_names = ignore_dim_names};
  for (const auto& [name, type, array] : constants) {
    made.constants[name] =
        Check(Tensor::Copy(Array::Of(array, static_cast<ElementType>(type)).view()));
  }
  for (const nb::handle op : custom_ops) made.custom_ops.push_back(CustomOpOf(op));
  new (options) LoadOptions(std::move(made));
}

// The model, and the paths of the files that it was read from.
nb::tuple Load(const nb::bytes& path, const LoadOptions& options) {
  const std::string name(path.c_str(), path.size());
  const Model model = [&] {
    const WithoutGil release;
    return Check(Model::Load(name, options));
  }();
  nb::list files;
  for (const std::string& file : model.files()) files.append(nb::bytes(file.data(), file.size()));
  return nb::make_tuple(model, files);
}

Model FromBytes(const nb::bytes& content, const LoadOptions& options) {
  const std::string_view bytes(content.c_str(), content.size());
  const WithoutGil release;
  return Check(Model::FromBytes(bytes, options));
}

nb::tuple DescribeMetadata(const Model& model) {
  const Metadata& metadata = model.metadata();
  nb::dict properties;
  for (const auto& [key, value] : metadata.properties) properties[Text(key)] = Text(value);
  return nb::make_tuple(Text(metadata.producer), Text(metadata.producer_version), properties,
                        Text(metadata.description), Text(metadata.domain), metadata.version,
                        Text(metadata.graph_name), Text(metadata.graph_description),
                        Describe(metadata.optional_inputs));
}

}  // namespace

nb::list Describe(std::span<const PortInfo> ports) {
  constexpr const char* kForms[] = {"tensor", "maps of integers", "maps of strings", "sequence",
                                    "part of sequence"};
  nb::list described;
  for (const PortInfo& port : ports) {
    nb::list dims;
    for (size_t axis = 0; port.shape && axis < port.shape->size(); ++axis) {
      const bool named = axis < port.dim_names.size() && !port.dim_names[axis].empty();
      if ((*port.shape)[axis] != kUnknownDim) {
        dims.append((*port.shape)[axis]);
      } else {
        dims.append(named ? nb::object(Text(port.dim_names[axis])) : nb::object(nb::none()));
      }
    }
    nb::list labels;
    for (const std::string& label : port.labels) labels.append(Text(label));
    described.append(nb::make_tuple(
        Text(port.name), Text(NameOf(port.type)),
        port.shape ? nb::object(nb::tuple(dims)) : nb::object(nb::none()), nb::tuple(labels),
        port.quantization
            ? nb::object(nb::make_tuple(port.quantization->scale, port.quantization->zero_point))
            : nb::object(nb::none()),
        kForms[static_cast<size_t>(port.form)]));
  }
  return described;
}

void DefineModel(nb::module_& module) {
  nb::class_<LoadOptions>(module, "LoadOptions").def("__init__", MakeLoadOptions);
  nb::class_<Model>(module, "Model")
      .def_static("load", Load)
      .def_static("from_bytes", FromBytes)
      .def("inputs", [](const Model& model) { return Describe(model.inputs()); })
      .def("outputs", [](const Model& model) { return Describe(model.outputs()); })
      .def("variables", [](const Model& model) { return Describe(model.variables()); })
      .def("metadata", DescribeMetadata)
      .def("weight_bytes", &Model::weight_bytes);
}

}  // namespace infer::python
