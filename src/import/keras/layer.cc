#include "import/keras/layer.h"

#include <initializer_list>
#include <string_view>

#include "base/errors.h"
#include "import/kit/name_list.h"

namespace infer::keras {
namespace {

using Kind = Layer::Kind;

std::vector<Weight> WeightsOf(const Layer& layer) {
  const std::string_view type = layer.type;
  const Json& config = layer.config();
  const bool bias = layer.Enabled("use_bias");
  std::vector<Weight> weights;
  const auto add = [&](const char* name, bool present = true, const char* part = "") {
    if (present) weights.push_back({part, name});
  };
  const auto add_fixed = [&](std::initializer_list<const char*> names) {
    for (const char* name : names) weights.push_back({"", name, false});
  };
  if (type == "Dense" || type.starts_with("Conv") || type.starts_with("LocallyConnected")) {
    add("kernel");
    add("bias", bias);
  } else if (type == "EinsumDense") {
    add("kernel");
    add("bias", config["bias_axes"].is_string());
  } else if (type.starts_with("DepthwiseConv") || type.starts_with("SeparableConv")) {
    add("depthwise_kernel");
    add("pointwise_kernel", type.starts_with("Separable"));
    add("bias", bias);
  } else if (type == "BatchNormalization" || type == "GroupNormalization" ||
             type == "LayerNormalization") {
    const bool rms = config["rms_scaling"].integer() != 0;
    add("gamma", rms || layer.Enabled("scale"));
    add("beta", !rms && layer.Enabled("center"));
    if (type == "BatchNormalization") add_fixed({"moving_mean", "moving_variance"});
  } else if (type == "Normalization") {
    if (config["mean"].is_null()) add_fixed({"mean", "variance", "count"});
  } else if (type == "LSTM" || type == "GRU" || type == "SimpleRNN") {
    add("kernel", true, "cell");
    add("recurrent_kernel", true, "cell");
    add("bias", bias, "cell");
  } else if (type == "MultiHeadAttention" || type == "GroupQueryAttention" ||
             type == "GroupedQueryAttention") {
    for (const char* part : {"query", "key", "value", "attention_output"}) {
      add("kernel", true, part);
      add("bias", bias, part);
    }
  } else if (type == "Attention" || type == "AdditiveAttention") {
    add("scale", config["use_scale"].integer() != 0);
    add("concat_score_weight", config["score_mode"].text() == "concat");
  }
  add("scale", type == "RMSNormalization");
  add("embeddings", type == "Embedding");
  add("alpha", type == "PReLU");
  add("gamma", type == "LayerScale");
  return weights;
}

Kind KindOf(const Json& entry) {
  const std::string& type = entry["class_name"].text();
  const std::string& module = entry["module"].text();
  const Json& config = entry["config"];
  if (type == "Sequential") return Kind::kSequential;
  if (config.has("layers") && config.has("output_layers")) return Kind::kFunctional;
  // A user's class may have the name of one of Keras's own.
  const bool foreign = entry.has("module") && !module.starts_with("keras") &&
                       !module.starts_with("tf_keras") && !module.starts_with("tensorflow");
  if (foreign) return Kind::kCustom;
  // An .h5 file names no modules, but every layer has `trainable`, and no op does.
  const bool op = entry["inbound_nodes"].at(0).is_object() && !config.has("trainable");
  return op ? Kind::kOp : Kind::kLayer;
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
  if (layer.type == "BatchNormalizationV1") layer.type = "BatchNormalization";

  std::vector<const Json*> children;
  if (layer.is_model()) {
    // Before Keras 2.2 a Sequential's configuration was the list itself.
    for (const Json& child : (config.is_array() ? config : config["layers"]).items()) {
      children.push_back(&child);
    }
  } else if (layer.kind == Kind::kLayer) {
    layer.weights = WeightsOf(layer);
    if (layer.type == "TimeDistributed") children = {&config["layer"]};
    if (layer.type == "Bidirectional") {
      children = {&config["layer"], &config["backward_layer"].Or(config["layer"])};
    }
  }
  for (const Json* child : children) {
    INFER_ASSIGN_OR_RETURN(layer.children.emplace_back(), ParseLayer(*child, depth + 1, budget));
  }
  return layer;
}

}  // namespace

absl::StatusOr<Layer> ParseLayer(const Json& entry, Budget& budget) {
  return ParseLayer(entry, 0, budget);
}

absl::StatusOr<Layer> ParseModel(const Json& entry, Budget& budget) {
  INFER_ASSIGN_OR_RETURN(Layer model, ParseLayer(entry, 0, budget));
  if (model.is_model()) return model;
  return Unsupported("the Keras model is the subclass ", model.type, ", whose code is not in the ",
                     "file; write a SavedModel with model.export() and load that");
}

const Json& Unwrapped(const Json& value) {
  const std::string& wrapper = value["class_name"].text();
  if (value["type"].text() == "ndarray") return value["value"];
  if (!IsOneOf(wrapper, "__tuple__ __numpy__ __tensor__ TensorShape")) return value;
  return value["items"].Or(value["config"]["value"]);
}

}  // namespace infer::keras
