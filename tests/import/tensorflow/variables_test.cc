// Variables that a Run changes, and tables.

#include <gtest/gtest.h>

#include "infer/infer.h"
#include "tests/import/tensorflow/answers.h"
#include "tests/import/tensorflow/one_op.h"
#include "tests/support/allocation_counter.h"
#include "tests/support/status.h"
#include "tests/support/temp_folder.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

// A SavedModel with the input "x" [2], and a variable "w" that its init op sets to `saved`.
class ChangingVariables : public testing::Test {
 protected:
  absl::StatusOr<Model> Load(const std::string& nodes, const Strings& outputs = {"y"},
                             float saved = 1, const std::string& init = "^set",
                             const std::string& more = "") const {
    const std::string graph = GraphProto({Placeholder("x", {2}),
                                          {"w", "VarHandleOp", {}, Placeholder("", {2}).attrs},
                                          Floats("saved", {2}, {saved, 2}),
                                          {"set", "AssignVariableOp", {"w", "saved"}},
                                          {"init", "NoOp", {init}}});
    folder_.Write(
        "saved_model.pb",
        IntField(1, 1) +
            BytesField(2, BytesField(2, graph + nodes) +
                              MapField(4, "legacy_init_op", BytesField(1, BytesField(1, "init"))) +
                              more));
    return Model::Load(folder_.path(), {.outputs = outputs});
  }

  // w += x, and y is w before that.
  static std::string Adding() {
    return GraphProto({{"old", "ReadVariableOp", {"w"}},
                       {"add", "AssignAddVariableOp", {"w", "x"}},
                       {"y", "Identity", {"old", "^add"}}});
  }

  static std::vector<double> VariableOf(const Session& session) {
    return ValuesOf(session.Variable("w").value());
  }
  static std::vector<double> OutputOf(const Session& session) {
    return ValuesOf(session.OutputView(0).value());
  }

  const TempFolder folder_;
  const Tensor x_ = F32({2}, {10, 100});
};

TEST_F(ChangingVariables, BelongToTheSessionAndCostNoAllocation) {
  ASSERT_OK_AND_ASSIGN(const Model model, Load(Adding()));
  EXPECT_EQ(PortsOf(model), "x -> y");
  ASSERT_OK_AND_ASSIGN(Session session, Session::Create(model, {.realtime = true}));
  ASSERT_OK_AND_ASSIGN(const Session other, Session::Create(model));
  const AllocationCounter allocations;
  const bool ran = session.Feed(0, x_).ok() && session.Run().ok() && session.Run(2).ok();
  EXPECT_EQ(allocations.count(), 0);
  ASSERT_TRUE(ran);
  EXPECT_EQ(OutputOf(session), (std::vector<double>{21, 202}));
  EXPECT_EQ(VariableOf(session), (std::vector<double>{31, 302}));
  EXPECT_EQ(VariableOf(other), (std::vector<double>{1, 2}));
  session.ResetState();
  EXPECT_EQ(VariableOf(session), (std::vector<double>{1, 2}));

  EXPECT_ERROR(session.Feed("w", x_), "no input 'w'");
  EXPECT_ERROR(session.Unbind(2), "NOT_FOUND");
  EXPECT_ERROR(session.Variable("x"), "no variable 'x'", "'w'");
  EXPECT_ERROR(Batcher::Create(model), "changes the variable 'w'");
}

TEST_F(ChangingVariables, ReplaceKeepsOnlyThoseThatWereSavedAlike) {
  ASSERT_OK_AND_ASSIGN(Session session, Session::Create(*Load(Adding())));
  ASSERT_OK(session.Feed(0, x_));
  ASSERT_OK(session.Run());
  ASSERT_OK(session.Replace(*Load(Adding())));
  ASSERT_OK(session.Run());
  EXPECT_EQ(VariableOf(session), (std::vector<double>{21, 202}));
  ASSERT_OK(session.Replace(*Load(Adding(), {"y"}, 5)));
  ASSERT_OK(session.Run());
  EXPECT_EQ(VariableOf(session), (std::vector<double>{15, 102}));
  ASSERT_OK(session.Replace(*Load(GraphProto({{"y", "Neg", {"x"}}}))));
  ASSERT_OK(session.Run());
  EXPECT_EQ(OutputOf(session), (std::vector<double>{-10, -100}));
}

TEST_F(ChangingVariables, AFailedRunLeavesThemAsTheyWere) {
  const std::string lookup = GraphProto(
      {{"at", "Cast", {"x"}, {{"DstT", TypeAttr(kTfInt32)}}}, {"picked", "Gather", {"y", "at"}}});
  ASSERT_OK_AND_ASSIGN(Session session, Session::Create(*Load(Adding() + lookup, {"picked"})));
  ASSERT_OK(session.Feed(0, x_));
  EXPECT_ERROR(session.Run(), "10");
  EXPECT_EQ(VariableOf(session), (std::vector<double>{1, 2}));
}

TEST_F(ChangingVariables, ACallWaitsForItsControlInputsAndAnOpMayBeNamedForItsEffect) {
  const std::string graph =
      GraphProto({{"add", "AssignAddVariableOp", {"w", "x"}},
                  {"y", "StatefulPartitionedCall", {"w", "^add"}, {{"f", FunctionAttr("get")}}},
                  {"train", "NoOp", {"^add"}},
                  {"loss", "ReadVariableOp", {"w"}}}) +
      FunctionProto("get", {"v"}, {{"read", "ReadVariableOp", {"v"}}}, {"read:value:0"});
  EXPECT_TRUE(Gives(Load(graph), {x_}, {F32({2}, {11, 102})}));
  EXPECT_TRUE(
      Gives(Load(graph, {"train", "loss"}), {x_}, {*Tensor::Scalar(true), F32({2}, {1, 2})}));
}

TEST_F(ChangingVariables, ASnapshotOfAReferenceShowsTheWritesThatItsReaderWaitsFor) {
  const std::string graph = GraphProto({{"v", "VariableV2", {}, Placeholder("", {2}).attrs},
                                        {"set_v", "Assign", {"v", "saved"}},
                                        {"v/read", "Identity", {"v"}},
                                        {"before", "Neg", {"v/read"}},
                                        {"add", "AssignAdd", {"v", "x"}},
                                        {"after", "Neg", {"v/read", "^add"}}});
  EXPECT_TRUE(Gives(Load(graph, {"after", "before"}, 1, "^set_v"), {x_},
                    {F32({2}, {-11, -102}), F32({2}, {-1, -2})}));
}

TEST_F(ChangingVariables, AWriteInABranchThatAVariableChoosesIsFound) {
  // While w[0] is under 15, w += x, and afterwards the variable "late" gets x.
  const std::string graph =
      GraphProto({{"late", "VarHandleOp", {}, Placeholder("", {2}).attrs},
                  {"set_late", "AssignVariableOp", {"late", "saved", "^set"}},
                  {"old", "ReadVariableOp", {"w"}},
                  Int32s("zero", {}, {0}),
                  Floats("limit", {}, {15}),
                  {"first", "Gather", {"old", "zero"}},
                  {"early", "Less", {"first", "limit"}},
                  {"update",
                   "If",
                   {"early", "w", "late", "x"},
                   {{"then_branch", FunctionAttr("add")}, {"else_branch", FunctionAttr("put")}}},
                  {"y", "ReadVariableOp", {"late", "^update"}}}) +
      FunctionProto("add", {"a", "b", "x"}, {{"op", "AssignAddVariableOp", {"a", "x"}}}, {},
                    {"op"}) +
      FunctionProto("put", {"a", "b", "x"}, {{"op", "AssignVariableOp", {"b", "x"}}}, {}, {"op"});
  ASSERT_OK_AND_ASSIGN(const Model model, Load(graph, {"y"}, 1, "^set_late"));
  ASSERT_OK_AND_ASSIGN(Session session, Session::Create(model));
  ASSERT_OK(session.Feed(0, x_));
  ASSERT_OK(session.Run(2));
  EXPECT_EQ(OutputOf(session), (std::vector<double>{1, 2}));
  ASSERT_OK(session.Run(2));
  EXPECT_EQ(OutputOf(session), (std::vector<double>{10, 100}));
  EXPECT_EQ(VariableOf(session), (std::vector<double>{21, 202}));
}

TEST_F(ChangingVariables, ATableIsFilledFromAnAssetAndFromNoOtherFile) {
  const auto load = [&](const std::string& asset) {
    const std::string graph =
        GraphProto({{"table",
                     "HashTableV2",
                     {},
                     {{"key_dtype", TypeAttr(kTfString)}, {"value_dtype", TypeAttr(kTfInt64)}}},
                    Texts("path", {folder_ / "assets/words.txt"}),
                    {"fill",
                     "InitializeTableFromTextFileV2",
                     {"table", "path"},
                     {{"key_index", IntAttr(-2)}, {"value_index", IntAttr(-1)}}},
                    Placeholder("words", {-1}, kTfString),
                    ConstOf("unknown", I64({}, {-7})),
                    {"y", "LookupTableFindV2", {"table", "words", "unknown"}}});
    return Load(graph, {"y"}, 1, "^fill",
                asset.empty()
                    ? ""
                    : BytesField(6, BytesField(1, BytesField(1, "path:0")) + BytesField(2, asset)));
  };
  folder_.Write("assets/words.txt", "cat\r\nhot dog\r\nemu");
  EXPECT_TRUE(Gives(load("words.txt"), {StringTensor({3}, {"emu", "dog", "hot dog"})},
                    {I64({3}, {2, -7, 1})}));
  EXPECT_ERROR(load(""), "only the assets");
  EXPECT_ERROR(load("other.txt"), "assets/other.txt is missing");
  EXPECT_ERROR(load("../../words.txt"));
  folder_.Write("assets/words.txt", "cat\nemu\ncat\n");
  EXPECT_ERROR(load("words.txt"), "assets/words.txt", "repeats a key");
}

}  // namespace
}  // namespace infer::test
