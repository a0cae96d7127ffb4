#include <gtest/gtest.h>

#include "import/import.h"
#include "ops/convolution/convolution.h"
#include "plan/evaluate.h"
#include "tests/import/tensorflow/answers.h"
#include "tests/import/tensorflow/graph_writer.h"
#include "tests/support/status.h"
#include "tests/support/temp_folder.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

Tensor ImageRow(const std::vector<double>& values) { return F32({1, 1, values.size(), 1}, values); }
Tensor Truth(bool value) { return *Tensor::Scalar(value); }

TfAttrs RowWindow(const std::string& padding, int64_t stride) {
  return {{"padding", TextAttr(padding)}, {"strides", IntsAttr({1, 1, stride, 1})}};
}

TfAttrs RowPool(const std::string& padding, int64_t stride) {
  TfAttrs attrs = RowWindow(padding, stride);
  attrs["ksize"] = IntsAttr({1, 1, 3, 1});
  return attrs;
}

// Whether an op whose operands are x and then the constants gives y.
testing::AssertionResult OpGives(const std::string& op, const TfAttrs& attrs, const Tensor& x,
                                 TfNodes constants, const Tensor& y) {
  TfNode node = {"y", op, {"x"}, attrs};
  for (const TfNode& constant : constants) node.inputs.push_back(constant.name);
  // Nodes need not be in order.
  constants.insert(constants.begin(), {node, Placeholder("x", x.shape())});
  return Gives(Model::FromBytes(GraphProto(constants)), {x}, {y});
}

TEST(GraphDef, SamePaddingPutsTheOddElementAtTheEnd) {
  EXPECT_TRUE(OpGives("Conv2D", RowWindow("SAME", 2), ImageRow({1, 2, 3, 4}),
                      {Floats("w", {1, 3, 1, 1}, {1, 10, 100})}, ImageRow({321, 43})));
}

TEST(GraphDef, PoolsIgnoreThePadding) {
  const Tensor x = ImageRow({-1, -2, -3, -4});
  EXPECT_TRUE(OpGives("AvgPool", RowPool("SAME", 2), x, {}, ImageRow({-2, -3.5})));
  EXPECT_TRUE(OpGives("MaxPool", RowPool("SAME", 2), x, {}, ImageRow({-1, -3})));
}

TEST(GraphDef, LrnAlphaIsNotDividedByTheWindow) {
  EXPECT_TRUE(OpGives("LRN", {{"depth_radius", IntAttr(1)}, {"beta", RealAttr(1)}},
                      F32({1, 1, 1, 3}, {1, 2, 2}), {},
                      F32({1, 1, 1, 3}, {1.0 / 6, 0.2, 2.0 / 9})));
}

TEST(GraphDef, ABareNodeNameMeansItsFirstResult) {
  EXPECT_TRUE(OpGives("FusedBatchNorm", {{"is_training", IntField(5, 0)}, {"epsilon", RealAttr(0)}},
                      ImageRow({1, 5}),
                      {Floats("scale", {1}, {3}), Floats("offset", {1}, {10}),
                       Floats("mean", {1}, {1}), Floats("variance", {1}, {4})},
                      ImageRow({10, 16})));
}

TEST(GraphDef, DepthwiseResultsAreGroupedByInputChannel) {
  EXPECT_TRUE(OpGives("DepthwiseConv2dNative", RowWindow("VALID", 1), F32({1, 1, 1, 2}, {1, 10}),
                      {Floats("w", {1, 1, 2, 2}, {1, 2, 3, 4})},
                      F32({1, 1, 1, 4}, {1, 2, 30, 40})));
}

TEST(GraphDef, AShortListOfValuesRepeatsItsLast) {
  const Tensor x = F32({3}, {1, 1, 1});
  EXPECT_TRUE(OpGives("AddV2", {}, x, {Floats("c", {3}, {1, 5})}, F32({3}, {2, 6, 6})));
  EXPECT_TRUE(OpGives("AddV2", {}, x, {Floats("c", {3}, {})}, x));
}

TEST(GraphDef, StridedSliceFollowsItsMasks) {
  const auto gives = [](const Shape& begin, const Shape& steps, const TfAttrs& masks,
                        const Tensor& y) {
    const Shape size = {begin.size()};
    return OpGives("StridedSlice", masks, F32({2, 3}, {1, 2, 3, 4, 5, 6}),
                   {Int32s("b", size, begin), Int32s("e", size, {}), Int32s("s", size, steps)}, y);
  };
  // x[::-1, None, -1], and x[..., 1:].
  EXPECT_TRUE(gives({0, 0, -1}, {-1, 1, 1},
                    {{"begin_mask", IntAttr(1)},
                     {"end_mask", IntAttr(1)},
                     {"new_axis_mask", IntAttr(2)},
                     {"shrink_axis_mask", IntAttr(4)}},
                    F32({2, 1}, {6, 3})));
  EXPECT_TRUE(gives({0, 1}, {1, 1}, {{"ellipsis_mask", IntAttr(1)}, {"end_mask", IntAttr(2)}},
                    F32({2, 2}, {2, 3, 5, 6})));
}

TEST(GraphDef, ResizeHasThreeKindsOfCoordinates) {
  const std::tuple<std::string, std::string, std::vector<double>> cases[] = {
      {"ResizeBilinear", "neither", {0, 4.5, 9, 12}},
      {"ResizeBilinear", "align_corners", {0, 4, 8, 12}},
      {"ResizeBilinear", "half_pixel_centers", {0, 3.75, 8.25, 12}},
      {"ResizeNearestNeighbor", "neither", {0, 0, 6, 12}},
      {"ResizeNearestNeighbor", "align_corners", {0, 6, 6, 12, 12}},
      {"ResizeNearestNeighbor", "half_pixel_centers", {0, 6, 6, 12}},
  };
  for (const auto& [op, flag, y] : cases) {
    EXPECT_TRUE(OpGives(op,
                        {{flag == "neither" ? "align_corners" : flag, BoolAttr(flag != "neither")}},
                        ImageRow({0, 6, 12}), {Int32s("size", {2}, {1, y.size()})}, ImageRow(y)))
        << op << " " << flag;
  }
}

TEST(GraphDef, ASpaceToBatchPairBecomesOneDilatedConvolution) {
  const std::string bytes = GraphProto({
      Placeholder("x", {-1, 1, 5, 1}),
      Int32s("block", {2}, {1, 2}),
      Int32s("pads", {2, 2}, {0, 0, 0, 1}),
      Floats("w", {1, 2, 1, 1}, {1, 10}),
      {"split", "SpaceToBatchND", {"x", "block", "pads"}},
      {"conv", "Conv2D", {"split", "w"}, RowWindow("VALID", 1)},
      {"y", "BatchToSpaceND", {"conv", "block", "pads"}},
  });
  EXPECT_TRUE(
      Gives(Model::FromBytes(bytes), {ImageRow({1, 2, 3, 4, 5})}, {ImageRow({31, 42, 53})}));
  BuildContext context = FoldingContext();
  ASSERT_OK_AND_ASSIGN(const ImportedModel model,
                       ImportBytes(std::as_bytes(std::span(bytes)), {}, context));
  const auto* conv = model.graph.nodes.back().op.As<op::Conv>();
  ASSERT_NE(conv, nullptr) << ToString(model.graph);
  EXPECT_EQ(conv->window.dilations, (Ints{1, 2}));
}

// As FaceNet is: the input behind a queue, and a training branch that cannot run.
std::string QueuedGraph() {
  return GraphProto({
      {"queue", "FIFOQueueV2"},
      {"batch",
       "QueueDequeueV2",
       {"queue"},
       {{"component_types", BytesField(1, TypeAttr(kTfFloat))}}},
      {"input", "Identity", {"batch"}, {{"T", TypeAttr(kTfFloat)}}},
      Placeholder("train", {}, kTfBool),
      {"switch", "Switch", {"input", "train"}},
      {"pivot", "Identity", {"switch:1"}},
      {"noise", "RandomGamma", {"^pivot"}},
      {"negated", "Neg", {"switch"}},
      {"merge", "Merge", {"noise", "negated"}},
      {"y", "Square", {"merge"}},
  });
}

TEST(GraphDef, IsPrunedBeforeItsOpsAreJudged) {
  const auto model = Model::FromBytes(QueuedGraph(), {.inputs = {"input:0"},
                                                      .outputs = {"y", "negated:0"},
                                                      .constants = {{"train", Truth(false)}}});
  EXPECT_EQ(PortsOf(model), "input:0 -> y negated:0");
  EXPECT_TRUE(Gives(model, {F32({2}, {2, -3})}, {F32({2}, {4, 9}), F32({2}, {-2, 3})}));
}

TEST(GraphDef, AFedPredicateFailsOnlyTheRunsThatTakeTheUnsupportedBranch) {
  const auto model = Model::FromBytes(QueuedGraph(), {.inputs = {"input"}});
  EXPECT_TRUE(Gives(model, {F32({1}, {3}), Truth(false)}, {F32({1}, {9})}));
  const std::string refusal = Gives(model, {F32({1}, {3}), Truth(true)}, {}).message();
  EXPECT_NE(refusal.find("RandomGamma"), std::string::npos) << refusal;
}

TEST(GraphDef, WhatACustomGradientPassesOnIsNoOutput) {
  const std::string bytes = GraphProto({Placeholder("x", {1}),
                                        {"a", "Neg", {"x"}},
                                        {"both", "IdentityN", {"a", "x"}},
                                        {"y", "Neg", {"both"}}});
  EXPECT_EQ(PortsOf(Model::FromBytes(bytes)), "x -> y");
}

TEST(GraphDef, WrongOptionsAreNamed) {
  const auto load = [](const LoadOptions& options) {
    return Model::FromBytes(QueuedGraph(), options);
  };
  EXPECT_ERROR(load({}), "UNIMPLEMENTED", "QueueDequeueV2", "inputs instead: 'batch'");
  EXPECT_ERROR(load({.outputs = {"z"}}), "NOT_FOUND", "'z'", "'y'");
  EXPECT_ERROR(load({.inputs = {"input", "input:0"}}), "named twice");
  EXPECT_ERROR(load({.constants = {{"train", F32({}, {0})}}}), "'train' is bool");
  EXPECT_ERROR(
      load({.inputs = {"input"}, .outputs = {"negated"}, .constants = {{"train", Truth(true)}}}),
      "branch that is not taken");
}

TEST(GraphDef, ARefusalNamesTheTensorsToFeedInstead) {
  const TfAttrs reals = {{"T", TypeAttr(kTfFloat)}};
  const TempFolder folder;
  const std::string path =
      folder.Write("graph.pb", GraphProto({
                                   Placeholder("gif", {}, kTfString),
                                   {"pixels", "DecodeGif", {"gif"}},
                                   {"image", "Cast", {"pixels"}, {{"DstT", TypeAttr(kTfFloat)}}},
                                   Floats("w", {2, 2}, {0, 1, 1, 0}),
                                   {"scores", "MatMul", {"image", "w"}, reals},
                                   Int32s("axis", {}, {1}),
                                   {"best", "ArgMax", {"scores", "axis"}, reals},
                               }));
  EXPECT_ERROR(Model::Load(path), "UNIMPLEMENTED", "DecodeGif",
               "inputs instead: 'pixels'; or 'image'");
  EXPECT_TRUE(Gives(Model::Load(path, {.inputs = {"image"}, .outputs = {"best"}}),
                    {F32({1, 2}, {5, 3})}, {I64({1}, {1})}));
  ASSERT_OK_AND_ASSIGN(const ModelSummary summary, Model::Summarize(path));
  EXPECT_EQ(OpsOf(summary), "ArgMax Cast Const*2 !DecodeGif MatMul");
}

TEST(GraphDef, FunctionsAreInlinedAndLoopsRun) {
  const std::string bytes =
      GraphProto({Placeholder("x", {}),
                  {"y",
                   "While",
                   {"x"},
                   {{"cond", FunctionAttr("small")}, {"body", FunctionAttr("step")}}}}) +
      FunctionProto("small", {"a"},
                    {Floats("limit", {}, {100}), {"less", "Less", {"a", "limit:output:0"}}},
                    {"less:z:0"}) +
      FunctionProto("step", {"a"},
                    {{"call", "PartitionedCall", {"a"}, {{"f", FunctionAttr("square")}}}},
                    {"call:output:0"}) +
      FunctionProto("square", {"b"}, {{"product", "Mul", {"b", "b"}}}, {"product:z:0"});
  EXPECT_TRUE(Gives(Model::FromBytes(bytes), {F32({}, {2})}, {F32({}, {256})}));
}

TEST(GraphDef, WhatCannotRunIsRefusedWithItsCause) {
  const std::pair<TfNodes, std::string> cases[] = {
      {{{"y", "EagerPyFunc", {"x"}}}, "A PyFunc calls Python code"},
      {{{"v", "VariableV2"}, {"y", "Add", {"x", "v"}}}, "not frozen"},
      {{{"y", "AssignAdd", {"x", "x"}}}, "is no variable"},
      {{{"y", "Add", {"x", "z"}}}, "its input 'z' is not in the graph"},
      {{{"y", "Add", {"x"}}}, "Add 'y': it has only 1 inputs"},
      {{{"a", "Neg", {"x"}}, {"y", "Neg", {"a:2"}}}, "'a:2' does not exist"},
      {{{"x", "Neg", {"x"}}}, "two nodes are named 'x'"},
      {{{"a", "Neg", {"a"}}, {"y", "Neg", {"a"}}}, "depends on itself"},
      {{Floats("c", {1}, {1, 2}), {"y", "Add", {"x", "c"}}}, "has 2 values"},
      {{Floats("c", {1 << 20, 1 << 20}, {}), {"y", "Add", {"x", "c"}}}, "max_memory_bytes"},
      {{{"y", "PartitionedCall", {"x"}, {{"f", FunctionAttr("gone")}}}},
       "'gone' is not in the file"},
      {{{"y", "MaxPool", {"x"}, RowPool("FULL", 1)}}, "the padding cannot be 'FULL'"},
  };
  for (const auto& [nodes, cause] : cases) {
    EXPECT_ERROR(Model::FromBytes(GraphProto({Placeholder("x", {1})}) + GraphProto(nodes),
                                  {.outputs = {"y"}}),
                 cause);
  }
  const std::string endless = FunctionProto("f", {"a"}, {{"b", "f", {"a"}}}, {"b:out0:0"});
  EXPECT_ERROR(Model::FromBytes(GraphProto({Placeholder("x", {1}), {"y", "f", {"x"}}}) + endless),
               "max_nesting");
  EXPECT_ERROR(Model::FromBytes(QueuedGraph().substr(0, 50)), "INVALID_ARGUMENT", "cut short");
}

}  // namespace
}  // namespace infer::test
