#include "import/tfjs/graph_json.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "import/kit/name_list.h"

namespace infer::tfjs {
namespace {

using tf::AttrKind;

// Each of these gives nothing for a value of the wrong kind.

// 64-bit integers are written as strings, and so are infinities.
std::optional<int64_t> IntegerOf(const Json& value) {
  int64_t parsed = 0;
  if (absl::SimpleAtoi(value.text(), &parsed)) return parsed;
  const bool whole = value.is_number() && static_cast<double>(value.integer()) == value.number();
  return whole ? std::optional(value.integer()) : std::nullopt;
}

std::optional<float> RealOf(const Json& value) {
  float parsed = 0;
  if (absl::SimpleAtof(value.text(), &parsed)) return parsed;
  return value.is_number() ? std::optional(static_cast<float>(value.number())) : std::nullopt;
}

std::optional<tf::DataType> DataTypeOf(const Json& value) {
  return value.is_string() ? tf::DataTypeNamed(value.text()) : IntegerOf(value);
}

// Base64, or in early files a list of bytes.
std::optional<std::string> BytesOf(const Json& value) {
  if (!value.is_string() && !value.is_array()) return std::nullopt;
  std::string bytes;
  if (!absl::Base64Unescape(value.text(), &bytes)) bytes = value.text();
  for (const Json& byte : value.items()) {
    if (!byte.is_number()) return std::nullopt;
    bytes += static_cast<char>(byte.integer());
  }
  return bytes;
}

std::optional<tf::PartialShape> PartialShapeOf(const Json& shape) {
  if (!shape.is_object()) return std::nullopt;
  if (shape["unknownRank"].integer() != 0) return std::make_optional<tf::PartialShape>();
  Shape dims;
  for (const Json& dim : shape["dim"].items()) {
    const std::optional<int64_t> size =
        dim.is_object() && !dim.has("size") ? 0 : IntegerOf(dim["size"]);
    if (!size) return std::nullopt;
    dims.push_back(*size);
  }
  return std::make_optional<tf::PartialShape>(dims);
}

tf::Attrs AttrsOf(const Json& object);

void AddAttrValue(tf::Attr& attr, const std::string& key, const Json& value) {
  const auto add = [&]<typename T>(AttrKind kind, std::vector<T>& list, std::optional<T> item) {
    attr.Note(item ? kind : AttrKind::kMalformed);
    if (item) list.push_back(*std::move(item));
  };
  if (key == "i") {
    add(AttrKind::kInt, attr.ints, IntegerOf(value));
  } else if (key == "b" && value.is_bool()) {
    add(AttrKind::kBool, attr.ints, std::optional(value.integer()));
  } else if (key == "type") {
    add(AttrKind::kType, attr.ints, DataTypeOf(value));
  } else if (key == "f") {
    add(AttrKind::kReal, attr.reals, RealOf(value));
  } else if (key == "s") {
    add(AttrKind::kText, attr.texts, BytesOf(value));
  } else if (key == "shape") {
    add(AttrKind::kShape, attr.shapes, PartialShapeOf(value));
  } else if (key == "placeholder" && value.is_string()) {
    add(AttrKind::kPlaceholder, attr.texts, std::optional(value.text()));
  } else if (key == "func" && value["name"].is_string()) {
    add(AttrKind::kFunction, attr.texts, std::optional(value["name"].text()));
    attr.bindings.push_back(AttrsOf(value["attr"]));
  } else {
    // A tensor's values are in the manifest.
    attr.Note(key == "tensor" ? AttrKind::kTensor : AttrKind::kMalformed);
  }
}

tf::Attr AttrOf(const Json& value) {
  tf::Attr attr = {.is_list = value.has("list")};
  if (!value.is_object() || value.size() > 1) return {.kind = AttrKind::kMalformed};
  for (const Json& entry : (attr.is_list ? value["list"] : value).items()) {
    if (attr.is_list && !entry.is_array()) attr.Note(AttrKind::kMalformed);
    for (const Json& item : attr.is_list ? entry.items() : std::span(&entry, 1)) {
      AddAttrValue(attr, entry.key(), item);
    }
  }
  return attr;
}

tf::Attrs AttrsOf(const Json& object) {
  tf::Attrs attrs;
  for (const Json& value : object.items()) attrs[value.key()] = AttrOf(value);
  return attrs;
}

std::vector<tf::NodeDef> NodesOf(const Json& list, const Weights& weights) {
  std::vector<tf::NodeDef> nodes;
  for (const Json& entry : list.items()) {
    tf::NodeDef& node = nodes.emplace_back();
    node.name = entry["name"].text();
    node.op = entry["op"].text();
    for (const Json& input : entry["input"].items()) node.inputs.push_back(input.text());
    node.attrs = AttrsOf(entry["attr"]);
    // Another key stands among the attributes, where nothing reads it.
    for (const Json& part : entry.items()) {
      const bool known =
          part.key() == "attr"
              ? part.is_object() || part.is_null()
              : IsOneOf(part.key(), "name op input device experimentalDebugInfo experimentalType");
      if (!known) node.attrs[part.key()] = {.kind = AttrKind::kMalformed};
    }
    const auto weight = weights.find(node.name);
    if (node.op == "Const" && weight != weights.end()) {
      node.attrs["value"] = {.kind = AttrKind::kTensor, .tensor = weight->second};
    }
  }
  return nodes;
}

std::vector<tf::Signature::Port> PortsOf(const Json& ports) {
  std::vector<tf::Signature::Port> list;
  for (const Json& port : ports.items()) {
    std::string key = port.key();
    if (key.ends_with(":0")) key.resize(key.size() - 2);
    list.push_back({key, port.has("name") ? port["name"].text() : port.key(),
                    DataTypeOf(port["dtype"]).value_or(tf::kDtUnknown),
                    PartialShapeOf(port["tensorShape"]).value_or(tf::PartialShape())});
  }
  std::ranges::sort(list, {}, &tf::Signature::Port::key);
  return list;
}

}  // namespace

tf::GraphDef GraphFromJson(const Json& graph, const Weights& weights) {
  // The converter drops the version, and is newer than any that matters.
  tf::GraphDef result = {.main = {.nodes = NodesOf(graph["node"], weights)}, .version = INT32_MAX};
  for (const Json& entry : graph["library"]["function"].items()) {
    const Json& signature = entry["signature"];
    tf::Function& function = result.library[signature["name"].text()];
    function = {.nodes = NodesOf(entry["nodeDef"], weights)};
    for (const Json& argument : signature["inputArg"].items()) {
      function.arguments.push_back(argument["name"].text());
    }
    for (const Json& output : signature["outputArg"].items()) {
      function.result_names.push_back(output["name"].text());
      function.results.push_back(entry["ret"][output["name"].text()].text());
    }
    for (const Json& parameter : signature["attr"].items()) {
      const Json& usual = parameter["defaultValue"];
      function.parameters[parameter["name"].text()] = usual.is_null() ? tf::Attr() : AttrOf(usual);
    }
    for (const Json& effect : entry["controlRet"].items())
      function.effects.push_back(effect.text());
  }
  return result;
}

tf::Signature SignatureFromJson(const Json& signature) {
  return {"serving_default", PortsOf(signature["inputs"]), PortsOf(signature["outputs"])};
}

}  // namespace infer::tfjs
