// The functions between a Functional model's layers, as each version of Keras saves them.

#include <gtest/gtest.h>

#include <cmath>

#include "absl/strings/str_cat.h"
#include "tests/import/keras/model_writer.h"
#include "tests/import/tensorflow/answers.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

using enum ElementType;

// A model from "x", of [batch, 3], to the one entry named "y".
absl::StatusOr<Model> LoadEntry(const std::string& version, const std::string& dtype,
                                const std::string& entry) {
  return LoadKeras(
      version, {"Functional", "model",
                absl::StrCat("'layers': [", KerasInput("x", "3", dtype).Json(), ", ", entry,
                             "], 'input_layers': [['x', 0, 0]], 'output_layers': [['y', 0, 0]]")});
}

// `arguments` follow x.
absl::StatusOr<Model> LoadOp(const std::string& op, const std::string& options,
                             const std::string& arguments = "",
                             const std::string& dtype = "float32",
                             const std::string& version = kKeras3) {
  return LoadEntry(version, dtype,
                   absl::StrCat("{'module': 'keras.src.ops', 'class_name': '", op,
                                "', 'config': {'name': 'y'", options.empty() ? "" : ", ", options,
                                "}, 'inbound_nodes': [{'kwargs': {}, 'args': [{'class_name': "
                                "'__keras_tensor__', 'config': {'keras_history': ['x', 0, 0]}}",
                                arguments.empty() ? "" : ", ", arguments, "]}]}"));
}

absl::StatusOr<Model> LoadCall(const std::string& function, const std::string& node,
                               const std::string& dtype = "float32") {
  return LoadEntry(
      kKeras2, dtype,
      absl::StrCat(
          "{'class_name': 'TFOpLambda', 'config': {'name': 'y', 'dtype': 'float32', 'function': '",
          function, "'}, 'inbound_nodes': [", node, "]}"));
}

absl::StatusOr<Model> LoadFunction(const std::string& function, const std::string& keywords,
                                   const std::string& dtype = "float32") {
  return LoadCall(function, "['x', 0, 0, {" + keywords + "}]", dtype);
}

absl::StatusOr<Model> LoadNode(const std::string& op, const std::string& attributes,
                               const std::string& constants) {
  return LoadEntry(
      kKeras2, "float32",
      absl::StrCat("{'class_name': 'TensorFlowOpLayer', 'name': 'y', 'config': {'name': 'n', "
                   "'dtype': 'float32', 'node_def': {'op': '",
                   op, "', 'attr': {'T': {'type': 'DT_FLOAT'}", attributes, "}}, 'constants': {",
                   constants, "}}, 'inbound_nodes': [[['x', 0, 0, {}]]]}"));
}

testing::AssertionResult Maps(const absl::StatusOr<Model>& model, const Tensor& expected) {
  return Gives(model, {F32({2, 3}, {-2, 1, 8, 4, 0.5, -1})}, {expected});
}

testing::AssertionResult MapsBytes(const absl::StatusOr<Model>& model, const Tensor& expected) {
  return Gives(model, {MakeTensor(kU8, {1, 3}, {0, 100, 255})}, {expected});
}

TEST(KerasOps, APythonNumberKeepsItsKindAndYieldsItsWidth) {
  EXPECT_TRUE(MapsBytes(LoadOp("Subtract", "", "128.0", "uint8"), F32({1, 3}, {-128, -28, 127})));
  EXPECT_TRUE(
      MapsBytes(LoadOp("Subtract", "", "128", "uint8"), MakeTensor(kU8, {1, 3}, {128, 228, 127})));
  EXPECT_TRUE(MapsBytes(LoadOp("TrueDivide", "", "2", "uint8"), F32({1, 3}, {0, 50, 127.5})));
  EXPECT_TRUE(Gives(LoadOp("Multiply", "", "0.5", "float16"), {MakeTensor(kF16, {1, 3}, {1, 2, 3})},
                    {MakeTensor(kF16, {1, 3}, {0.5, 1, 1.5})}));
  // To a comparison or a remainder it is an i32.
  EXPECT_TRUE(MapsBytes(LoadOp("Less", "", "300", "uint8"), MakeTensor(kBool, {1, 3}, {1, 1, 1})));
  EXPECT_TRUE(MapsBytes(LoadOp("Mod", "", "-7", "uint8"), MakeTensor(kI32, {1, 3}, {0, -5, -4})));
}

TEST(KerasOps, AnArrayKeepsItsType) {
  const auto array = [](const std::string& dtype) {
    return "{'class_name': '__numpy__', 'config': {'value': [-1, 2, 3], 'dtype': '" + dtype + "'}}";
  };
  EXPECT_TRUE(MapsBytes(LoadOp("Add", "", array("int8"), "uint8"),
                        MakeTensor(kI16, {1, 3}, {-1, 102, 258})));
  EXPECT_TRUE(MapsBytes(LoadOp("Add", "", array("float64"), "uint8"),
                        MakeTensor(kF64, {1, 3}, {-1, 102, 258})));
  EXPECT_TRUE(MapsBytes(LoadOp("Add", "", "[-1, 2, 3]", "uint8"),
                        MakeTensor(kI32, {1, 3}, {-1, 102, 258})));
}

TEST(KerasOps, IntegersWidenOrBecomeReals) {
  EXPECT_TRUE(MapsBytes(LoadOp("Sum", "'axis': [1]", "", "uint8"), MakeTensor(kU32, {1}, {355})));
  EXPECT_TRUE(MapsBytes(LoadOp("Mean", "'axis': null", "", "uint8"), F32({}, {355.0 / 3})));
  const Tensor squares = I64({1, 3}, {0, 4, 9});
  EXPECT_TRUE(Gives(LoadOp("Sqrt", "", "", "int64"), {squares}, {F32({1, 3}, {0, 2, 3})}));
  EXPECT_TRUE(Gives(LoadOp("Sqrt", "", "", "int64", "3.16.0"), {squares},
                    {MakeTensor(kF64, {1, 3}, {0, 2, 3})}));
  EXPECT_TRUE(Gives(LoadFunction("math.truediv", "'y': 2", "int64"), {squares},
                    {MakeTensor(kF64, {1, 3}, {0, 2, 4.5})}));
}

TEST(KerasOps, SomeFunctionsHaveRulesOfTheirOwn) {
  EXPECT_TRUE(Gives(LoadFunction("math.divide_no_nan", "'y': [2, 0, 2]", "int64"),
                    {I64({1, 3}, {1, 4, 9})}, {MakeTensor(kF64, {1, 3}, {0.5, 0, 4.5})}));
  EXPECT_TRUE(Gives(LoadFunction("sequence_mask", "'dtype': 'float32'"),
                    {F32({1, 3}, {0.5, 1.5, 0})}, {F32({1, 3, 2}, {1, 0, 1, 1, 0, 0})}));
  EXPECT_ERROR(LoadOp("LayerNorm", "'axis': -1", "", "int32"), "a norm of i32");
}

TEST(KerasOps, AxesMayBeSeveralNoneOrAll) {
  EXPECT_TRUE(Maps(LoadOp("Sum", "'axis': []"), F32({2, 3}, {-2, 1, 8, 4, 0.5, -1})));
  EXPECT_TRUE(Maps(
      LoadOp("Sum",
             "'axis': {'class_name': '__tuple__', 'config': {'value': [0, -1]}}, 'keepdims': true"),
      F32({1, 1}, {10.5})));
  EXPECT_TRUE(Maps(LoadOp("Max", "'axis': [1], 'initial': 5"), F32({2}, {8, 5})));
  EXPECT_TRUE(Maps(LoadOp("Argmin", "'axis': null"), MakeTensor(kI32, {}, {0})));
  EXPECT_TRUE(Maps(LoadFunction("math.argmin", ""), I64({3}, {0, 1, 1})));
  EXPECT_TRUE(Maps(LoadOp("Cumsum", "'axis': null"), F32({6}, {-2, -1, 7, 11, 11.5, 10.5})));
  EXPECT_TRUE(Gives(LoadOp("Softmax", "'axis': null"), {F32({2, 3}, {0, 0, 0, 0, 0, std::log(5)})},
                    {F32({2, 3}, {0.1, 0.1, 0.1, 0.1, 0.1, 0.5})}));
}

TEST(KerasOps, ReductionsKeepTensorFlowsCornerCases) {
  EXPECT_TRUE(Gives(LoadOp("Min", "'axis': 1, 'initial': -1", "", "bool"),
                    {MakeTensor(kBool, {1, 3}, {0, 1, 0})}, {MakeTensor(kBool, {1}, {1})}));
  EXPECT_TRUE(
      Gives(LoadOp("Moments", "'axes': []"), {F32({1, 3}, {1, 2, 3})}, {F32({3}, {1, 2, 3})}));
  EXPECT_ERROR(LoadOp("Moments", "'axes': [1], 'synchronized': true", "", "int16"),
               "synchronized moments of integers");
}

TEST(KerasOps, ActivationsTakeTheirArguments) {
  EXPECT_TRUE(Maps(LoadOp("ReLU", "'negative_slope': 0.0, 'max_value': 6.0, 'threshold': 0.0"),
                   F32({2, 3}, {0, 1, 6, 4, 0.5, 0})));
  EXPECT_TRUE(Maps(LoadOp("ReLU", "'negative_slope': 0.5, 'max_value': 5, 'threshold': 1.0"),
                   F32({2, 3}, {-1.5, 0, 5, 4, -0.25, -1})));
  EXPECT_TRUE(
      Maps(LoadOp("SoftShrink", "'threshold': 1.5"), F32({2, 3}, {-0.5, 0, 6.5, 2.5, 0, 0})));
  EXPECT_TRUE(Gives(LoadFunction("nn.silu", "'beta': 0"), {F32({1, 3}, {2, 4, -6})},
                    {F32({1, 3}, {1, 2, -3})}));
}

TEST(KerasOps, SparsemaxFollowsTheVersion) {
  const Tensor x = F32({1, 3}, {1, 0.5, -2});
  EXPECT_TRUE(Gives(LoadOp("Sparsemax", "'axis': -1"), {x}, {F32({1, 3}, {0.25, 0, 0})}));
  EXPECT_TRUE(Gives(LoadOp("Sparsemax", "'axis': -1", "", "float32", "3.16.0"), {x},
                    {F32({1, 3}, {0.75, 0.25, 0})}));
}

TEST(KerasOps, IndicesCountAsInPython) {
  const auto slice = [](const std::string& start, const std::string& step) {
    return "[{'class_name': '__ellipsis__', 'config': {}}, {'class_name': '__slice__', 'config': "
           "{'start': " +
           start + ", 'stop': null, 'step': " + step + "}}]";
  };
  EXPECT_TRUE(Maps(LoadOp("GetItem", "", slice("9", "-2")), F32({2, 2}, {8, -2, -1, 4})));
  EXPECT_TRUE(Maps(LoadOp("GetItem", "", slice("-9", "-1")), F32({2, 0}, {})));
  EXPECT_TRUE(Maps(LoadOp("Take", "'axis': null", "[-1, 2]"), F32({2}, {-1, 8})));
  EXPECT_TRUE(Maps(LoadOp("Roll", "'shift': -4, 'axis': 1"), F32({2, 3}, {1, 8, -2, 0.5, -1, 4})));
  EXPECT_TRUE(Maps(LoadOp("Rearrange", "", "'a b -> (b a)'"), F32({6}, {-2, 4, 1, 0.5, 8, -1})));
}

TEST(KerasOps, SortSelectAndMultiply) {
  EXPECT_TRUE(Maps(LoadOp("Median", "'axis': [1]"), F32({2}, {1, 0.5})));
  EXPECT_TRUE(Maps(LoadOp("Tensordot", "'axes': [[1], [0]]", "[1, 2, 3]"), F32({2}, {24, 2})));
  EXPECT_TRUE(
      Maps(LoadOp("SegmentMax", "'num_segments': 1", "[-1, 0]"), F32({1, 3}, {4, 0.5, -1})));
  EXPECT_TRUE(Gives(LoadOp("Unique", "'sorted': false"), {F32({2, 3}, {3, 1, 3, 2, 1, 1})},
                    {F32({3}, {3, 1, 2})}));
}

TEST(KerasOps, Keras2KeepsTheStructureOfTheFirstArgument) {
  EXPECT_TRUE(Maps(LoadCall("math.reduce_sum", "[['x', 0, 0, {'axis': 0}]]"),
                   F32({2, 3}, {-2, 1, 8, 4, 0.5, -1})));
  EXPECT_TRUE(Maps(LoadCall("math.subtract", "['_CONSTANT_VALUE', -1, 1, {'y': ['x', 0, 0]}]"),
                   F32({2, 3}, {3, 0, -7, -3, 0.5, 2})));
  EXPECT_TRUE(Maps(LoadCall("concat",
                            "[['x', 0, 0, {'axis': 1}], [[['_CONSTANT_VALUE', -1, 7.0, {}]], "
                            "[['_CONSTANT_VALUE', -1, 9.0, {}]]]]"),
                   F32({2, 4}, {-2, 1, 8, 7, 4, 0.5, -1, 9})));
}

TEST(KerasOps, ANodeOfAGraphHasConstantsAndAttributes) {
  EXPECT_TRUE(Maps(LoadNode("Sub", "", "'0': 1.0"), F32({2, 3}, {3, 0, -7, -3, 0.5, 2})));
  EXPECT_TRUE(
      Maps(LoadNode("Sum", ", 'keep_dims': {'b': true}", "'1': [0]"), F32({1, 3}, {2, 1.5, 7})));
  EXPECT_TRUE(Maps(
      LoadNode("StridedSlice",
               ", 'begin_mask': {'i': '1'}, 'end_mask': {'i': '1'}, 'shrink_axis_mask': {'i': '2'}",
               "'1': [0, -1], '2': [0, 0], '3': [1, 1]"),
      F32({2}, {8, -1})));
  EXPECT_ERROR(LoadNode("Sum", ", 'weighted': {'b': true}", "'1': 0"), "UNIMPLEMENTED", "weighted");
}

TEST(KerasOps, WhatIsNotUnderstoodIsRefused) {
  EXPECT_ERROR(LoadOp("Sum", "'axis': [0], 'where': [true]"), "UNIMPLEMENTED", "where");
  EXPECT_ERROR(LoadOp("Sum", "'axis': 'last'"), "axis");
  EXPECT_ERROR(LoadOp("GetItem", "", "['first']"), "no number");
  EXPECT_ERROR(LoadOp("Sum", "'axis': 2"), "has no axis 2");
  EXPECT_ERROR(LoadOp("Moveaxis", "'source': [0, 0], 'destination': [0, 1]"), "cannot move");
  EXPECT_ERROR(LoadFunction("strings.split", ""), "unsupported layers", "strings.split");
  EXPECT_ERROR(LoadFunction("math.add", ""), "lacks an operand");
}

}  // namespace
}  // namespace infer::test
