#include "graph/graph.h"

#include "graph/control_flow.h"
#include "tests/support/op_text.h"
#include "tests/support/sketch.h"
#include "tests/support/status.h"

namespace infer::test {
namespace {

Graph SmallGraph() {
  Sketch s;
  const Expr x = s.Input("f32[?,2]");
  s.Input("i64[...]");
  const Expr three = s.Constant("f32[] 1") + 2;
  Transpose(x, {1, 0});
  return s.Finish({x * three - x}).value();
}

TEST(Builder, FoldsConstantsAndDropsUnusedNodesButNotInputs) {
  EXPECT_EQ(ToString(SmallGraph()),
            "graph(%0: f32[?,2], %1: i64[...])\n"
            "  %3: f32[?,2] = Binary{kind=Mul}(%0, f32[])\n"
            "  %4: f32[?,2] = Binary{kind=Sub}(%3, %0)\n"
            "  return %4\n");
}

TEST(Builder, ReportsTheFirstErrorUnderItsSourcesName) {
  Sketch s;
  const Expr x = s.Input("f32[2]");
  s.builder().SetSource("first");
  const Expr bad = x + s.Constant("f32[3] 0");
  s.builder().SetSource("second");
  EXPECT_ERROR(s.Finish({Reshape(bad, {7}) + x}), "first: ", "[2]", "[3]");
}

TEST(Verify, FindsEachKindOfDamage) {
  EXPECT_OK(Verify(SmallGraph()));
  const std::pair<void (*)(Graph&), const char*> cases[] = {
      {[](Graph& g) { std::swap(g.nodes[0], g.nodes[1]); }, "before it is computed"},
      {[](Graph& g) { g.nodes[1].outputs = g.nodes[0].outputs; }, "another source"},
      {[](Graph& g) { g.values.back().shape = {2, 2}; }, "do not follow"},
      {[](Graph& g) { g.nodes.pop_back(); }, "never computed"},
  };
  for (const auto& [damage, message] : cases) {
    Graph graph = SmallGraph();
    damage(graph);
    EXPECT_ERROR(Verify(graph), message);
  }
}

TEST(Join, KeepsWhatIsTrueOfBoth) {
  EXPECT_EQ(ToString(Join(ParseFact("f32[2,3]"), ParseFact("f32[2,4]"))), "f32[2,?]");
  EXPECT_EQ(ToString(Join(ParseFact("f32[2]"), ParseFact("f32[2,4]"))), "f32[...]");
}

}  // namespace
}  // namespace infer::test
