// TensorFlowOpLayer: a node of a graph, as JSON, which is read as a call of the matching function.

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/errors.h"
#include "import/keras/inert.h"
#include "import/keras/ops/op_call.h"
#include "import/kit/elementwise.h"
#include "import/kit/name_list.h"

namespace infer::keras {
namespace {

struct NodeForm {
  std::string_view ops;
  std::string_view function;
  // The names of the operands after the first. With a "*" in front, all that come before them are
  // the first, as a list.
  std::string_view operands;
};

constexpr NodeForm kNodeForms[] = {
    {"AddN", "add_n", "*"},
    {"All", "reduce_all", "axis"},
    {"Any", "reduce_any", "axis"},
    {"ArgMax", "argmax", "axis"},
    {"ArgMin", "argmin", "axis"},
    {"AvgPool", "avg_pool", ""},
    {"BatchMatMul BatchMatMulV2 MatMul", "matmul", "b"},
    {"BiasAdd", "bias_add", "bias"},
    {"BroadcastTo", "broadcast_to", "shape"},
    {"Cast", "cast", ""},
    {"ConcatV2", "concat", "* axis"},
    {"Cumsum", "cumsum", "axis"},
    {"DepthToSpace", "depth_to_space", ""},
    {"Elu", "elu", ""},
    {"ExpandDims", "expand_dims", "axis"},
    {"Fill", "fill", "value"},
    {"GatherV2", "gather", "indices axis"},
    {"Identity StopGradient", "identity", ""},
    {"LeakyRelu", "leaky_relu", ""},
    {"LogSoftmax", "log_softmax", ""},
    {"Max", "reduce_max", "axis"},
    {"MaxPool", "max_pool", ""},
    {"Mean", "reduce_mean", "axis"},
    {"Min", "reduce_min", "axis"},
    {"MirrorPad Pad", "pad", "paddings"},
    {"Pack", "stack", "*"},
    {"PadV2", "pad", "paddings constant_values"},
    {"Prod", "reduce_prod", "axis"},
    {"Range", "range", "limit delta"},
    {"Reshape", "reshape", "shape"},
    {"ResizeBicubic", "image.resize_bicubic", "size"},
    {"ResizeBilinear", "image.resize_bilinear", "size"},
    {"ResizeNearestNeighbor", "image.resize_nearest_neighbor", "size"},
    {"ReverseV2", "reverse", "axis"},
    {"Select", "where_v1", "x y"},
    {"SelectV2", "where", "x y"},
    {"Shape", "shape", ""},
    {"Slice", "slice", "begin size"},
    {"Softmax", "softmax", ""},
    {"SpaceToDepth", "space_to_depth", ""},
    {"Split", "split", "axis"},
    {"SplitV", "split", "num_or_size_splits axis"},
    {"Squeeze", "squeeze", ""},
    {"StridedSlice", "strided_slice", "begin end strides"},
    {"Sum", "reduce_sum", "axis"},
    {"Tile", "tile", "multiples"},
    {"Transpose", "transpose", "perm"},
    {"Unpack", "unstack", ""},
    {"ZerosLike", "zeros_like", ""},
};

const NodeForm* FindNodeForm(std::string_view op) {
  const auto found =
      std::ranges::find_if(kNodeForms, [&](const NodeForm& form) { return IsOneOf(op, form.ops); });
  return found == std::end(kNodeForms) ? nullptr : &*found;
}

// An attribute as Python would have it, from protobuf's JSON. Empty for a kind that no rule takes.
std::string PlainAttribute(const Json& attribute) {
  const auto integer = [](const Json& value) {
    return value.is_string() ? value.text() : Cat(value.integer());
  };
  const auto quoted = [](const std::string& text) { return Cat("\"", absl::CEscape(text), "\""); };
  if (attribute.has("b")) return attribute["b"].integer() != 0 ? "true" : "false";
  if (attribute.has("i")) return integer(attribute["i"]);
  if (attribute["f"].is_number()) return absl::StrFormat("%.9g", attribute["f"].number());
  if (std::string text; attribute.has("s") && absl::Base64Unescape(attribute["s"].text(), &text)) {
    return quoted(text);
  }
  if (attribute.has("type")) {
    return quoted(
        absl::StrReplaceAll(absl::AsciiStrToLower(attribute["type"].text()), {{"dt_", ""}}));
  }
  const Json& list = attribute["list"];
  if (!list.is_object() || list.size() != (list.has("i") ? 1 : 0)) return "";
  std::vector<std::string> entries;
  for (const Json& entry : list["i"].items()) entries.push_back(integer(entry));
  return Cat("[", absl::StrJoin(entries, ","), "]");
}

// The layer's inputs, with its constants put back between them.
std::vector<Argument> NodeOperands(const LayerCall& c) {
  const Argument inputs = c.ArgumentAt(0, "inputs");
  const std::vector<TensorRef> tensors = inputs.Tensors();
  const Json& constants = c.Option("constants");
  std::vector<Argument> operands;
  auto next = tensors.begin();
  for (size_t i = 0; i < tensors.size() + constants.size(); ++i) {
    if (const Json& constant = constants[Cat(i)]; !constant.is_null()) {
      operands.push_back({.json = &Unwrapped(constant), .written = &constant});
    } else if (next != tensors.end()) {
      operands.push_back({.is_tensor = true, .tensor = *next++});
    } else {
      c.Refuse(Invalid("it lacks operand ", i));
    }
  }
  return operands;
}

}  // namespace

bool IsKnownNode(std::string_view op) {
  return FindNodeForm(op) != nullptr || FindElementwise(op) != nullptr;
}

Exprs TranslateNode(const LayerCall& call, std::string_view op) {
  std::vector<Argument> operands = NodeOperands(call);
  const NodeForm* form = FindNodeForm(op);
  const Elementwise* function = form == nullptr ? FindElementwise(op) : nullptr;
  std::vector<std::string_view> names = WordsOf(form != nullptr              ? form->operands
                                                : function->unary != nullptr ? ""
                                                                             : "y");
  const bool listed = std::erase(names, "*") > 0;
  if (operands.size() <= names.size() || (!listed && operands.size() != names.size() + 1)) {
    return {call.Refuse(Invalid("it cannot have ", operands.size(), " operands"))};
  }
  if (op == "Split") std::swap(operands[0], operands[1]);
  OpCall::Arguments unread;
  for (; !names.empty(); names.pop_back(), operands.pop_back())
    unread[names.back()] = operands.back();

  const Json& attributes = call.Option("node_def")["attr"];
  std::vector<Json> values;
  values.reserve(attributes.size());
  for (const Json& attribute : attributes.items()) {
    std::string_view name = attribute.key();
    if (IsInertOption(call.layer(), name)) continue;
    absl::StatusOr<Json> value = Json::Parse(PlainAttribute(attribute), call.builder().budget());
    if (!value.ok()) return {call.Refuse(Unsupported("the attribute '", name, "'"))};
    const Json& kept = values.emplace_back(*std::move(value));
    // Their usual values, which no function has an argument for.
    if (name == "Truncate" && kept.integer() == 0) continue;
    if (name == "explicit_paddings" && kept.size() == 0) continue;
    if (name == "DstT") name = "dtype";
    if (name == "num_split") name = op == "Split" ? "num_or_size_splits" : "num";
    unread[name] = {.json = &kept, .written = &kept};
  }

  const OpCall c(call, form != nullptr ? form->function : op,
                 listed ? Argument{.items = operands} : operands[0], unread);
  Exprs results;
  if (form != nullptr) {
    results = FindOpRule(form->function)->Translate(c);
  } else if (function->unary != nullptr) {
    results = {function->unary(c.x())};
  } else {
    const auto [a, b] = c.Pair(Promotion::kStrong);
    results = {function->binary(a, b)};
  }
  if (!unread.empty()) call.Refuse(Unsupported("the attribute '", unread.begin()->first, "'"));
  return results;
}

}  // namespace infer::keras
