// What files hold beside plain tensors: growing sequences, labels and metadata.
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tests/support/onnx_text.h"
#include "tests/support/status.h"

namespace infer::test {
namespace {

// A loop of `n` trips whose body makes `next` of the sequence `s`, and then `rest` of the last one,
// `all`.
absl::Status CheckList(const std::string& body, const std::string& rest) {
  const OnnxText text(R"(in n i64[] 3; in x f32[2,4] 1..; const go bool[] 1; const zero i64[1] 0;
    const one i64[1] 1; none = SequenceEmpty; all = Loop n go none body={ in i i64[]; in c bool[]; in s;
      at = Unsqueeze i zero; end = Add at one; )" +
                      body + "out c; out next; };" + rest);
  absl::StatusOr<Session> session = text.Start();
  return session.ok() ? text.Check(*session) : session.status();
}

TEST(OnnxLists, GrowInALoopAndAreStacked) {
  const std::string columns = "item = Gather x i axis=1; next = SequenceInsert s item;";
  EXPECT_OK(CheckList(columns,
                      "y = ConcatFromSequence all axis=0 new_axis=1; out y f32[3,2] 1 5 2 6 3 7"));
  EXPECT_OK(CheckList(columns,
                      "y = ConcatFromSequence all axis=-1 new_axis=1; out y f32[2,3] 1 2 3 5 6 7"));
  EXPECT_OK(CheckList(columns, "y = SequenceLength all; out y i64[] 3"));
  EXPECT_OK(CheckList(columns, "const p i64[] -3; y = SequenceAt all p; out y f32[2] 1 5"));
  EXPECT_ERROR(CheckList(columns, "y = SequenceAt all n; out y"), "INVALID_ARGUMENT",
               "out of range");
}

TEST(OnnxLists, HoldItemsOfSeveralSizes) {
  const std::string longer = "item = Slice x zero end one; next = SequenceInsert s item;";
  EXPECT_OK(CheckList(longer,
                      "y = ConcatFromSequence all axis=1; out y f32[2,6] 1 1 2 1 2 3 5 5 6 5 6 7"));
  EXPECT_OK(CheckList(longer,
                      "const p i64[] 1; fewer = SequenceErase all p; y = ConcatFromSequence fewer "
                      "axis=1; out y f32[2,4] 1 1 2 3 5 5 6 7"));
  EXPECT_ERROR(CheckList(longer, "y = ConcatFromSequence all axis=0; out y"), "INVALID_ARGUMENT",
               "ConcatFromSequence");
  EXPECT_OK(
      CheckList("item = Slice x zero end one; const p i64[] 0; next = SequenceInsert s item p;",
                "y = ConcatFromSequence all axis=1; out y f32[2,6] 1 2 3 1 2 1 5 6 7 5 6 5"));
}

TEST(OnnxLists, GrowInOneBranchOnly) {
  EXPECT_OK(CheckList(R"(skip = Equal at one; next = If skip then_branch={ t = Identity s; out t; }
      else_branch={ item = Gather x i axis=1; e = SequenceInsert s item; out e; };)",
                      "y = ConcatFromSequence all axis=0; out y f32[4] 1 5 3 7"));
}

TEST(OnnxLists, ComeFromSplittingAnOpenAxis) {
  const OnnxText text(
      R"(in x f32[2,3] 1..; in shape i64[2] 2 3; const p i64[] -1; z = Reshape x shape;
    all = SplitToSequence z axis=1 keepdims=0; y = SequenceAt all p; out y f32[2] 3 6)");
  ASSERT_OK_AND_ASSIGN(Session session, text.Start());
  EXPECT_OK(text.Check(session));
}

TEST(OnnxImport, RefusesFusionsThatDoNotSplit) {
  const std::string attention =
      "in x f32[1,2,8]; const b f32[24] 1; y = com.microsoft.Attention x w b num_heads=2";
  EXPECT_ERROR(OnnxText("const w f32[8,24] 1;" + attention + " do_rotary=1; out y").Start(),
               "UNIMPLEMENTED", "do_rotary");
  EXPECT_ERROR(OnnxText("const w f32[8,25] 1;" + attention + "; out y").Start(), "INVALID_ARGUMENT",
               "Attention");
  EXPECT_ERROR(OnnxText("in x f32[1,2,7]; y = com.microsoft.BiasSplitGelu x x; out y").Start(),
               "INVALID_ARGUMENT", "BiasSplitGelu");
}

TEST(OnnxImport, AZipMapIsATensorWithLabels) {
  const OnnxText text(
      "in x f32[1,2] 0.25 0.75; y = ai.onnx.ml.ZipMap x classlabels_int64s=[7,-1]; out y f32[1,2] "
      "0.25 0.75");
  ASSERT_OK_AND_ASSIGN(Session session, text.Start());
  EXPECT_OK(text.Check(session));
  EXPECT_EQ(Model::FromBytes(text.bytes)->outputs()[0].labels,
            (std::vector<std::string>{"7", "-1"}));
}

TEST(OnnxImport, KeepsTheFilesMetadata) {
  OnnxText text("in x f32[1] 1; y = Neg x; out y");
  text.bytes +=
      "\22\4tool\32\3"
      "1.2\162\14\12\5vocab\22\3a\nb";  // A producer, its version and a property.
  ASSERT_OK_AND_ASSIGN(const Model model, Model::FromBytes(text.bytes));
  EXPECT_EQ(model.metadata().producer, "tool");
  EXPECT_EQ(model.metadata().producer_version, "1.2");
  EXPECT_EQ(model.metadata().properties.at("vocab"), "a\nb");
}

TEST(OnnxImport, NamesAFileLaidOutForOneMachine) {
  EXPECT_ERROR(OnnxText("in x f32[1,8,1,1]; y = com.microsoft.nchwc.ReorderInput x; out y").Start(),
               "UNIMPLEMENTED", "one machine");
}

TEST(OnnxImport, AnExportedAtan2IsZeroAtTheOrigin) {
  const OnnxText text(
      R"(in a f32[3] 0 1 -1; in b f32[3] 0 -1 1; const zero f32[] 0; const pi f32[] 3.14159265;
    r = Div a b; t = Atan r; up = Add t pi; down = Sub t pi; above = Greater a zero; left = Less b zero;
    turned = Where above up down; y = Where left turned t; out y f32[3] 0 2.3561945 -0.7853982)");
  ASSERT_OK_AND_ASSIGN(Session session, text.Start());
  EXPECT_OK(text.Check(session));
}

}  // namespace
}  // namespace infer::test
