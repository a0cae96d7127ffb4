#include "import/onnx/ops/site.h"

#include <algorithm>
#include <string>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/inert_attributes.h"
#include "import/onnx/ops/op_table.h"
#include "ops/checks.h"

namespace infer::onnx {

Site::Site(Scope& scope, const NodeProto& node, Values inputs)
    : scope_(scope), node_(node), opset_(scope.opset()), inputs_(std::move(inputs)) {
  for (const AttributeProto& attribute : node.attributes) {
    if (scope.Resolve(attribute) != nullptr && !IsInert(node.op_type, attribute.name)) {
      record_.Expect(Part::kAttribute, attribute.name);
    }
  }
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (!node.inputs[i].empty()) record_.ExpectOperand(i);
  }
}

Expr Site::Fail(const absl::Status& error) const { return Refuse(builder(), error); }

bool Site::HasMeaningBefore(int64_t opset) const {
  const int64_t models = scope_.load().model.opset;
  return (is_as_written_ && models != 0 ? models : opset_) < opset;
}

Expr Site::Emit(const Op& op, const Exprs& operands) const {
  return infer::Emit(builder(), op, operands);
}

Exprs Site::TranslateAllAs(std::string_view op_type, int64_t opset, Values inputs) const {
  const absl::StatusOr<const OpEntry*> entry = FindOp({.op_type = op_type}, opset);
  if (!entry.ok()) return {Fail(entry.status())};
  Site other = *this;
  other.opset_ = opset;
  other.inputs_ = std::move(inputs);
  other.is_as_written_ = false;
  other.outputs_.clear();
  Exprs results = {(*entry)->translate(other)};
  for (size_t i = 1; i < other.outputs_.size(); ++i)
    results.push_back(other.outputs_[i].value_or(Value()).tensor);
  record_ = other.record_;
  return results;
}

void Site::ExpectUsual(std::string_view name, int64_t usual) const {
  if (const int64_t given = Int(name, usual); given != usual)
    Fail(Unsupported("the attribute '", name, "' is ", given, ", and only ", usual,
                     " is supported"));
}

Value Site::AnyIn(int index) const {
  if (is_as_written_) record_.ReadOperand(index);
  return index < input_count() ? inputs_[index] : Value();
}

Expr Site::In(int index) const {
  const Expr input = Optional(index);
  return input ? input : Fail(Invalid("input ", index, " is missing"));
}

Expr Site::Optional(int index) const {
  const Value value = AnyIn(index);
  if (value.is_sequence()) return Fail(Invalid("input ", index, " is a sequence"));
  if (value.parts != nullptr)
    return Fail(
        Unsupported("input ", index, " is ", value.kind(), ", which is not supported here"));
  return {builder(), value.tensor.id()};
}

Exprs Site::AllIn(int first) const {
  Exprs inputs = {In(first)};
  for (int i = first + 1; i < input_count(); ++i) inputs.push_back(In(i));
  return inputs;
}

const Exprs& Site::SequenceIn(int index) const {
  static const Exprs kNothing;
  const Value value = AnyIn(index);
  if (value.form == Value::Form::kSequence) return *value.parts;
  if (value.is_sequence())
    Fail(Unsupported("input ", index, " is ", value.kind(), ", which is not supported here"));
  Fail(Invalid("input ", index, " must be a sequence"));
  return kNothing;
}

Expr Site::IntsOrInput(std::string_view name, int index, int64_t moved) const {
  if (opset() >= moved) return Optional(index);
  return Has(name) ? IntsConstant(builder(), IntList(name)) : Expr(builder(), kNoValue);
}

int64_t Site::KnownDim(Expr x, int64_t axis) const {
  const int64_t dim = x.fact().dim(AxisOf(x, axis));
  if (dim != kUnknownDim) return dim;
  Fail(Unsupported("axis ", axis, " of ", ToString(x.fact()), " must be known at load"));
  return 1;
}

int Site::AxisOf(Expr x, int64_t axis) const {
  const absl::StatusOr<int> checked = op::CheckedAxis(axis, RankOf(x));
  Fail(checked.status());
  return checked.value_or(0);
}

const AttributeProto* Site::Find(std::string_view name) const {
  const auto found = std::ranges::find(node_.attributes, name, &AttributeProto::name);
  return found == node_.attributes.end() ? nullptr : scope_.Resolve(*found);
}

const AttributeProto& Site::Get(std::string_view name, AttributeProto::Kind kind,
                                bool required) const {
  static const AttributeProto kEmpty;
  static constexpr std::string_view kKinds[] = {
      "",        "a float",          "an integer",         "a string",         "a tensor",
      "a graph", "a list of floats", "a list of integers", "a list of strings"};
  const AttributeProto* attribute = Find(name);
  record_.Read(Part::kAttribute, name);
  if (attribute != nullptr && attribute->kind == kind) return *attribute;
  const std::string_view wanted = kKinds[static_cast<int>(kind)];
  if (attribute != nullptr) Fail(WrongKind(Part::kAttribute, name, wanted));
  if (required) Fail(Invalid("it needs ", wanted, " as the attribute '", name, "'"));
  return kEmpty;
}

int64_t Site::Int(std::string_view name, std::optional<int64_t> usual) const {
  return usual && !Has(name) ? *usual : Get(name, AttributeProto::Kind::kInt, true).integer;
}

int64_t Site::Positive(std::string_view name, std::optional<int64_t> usual) const {
  // Small enough for the product of two.
  constexpr int64_t kLargest = int64_t{1} << 31;
  const int64_t value = Int(name, usual);
  if (value > 0 && value <= kLargest) return value;
  Fail(Invalid("the attribute '", name, "' must be from 1 to ", kLargest, ", not ", value));
  return 1;
}

int64_t Site::Axis(std::string_view name, std::optional<int64_t> usual) const {
  return BoundedAxis(builder(), Int(name, usual), name);
}

bool Site::Flag(std::string_view name, bool usual) const { return Int(name, usual ? 1 : 0) != 0; }

float Site::Float(std::string_view name, std::optional<float> usual) const {
  return usual && !Has(name) ? *usual : Get(name, AttributeProto::Kind::kFloat, true).real;
}

std::string_view Site::String(std::string_view name, std::optional<std::string_view> usual) const {
  return usual && !Has(name) ? *usual : Get(name, AttributeProto::Kind::kString, true).text;
}

ElementType Site::Type(std::string_view name, std::optional<ElementType> usual) const {
  if (usual && Int(name, 0) == 0) return *usual;
  const absl::StatusOr<ElementType> type = ElementTypeFor(Int(name));
  Fail(type.status());
  return type.value_or(ElementType::kF32);
}

Expr Site::TensorAttribute(std::string_view name) const {
  const StoredTensor& stored = Get(name, AttributeProto::Kind::kTensor, true).tensor;
  if (stored.given != nullptr)
    return {builder(), builder().Constant(Tensor::Copy(stored.given->view()))};
  return {builder(), builder().Constant(scope_.load().tensors.Read(stored, builder().budget()))};
}

const GraphProto& Site::Body(std::string_view name) const {
  static const GraphProto kEmpty;
  const GraphProto* graph = Get(name, AttributeProto::Kind::kGraph, true).graph.get();
  return graph != nullptr ? *graph : kEmpty;
}

Ints Site::IntList(std::string_view name) const {
  return Get(name, AttributeProto::Kind::kInts, false).integers;
}

std::vector<float> Site::FloatList(std::string_view name) const {
  return Get(name, AttributeProto::Kind::kFloats, false).reals;
}

Names Site::StringList(std::string_view name) const {
  return Get(name, AttributeProto::Kind::kStrings, false).texts;
}

int Site::ChoiceIndex(std::string_view name, std::initializer_list<std::string_view> choices,
                      int usual) const {
  const std::string_view given = String(name, "");
  if (given.empty()) return usual;
  const auto* const found = std::ranges::find(choices, given);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  std::string list;
  for (const std::string_view choice : choices) list += Cat(list.empty() ? "" : ", ", choice);
  Fail(Invalid("the attribute '", name, "' is '", given, "', not one of ", list));
  return usual;
}

Expr Site::Set(int index, const Value& value) {
  if (index >= std::ssize(outputs_)) outputs_.resize(index + 1);
  outputs_[index] = value;
  if (value.parts != nullptr) {
    Fail(builder().budget().ChargeBytes(value.parts->size() * sizeof(Expr)));
  }
  return outputs_[0].value_or(Value()).tensor;
}

Expr Site::SetAll(const Exprs& outputs) { return SetAll(Values(outputs.begin(), outputs.end())); }

Expr Site::SetAll(const Values& outputs) {
  for (int i = 0; i < std::ssize(outputs); ++i) Set(i, outputs[i]);
  return outputs.empty() ? Expr() : outputs[0].tensor;
}

Values Site::Finish(Expr first) {
  if (first) Set(0, first);
  outputs_.resize(output_count());
  Values values;
  for (int i = 0; i < output_count(); ++i) {
    if (Wants(i) && !outputs_[i]) Fail(Invalid("the op has no output ", i));
    values.push_back(outputs_[i].value_or(Value()));
  }
  return values;
}

void Site::CheckAllRead() const { Fail(record_.Check()); }

}  // namespace infer::onnx
