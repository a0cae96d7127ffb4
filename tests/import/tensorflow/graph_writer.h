#ifndef INFER_TESTS_IMPORT_TENSORFLOW_GRAPH_WRITER_H_
#define INFER_TESTS_IMPORT_TENSORFLOW_GRAPH_WRITER_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "infer/tensor.h"

// TensorFlow's protobuf messages. Encoded fields are joined with +.

namespace infer::test {

std::string VarintOf(uint64_t value);
std::string IntField(int number, int64_t value);
std::string Fixed32Field(int number, uint32_t value);
std::string BytesField(int number, const std::string& bytes);
std::string MapField(int number, const std::string& key, const std::string& value);

inline constexpr int kTfFloat = 1;
inline constexpr int kTfInt32 = 3;
inline constexpr int kTfInt8 = 6;
inline constexpr int kTfString = 7;
inline constexpr int kTfInt64 = 9;
inline constexpr int kTfBool = 10;
inline constexpr int kTfVariant = 21;

std::string ShapeProto(const Shape& shape);

std::string BoolAttr(bool value);
std::string IntAttr(int64_t value);
std::string IntsAttr(const Shape& values);
std::string RealAttr(float value);
std::string TextAttr(const std::string& text);
std::string TypeAttr(int type);
std::string FunctionAttr(const std::string& name);

using Strings = std::vector<std::string>;

using TfAttrs = std::map<std::string, std::string>;

struct TfNode {
  std::string name;
  std::string op;
  Strings inputs;
  TfAttrs attrs;
};
using TfNodes = std::vector<TfNode>;

TfNode Placeholder(const std::string& name, const Shape& shape, int type = kTfFloat);
TfNode Floats(const std::string& name, const Shape& shape, const std::vector<float>& values);
TfNode Int32s(const std::string& name, const Shape& shape, const Shape& values);
TfNode Texts(const std::string& name, const Strings& values);

// A part of a GraphDef.
std::string GraphProto(const TfNodes& nodes);
std::string FunctionProto(const std::string& name, const Strings& arguments, const TfNodes& nodes,
                          const Strings& results, const Strings& effects = {});

}  // namespace infer::test

#endif  // INFER_TESTS_IMPORT_TENSORFLOW_GRAPH_WRITER_H_
