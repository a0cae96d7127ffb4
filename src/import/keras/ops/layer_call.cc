#include "import/keras/ops/layer_call.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/inert.h"
#include "import/keras/layer_weights.h"
#include "import/kit/idioms.h"

namespace infer::keras {
namespace {

bool IsHalfWidth(ElementType type) {
  return type == ElementType::kF16 || type == ElementType::kBf16;
}

}  // namespace

LayerCall::LayerCall(Translation& translation, const Call& call, const KnownValues& known)
    : translation_(&translation), layer_(call.layer), call_(&call), known_(&known) {
  std::string_view first_keyword;
  if (!call.positional.empty()) inputs_ = ValuesOf(call.positional[0]);
  for (const std::string_view name : {"inputs", "sequences", "query", "x"}) {
    const auto found = call.keywords.find(name);
    if (!call.positional.empty() || !inputs_.empty() || found == call.keywords.end()) continue;
    inputs_ = ValuesOf(found->second);
    first_keyword = name;
  }
  StartRecord();
  record_->Read(Part::kArgument, first_keyword);
  if (layer_->kind != Layer::Kind::kOp && call.keywords.contains("mask")) TakeMasks();
}

void LayerCall::TakeMasks() {
  const Argument mask = Keyword("mask");
  const bool listed = inputs_.size() > 1 || (!mask.items.empty() && !mask.Tensors().empty()) ||
                      (mask.items.size() == 1 && mask.items[0].empty());
  // To Keras 3, None asks for the mask that the tensor has, except within a layer's list.
  const bool none_clears = !translation_->keras3 || (!mask.empty() && !layer_->is_model());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const bool in_list = listed && !mask.is_tensor;
    const Expr own = !in_list                ? TensorOf(mask)
                     : i < mask.items.size() ? TensorOf(mask.items[i])
                                             : Expr();
    if (i == 0) own_mask_ = inputs_[i].mask;
    if (own || none_clears) inputs_[i].mask = own ? Cast(own, ElementType::kBool) : own;
    if (i == 0) given_mask_ = own;
  }
}

LayerCall LayerCall::Inner(const Layer& layer, Values inputs) const {
  static const Call no_arguments;
  LayerCall inner = *this;
  inner.layer_ = &layer;
  // An activation is parsed where it is used, but has its weights located beforehand.
  if (layer_->children.size() == 1 && layer_->children[0].entry == layer.entry) {
    inner.layer_ = layer_->children.data();
  }
  inner.given_mask_ = {};
  inner.policy_.reset();
  inner.call_ = &no_arguments;
  inner.inputs_ = std::move(inputs);
  inner.StartRecord();
  return inner;
}

LayerCall LayerCall::Under(ElementType policy) const {
  LayerCall same = *this;
  same.policy_ = policy;
  return same;
}

LayerCall LayerCall::Within(Translation& body) const {
  LayerCall same = *this;
  same.translation_ = &body;
  return same;
}

void LayerCall::StartRecord() {
  record_ = std::make_shared<ReadRecord>();
  const Json& config = layer_->config();
  // Each call of a shared layer goes through all its options.
  builder().Fail(
      builder().budget().ChargeNodes((std::ssize(config) + std::ssize(layer_->strays)) / 64));
  if (!builder().ok()) return;
  // None is how Keras says that an option or an argument is not in use.
  for (const Json& option : config.items()) {
    if (config.is_object() && !option.is_null() && !IsInertOption(*layer_, option.key())) {
      record_->Expect(Part::kOption, option.key());
    }
  }
  for (const auto& [name, argument] : call_->keywords) {
    if (!argument.empty() && !IsInertOption(*layer_, name)) record_->Expect(Part::kArgument, name);
  }
  for (size_t i = 0; i < inputs_.size(); ++i) record_->ExpectOperand(i);
  for (size_t i = 1; i < call_->positional.size(); ++i) {
    if (!call_->positional[i].empty()) record_->ExpectOperand(inputs_.size() + i - 1);
  }
  for (const keras::Weight& weight : layer_->weights) {
    if (weight.is_absent() || IsInertWeight(*layer_, weight.name)) continue;
    record_->Expect(Part::kWeight, weight.key.empty() ? weight.name : weight.key);
  }
  for (const std::string& key : layer_->strays) record_->Expect(Part::kWeight, key);
}

void LayerCall::RefuseUnread() const {
  if (layer_->kind != Layer::Kind::kOp) {
    const Argument policy = Keyword("dtype");
    DeclaredType(ElementType::kF32);
    if ((*policy.json)["config"].is_object()) {
      const Layer settings = {.type = "Policy", .entry = policy.json};
      const LayerCall inner = Inner(settings, {});
      inner.Text("mode");
      inner.Text("source_name");
      builder().Fail(inner.record_->Check());
    }
    const std::string_view mode = QuantizationOf(*layer_);
    if (!mode.empty() && !type().ends_with("Dense") && !type().ends_with("Embedding")) {
      Refuse(Unsupported("the quantisation '", mode, "' of this layer"));
    }
  } else if (!translation_->keras3) {
    Option("dtype");
  }
  builder().Fail(record_->Check());
}

ElementType LayerCall::DeclaredType(ElementType usual) const {
  const Argument policy = Keyword("dtype");
  const Json& name = (*policy.json)["config"]["name"].Or(*policy.json);
  return name.text() == "string" ? usual : Type(policy, usual);
}

ElementType LayerCall::policy_type() const {
  if (layer_->kind == Layer::Kind::kOp) return ElementType::kF32;
  if (policy_) return *policy_;
  // Before there were policies, a layer took its input's type.
  const bool infers = !translation_->keras3 && !inputs_.empty() && IsFloat(inputs_[0].x.type());
  const ElementType type = DeclaredType(infers ? inputs_[0].x.type() : ElementType::kF32);
  // In Keras 2 any other type only describes the layer's input.
  return IsFloat(type) || translation_->keras3 ? type : ElementType::kF32;
}

ElementType LayerCall::real_type() const {
  return policy_type() == ElementType::kF64 ? ElementType::kF64 : ElementType::kF32;
}

Value LayerCall::Autocast(const Value& value) const {
  if (layer_->kind != Layer::Kind::kLayer || !value.x || !IsFloat(value.x.type())) return value;
  const ElementType type = Flag("autocast", true) ? policy_type() : value.x.type();
  if (value.x.type() != type) {
    // Keras 3.0 to 3.13 leave the mask behind on the tensor that they cast.
    const bool lost = translation_->keras3 && !translation_->Since(3, 14) && !given_mask_;
    return {Widen(Cast(value.x, type)), lost ? Expr() : value.mask};
  }
  return {
      .x = value.wide ? value.wide : Widen(value.x), .mask = value.mask, .object = value.object};
}

Value LayerCall::Narrowed(const Value& result) const {
  const bool narrows = layer_->kind == Layer::Kind::kLayer && IsHalfWidth(policy_type());
  if (!narrows || !result.x || result.wide || result.x.type() != ElementType::kF32) return result;
  return {Cast(result.x, policy_type()), result.mask, result.x, result.object};
}

Values LayerCall::inputs() const {
  Values values;
  for (size_t i = 0; i < inputs_.size(); ++i) values.push_back(input(i));
  return values;
}

Expr LayerCall::handed_mask() const {
  const bool own = given_mask_ && translation_->keras3 && !translation_->Since(3, 11);
  return own ? own_mask_ : input().mask;
}

Value LayerCall::uncast_input(size_t index) const {
  if (index >= inputs_.size()) return {Refuse(Invalid("it has only ", inputs_.size(), " inputs"))};
  record_->ReadOperand(index);
  return inputs_[index];
}

Argument LayerCall::ArgumentAt(size_t position, std::string_view name) const {
  Argument argument;
  if (position < call_->positional.size()) {
    for (size_t i = 0; position == 0 && i < inputs_.size(); ++i) record_->ReadOperand(i);
    if (position > 0) record_->ReadOperand(inputs_.size() + position - 1);
    argument = call_->positional[position];
  } else if (const auto found = call_->keywords.find(name); found != call_->keywords.end()) {
    for (size_t i = 0; position == 0 && i < inputs_.size(); ++i) record_->ReadOperand(i);
    record_->Read(Part::kArgument, name);
    argument = found->second;
  } else if (!type().starts_with("tf.")) {
    // Keras 2 gives an op all its arguments in the call, and the configuration is its wrapper's.
    argument = {.json = &Option(name), .written = &layer_->config()[name]};
  }
  argument.name = name;
  return argument;
}

Values LayerCall::ValuesOf(const Argument& argument) const {
  Values values;
  for (const TensorRef tensor : argument.Tensors()) {
    const auto found = known_->find(tensor);
    values.push_back(found != known_->end()
                         ? found->second
                         : Value{Refuse(Invalid("it reads a result that does not exist"))});
    const auto changed = translation_->changed_masks.find(values.back().object);
    if (changed != translation_->changed_masks.end()) values.back().mask = changed->second;
  }
  return values;
}

Value LayerCall::ValueOf(const Argument& argument) const {
  const Values values = ValuesOf(argument);
  return values.empty() ? Value() : values[0];
}

Expr LayerCall::TensorOf(const Argument& argument) const {
  if (argument.empty()) return {};
  return argument.is_tensor ? ValueOf(argument).x
                            : ConstantIn(builder(), *argument.json, ElementType::kF32);
}

void LayerCall::RefuseKind(const Argument& argument, std::string_view wanted) const {
  if (argument.empty()) return;
  if (!argument.Tensors().empty()) {
    Refuse(Unsupported("a tensor for '", argument.name, "', where libinfer takes ", wanted));
  }
  const Part part = layer_->config().has(argument.name) ? Part::kOption : Part::kArgument;
  Refuse(WrongKind(part, argument.name, wanted));
}

bool LayerCall::Flag(const Argument& argument, bool usual) const {
  if (const std::optional<int64_t> number = IntegerIn(*argument.json)) return *number != 0;
  RefuseKind(argument, "true or false");
  return usual;
}

double LayerCall::Number(const Argument& argument, double usual) const {
  if (const Json* scalar = ScalarIn(*argument.json)) return scalar->number();
  RefuseKind(argument, "a number");
  return usual;
}

int64_t LayerCall::Integer(const Argument& argument, int64_t usual) const {
  if (const std::optional<int64_t> number = IntegerIn(*argument.json)) return *number;
  RefuseKind(argument, "an integer");
  return usual;
}

Ints LayerCall::Integers(const Argument& argument) const {
  const std::optional<Ints> numbers = IntegersIn(*argument.json);
  if (!numbers || argument.is_tensor) RefuseKind(argument, "an integer or a list of them");
  return numbers.value_or(Ints());
}

std::string_view LayerCall::Text(const Argument& argument, std::string_view usual) const {
  if (argument.json->is_string()) return argument.json->text();
  RefuseKind(argument, "a string");
  return usual;
}

ElementType LayerCall::Type(const Argument& argument, ElementType usual) const {
  if (const std::optional<ElementType> type = TypeIn(*argument.json)) return *type;
  const Json& name = (*argument.json)["config"]["name"].Or(*argument.json);
  if (name.is_string()) Refuse(Unsupported("the type '", name.text(), "'"));
  RefuseKind(argument, "a type");
  return usual;
}

const Json& LayerCall::Option(std::string_view name) const {
  record_->Read(Part::kOption, name);
  return Unwrapped(layer_->config()[name]);
}

bool LayerCall::channels_first() const {
  const std::string_view format = Text("data_format", "channels_last");
  if (format != "channels_first" && format != "channels_last") {
    Refuse(Invalid("the data_format cannot be '", format, "'"));
  }
  return format == "channels_first";
}

int LayerCall::spatial() const {
  const auto digit = std::ranges::find_if(type(), absl::ascii_isdigit);
  return digit == type().end() ? 2 : *digit - '0';
}

Ints LayerCall::PerAxis(std::string_view name) const {
  const Ints values = Integers(name);
  if (values.size() == 1) return Ints::Filled(spatial(), values[0]);
  if (values.empty() || values.rank() == spatial()) return values;
  Refuse(Invalid(name, " cannot be ", values));
  return {};
}

Expr LayerCall::StoredWeight(std::string_view name, std::string_view part) const {
  // The options by which ParseLayer knew whether to list it.
  if (name == "bias") Flag("use_bias");
  for (const keras::Weight& weight : layer_->weights) {
    if (weight.name != name || weight.part != part || weight.is_absent()) continue;
    if (weight.key.empty()) return Refuse(Invalid("the file lacks its ", name));
    if (name == "kernel" || name == "embeddings") {
      Integer("lora_rank", 0);
      Number("lora_alpha", 0);
    }
    record_->Read(Part::kWeight, weight.key);
    Expr& value = translation_->weights[weight.key];
    if (!value) value = {builder(), builder().Constant(translation_->read_weight(weight.key))};
    return value;
  }
  return {builder(), kNoValue};
}

Expr LayerCall::LowRankUpdate(std::string_view name) const {
  const Expr a = StoredWeight(Cat("lora_", name, "_a"));
  if (!a) return a;
  const double rank = Number("lora_rank", 1);
  const Expr product = MatMul(a, StoredWeight(Cat("lora_", name, "_b")));
  return Cast(product, real_type()) * (Number("lora_alpha", rank) / rank);
}

Expr LayerCall::Weight(std::string_view name, std::string_view part) const {
  Expr stored = StoredWeight(name, part);
  if (!stored) return stored;
  if (const Expr update = LowRankUpdate(name)) stored = Cast(stored, real_type()) + update;
  return Cast(IsHalfWidth(policy_type()) ? Cast(stored, policy_type()) : stored, real_type());
}

void LayerCall::CheckSize(std::string_view option, int64_t size) const {
  const int64_t given = Integer(option, size);
  if (given != size)
    Refuse(Invalid("its ", option, " is ", given, ", but its weights have ", size));
}

}  // namespace infer::keras
