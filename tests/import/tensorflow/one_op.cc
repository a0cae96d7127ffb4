#include "tests/import/tensorflow/one_op.h"

#include "base/errors.h"
#include "import/tensorflow/graph_def.h"
#include "tests/import/tensorflow/answers.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

int TfTypeOf(const Tensor& value) {
  int type = 1;
  while (tf::TypeName(type) != NameOf(value.type())) ++type;
  return type;
}

}  // namespace

Tensor I32(const Shape& shape, const std::vector<double>& values) {
  return MakeTensor(ElementType::kI32, shape, values);
}

TfNode ConstOf(const std::string& name, const Tensor& value) {
  const std::string content(static_cast<const char*>(value.data()), value.bytes());
  const std::string tensor = IntField(1, TfTypeOf(value)) +
                             BytesField(2, ShapeProto(value.shape())) + BytesField(4, content);
  return {
      name, "Const", {}, {{"dtype", TypeAttr(TfTypeOf(value))}, {"value", BytesField(8, tensor)}}};
}

TfNode InputFor(const std::string& name, const Tensor& value) {
  return Placeholder(name, Shape::Filled(value.shape().size(), kUnknownDim), TfTypeOf(value));
}

absl::StatusOr<Model> OneOp::Load(size_t outputs) const {
  TfNodes nodes = {{"y", op, {"x"}, attrs}, InputFor("x", operands[0])};
  for (size_t i = 1; i < operands.size(); ++i) {
    nodes.push_back(ConstOf(Cat("c", i), operands[i]));
    nodes[0].inputs.push_back(nodes.back().name);
  }
  LoadOptions options = {.inputs = {"x"}};
  for (size_t i = 0; i < outputs; ++i) options.outputs.push_back(Cat("y:", i));
  return Model::FromBytes(GraphProto(nodes) + functions + BytesField(4, IntField(1, 100)), options);
}

testing::AssertionResult OneOp::Gives(const std::vector<Tensor>& outputs) const {
  return test::Gives(Load(outputs.size()), {operands[0]}, outputs) << " for " << op;
}

}  // namespace infer::test
