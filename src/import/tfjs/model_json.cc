#include "import/tfjs/model_json.h"

#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/inert.h"
#include "import/keras/model_reader.h"
#include "import/keras/weight_keys.h"
#include "import/tensorflow/graph_reader.h"
#include "import/tfjs/graph_json.h"

namespace infer::tfjs {
namespace {

// The converter narrows every integer weight to 32 bits, and leaves the graph as it was.
absl::Status WidenConstants(std::vector<tf::NodeDef>& nodes, Budget& budget) {
  for (tf::NodeDef& node : nodes) {
    const Tensor stored = node.attr("value").tensor;
    const absl::StatusOr<ElementType> type = tf::ElementTypeFor(node.Int("dtype"));
    if (!stored || !type.ok() || *type == stored.type()) continue;
    Tensor& value = node.attrs["value"].tensor;
    INFER_ASSIGN_OR_RETURN(value, budget.Allocate(*type, stored.shape()));
    for (int64_t i = 0; i < std::ssize(stored); ++i) {
      StoreReal(*type, value.mutable_data(), i, RealAt(stored, i));
    }
  }
  return absl::OkStatus();
}

OpenedReader OpenGraphModel(const Json& root, const Weights& weights, Budget& budget) {
  tf::GraphModel model = {.format = "TensorFlow.js graph model",
                          .graph = GraphFromJson(root["modelTopology"], weights)};
  INFER_RETURN_IF_ERROR(WidenConstants(model.graph.main.nodes, budget));
  for (auto& [name, function] : model.graph.library) {
    INFER_RETURN_IF_ERROR(WidenConstants(function.nodes, budget));
  }
  const Json& signature = root["signature"].Or(root["userDefinedMetadata"]["signature"]);
  if (signature.has("outputs")) model.signatures = {SignatureFromJson(signature)};
  return tf::MakeGraphReader(std::move(model), budget);
}

OpenedReader OpenLayersModel(std::unique_ptr<const Json> root, Weights weights, Budget& budget) {
  const Json& topology = (*root)["modelTopology"];
  keras::StoredModel model = {.format = "TensorFlow.js layers model",
                              .version = topology["keras_version"].text(),
                              .json = std::move(root)};
  INFER_ASSIGN_OR_RETURN(model.root,
                         keras::ParseModel(topology["model_config"].Or(topology), budget));
  std::vector<std::string> names;
  for (const Json& group : (*model.json)["weightsManifest"].items()) {
    for (const Json& entry : group["weights"].items()) {
      const std::string& name = entry["name"].text();
      if (weights.contains(name) && !keras::IsInertPath("/" + entry["group"].text())) {
        names.push_back(name);
      }
    }
  }
  keras::LocateNamedWeights(model.root, names);
  model.read_weight = [weights = std::move(weights)](const std::string& key) {
    return weights.at(key);
  };
  return keras::MakeModelReader(std::move(model));
}

}  // namespace

OpenedReader OpenModelJson(const ModelFile& source, Budget& budget) {
  INFER_ASSIGN_OR_RETURN(const std::string text, ReadWhole(source.file, budget));
  INFER_ASSIGN_OR_RETURN(Json root, Json::Parse(text, budget));
  if (!root["modelTopology"].is_object()) {
    return Invalid("the file has no modelTopology, so it holds only weights; save the whole model");
  }
  INFER_ASSIGN_OR_RETURN(Weights weights,
                         ReadManifest(root["weightsManifest"], source.folder, budget));
  if (root["modelTopology"].has("node")) return OpenGraphModel(root, weights, budget);
  return OpenLayersModel(std::make_unique<const Json>(std::move(root)), std::move(weights), budget);
}

}  // namespace infer::tfjs
