#include "tests/import/keras/model_writer.h"

#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "tests/support/temp_folder.h"

namespace infer::test {
namespace {

std::string ListOf(const std::vector<KerasLayer>& layers) {
  const auto append = [](std::string* out, const KerasLayer& layer) { *out += layer.Json(); };
  return absl::StrCat("'layers': [", absl::StrJoin(layers, ", ", append), "]");
}

}  // namespace

std::string Requoted(const std::string& text) { return absl::StrReplaceAll(text, {{"'", "\""}}); }

Hdf5Writer::Hdf5Writer(const std::string& path)
    : file_(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)) {
  H5Pset_create_intermediate_group(links_, 1);
}

Hdf5Writer::~Hdf5Writer() {
  for (const hid_t id : {storage_, links_, file_}) H5Idec_ref(id);
}

void Hdf5Writer::Write(const SavedWeight& weight) const {
  const std::vector<hsize_t> dims(weight.shape.begin(), weight.shape.end());
  const hid_t space = H5Screate_simple(static_cast<int>(dims.size()), dims.data(), nullptr);
  const hid_t set =
      H5Dcreate2(file_, weight.name.c_str(), H5T_IEEE_F32BE, space, links_, storage_, H5P_DEFAULT);
  EXPECT_GE(H5Dwrite(set, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, weight.values.data()),
            0);
  for (const hid_t id : {set, space}) H5Idec_ref(id);
}

void Hdf5Writer::Link(const char* path, const std::string& other_file) const {
  EXPECT_GE(H5Lcreate_external(other_file.c_str(), path, file_, path, links_, H5P_DEFAULT), 0);
}

void Hdf5Writer::Text(const std::string& path, const char* name,
                      const std::vector<std::string>& texts) const {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  const hid_t type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, H5T_VARIABLE);
  const hsize_t count = texts.size();
  const hid_t space = H5Screate_simple(1, &count, nullptr);
  const hid_t id = H5Acreate_by_name(file_, path.c_str(), name, type, space, H5P_DEFAULT,
                                     H5P_DEFAULT, H5P_DEFAULT);
  EXPECT_GE(H5Awrite(id, type, static_cast<const void*>(pointers.data())), 0);
  for (const hid_t each : {id, space, type}) H5Idec_ref(each);
}

std::string KerasLayer::Json() const {
  const auto append = [&](std::string* out, const std::string& layer) {
    absl::StrAppend(out, "['", layer, "', 0, 0, {", keywords, "}]");
  };
  std::string node = absl::StrJoin(reads, ", ", append);
  if (type != "TFOpLambda") node = absl::StrCat("[", node, "]");
  return Requoted(absl::StrCat("{'class_name': '", type, "', 'config': {'name': '", name, "'",
                               options.empty() ? "" : ", ", options, "}, 'inbound_nodes': [",
                               reads.empty() ? "" : node, "]}"));
}

KerasLayer KerasInput(const std::string& name, const std::string& shape, const std::string& dtype) {
  return {"InputLayer", name,
          absl::StrCat("'batch_shape': [null, ", shape, "], 'dtype': '", dtype, "'")};
}

KerasLayer Functional(const std::vector<KerasLayer>& layers, const std::string& name) {
  std::vector<std::string> inputs;
  for (const KerasLayer& layer : layers) {
    if (layer.type == "InputLayer") inputs.push_back(absl::StrCat("['", layer.name, "', 0, 0]"));
  }
  return {"Functional", name,
          absl::StrCat(ListOf(layers), ", 'input_layers': [", absl::StrJoin(inputs, ", "),
                       "], 'output_layers': ['", layers.back().name, "', 0, 0]")};
}

KerasLayer Sequential(const std::vector<KerasLayer>& layers, const std::string& name) {
  return {"Sequential", name, ListOf(layers)};
}

absl::StatusOr<Model> LoadKeras(const std::string& version, const KerasLayer& model,
                                const SavedWeights& weights,
                                const std::map<std::string, std::string>& other_files) {
  const TempFolder folder;
  for (const auto& [name, content] : other_files) folder.Write(name, content);
  {
    const Hdf5Writer file(folder / "model.weights.h5");
    for (const SavedWeight& weight : weights) file.Write(weight);
  }
  folder.Write("metadata.json", Requoted("{'keras_version': '" + version + "'}"));
  return Model::Load(folder.Write("config.json", model.Json()));
}

absl::StatusOr<Model> LoadH5(const std::string& version, const KerasLayer& model,
                             const std::string& layer, const SavedWeights& weights) {
  const TempFolder folder;
  {
    const Hdf5Writer file(folder / "model.h5");
    const std::string group = "model_weights/" + layer;
    std::vector<std::string> names;
    for (const SavedWeight& weight : weights) {
      file.Write({absl::StrCat(group, "/", weight.name), weight.shape, weight.values});
      names.push_back(weight.name);
    }
    file.Text(group, "weight_names", names);
    file.Text("/", "keras_version", {version});
    file.Text("/", "model_config", {model.Json()});
  }
  return Model::Load(folder / "model.h5");
}

}  // namespace infer::test
