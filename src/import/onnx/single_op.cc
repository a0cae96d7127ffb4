#include "import/onnx/single_op.h"

#include <string>
#include <variant>
#include <vector>

#include "base/errors.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"

namespace infer::onnx {
namespace {

// Its texts point into the value.
struct ToProto {
  using Kind = AttributeProto::Kind;

  AttributeProto operator()(int64_t value) const { return {.kind = Kind::kInt, .integer = value}; }
  AttributeProto operator()(float value) const { return {.kind = Kind::kFloat, .real = value}; }
  AttributeProto operator()(const std::string& value) const {
    return {.kind = Kind::kString, .text = value};
  }
  AttributeProto operator()(const Tensor& value) const {
    return {.kind = Kind::kTensor, .tensor = {.given = &value}};
  }
  AttributeProto operator()(const std::vector<int64_t>& values) const {
    return {.kind = Kind::kInts, .integers = values};
  }
  AttributeProto operator()(const std::vector<float>& values) const {
    return {.kind = Kind::kFloats, .reals = values};
  }
  AttributeProto operator()(const std::vector<std::string>& values) const {
    return {.kind = Kind::kStrings, .texts = {values.begin(), values.end()}};
  }
};

// A Split has to be told, and other ops have at least one.
int64_t CountOfOutputs(const SingleOp& op, const Exprs& inputs) {
  if (op.outputs != 0) return op.outputs;
  if (op.name != "Split") return 1;
  const auto given = op.attributes.find("num_outputs");
  const int64_t* count =
      given != op.attributes.end() ? std::get_if<int64_t>(&given->second) : nullptr;
  return count != nullptr ? *count : inputs.size() > 1 && inputs[1] ? inputs[1].fact().dim(0) : 0;
}

}  // namespace

Exprs Translate(const SingleOp& op, const Exprs& inputs, Builder& builder) {
  constexpr int64_t kMostOutputs = 1 << 16;
  const int64_t count = CountOfOutputs(op, inputs);
  if (count < 1 || count > kMostOutputs) {
    builder.Fail(Invalid("the number of its outputs must be known, and from 1 to ", kMostOutputs));
    return {};
  }
  const size_t dot = op.name.rfind('.');
  NodeProto node = {.name = op.name,
                    .op_type = op.name.substr(dot + 1),
                    .domain = dot == std::string_view::npos ? "" : op.name.substr(0, dot),
                    .outputs = Names(count, "wanted")};
  for (const Expr input : inputs) node.inputs.emplace_back(input ? "given" : "");
  for (const auto& [name, value] : op.attributes)
    node.attributes.emplace_back(std::visit(ToProto(), value)).name = name;

  const ModelProto model = {.opset = kNewestOpset};
  const LoadOptions options;
  Wire wire;
  TensorReader tensors(wire, "");
  Load load = {model, options, tensors, op.number};
  Scope scope(load, builder);
  Site site(scope, node, {inputs.begin(), inputs.end()});
  const absl::StatusOr<const OpEntry*> entry = FindOp(node, kNewestOpset);
  const Expr first = entry.ok() ? (*entry)->translate(site) : site.Fail(entry.status());
  site.CheckAllRead();
  while (op.outputs == 0 && site.IsSet(site.output_count())) node.outputs.emplace_back("wanted");
  Exprs results;
  for (const Value& value : site.Finish(first)) {
    if (!value.tensor) builder.Fail(Unsupported("its result is ", value.kind(), ", not a tensor"));
    results.push_back(value.tensor);
  }
  return results;
}

}  // namespace infer::onnx
