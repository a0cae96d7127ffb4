#include "import/tfjs/graph_json.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"

namespace infer::tfjs {
namespace {

// 64-bit integers are written as strings, and so are infinities.
int64_t IntegerOf(const Json& value) {
  int64_t parsed = 0;
  return absl::SimpleAtoi(value.text(), &parsed) ? parsed : value.integer();
}

float RealOf(const Json& value) {
  float parsed = 0;
  return absl::SimpleAtof(value.text(), &parsed) ? parsed : static_cast<float>(value.number());
}

tf::DataType DataTypeOf(const Json& value) {
  return value.is_string() ? tf::DataTypeNamed(value.text()) : value.integer();
}

// Base64, or in early files a list of bytes.
std::string BytesOf(const Json& value) {
  std::string bytes;
  if (!absl::Base64Unescape(value.text(), &bytes)) bytes = value.text();
  for (const Json& byte : value.items()) bytes += static_cast<char>(byte.integer());
  return bytes;
}

tf::PartialShape PartialShapeOf(const Json& shape) {
  if (shape.is_null() || shape["unknownRank"].integer() != 0) return std::nullopt;
  Shape dims;
  for (const Json& dim : shape["dim"].items()) dims.push_back(IntegerOf(dim["size"]));
  return dims;
}

void AddAttrValue(tf::Attr& attr, const std::string& kind, const Json& value) {
  if (kind == "i" || kind == "b") attr.ints.push_back(IntegerOf(value));
  if (kind == "type") attr.ints.push_back(DataTypeOf(value));
  if (kind == "f") attr.reals.push_back(RealOf(value));
  if (kind == "s") attr.texts.push_back(BytesOf(value));
  if (kind == "func") attr.texts.push_back(value["name"].text());
  if (kind == "shape") attr.shapes.push_back(PartialShapeOf(value));
}

std::vector<tf::NodeDef> NodesOf(const Json& list, const Weights& weights) {
  std::vector<tf::NodeDef> nodes;
  for (const Json& entry : list.items()) {
    tf::NodeDef& node = nodes.emplace_back();
    node.name = entry["name"].text();
    node.op = entry["op"].text();
    for (const Json& input : entry["input"].items()) node.inputs.push_back(input.text());
    for (const Json& value : entry["attr"].items()) {
      tf::Attr& attr = node.attrs[value.key()];
      for (const Json& single : value.items()) AddAttrValue(attr, single.key(), single);
      for (const Json& several : value["list"].items()) {
        for (const Json& item : several.items()) AddAttrValue(attr, several.key(), item);
      }
    }
    const auto weight = weights.find(node.name);
    if (node.op == "Const" && weight != weights.end()) node.attrs["value"].tensor = weight->second;
  }
  return nodes;
}

std::vector<tf::Signature::Port> PortsOf(const Json& ports) {
  std::vector<tf::Signature::Port> list;
  for (const Json& port : ports.items()) {
    std::string key = port.key();
    if (key.ends_with(":0")) key.resize(key.size() - 2);
    list.push_back({key, port.has("name") ? port["name"].text() : port.key(),
                    DataTypeOf(port["dtype"]), PartialShapeOf(port["tensorShape"])});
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
      function.results.push_back(entry["ret"][output["name"].text()].text());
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
