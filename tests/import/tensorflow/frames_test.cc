// TensorFlow 1's conditionals, loops and TensorArrays.

#include <gtest/gtest.h>

#include "tests/import/tensorflow/answers.h"
#include "tests/import/tensorflow/one_op.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

TfNode Entering(const std::string& name, const std::string& from, const std::string& frame) {
  return {name, "Enter", {from}, {{"frame_name", TextAttr(frame)}}};
}

// A variable of the loop `frame`, whose LoopCond has that name too. The condition reads
// `name`/merge, the body `name`, and what follows `name`/exit.
std::string LoopVariable(const std::string& frame, const std::string& name,
                         const std::string& first, const std::string& next) {
  return GraphProto({Entering(name + "/enter", first, frame),
                     {name + "/merge", "Merge", {name + "/enter", name + "/next"}},
                     {name + "/switch", "Switch", {name + "/merge", frame}},
                     {name, "Identity", {name + "/switch:1"}},
                     {name + "/next", "NextIteration", {next}},
                     {name + "/exit", "Exit", {name + "/switch"}}});
}

// A loop whose variable `frame`/i counts up to `limit`.
std::string CountingLoop(const std::string& frame, const std::string& limit) {
  return LoopVariable(frame, frame + "/i", frame + "/zero", frame + "/more") +
         GraphProto({Int32s(frame + "/zero", {}, {0}),
                     Int32s(frame + "/one", {}, {1}),
                     Entering(frame + "/limit", limit, frame),
                     {frame + "/less", "Less", {frame + "/i/merge", frame + "/limit"}},
                     {frame, "LoopCond", {frame + "/less"}},
                     {frame + "/more", "Add", {frame + "/i", frame + "/one"}}});
}

TEST(TfFrames, LoopsNestAndLeaveOutWhatIsNotAskedFor) {
  // The sum of j, over j < i < n.
  const std::string graph =
      GraphProto({Placeholder("n", {}, kTfInt32),
                  Int32s("nothing", {}, {0}),
                  {"added", "Add", {"inner_sum", "inner/i"}},
                  {"odd", "NoSuchOp", {"unused"}}}) +
      CountingLoop("outer", "n") + LoopVariable("outer", "sum", "nothing", "inner_sum/exit") +
      LoopVariable("outer", "unused", "nothing", "odd") + CountingLoop("inner", "outer/i") +
      LoopVariable("inner", "inner_sum", "sum", "added");
  const absl::StatusOr<Model> model =
      Model::FromBytes(graph, {.outputs = {"sum/exit", "outer/i/exit"}});
  EXPECT_TRUE(Gives(model, {I32({}, {5})}, {I32({}, {10}), I32({}, {5})}));
  EXPECT_TRUE(Gives(model, {I32({}, {0})}, {I32({}, {0}), I32({}, {0})}));
  EXPECT_ERROR(Model::FromBytes(graph, {.outputs = {"unused/exit"}}), "UNIMPLEMENTED", "NoSuchOp");
  EXPECT_ERROR(Model::FromBytes(graph, {.outputs = {"added"}}), "inside a loop");
}

TEST(TfFrames, ATensorArrayJoinsItemsOfDifferentLengths) {
  const TfAttrs ints = {{"dtype", TypeAttr(kTfInt32)}};
  const std::string graph =
      GraphProto({Placeholder("n", {}, kTfInt32),
                  Int32s("none", {}, {0}),
                  {"array",
                   "TensorArrayV3",
                   {"none"},
                   {{"dtype", TypeAttr(kTfInt32)}, {"dynamic_size", BoolAttr(true)}}},
                  Entering("handle", "array", "loop"),
                  {"item", "Range", {"loop/zero", "loop/i", "loop/one"}},
                  {"written", "TensorArrayWriteV3", {"handle", "loop/i", "item", "flow"}},
                  {"all", "TensorArrayConcatV3", {"array", "flow/exit"}, ints},
                  Int32s("third", {}, {2}),
                  {"read", "TensorArrayReadV3", {"array", "third", "flow/exit"}, ints}}) +
      CountingLoop("loop", "n") + LoopVariable("loop", "flow", "array:1", "written");
  EXPECT_TRUE(Gives(Model::FromBytes(graph, {.outputs = {"all", "all:1", "read"}}), {I32({}, {4})},
                    {I32({6}, {0, 0, 1, 0, 1, 2}), I64({4}, {0, 1, 2, 3}), I32({2}, {0, 1})}));
}

// `name` is `from` halved if that is even, and otherwise 3 times it plus 1.
std::string CollatzStep(const std::string& name, const std::string& from) {
  return GraphProto({{name + "/rest", "FloorMod", {from, "two"}},
                     {name + "/odd", "Equal", {name + "/rest", "one"}},
                     {name + "/switch", "Switch", {from, name + "/odd"}},
                     {name + "/half", "FloorDiv", {name + "/switch", "two"}},
                     {name + "/thrice", "Mul", {name + "/switch:1", "three"}},
                     {name + "/up", "Add", {name + "/thrice", "one"}},
                     {name, "Merge", {name + "/half", name + "/up"}}});
}

TEST(TfFrames, AnyNumberOfPredicatesMayComeFromTheData) {
  std::string graph = GraphProto({Placeholder("s0", {}, kTfInt32), Int32s("one", {}, {1}),
                                  Int32s("two", {}, {2}), Int32s("three", {}, {3})});
  for (int i = 1; i <= 40; ++i) graph += CollatzStep(Cat("s", i), Cat("s", i - 1));
  EXPECT_TRUE(Gives(Model::FromBytes(graph, {.outputs = {"s40", "s1:1"}}), {I32({}, {27})},
                    {I32({}, {445}), I32({}, {1})}));
}

TEST(TfFrames, AConstantThatOnlyWaitsForAnAssertionStaysInItsBranch) {
  TfNode chosen = Int32s("chosen", {}, {7});
  chosen.inputs = {"^checked"};
  const absl::StatusOr<Model> model =
      Model::FromBytes(GraphProto({Placeholder("x", {}, kTfInt32),
                                   Int32s("zero", {}, {0}),
                                   {"positive", "Greater", {"x", "zero"}},
                                   {"outer", "Switch", {"x", "positive"}},
                                   {"sound", "NoSuchOp", {"outer:1"}},
                                   {"inner", "Switch", {"sound", "sound"}},
                                   {"checked", "Merge", {"inner", "inner:1"}},
                                   chosen,
                                   {"y", "Merge", {"chosen", "outer"}}}),
                       {.outputs = {"y"}});
  EXPECT_TRUE(Gives(model, {I32({}, {3})}, {I32({}, {7})}));
  EXPECT_TRUE(Gives(model, {I32({}, {-3})}, {I32({}, {-3})}));
}

}  // namespace
}  // namespace infer::test
