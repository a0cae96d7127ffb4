#include "import/onnx/scope.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/errors.h"
#include "import/kit/op_census.h"
#include "import/kit/read_record.h"
#include "import/onnx/constant_sweeper.h"
#include "import/onnx/ops/inert_attributes.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "import/onnx/schedule.h"
#include "ops/custom.h"

namespace infer::onnx {
namespace {

Attributes CustomAttributes(Site& site, const NodeProto& node) {
  using enum AttributeProto::Kind;
  Attributes result;
  for (const AttributeProto& given : node.attributes) {
    const AttributeProto* attribute = site.scope().Resolve(given);
    if (attribute == nullptr) continue;
    AttributeValue& value = result[std::string(given.name)];
    switch (attribute->kind) {
      case kFloat:
        value = attribute->real;
        break;
      case kInt:
        value = attribute->integer;
        break;
      case kString:
        value = std::string(attribute->text);
        break;
      case kTensor:
        value = site.TensorAttribute(given.name).fact().value;
        break;
      case kFloats:
        value = attribute->reals;
        break;
      case kInts:
        value = attribute->integers;
        break;
      case kStrings:
        value = std::vector<std::string>(attribute->texts.begin(), attribute->texts.end());
        break;
      default:
        site.Fail(
            Unsupported("a custom op cannot take the attribute '", given.name,
                        "', which is no number, string, tensor or list of numbers or strings"));
    }
  }
  return result;
}

Expr ImportCustom(Site& site, const NodeProto& node, const CustomOp& definition) {
  Exprs operands;
  for (int i = 0; i < site.input_count(); ++i) operands.push_back(site.Optional(i));
  const op::Custom custom = {std::make_shared<CustomOp>(definition), CustomAttributes(site, node)};
  return site.SetAll(EmitAll(site.builder(), custom, operands));
}

// A name's reads are only known for tensors; those in a sequence are kept to the end.
void ExpectReads(ConstantSweeper& sweeper, const Value& value, int reads) {
  sweeper.Expect(value.tensor.id(), reads);
  if (value.form == Value::Form::kNibbles) return sweeper.Expect(value.parts->front().id(), reads);
  if (value.parts == nullptr || reads < 0) return;
  for (const Expr item : *value.parts) sweeper.Expect(item.id(), 1);
}

}  // namespace

Scope::Scope(Load& load, Builder& builder)
    : load_(load), builder_(builder), opset_(load.model.opset) {}

Scope::Scope(Scope& parent, Builder& builder)
    : load_(parent.load_),
      builder_(builder),
      parent_(&parent),
      depth_(parent.depth_ + 1),
      opset_(parent.opset_),
      call_attributes_(parent.call_attributes_) {
  builder_.Fail(builder_.budget().CheckNesting(depth_));
}

Values Scope::Translate(const GraphProto& graph, const Values& inputs) {
  Names given;
  for (const ValueInfo& input : graph.inputs) {
    const bool has_default = graph.initializers.contains(input.name);
    if (given.size() < inputs.size() || !has_default) given.push_back(input.name);
  }
  if (given.size() != inputs.size()) {
    builder_.Fail(Invalid("the subgraph takes ", given.size(), " inputs, not ", inputs.size()));
  }
  return Translate(graph, given, inputs, NamesOf(graph.outputs));
}

Values Scope::Translate(const GraphProto& graph, const Names& given, const Values& values,
                        const Names& outputs) {
  Values results(outputs.size(), Expr(builder_, kNoValue));
  if (!builder_.ok()) return results;
  absl::StatusOr<Schedule> schedule = ScheduleNodes(graph, given, outputs);
  builder_.Fail(schedule.status());
  if (!builder_.ok()) return results;
  graph_ = &graph;
  values_.reserve(schedule->reads.size());
  for (size_t i = 0; i < given.size(); ++i) values_[given[i]] = values[i];

  // Only the model's own graph sees every read of its values.
  const bool sweeps = depth_ == 0;
  ConstantSweeper sweeper(builder_);
  const auto count = [&](const Names& names, int reads_done) {
    for (const std::string_view name : names) {
      const auto value = values_.find(name);
      if (!sweeps || value == values_.end()) continue;
      ExpectReads(sweeper, value->second, std::exchange(schedule->reads[name], 0));
      ExpectReads(sweeper, value->second, -reads_done);
    }
  };
  count(given, 0);

  const Sources caller = builder_.sources();
  for (const NodeProto* node : schedule->nodes) {
    builder_.SetSource(Cat(node->op_type, " '", node->name, "'"));
    builder_.Fail(builder_.budget().ChargeNodes(1));
    const Values computed = TranslateNode(*node);
    for (size_t i = 0; builder_.ok() && i < node->outputs.size(); ++i) {
      if (node->outputs[i].empty()) continue;
      if (i < computed.size()) values_.try_emplace(node->outputs[i], computed[i]);
      if (i >= computed.size()) builder_.Fail(Invalid("the op has no output ", i));
    }
    if (!builder_.ok()) return results;
    count(node->outputs, 0);
    count(node->inputs, 1);
    count(node->captures, 1);
    if (sweeps) sweeper.Sweep();
  }
  builder_.SetSources(caller);
  for (size_t i = 0; i < outputs.size(); ++i) results[i] = Find(outputs[i]);
  return results;
}

Values Scope::TranslateNode(const NodeProto& node) {
  Values inputs;
  for (const std::string_view name : node.inputs) inputs.push_back(Find(name));
  if (node.repeated_attribute) {
    builder_.Fail(Invalid("the attribute '", *node.repeated_attribute, "' is given twice"));
  }
  if (!builder_.ok()) return {};

  const CustomOp* custom = FindCustomOp(load_.options, node.domain, node.op_type);
  const FunctionProto* function = load_.model.FunctionFor(node);
  if (custom == nullptr && function != nullptr) return Inline(node, *function, std::move(inputs));

  Site site(*this, node, std::move(inputs));
  if (custom != nullptr) return site.Finish(ImportCustom(site, node, *custom));
  const absl::StatusOr<const OpEntry*> entry = FindOp(node, opset_);
  const Expr first = entry.ok() ? (*entry)->translate(site) : site.Fail(entry.status());
  site.CheckAllRead();
  return site.Finish(first);
}

Values Scope::Inline(const NodeProto& call, const FunctionProto& function, Values arguments) {
  ByName<const AttributeProto*> attributes;
  for (const AttributeProto& attribute : function.defaults) attributes[attribute.name] = &attribute;
  ReadRecord unknown;
  for (const AttributeProto& attribute : call.attributes) {
    if (!std::ranges::binary_search(function.attribute_names, attribute.name) &&
        !IsInert({}, attribute.name)) {
      unknown.Expect(Part::kAttribute, attribute.name);
    }
    if (const AttributeProto* resolved = Resolve(attribute)) attributes[attribute.name] = resolved;
    // Its names would be looked up in the function instead of where it was written.
    if (attribute.graph) builder_.Fail(Unsupported("a subgraph cannot be passed to a function"));
  }
  builder_.Fail(unknown.Check());
  Scope callee(*this, builder_);
  callee.parent_ = nullptr;
  callee.call_attributes_ = &attributes;
  callee.opset_ = function.opset != 0 ? function.opset : load_.model.opset;

  // A call may leave out inputs and outputs, and what only those outputs need is not translated.
  arguments.resize(std::max(arguments.size(), function.body.inputs.size()));
  if (arguments.size() > function.body.inputs.size()) {
    builder_.Fail(Invalid("the function takes ", function.body.inputs.size(), " inputs, not ",
                          arguments.size()));
  }
  Names outputs = NamesOf(function.body.outputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (i >= call.outputs.size() || call.outputs[i].empty()) outputs[i] = "";
  }
  return callee.Translate(function.body, NamesOf(function.body.inputs), arguments, outputs);
}

Value Scope::Find(std::string_view name) {
  if (name.empty() || !builder_.ok()) return {};
  if (const auto known = values_.find(name); known != values_.end()) return known->second;

  if (graph_ != nullptr && graph_->initializers.contains(name)) {
    bool nibbles = false;
    absl::StatusOr<Tensor> tensor =
        load_.tensors.Read(graph_->initializers.at(name), builder_.budget(), &nibbles);
    if (!tensor.ok()) tensor = Annotate(tensor.status(), Cat("initializer '", name, "'"));
    const Expr constant(builder_, builder_.Constant(tensor));
    return values_[name] = nibbles ? Value::Of(Value::Form::kNibbles, {constant}) : constant;
  }
  if (parent_ == nullptr) {
    builder_.Fail(Invalid("the graph has no tensor '", name, "'"));
    return {};
  }
  Value outer = parent_->Find(name);
  if (&parent_->builder_ == &builder_) return outer;
  if (outer.parts == nullptr) return Expr(builder_, builder_.Capture(outer.tensor.id()));
  Exprs parts;
  for (const Expr part : *outer.parts) parts.emplace_back(builder_, builder_.Capture(part.id()));
  outer.parts = std::make_shared<const Exprs>(std::move(parts));
  return values_[name] = outer;
}

const AttributeProto* Scope::Resolve(const AttributeProto& attribute) const {
  if (attribute.reference.empty()) return &attribute;
  if (call_attributes_ == nullptr) return nullptr;
  const auto found = call_attributes_->find(attribute.reference);
  return found == call_attributes_->end() ? nullptr : found->second;
}

}  // namespace infer::onnx
