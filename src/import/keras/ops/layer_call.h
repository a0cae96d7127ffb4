#ifndef INFER_SRC_IMPORT_KERAS_OPS_LAYER_CALL_H_
#define INFER_SRC_IMPORT_KERAS_OPS_LAYER_CALL_H_

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "import/keras/topology.h"
#include "import/kit/idioms.h"

namespace infer::keras {

// A tensor, and which of its time steps count, if Keras would know.
struct Value {
  Expr x;
  Expr mask;
};
using Values = std::vector<Value>;
using KnownValues = std::map<TensorRef, Value>;

using WeightReader = std::function<absl::StatusOr<Tensor>(const std::string& key)>;

// What all the layers of one model are translated with.
struct Translation {
  Builder& builder;
  const WeightReader& read_weight;
  // A few layers changed their meaning in Keras 3.
  bool keras3 = false;
  // Since Keras 3.8, MultiHeadAttention takes the masks off its operands, for later layers too.
  bool attention_takes_masks = false;
  std::map<std::string, Expr> weights;  // By key, so that a shared layer's are read once.
};

// A layer while it is translated. What it lacks fails the builder.
class LayerCall {
 public:
  // The tensors in `call` are in `known`.
  LayerCall(Translation& translation, const Call& call, const KnownValues& known);
  // For a layer inside this one, or one that serves as its activation.
  LayerCall Inner(const Layer& layer, Values inputs) const;

  Translation& translation() const { return *translation_; }
  Builder& builder() const { return translation_->builder; }
  const Layer& layer() const { return *layer_; }
  const std::string& type() const { return layer_->type; }
  Expr Refuse(const absl::Status& error) const { return infer::Refuse(builder(), error); }

  // The tensors in the first argument.
  const Values& inputs() const { return inputs_; }
  Value input(size_t index = 0) const;
  // The first of them, in the type that the layer computes in.
  Expr x() const { return Cast(input().x, real_type()); }
  ElementType real_type() const;

  // By position or by keyword, and failing both, from the configuration.
  Argument ArgumentAt(size_t position, std::string_view name) const;
  Argument Keyword(std::string_view name) const { return ArgumentAt(SIZE_MAX, name); }
  Values ValuesOf(const Argument& argument) const;
  // The first tensor in it, if there is any.
  Value ValueOf(const Argument& argument) const;

  const Json& Option(std::string_view name) const { return Unwrapped(layer_->config()[name]); }
  bool Flag(std::string_view name) const { return Option(name).integer() != 0; }
  double Number(std::string_view name, double usual) const;
  bool channels_first() const { return Option("data_format").text() == "channels_first"; }
  // The 2 in "Conv2D".
  int spatial() const;
  // An entry for each spatial axis, from a list or a single number. Empty for null.
  Ints PerAxis(std::string_view name) const;

  // Left out if the configuration says that the layer has none.
  Expr Weight(std::string_view name, std::string_view part = "") const;

 private:
  Translation* translation_;
  const Layer* layer_;
  const Call* call_;
  const KnownValues* known_;
  Values inputs_;
};

// A list's numbers, or a single one.
Ints IntsIn(const Json& value);
// A number, or lists of them within each other.
Expr ConstantIn(Builder& builder, const Json& value, ElementType type);
// From "float32", or a policy.
std::optional<ElementType> TypeIn(const Json& value);

// How to translate the layers of these classes, which spaces separate.
struct LayerRule {
  using One = Expr (*)(const LayerCall& call);
  using Many = Values (*)(const LayerCall& call);
  enum Mask : bool { kDropsMask, kKeepsMask };

  constexpr LayerRule(std::string_view names, One one, Mask mask = kDropsMask)
      : names(names), one(one), mask(mask) {}
  constexpr LayerRule(std::string_view names, Many many) : names(names), many(many) {}

  std::string_view names;
  One one = nullptr;
  Many many = nullptr;
  Mask mask = kDropsMask;
};

std::span<const LayerRule> CoreRules();
std::span<const LayerRule> ImageRules();
std::span<const LayerRule> NormalizationRules();
std::span<const LayerRule> RecurrentRules();
std::span<const LayerRule> AttentionRules();
// For a layer of kind kOp. Null if there is none.
const LayerRule* FindInlineOp(std::string_view type);

// The function that an option such as "activation" names, if it is a single IR activation.
std::optional<op::Activation> SimpleActivation(const LayerCall& call, const Json& name);
Expr Activate(const LayerCall& call, const Json& name, Expr x);
// Adds the layer's bias, if it has one, and applies its activation.
Expr Finish(const LayerCall& call, Expr x);
// Divides by the Euclidean length along these axes.
Expr UnitLength(const LayerCall& call, Expr x, const Ints& axes);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_OPS_LAYER_CALL_H_
