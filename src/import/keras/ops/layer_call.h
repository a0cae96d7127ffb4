#ifndef INFER_SRC_IMPORT_KERAS_OPS_LAYER_CALL_H_
#define INFER_SRC_IMPORT_KERAS_OPS_LAYER_CALL_H_

#include <climits>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "import/keras/ops/json_values.h"
#include "import/keras/topology.h"
#include "import/kit/idioms.h"
#include "import/kit/read_record.h"
#include "import/kit/reader.h"

namespace infer::keras {

// A tensor, and which of its time steps count, if Keras would know.
struct Value {
  Expr x;
  Expr mask;
  // x before it was rounded to a layer's 16-bit type, which the next such layer takes instead. A
  // rule whose result is f32 under any policy sets it to x.
  Expr wide;
  // Keras keeps a mask on the Python object, which some layers hand on. Zero for a new one.
  int object = 0;
};
using Values = std::vector<Value>;
using KnownValues = std::map<TensorRef, Value>;

using WeightReader = std::function<absl::StatusOr<Tensor>(const std::string& key)>;

using TextReader = std::function<absl::StatusOr<std::string>(const std::string& path)>;

// Where vocabularies are. A format may have neither.
struct TextFiles {
  TextReader asset;   // In a .keras file.
  TextReader beside;  // In the model's folder.
};

// What all the layers of one model are translated with.
struct Translation {
  Builder& builder;
  const WeightReader& read_weight;
  const TextFiles& texts;
  // The version that saved the model, since layers have changed their meaning.
  bool keras3 = false;
  int minor = INT_MAX;
  std::map<std::string, Expr> weights;  // By key, so that a shared layer's are read once.
  // The masks that layers have put on an object or taken off it, since it was made.
  std::map<int, Expr> changed_masks;
  int objects = 0;
  // Of each stateful layer, by its name and the key of its first weight.
  std::map<std::pair<std::string, std::string>, std::vector<ChangingVariable>> states;

  bool Since(int major, int least_minor) const {
    return std::pair(keras3 ? 3 : 2, minor) >= std::pair(major, least_minor);
  }
  // In Keras 3.0 to 3.3 a layer that takes a list of tensors hands on no mask.
  bool masks_leave_lists() const { return !keras3 || Since(3, 4); }
};

// A layer while it is translated. What it lacks, or has of the wrong kind, fails the builder. Each
// accessor notes what it read, and whatever is left over, but for inert.h's list, refuses the load.
class LayerCall {
 public:
  // The tensors in `call` are in `known`.
  LayerCall(Translation& translation, const Call& call, const KnownValues& known);
  // For a layer inside this one, or one that serves as its activation. It has a record of its own.
  LayerCall Inner(const Layer& layer, Values inputs) const;
  // The same call, computing as under another policy, or building a loop's body.
  LayerCall Under(ElementType policy) const;
  LayerCall Within(Translation& body) const;
  // Apply calls this once the rule is done.
  void RefuseUnread() const;

  Translation& translation() const { return *translation_; }
  Builder& builder() const { return translation_->builder; }
  const Layer& layer() const { return *layer_; }
  const std::string& type() const { return layer_->type; }
  Expr Refuse(const absl::Status& error) const { return infer::Refuse(builder(), error); }

  // What its "dtype" says. `usual` for None, and for "string", which only describes its input.
  ElementType DeclaredType(ElementType usual) const;
  // The type of the layer's policy, and what to compute in for it: f64, or else f32.
  ElementType policy_type() const;
  ElementType real_type() const;
  // As Keras hands a tensor to a layer, but with 16-bit reals as f32. An op's tensors, and
  // integers, stay as they are.
  Value Autocast(const Value& value) const;
  // Apply rounds each f32 result with this, under a 16-bit policy.
  Value Narrowed(const Value& result) const;

  // The tensors in the first argument, autocast.
  Values inputs() const;
  size_t input_count() const { return inputs_.size(); }
  Value input(size_t index = 0) const { return Autocast(uncast_input(index)); }
  Value uncast_input(size_t index = 0) const;
  // The first of them, in real_type() even if it holds integers.
  Expr x() const { return Cast(input().x, real_type()); }

  // The first input's mask. One that was passed as an argument keeps its type.
  Expr uncast_mask() const { return given_mask_ ? given_mask_ : uncast_input().mask; }

  // The one that a layer hands on, which in Keras 3.0 to 3.10 is never one that was passed.
  Expr handed_mask() const;

  // By position or by keyword, and failing both, from the configuration.
  Argument ArgumentAt(size_t position, std::string_view name) const;
  Argument Keyword(std::string_view name) const { return ArgumentAt(SIZE_MAX, name); }
  // Not autocast.
  Values ValuesOf(const Argument& argument) const;
  // The first tensor in it, if there is any.
  Value ValueOf(const Argument& argument) const;

  // A tensor as it is, or a plain array as f32. Left out for None.
  Expr TensorOf(const Argument& argument) const;

  // An argument's plain value, and `usual` if it is left out or None.
  bool Flag(const Argument& argument, bool usual = false) const;
  double Number(const Argument& argument, double usual) const;
  int64_t Integer(const Argument& argument, int64_t usual) const;
  Ints Integers(const Argument& argument) const;  // As IntegersIn.
  std::string_view Text(const Argument& argument, std::string_view usual = "") const;
  ElementType Type(const Argument& argument, ElementType usual) const;

  // The same for a keyword or an option.
  bool Flag(std::string_view name, bool usual = false) const { return Flag(Keyword(name), usual); }
  double Number(std::string_view name, double usual) const { return Number(Keyword(name), usual); }
  int64_t Integer(std::string_view name, int64_t usual) const {
    return Integer(Keyword(name), usual);
  }
  Ints Integers(std::string_view name) const { return Integers(Keyword(name)); }
  std::string_view Text(std::string_view name, std::string_view usual = "") const {
    return Text(Keyword(name), usual);
  }
  // For an option of several forms. The caller refuses any form that it does not know.
  const Json& Option(std::string_view name) const;

  bool channels_first() const;
  // The 2 in "Conv2D".
  int spatial() const;
  // An entry for each spatial axis, from a list or a single number. Empty for null.
  Ints PerAxis(std::string_view name) const;

  // In real_type(). Left out if the configuration says that the layer has none.
  Expr Weight(std::string_view name, std::string_view part = "") const;
  // In the type that the file has it in, and without any low-rank update. Left out too if only some
  // files have it, and this one does not.
  Expr StoredWeight(std::string_view name, std::string_view part = "") const;
  // What LoRA adds to a weight. Left out if the file has no update apart from the weight.
  Expr LowRankUpdate(std::string_view name) const;
  // Reads an option such as "units", which if it is there must agree with the weights' `size`.
  void CheckSize(std::string_view option, int64_t size) const;

 private:
  void StartRecord();
  void TakeMasks();
  void RefuseKind(const Argument& argument, std::string_view wanted) const;

  Translation* translation_;
  const Layer* layer_;
  const Call* call_;
  const KnownValues* known_;
  Values inputs_;
  Expr given_mask_;
  Expr own_mask_;  // The first input's, before a given one took its place.
  std::optional<ElementType> policy_;
  // Its operands are `inputs_`, and then the other positional arguments.
  std::shared_ptr<ReadRecord> record_;
};

// As IntegersIn, for a part of an option. Any other value gives an empty list.
inline Ints IntsIn(const Json& value) { return IntegersIn(value).value_or(Ints()); }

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
std::span<const LayerRule> ActivationRules();
std::span<const LayerRule> ImageRules();
std::span<const LayerRule> LocallyConnectedRules();
std::span<const LayerRule> PreprocessingRules();
std::span<const LayerRule> TokenRules();
std::span<const LayerRule> DenseRules();
std::span<const LayerRule> MergingRules();
std::span<const LayerRule> WrapperRules();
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
