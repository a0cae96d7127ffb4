#include "import/tensorflow/single_op.h"

#include <protozero/pbf_writer.hpp>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/tensorflow/graph_proto.h"
#include "import/tensorflow/graph_reader.h"
#include "import/tensorflow/ops/lists.h"
#include "import/tensorflow/ops/op_table.h"
#include "import/tensorflow/resources.h"
#include "import/tensorflow/translator.h"

namespace infer::tf {
namespace {

struct AttrMaker {
  Attr operator()(bool flag) const { return {.kind = AttrKind::kBool, .ints = {flag ? 1 : 0}}; }
  Attr operator()(int64_t number) const { return {.kind = AttrKind::kInt, .ints = {number}}; }
  Attr operator()(float real) const { return {.kind = AttrKind::kReal, .reals = {real}}; }
  Attr operator()(const std::string& text) const {
    return {.kind = AttrKind::kText, .texts = {text}};
  }
  Attr operator()(const Ints& list) const {
    return {AttrKind::kInt, true, {list.begin(), list.end()}};
  }
  Attr operator()(const std::vector<float>& list) const {
    return {.kind = AttrKind::kReal, .is_list = true, .reals = list};
  }
  Attr operator()(TensorFlowOp::Complex64 /*type*/) const {
    return {.kind = AttrKind::kType, .ints = {kDtComplex64}};
  }
  Attr operator()(ElementType type) const {
    // The quantised types, which stand for plain ones too, come after those.
    DataType number = kDtFloat;
    while (TypeName(number) != NameOf(type)) ++number;
    return {.kind = AttrKind::kType, .ints = {number}};
  }
};

bool HasSingleOp(std::string_view name) {
  const NodeDef def;
  return !WritesResource(name) && IsSupported({.def = &def, .op = name}, {});
}

Exprs TranslateSingleOp(const TensorFlowOp& op, const Exprs& inputs, Builder& builder) {
  GraphModel model;
  std::vector<NodeDef>& nodes = model.graph.main.nodes;
  std::string bytes;
  if (op.node_def.empty()) {
    for (NodeDef& node = nodes.emplace_back(); const auto& [name, value] : op.attributes)
      node.attrs[name] = std::visit(AttrMaker(), value);
  } else {
    protozero::pbf_writer(bytes).add_bytes(1, op.node_def.data(), op.node_def.size());
    absl::StatusOr<GraphDef> parsed = ParseGraphDef(bytes, builder.budget());
    if (!parsed.ok()) return {Refuse(builder, parsed.status())};
    nodes = std::move(parsed->main.nodes);
  }
  nodes[0] = {"op", std::string(op.name), {}, std::move(nodes[0].attrs)};
  if (std::ranges::any_of(nodes[0].attrs,
                          [](const auto& attr) { return attr.second.kind == AttrKind::kFunction; }))
    return {Refuse(builder, Unsupported("it calls a function"))};
  for (size_t i = 0; i < inputs.size(); ++i) {
    nodes.push_back({Cat("input_", i), "Placeholder"});
    nodes[0].inputs.push_back(nodes.back().name);
  }
  const absl::StatusOr<FlatGraph> graph =
      FlatGraph::Of(model.graph, model.graph.main, builder.budget());
  if (!graph.ok()) return {Refuse(builder, graph.status())};
  const int node = graph->Find("op").value_or(Edge()).node;
  if (!(*graph)[node].fault.ok()) return {Refuse(builder, (*graph)[node].fault)};
  Feeds feeds;
  for (size_t i = 0; i < (*graph)[node].inputs.size(); ++i)
    feeds[(*graph)[node].inputs[i]] = inputs[i];

  const LoadOptions options;
  uint64_t number = op.number;
  const Environment environment = {model.graph, options, number};
  Resources resources(model, *graph, options, builder.context());
  Scope scope = {builder, resources};
  const Translator translator(environment, *graph, scope, std::move(feeds), {});
  return TranslateOp(NodeCall(translator, node));
}

}  // namespace

const TensorFlowOps& SingleOps() {
  static constexpr TensorFlowOps kOps = {HasSingleOp, TranslateSingleOp, ListLacksRank,
                                         ListReadyFor};
  return kOps;
}

}  // namespace infer::tf
