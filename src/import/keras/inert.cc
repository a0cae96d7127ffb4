#include "import/keras/inert.h"

#include <algorithm>

#include "import/kit/name_list.h"

namespace infer::keras {
namespace {

// Both are lists of names, each of which may begin or end with "*" for any text.
struct Inert {
  std::string_view layers;
  std::string_view options;
};

constexpr Inert kInertOptions[] = {
    {"*", "name trainable seed *_initializer *_regularizer *_constraint"},
    // What the first layer of a Sequential says about its input, which is read as the model's.
    {"*", "batch_input_shape input_dtype"},
    {"ActivityRegularization", "l1 l2"},
    {"AlphaDropout Dropout GaussianDropout SpatialDropout*", "rate noise_shape data_format"},
    {"GaussianNoise", "stddev"},
    {"StochasticDepth", "drop_path_rate"},
    {"LayerScale", "init_values"},
    {"BatchNormalization",
     "momentum synchronized fused renorm_clipping renorm_momentum virtual_batch_size"},
    {"Embedding", "input_length"},
    {"AugMix CutMix Equalization MixUp RandAugment Random* Solarization",
     "*factor all_ops alpha bins chain_depth data_format fill_mode fill_value interpolation "
     "kernel_size mode num_chains num_ops scale sigma value_range"},
    // For inputs that are dictionaries, which these layers' rules leave unread.
    {"*", "bounding_box_format"},
    {"Discretization", "epsilon num_bins"},
    // Keras adds the low-rank update to a kernel when it saves it.
    {"Conv*", "lora_rank lora_alpha"},
    {"*Attention", "dropout"},
    // How a recurrence is computed, first set or trained.
    {"Bidirectional *RNN* *LSTM* *GRU*",
     "dropout recurrent_dropout unit_forget_bias implementation unroll use_cudnn"},
    // Keras 2 wraps each op in a layer that never casts. Its function is read as the op's type.
    {"tf.*", "function"},
    // A node's attributes that its operands imply, or that say where and how it runs.
    {"raw.*",
     "_* N Index SrcT T Taxis Tidx Tdim Tindices Tlen Tmultiples Tpaddings Tparams Tperm "
     "Tshape grad_* incompatible_shape_error index_type"},
};

bool MatchesAny(std::string_view name, std::string_view patterns) {
  return std::ranges::any_of(WordsOf(patterns), [&](std::string_view pattern) {
    const bool open_start = pattern.starts_with('*');
    if (open_start) pattern.remove_prefix(1);
    const bool open_end = pattern.ends_with('*');
    if (open_end) pattern.remove_suffix(1);
    if (open_start) return open_end ? name.find(pattern) != name.npos : name.ends_with(pattern);
    return open_end ? name.starts_with(pattern) : name == pattern;
  });
}

}  // namespace

bool IsInertOption(const Layer& layer, std::string_view name) {
  return std::ranges::any_of(kInertOptions, [&](const Inert& inert) {
    return MatchesAny(layer.type, inert.layers) && MatchesAny(name, inert.options);
  });
}

bool IsInertWeight(const Layer& layer, std::string_view name) {
  return layer.type == "Normalization" && name == "count";
}

}  // namespace infer::keras
