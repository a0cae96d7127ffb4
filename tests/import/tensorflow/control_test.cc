#include <gtest/gtest.h>

#include "tests/import/tensorflow/answers.h"
#include "tests/import/tensorflow/one_op.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

// Functions without arguments: "f0" gives 0, "f1" gives 1, and so on.
std::string Counters() {
  std::string functions;
  for (const int i : {0, 1, 2}) {
    functions += FunctionProto(Cat("f", i), {}, {Int32s("n", {}, {i})}, {"n:output:0"});
  }
  return functions;
}

TEST(TfControl, APredicateThatIsNoScalarIsTrueUnlessItIsEmpty) {
  const TfAttrs branches = {{"then_branch", FunctionAttr("f1")},
                            {"else_branch", FunctionAttr("f0")}};
  const std::pair<Tensor, double> cases[] = {{I32({}, {0}), 0},
                                             {F32({}, {0.5}), 1},
                                             {I32({1}, {0}), 1},
                                             {I32({2}, {0, 0}), 1},
                                             {I32({0}, {}), 0}};
  for (const auto& [predicate, taken] : cases) {
    EXPECT_TRUE((OneOp{"If", {predicate}, branches, Counters()}.Gives({I32({}, {taken})})));
  }
}

TEST(TfControl, ACaseOutOfRangeTakesTheLastBranch) {
  std::string list;
  for (const std::string name : {"f0", "f1", "f2"}) list += BytesField(9, BytesField(1, name));
  for (const auto& [index, taken] : {std::pair(0.0, 0.0), {1, 1}, {2, 2}, {3, 2}, {-1, 2}}) {
    EXPECT_TRUE(
        (OneOp{"Case", {I32({}, {index})}, {{"branches", BytesField(1, list)}}, Counters()}.Gives(
            {I32({}, {taken})})));
  }
}

TEST(TfControl, ALegacyCallsResultsGoByName) {
  const std::string functions =
      FunctionProto("pair", {"a"}, {{"b", "Neg", {"a"}}}, {"a", "b:y:0"}) +
      FunctionProto("second", {"a"}, {{"call", "pair", {"a"}}}, {"call:out1:0"});
  EXPECT_TRUE((OneOp{"second", {F32({1}, {2})}, {}, functions}.Gives({F32({1}, {-2})})));
}

TEST(TfControl, ABranchThatWritesAVariableIsRefusedThoughItsResultIsNotRead) {
  const auto load = [](bool taken) {
    return Model::FromBytes(
        GraphProto(
            {Placeholder("x", {1}),
             ConstOf("flag", *Tensor::Scalar(taken)),
             {"update",
              "If",
              {"flag", "x"},
              {{"then_branch", FunctionAttr("write")}, {"else_branch", FunctionAttr("keep")}}},
             {"y", "Neg", {"x", "^update"}}}) +
        FunctionProto("write", {"v"}, {{"set", "AssignAddVariableOp", {"v", "v"}}}, {}, {"set"}) +
        FunctionProto("keep", {"v"}, {}, {}));
  };
  EXPECT_ERROR(load(true), "UNIMPLEMENTED", "is no variable");
  EXPECT_TRUE(Gives(load(false), {F32({1}, {2})}, {F32({1}, {-2})}));
}

TEST(TfControl, ALoopThatCannotEndIsRefused) {
  const TfAttrs loop = {{"cond", FunctionAttr("f")}, {"body", FunctionAttr("f")}};
  EXPECT_ERROR(Model::FromBytes(GraphProto({Placeholder("x", {1}), {"y", "While", {"x"}, loop}}) +
                                FunctionProto("f", {"a"}, {{"b", "Neg", {"a"}}}, {"b:y:0"})),
               "always true");
}

TEST(TfControl, AFunctionThatCallsItsOwnLoopMeetsTheLimit) {
  const TfAttrs loop = {{"cond", FunctionAttr("f")}, {"body", FunctionAttr("f")}};
  const std::string endless =
      FunctionProto("f", {"a"}, {{"b", "While", {"a"}, loop}}, {"b:output:0"});
  EXPECT_ERROR((OneOp{"While", {F32({}, {1})}, loop, endless}.Load()), "max_nesting");
}

// A list of three with x first and then `second`, which `reader` reads.
testing::AssertionResult ListGives(const Tensor& x, const Tensor& second, const TfNode& reader,
                                   const Tensor& y) {
  const TfNodes nodes = {
      Placeholder("x", x.shape()),
      ConstOf("second", second),
      Int32s("open", {}, {-1}),
      Int32s("0", {}, {0}),
      Int32s("1", {}, {1}),
      Int32s("3", {}, {3}),
      {"new", "TensorListReserve", {"open", "3"}, {{"element_dtype", TypeAttr(kTfFloat)}}},
      {"half", "TensorListSetItem", {"new", "0", "x"}},
      {"list", "TensorListSetItem", {"half", "1", "second"}},
      reader};
  return Gives(Model::FromBytes(GraphProto(nodes), {.outputs = {"y"}}), {x}, {y});
}

TEST(TfLists, ItemsKeepTheirOwnShapes) {
  const Tensor one = F32({1}, {7});
  const TfNode stack = {"y", "TensorListStack", {"list", "open"}};
  EXPECT_TRUE(
      ListGives(one, F32({3}, {1, 2, 3}), {"y", "TensorListGetItem", {"list", "0", "open"}}, one));
  EXPECT_TRUE(ListGives(one, F32({1}, {8}), stack, F32({3, 1}, {7, 8, 0})));
  const std::string refusal = ListGives(one, F32({3}, {1, 2, 3}), stack, one).message();
  EXPECT_NE(refusal.find("items differ in shape"), std::string::npos) << refusal;
}

TEST(TfLists, GrowAndShrinkAtTheirEnd) {
  const auto model = Model::FromBytes(
      GraphProto(
          {Placeholder("x", {-1}),
           Int32s("open", {}, {-1}),
           Int32s("2", {}, {2}),
           {"minus", "Neg", {"x"}},
           {"new", "EmptyTensorList", {"open", "open"}, {{"element_dtype", TypeAttr(kTfFloat)}}},
           {"one", "TensorListPushBack", {"new", "x"}},
           {"two", "TensorListPushBack", {"one", "minus"}},
           {"pop", "TensorListPopBack", {"two", "open"}},
           {"longer", "TensorListResize", {"pop", "2"}},
           {"y", "TensorListStack", {"longer", "open"}}}),
      {.outputs = {"pop:1", "y"}});
  EXPECT_TRUE(Gives(model, {F32({1}, {3})}, {F32({1}, {-3}), F32({2, 1}, {3, 0})}));
}

TEST(TfLists, ANewListLearnsItsItemsRankFromItsLoop) {
  const std::string types =
      BytesField(1, TypeAttr(kTfInt32) + TypeAttr(kTfVariant) + TypeAttr(kTfFloat));
  const auto model = Model::FromBytes(
      GraphProto(
          {Placeholder("x", {-1}),
           Int32s("open", {}, {-1}),
           Int32s("0", {}, {0}),
           {"new", "TensorListReserve", {"open", "0"}, {{"element_dtype", TypeAttr(kTfFloat)}}},
           {"loop",
            "While",
            {"0", "new", "x"},
            {{"T", types}, {"cond", FunctionAttr("more")}, {"body", FunctionAttr("step")}}},
           {"y", "TensorListStack", {"loop:1", "open"}}}) +
      FunctionProto("more", {"i", "list", "x"},
                    {Int32s("n", {}, {2}), {"b", "Less", {"i", "n:output:0"}}}, {"b:z:0"}) +
      FunctionProto("step", {"i", "list", "x"},
                    {Int32s("one", {}, {1}),
                     {"next", "Add", {"i", "one:output:0"}},
                     {"twice", "Add", {"x", "x"}},
                     {"set",
                      "TensorListSetItem",
                      {"list", "i", "x"},
                      {{"resize_if_index_out_of_bounds", BoolAttr(true)}}}},
                    {"next:z:0", "set:output_handle:0", "twice:z:0"}));
  ASSERT_OK(model);
  EXPECT_EQ(model->outputs()[0].shape.value_or(Shape()).rank(), 2);
  EXPECT_TRUE(Gives(model, {F32({2}, {1, 3})}, {F32({2, 2}, {1, 3, 2, 6})}));
}

}  // namespace
}  // namespace infer::test
