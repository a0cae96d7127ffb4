#include "import/keras/inert.h"

#include <algorithm>
#include <span>

namespace infer::keras {
namespace {

// Both are lists of names, each of which may begin or end with "*" for any text.
struct Inert {
  std::string_view layers;
  std::string_view names;
};

constexpr Inert kInertOptions[] = {
    {"*", "name trainable seed rng_type *_initializer *_regularizer *_constraint"},
    // What the first layer of a Sequential says about its input, which is read as the model's.
    {"*", "batch_input_shape input_shape input_dim input_dtype"},
    {"ActivityRegularization", "l1 l2"},
    {"AlphaDropout Dropout GaussianDropout SpatialDropout*", "rate noise_shape data_format"},
    {"GaussianNoise", "stddev"},
    {"StochasticDepth", "drop_path_rate"},
    {"LayerScale", "init_values"},
    {"BatchNormalization", "momentum synchronized fused renorm renorm_clipping renorm_momentum"},
    {"Embedding", "input_length"},
    {"AugMix CutMix Equalization MixUp RandAugment Random* Solarization",
     "*factor all_ops alpha bins chain_depth data_format fill_mode fill_value interpolation "
     "kernel_size mode num_chains num_ops scale sigma value_range"},
    // For inputs that are dictionaries, which these layers' rules leave unread.
    {"*", "bounding_box_format"},
    {"Discretization", "epsilon num_bins"},
    {"*Attention", "dropout flash_attention query_shape key_shape value_shape"},
    {"SpectralNormalization", "power_iterations"},
    {"InputLayer", "optional"},
    // Whether it may be adapted, and how Python shows tokens, which are saved as UTF-8.
    {"*Lookup TextVectorization", "encoding has_input_vocabulary has_static_table"},
    // How the weights were quantised, the axis that each layer overrules, and training's state.
    {"*QuantizationConfig", "weight_quantizer"},
    {"AbsMaxQuantizer", "axis"},
    {"*Policy*", "amax_history_length loss_scale"},
    // How a recurrence is computed, first set or trained.
    {"Bidirectional *RNN* *LSTM* *GRU*",
     "dropout recurrent_dropout unit_forget_bias implementation use_cudnn"},
    // Keras 2 wraps each op in a layer that never casts. Its function is read as the op's type.
    {"tf.*", "function"},
    // A node's attributes that its operands imply, or that say where and how it runs.
    {"raw.*",
     "_* N Index SrcT T Taxis Tidx Tdim Tindices Tlen Tmultiples Tpaddings Tparams Tperm "
     "Tshape grad_* incompatible_shape_error index_type"},
};

constexpr Inert kInertWeights[] = {
    {"Normalization", "count"},
    {"Discretization", "summary"},
    {"BatchNormalization", "moving_stddev renorm_mean renorm_stddev"},
    // Its kernel is a copy of its layer's.
    {"SpectralNormalization", "kernel vector_u"},
    {"Dense EinsumDense", "*_amax_history outputs_grad_scale"},
};

// The state of optimisers, metrics and random numbers, and a copy of a TextVectorization's own.
constexpr std::string_view kInertPaths =
    "*/optimizer */_optimizer */metrics */_metrics */compiled_metrics */_compile_metrics "
    "*/_loss_tracker */seed_generator */_seed_generators */generator */_random_generator "
    "*/seed_generator_state */_lookup_layer";

bool MatchesPattern(std::string_view name, std::string_view pattern) {
  const bool open_start = pattern.starts_with('*');
  if (open_start) pattern.remove_prefix(1);
  const bool open_end = pattern.ends_with('*');
  if (open_end) pattern.remove_suffix(1);
  if (!open_start) return open_end ? name.starts_with(pattern) : name == pattern;
  return open_end ? name.find(pattern) != std::string_view::npos : name.ends_with(pattern);
}

// It allocates nothing, since each key of each layer meets every list.
bool MatchesAny(std::string_view name, std::string_view patterns) {
  for (size_t begin = 0, end = 0; begin < patterns.size(); begin = end + 1) {
    end = std::min(patterns.find(' ', begin), patterns.size());
    if (MatchesPattern(name, patterns.substr(begin, end - begin))) return true;
  }
  return false;
}

bool IsListed(std::span<const Inert> list, const Layer& layer, std::string_view name) {
  return std::ranges::any_of(list, [&](const Inert& inert) {
    return MatchesAny(layer.type, inert.layers) && MatchesAny(name, inert.names);
  });
}

}  // namespace

bool IsInertOption(const Layer& layer, std::string_view name) {
  return IsListed(kInertOptions, layer, name);
}

bool IsInertWeight(const Layer& layer, std::string_view name) {
  return IsListed(kInertWeights, layer, name);
}

bool IsInertPath(std::string_view path) { return MatchesAny(path, kInertPaths); }

}  // namespace infer::keras
