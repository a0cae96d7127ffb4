#include "import/keras/layer_weights.h"

#include <string>

#include "base/errors.h"
#include "import/kit/name_list.h"

namespace infer::keras {
namespace {

using Files = Weight::Files;

// As "int4/128", with the size of a block.
std::string_view FullMode(const Layer& layer) {
  const Json& policy = layer.config()["dtype"];
  if (policy["config"].has("mode")) return policy["config"]["mode"].text();
  const std::string_view name = policy["config"]["name"].Or(policy).text();
  return name.find("_from_") == std::string_view::npos ? "" : name.substr(0, name.find("_from_"));
}

bool HasBlocks(const Layer& layer) {
  const Json& settings = layer.config()["quantization_config"];
  if (!settings.is_null()) return settings["config"]["block_size"].integer() > 0;
  return FullMode(layer).starts_with("int4/") && FullMode(layer) != "int4/-1";
}

class WeightList {
 public:
  explicit WeightList(const Layer& layer) : layer_(layer) {}

  void Add(std::string_view name, bool present = true, std::string_view part = "") {
    if (present) weights_.push_back({std::string(part), std::string(name)});
  }
  // These are never trained.
  void AddFixed(std::string_view names) {
    for (const std::string_view name : WordsOf(names)) {
      weights_.push_back({.name = std::string(name), .trainable = false});
    }
  }
  void AddOnlyIn(Files files, std::string name) {
    weights_.push_back({.name = std::move(name), .files = files});
  }

  // A matrix that may be quantised or have a low-rank update, and its bias.
  void AddMatrix(std::string_view name, bool bias) {
    const std::string_view mode = QuantizationOf(layer_);
    const bool integers = mode == "int8" || mode == "int4";
    weights_.push_back({.name = std::string(name), .trainable = !integers});
    Add("bias", bias);
    if (integers) AddFixed(Cat(name, "_scale"));
    if (mode == "int4" && HasBlocks(layer_)) AddFixed(Cat(name, "_zero g_idx"));
    for (const std::string_view of : {"inputs", "kernel", "outputs_grad"}) {
      Add(Cat(of, "_scale"), mode == "float8");
      Add(Cat(of, "_amax_history"), mode == "float8");
    }
    if (layer_.config()["lora_rank"].integer() == 0) return;
    AddOnlyIn(Files::kLegacy, Cat("lora_", name, "_a"));
    AddOnlyIn(Files::kLegacy, Cat("lora_", name, "_b"));
  }

  std::vector<Weight> Take() { return std::move(weights_); }

 private:
  const Layer& layer_;
  std::vector<Weight> weights_;
};

void AddNormalization(const Layer& layer, WeightList& list) {
  const bool rms = layer.Has("rms_scaling");
  list.Add("gamma", rms || layer.Enabled("scale"));
  list.Add("beta", !rms && layer.Enabled("center"));
  if (layer.type == "BatchNormalization") list.AddFixed("moving_mean moving_variance");
  if (layer.Has("renorm")) list.AddFixed("moving_stddev renorm_mean renorm_stddev");
}

}  // namespace

std::string_view QuantizationOf(const Layer& layer) {
  const std::string_view mode = FullMode(layer);
  return mode.substr(0, mode.find('/'));
}

std::vector<Weight> WeightsOf(const Layer& layer) {
  const std::string_view type = layer.type;
  const Json& config = layer.config();
  const bool bias = layer.Enabled("use_bias");
  WeightList list(layer);
  if (IsOneOf(type, "LSTM GRU SimpleRNN LSTMCell GRUCell SimpleRNNCell") ||
      type.starts_with("ConvLSTM")) {
    const std::string_view part = type.ends_with("Cell") ? "" : "cell";
    list.Add("kernel", true, part);
    list.Add("recurrent_kernel", true, part);
    list.Add("bias", bias, part);
  } else if (type == "Dense" || type.starts_with("Conv") || type.starts_with("LocallyConnected")) {
    list.AddMatrix("kernel", bias);
  } else if (type == "EinsumDense") {
    list.AddMatrix("kernel", config["bias_axes"].is_string());
  } else if (type == "Embedding" || type == "ReversibleEmbedding") {
    list.AddMatrix("embeddings", false);
    const bool untied = !layer.Enabled("tie_weights");
    list.Add("reverse_embeddings", untied);
    list.Add("reverse_embeddings_scale", untied && !QuantizationOf(layer).empty());
    list.Add("reverse_embeddings_zero", untied && HasBlocks(layer));
  } else if (type.starts_with("DepthwiseConv") || type.starts_with("SeparableConv")) {
    list.Add("depthwise_kernel");
    list.Add("pointwise_kernel", type.starts_with("Separable"));
    list.Add("bias", bias);
  } else if (IsOneOf(type, "BatchNormalization GroupNormalization LayerNormalization")) {
    AddNormalization(layer, list);
  } else if (type == "Normalization") {
    if (config["mean"].is_null()) list.AddFixed("mean variance count");
  } else if (type == "SpectralNormalization") {
    list.AddOnlyIn(Files::kArchive, "kernel");
    list.AddFixed("vector_u");
  } else if (IsOneOf(type, "MultiHeadAttention GroupQueryAttention GroupedQueryAttention")) {
    for (const std::string_view part : {"query", "key", "gate", "value", "attention_output"}) {
      if (part == "gate" && !layer.Has("use_gate")) continue;
      list.Add("kernel", true, part);
      list.Add("bias", bias, part);
    }
  } else if (type == "Attention" || type == "AdditiveAttention") {
    list.Add("scale", layer.Has("use_scale"));
    list.Add("concat_score_weight", config["score_mode"].text() == "concat");
  }
  if (type == "Discretization") list.AddOnlyIn(Files::kSome, "summary");
  if (layer.is_lookup() && IsOneOf(config["output_mode"].text(), "tf_idf tf-idf")) {
    list.AddOnlyIn(Files::kSome, "idf_weights");
  }
  list.Add("scale", type == "RMSNormalization");
  list.Add("alpha", type == "PReLU");
  list.Add("gamma", type == "LayerScale");
  return list.Take();
}

}  // namespace infer::keras
