// The layers that apply one other.

#include <algorithm>

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/evaluator.h"
#include "import/keras/layer_weights.h"
#include "import/keras/ops/layer_call.h"
#include "import/kit/idioms.h"
#include "import/kit/known_ints.h"
#include "import/kit/name_list.h"

namespace infer::keras {
namespace {

const Layer& WrappedLayer(const LayerCall& c) {
  c.Option("layer");
  return c.layer().children[0];
}

Expr StepsAsBatch(Expr x) {
  return x ? ReshapeKnowing(x, JoinDims(x.builder(), {-1, DimsOf(x, 2)})) : x;
}

// Keras 3 goes past the inner layer's __call__, so the wrapper's policy holds for it, unless it
// has f64 weights or casts for itself.
LayerCall UnderWrappersPolicy(const LayerCall& c, const LayerCall& inner) {
  const std::string& type = inner.type();
  const bool casts =
      !inner.layer().children.empty() || type.starts_with("ConvLSTM") ||
      IsOneOf(type,
              "BatchNormalization Embedding GroupNormalization GRU LayerNormalization LSTM "
              "Normalization Rescaling ReversibleEmbedding SimpleRNN");
  const bool widens = inner.policy_type() == ElementType::kF64 && !inner.layer().weights.empty();
  return casts || widens ? inner : inner.Under(c.policy_type());
}

Values TimeDistributedLayer(const LayerCall& c) {
  const bool keras3 = c.translation().keras3;
  const Value first = c.input();
  Values steps;
  for (const Value& input : c.inputs())
    steps.push_back({StepsAsBatch(input.x), StepsAsBatch(input.mask)});
  const LayerCall inner = c.Inner(WrappedLayer(c), steps);
  if (inner.layer().keeps_state) c.Refuse(Unsupported("a stateful layer inside it"));
  if (!QuantizationOf(inner.layer()).empty()) {
    c.Refuse(Unsupported("a quantised layer inside it, whose scales Keras does not apply"));
  }
  if (keras3 && inner.type() == "Softmax" && first.mask && RankOf(first.mask) < RankOf(first.x)) {
    c.Refuse(Unsupported("a Softmax inside it whose mask lacks the last axis"));
  }
  const auto unfolded = [&](Expr y) {
    return ReshapeKnowing(y, Concat({DimsOf(first.x, 0, 2), DimsOf(y, 1)}, 0));
  };
  Values results = Apply(keras3 ? UnderWrappersPolicy(c, inner) : inner);
  for (Value& result : results) {
    // Keras 3 hands on the mask that came in. Keras 2 asks the inner layer first.
    Expr mask = c.handed_mask();
    if (!keras3 && result.mask) {
      mask = unfolded(result.mask);
    } else if (!keras3 && mask && RankOf(mask) > 2) {
      mask = ReduceBools(true, mask, AxesFrom(mask, 2), false);
    }
    const Expr y = unfolded(result.wide ? result.wide : result.x);
    result = {Cast(y, result.x.type()), mask, Widen(y)};
  }
  return results;
}

// Training has already divided the kernel by its norm.
Values SpectralLayer(const LayerCall& c) {
  const Value input = c.input();
  Value y = Apply(c.Inner(WrappedLayer(c), {input}))[0];
  const ElementType type = IsFloat(input.x.type()) ? c.policy_type() : input.x.type();
  if (c.translation().keras3 && y.x.type() != type) y = {Cast(y.x, type)};
  if (!y.wide) y.wide = Widen(y.x);
  return {y};
}

constexpr LayerRule kWrapperRules[] = {
    {"SpectralNormalization", SpectralLayer},
    {"TimeDistributed", TimeDistributedLayer},
};

}  // namespace

std::span<const LayerRule> WrapperRules() { return kWrapperRules; }

}  // namespace infer::keras
