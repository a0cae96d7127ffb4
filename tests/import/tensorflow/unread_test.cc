#include <gtest/gtest.h>

#include "tests/import/tensorflow/answers.h"
#include "tests/import/tensorflow/one_op.h"
#include "tests/support/status.h"
#include "tests/support/temp_folder.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

Tensor Pair() { return F32({2}, {1, -2}); }

std::string Negation(const TfAttrs& attrs = {}) {
  return FunctionProto("f", {"a"}, {{"b", "Neg", {"a"}, attrs}}, {"b:y:0"});
}

TEST(TfUnread, AnAttributeOrOperandRefusesTheLoadByName) {
  const TfAttrs odd = {{"mode", IntAttr(1)}};
  EXPECT_ERROR((OneOp{"Relu", {Pair()}, odd}.Load()), "UNIMPLEMENTED", "Relu 'y'",
               "attribute 'mode'");
  EXPECT_ERROR((OneOp{"Relu", {Pair(), Pair()}}.Load()), "UNIMPLEMENTED", "operand 1");
  EXPECT_ERROR((OneOp{"Relu", {Pair()}, {{"_kernel", TextAttr("other")}}}.Load()), "'_kernel'");
  // What is inert for one op is not for another.
  EXPECT_ERROR((OneOp{"Relu", {Pair()}, {{"sorted", BoolAttr(true)}}}.Load()), "'sorted'");
  EXPECT_ERROR((OneOp{"IdentityN", {Pair()}, odd}.Load()), "'mode'");
  EXPECT_ERROR((OneOp{"f", {Pair()}, odd, Negation()}.Load()), "'mode'");
  EXPECT_ERROR((OneOp{"f", {Pair()}, {}, Negation(odd)}.Load()), "'y/b'", "'mode'");
  EXPECT_ERROR((OneOp{"Merge", {Pair()}, odd}.Load()), "'mode'");
  TfNode input = Placeholder("x", {2});
  input.attrs.insert(*odd.begin());
  EXPECT_ERROR(Model::FromBytes(GraphProto({input, {"y", "Neg", {"x"}}})), "Placeholder 'x'",
               "'mode'");
}

TEST(TfUnread, WhatCannotMatterAndWhatIsNotNeededLoad) {
  const TfAttrs notes = {
      {"T", TypeAttr(kTfFloat)}, {"_class", TextAttr("loc:@w")}, {"message", TextAttr("")}};
  EXPECT_TRUE((OneOp{
      "CheckNumerics", {Pair()}, notes, GraphProto({{"z", "Relu", {"x"}, {{"mode", IntAttr(1)}}}})}
                   .Gives({Pair()})));
}

TEST(TfUnread, AnAttributeOfTheWrongKindIsNamed) {
  EXPECT_ERROR((OneOp{"Pack", {Pair()}, {{"axis", TextAttr("1")}}}.Load()),
               "'axis' must be one integer");
  EXPECT_ERROR((OneOp{"Pack", {Pair()}, {{"axis", IntsAttr({1})}}}.Load()),
               "'axis' must be one integer");
  EXPECT_ERROR((OneOp{"LeakyRelu", {Pair()}, {{"alpha", IntAttr(1)}}}.Load()),
               "'alpha' must be one float");
  EXPECT_ERROR((OneOp{"Squeeze", {Pair()}, {{"squeeze_dims", IntAttr(0)}}}.Load()),
               "list of integers");
  EXPECT_ERROR((OneOp{"Unpack", {Pair()}}.Load()), "lacks the attribute 'num'");
  EXPECT_ERROR(
      (OneOp{"BiasAdd", {Pair(), Pair()}, {{"data_format", TextAttr("NCHW_VECT_C")}}}.Load()),
      "NCHW_VECT_C");
}

TEST(TfUnread, WhatRestatesTheOperandsMustAgreeWithThem) {
  EXPECT_ERROR((OneOp{"Neg", {Pair()}, {{"T", TypeAttr(kTfInt32)}}}.Load()), "'T' is i32");
  EXPECT_ERROR((OneOp{"Pow", {Pair(), I32({}, {2})}, {{"Tout", TypeAttr(kTfInt32)}}}.Load()),
               "'Tout' is i32");
  EXPECT_ERROR((OneOp{"AddN", {Pair()}, {{"N", IntAttr(2)}}}.Load()), "'N' is 2");
}

TEST(TfUnread, AFieldOfTheWrongWireTypeIsDamage) {
  EXPECT_ERROR((OneOp{"Pack", {Pair()}, {{"axis", Fixed32Field(3, 1)}}}.Load()), "the GraphDef",
               "wrong kind of value");
}

TEST(TfUnread, APlaceholderTakesTheCallsAttribute) {
  const std::string leaky =
      FunctionProto("f", {"a"}, {{"b", "LeakyRelu", {"a"}, {{"alpha", BytesField(9, "slope")}}}},
                    {"b:activations:0"});
  const std::string bound = BytesField(10, BytesField(1, "f") + MapField(2, "slope", RealAttr(3)));
  EXPECT_TRUE(
      (OneOp{"PartitionedCall", {Pair()}, {{"f", bound}}, leaky}.Gives({F32({2}, {1, -6})})));
  EXPECT_ERROR((OneOp{"PartitionedCall", {Pair()}, {{"f", FunctionAttr("f")}}, leaky}.Load()),
               "'alpha' stands for 'slope'");
}

class TfjsUnread : public testing::Test {
 protected:
  // x * w, with more for the product's node and for the weight's entry.
  absl::StatusOr<Model> Load(const std::string& node, const std::string& weight) const {
    folder_.Write("w.bin", BytesOf<float>({2, 3}));
    return Model::Load(folder_.Write("model.json", R"({"modelTopology": {"node": [
        {"name": "x", "op": "Placeholder", "attr": {"dtype": {"type": "DT_FLOAT"}}},
        {"name": "w", "op": "Const", "attr": {"dtype": {"type": "DT_FLOAT"}}},
        {"name": "y", "op": "MatMul", "input": ["x", "w"])" +
                                                       node + R"(}]},
      "weightsManifest": [{"paths": ["w.bin"], "weights": [{"name": "w", "dtype": "float32", )" +
                                                       weight + "}]}]}"));
  }

  const TempFolder folder_;
  const std::string row_ = R"("shape": [1, 2])";
};

TEST_F(TfjsUnread, AttributesAndManifestKeysAreNamed) {
  EXPECT_TRUE(Gives(Load(R"(, "device": "", "attr": {"transpose_b": {"b": true}})", row_),
                    {F32({1, 2}, {1, 10})}, {F32({1, 1}, {32})}));
  EXPECT_ERROR(Load(R"(, "attr": {"transpose_b": {"b": "true"}})", row_),
               "'transpose_b' must be one bool");
  EXPECT_ERROR(Load(R"(, "attr": {"scale": {"f": 2}})", row_), "attribute 'scale'");
  EXPECT_ERROR(Load(R"(, "attrs": {})", row_), "'attrs'");
  EXPECT_ERROR(Load("", row_ + R"(, "order": "F")"), "weight 'w'", "'order'");
  EXPECT_ERROR(Load("", R"("shape": [1]}, {"name": "w", "dtype": "float32", "shape": [1])"),
               "twice");
  EXPECT_ERROR(Load("", R"("shape": [1, "2"])"), "'shape' must be a list of integers");
}

}  // namespace
}  // namespace infer::test
