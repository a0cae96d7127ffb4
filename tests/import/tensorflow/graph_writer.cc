#include "tests/import/tensorflow/graph_writer.h"

#include <bit>
#include <protozero/pbf_writer.hpp>

namespace infer::test {
namespace {

TfNode ConstNode(const std::string& name, int type, const Shape& shape, const std::string& values) {
  const std::string tensor = IntField(1, type) + BytesField(2, ShapeProto(shape)) + values;
  return {name, "Const", {}, {{"dtype", TypeAttr(type)}, {"value", BytesField(8, tensor)}}};
}

std::string FloatField(int number, float value) {
  return Fixed32Field(number, std::bit_cast<uint32_t>(value));
}

std::string NodeFields(int number, const TfNodes& nodes) {
  std::string all;
  for (const TfNode& node : nodes) {
    std::string bytes = BytesField(1, node.name) + BytesField(2, node.op);
    for (const std::string& input : node.inputs) bytes += BytesField(3, input);
    for (const auto& [key, value] : node.attrs) bytes += MapField(5, key, value);
    all += BytesField(number, bytes);
  }
  return all;
}

}  // namespace

std::string VarintOf(uint64_t value) {
  std::string bytes;
  protozero::add_varint_to_buffer(&bytes, value);
  return bytes;
}

std::string IntField(int number, int64_t value) { return VarintOf(number << 3) + VarintOf(value); }

std::string Fixed32Field(int number, uint32_t value) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_fixed32(number, value);
  return bytes;
}

std::string BytesField(int number, const std::string& bytes) {
  return VarintOf(number << 3 | 2) + VarintOf(bytes.size()) + bytes;
}

std::string MapField(int number, const std::string& key, const std::string& value) {
  return BytesField(number, BytesField(1, key) + BytesField(2, value));
}

std::string ShapeProto(const Shape& shape) {
  std::string bytes;
  for (const int64_t dim : shape) bytes += BytesField(2, IntField(1, dim));
  return bytes;
}

std::string BoolAttr(bool value) { return IntField(5, value ? 1 : 0); }
std::string IntAttr(int64_t value) { return IntField(3, value); }
std::string RealAttr(float value) { return FloatField(4, value); }
std::string TextAttr(const std::string& text) { return BytesField(2, text); }
std::string TypeAttr(int type) { return IntField(6, type); }
std::string FunctionAttr(const std::string& name) { return BytesField(10, BytesField(1, name)); }

std::string IntsAttr(const Shape& values) {
  std::string packed;
  for (const int64_t value : values) packed += VarintOf(value);
  return BytesField(1, BytesField(3, packed));
}

TfNode Placeholder(const std::string& name, const Shape& shape, int type) {
  return {name,
          "Placeholder",
          {},
          {{"dtype", TypeAttr(type)}, {"shape", BytesField(7, ShapeProto(shape))}}};
}

TfNode Floats(const std::string& name, const Shape& shape, const std::vector<float>& values) {
  std::string fields;
  for (const float value : values) fields += FloatField(5, value);
  return ConstNode(name, kTfFloat, shape, fields);
}

TfNode Int32s(const std::string& name, const Shape& shape, const Shape& values) {
  std::string fields;
  for (const int64_t value : values) fields += IntField(7, value);
  return ConstNode(name, kTfInt32, shape, fields);
}

TfNode Texts(const std::string& name, const Strings& values) {
  std::string fields;
  for (const std::string& value : values) fields += BytesField(8, value);
  return ConstNode(name, kTfString, {values.size()}, fields);
}

std::string GraphProto(const TfNodes& nodes) { return NodeFields(1, nodes); }

std::string FunctionProto(const std::string& name, const Strings& arguments, const TfNodes& nodes,
                          const Strings& results, const Strings& effects) {
  std::string signature = BytesField(1, name);
  std::string body = NodeFields(3, nodes);
  for (const std::string& argument : arguments) signature += BytesField(2, BytesField(1, argument));
  for (size_t i = 0; i < results.size(); ++i) {
    signature += BytesField(3, BytesField(1, "out" + std::to_string(i)));
    body += MapField(4, "out" + std::to_string(i), results[i]);
  }
  for (const std::string& effect : effects) body += MapField(6, effect, effect);
  return BytesField(2, BytesField(1, BytesField(1, signature) + body));
}

}  // namespace infer::test
