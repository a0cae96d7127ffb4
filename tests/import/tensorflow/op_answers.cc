#include "tests/import/tensorflow/op_answers.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <gtest/gtest.h>

#include "base/errors.h"
#include "infer/model.h"
#include "tests/import/tensorflow/answers.h"
#include "tests/import/tensorflow/one_op.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

TfNode OperandNode(const std::string& name, const Tensor& value) {
  if (value.type() != ElementType::kString) return ConstOf(name, value);
  std::string tensor = IntField(1, kTfString) + BytesField(2, ShapeProto(value.shape()));
  for (const std::string_view text : value.values<std::string_view>())
    tensor += BytesField(8, std::string(text));
  return {name, "Const", {}, {{"dtype", TypeAttr(kTfString)}, {"value", BytesField(8, tensor)}}};
}

absl::StatusOr<Model> ModelFor(const OpAnswer& answer) {
  TfNodes nodes = {{"y", answer.op, {"x"}, answer.attrs}, InputFor("x", answer.operands[0])};
  for (size_t i = 1; i < answer.operands.size(); ++i) {
    nodes.push_back(OperandNode(Cat("c", i), answer.operands[i]));
    nodes[0].inputs.push_back(nodes.back().name);
  }
  LoadOptions options = {.inputs = {"x"}, .outputs = {"y"}};
  for (size_t i = 1; i < answer.results.size(); ++i) options.outputs.push_back(Cat("y:", i));
  return Model::FromBytes(GraphProto(nodes) + BytesField(4, IntField(1, 100)), options);
}

}  // namespace

void ExpectAnswers(const std::vector<OpAnswer>& answers) {
  for (const OpAnswer& answer : answers) {
    SCOPED_TRACE(Cat(answer.op, ", number ", &answer - answers.data()));
    const absl::StatusOr<Model> model = ModelFor(answer);
    const testing::AssertionResult given = Gives(model, {answer.operands[0]}, answer.results);
    if (absl::StrContains(given.message(), "; install ")) continue;
    EXPECT_TRUE(IsOk(model));
    EXPECT_EQ(static_cast<bool>(given), !answer.results.empty()) << given.message();
  }
}

Tensor OneText(const std::string& text) { return StringTensor({}, {text}); }
Tensor TextList(const Strings& texts) { return StringTensor({texts.size()}, texts); }
Tensor FromHex(const std::string& digits) { return OneText(absl::HexStringToBytes(digits)); }

std::string TextsAttr(const Strings& texts) {
  std::string list;
  for (const std::string& text : texts) list += BytesField(2, text);
  return BytesField(1, list);
}

std::string TypesAttr(const std::vector<int>& types) {
  std::string list;
  for (const int type : types) list += IntField(6, type);
  return BytesField(1, list);
}

std::string ShapesAttr(const std::vector<Shape>& shapes) {
  std::string list;
  for (const Shape& shape : shapes) list += BytesField(7, ShapeProto(shape));
  return BytesField(1, list);
}

}  // namespace infer::test
