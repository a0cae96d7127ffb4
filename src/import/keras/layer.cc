#include "import/keras/layer.h"

#include <string_view>
#include <utility>

#include "base/errors.h"
#include "import/keras/layer_weights.h"
#include "import/kit/name_list.h"

namespace infer::keras {
namespace {

using Kind = Layer::Kind;

Kind KindOf(const Json& entry) {
  const std::string& type = entry["class_name"].text();
  const std::string& module = entry["module"].text();
  const Json& config = entry["config"];
  const bool pipeline = type == "Pipeline" && (module.starts_with("keras") || !entry.has("module"));
  if (type == "Sequential" || pipeline) return Kind::kSequential;
  if (config.has("layers") && config.has("output_layers")) return Kind::kFunctional;
  // A user's class may have the name of one of Keras's own.
  const bool foreign = entry.has("module") && !module.starts_with("keras") &&
                       !module.starts_with("tf_keras") && !module.starts_with("tensorflow");
  if (foreign) return Kind::kCustom;
  // An .h5 file names no modules, but no op has `trainable`, and all layers but these do.
  const bool layer = config.has("trainable") || module.find(".layers") != std::string::npos ||
                     type.starts_with("SpatialDropout") ||
                     IsOneOf(type, "Discretization HashedCrossing");
  const bool op = entry["inbound_nodes"].at(0).is_object() && !layer;
  return op ? Kind::kOp : Kind::kLayer;
}

// Each with its role.
std::vector<std::pair<std::string_view, const Json*>> ChildrenOf(const Layer& layer) {
  const Json& config = layer.config();
  std::vector<std::pair<std::string_view, const Json*>> children;
  if (layer.is_model() || layer.type == "StackedRNNCells") {
    // Before Keras 2.2 a Sequential's configuration was the list itself.
    const Json& list = config.is_array() ? config : config[layer.is_model() ? "layers" : "cells"];
    for (const Json& child : list.items()) children.emplace_back("", &child);
  }
  if (layer.kind != Kind::kLayer) return children;
  if (layer.type == "Bidirectional") {
    return {{"forward_layer", &config["layer"]},
            {"backward_layer", &config["backward_layer"].Or(config["layer"])}};
  }
  if (layer.type == "RNN") return {{"cell", &config["cell"]}};
  if (IsOneOf(layer.type, "TimeDistributed SpectralNormalization")) {
    return {{"layer", &config["layer"]}};
  }
  // The one activation that has weights.
  if (config["activation"]["class_name"].text() == "PReLU") {
    return {{"activation", &config["activation"]}};
  }
  return children;
}

absl::StatusOr<Layer> ParseLayer(const Json& entry, int depth, Budget& budget) {
  INFER_RETURN_IF_ERROR(budget.CheckNesting(depth));
  INFER_RETURN_IF_ERROR(budget.ChargeNodes(1));
  const Json& config = entry["config"];
  Layer layer = {.kind = KindOf(entry),
                 .type = entry["class_name"].text(),
                 .name = entry["name"].Or(config["name"]).text(),
                 .entry = &entry};
  if (layer.type.empty()) return Invalid("a layer in the Keras configuration has no class_name");
  if (layer.kind == Kind::kOp) layer.type.insert(0, "ops.");
  if (layer.type == "TFOpLambda" || layer.type == "SlicingOpLambda") {
    layer.kind = Kind::kOp;
    layer.type = "tf." + config["function"].text();
  }
  if (layer.type == "TensorFlowOpLayer") {
    layer.kind = Kind::kOp;
    layer.type = "raw." + config["node_def"]["op"].text();
  }
  // The names under which Keras 2 registers the layers of keras.applications.
  if (layer.type == "Custom>CustomScaleLayer") layer.type = "CustomScaleLayer";
  if (layer.type.find('>') != std::string::npos) layer.kind = Kind::kCustom;
  if (IsOneOf(layer.type, "BatchNormalizationV1 SyncBatchNormalization"))
    layer.type = "BatchNormalization";

  if (layer.kind == Kind::kLayer) layer.weights = WeightsOf(layer);
  layer.takes_masks = layer.type == "MultiHeadAttention";
  layer.keeps_state = layer.Has("stateful");
  for (const auto& [role, inner] : ChildrenOf(layer)) {
    Layer& child = layer.children.emplace_back();
    INFER_ASSIGN_OR_RETURN(child, ParseLayer(*inner, depth + 1, budget));
    child.role = role;
    layer.takes_masks |= child.takes_masks;
    layer.keeps_state |= child.keeps_state;
  }
  return layer;
}

}  // namespace

bool Layer::is_lookup() const {
  return kind == Kind::kLayer && IsOneOf(type, "IntegerLookup StringLookup TextVectorization");
}

absl::StatusOr<Layer> ParseLayer(const Json& entry, Budget& budget) {
  return ParseLayer(entry, 0, budget);
}

absl::StatusOr<Layer> ParseModel(const Json& entry, Budget& budget) {
  INFER_ASSIGN_OR_RETURN(Layer model, ParseLayer(entry, 0, budget));
  if (model.is_model()) return model;
  return Unsupported("the Keras model is the subclass ", model.type, ", whose code is not in the ",
                     "file. ", ExportAdvice());
}

std::string_view ExportAdvice() {
  return "In Python, model.export(\"saved_model\") writes a SavedModel, which libinfer runs";
}

const Json& Unwrapped(const Json& value) {
  const std::string& wrapper = value["class_name"].text();
  if (value["type"].text() == "ndarray") return value["value"];
  if (!IsOneOf(wrapper, "__tuple__ __numpy__ __tensor__ TensorShape")) return value;
  return value["items"].Or(value["config"]["value"]);
}

}  // namespace infer::keras
