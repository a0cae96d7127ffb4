// Functions that exporters spell out become one op again, and near misses do not.

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "passes/pipeline.h"
#include "plan/evaluate.h"
#include "runtime/model_data.h"
#include "tests/support/onnx_text.h"
#include "tests/support/status.h"

namespace infer::test {
namespace {

// Runs the model, checks its answers and counts the nodes that are left.
absl::StatusOr<size_t> NodesLeft(const std::string& model) {
  const OnnxText text(R"(opset 13; const half f32[] 0.5; const one f32[] 1; const two f32[] 2;
    const three f32[] 3; const root2 f32[] 1.4142135; const by_root2 f32[] 0.70710677;
    const k f32[] 0.044715; const slope f32[] 0.7978846; const gamma f32[2] 2 4;
    const beta f32[2] 1; const last i64[1] -1; const column i64[2] -1 1; const lowest f32[] -inf;)" +
                      model);
  INFER_ASSIGN_OR_RETURN(Session session, text.Start());
  INFER_RETURN_IF_ERROR(text.Check(session));
  const std::vector<Fact> inputs = {Fact::Of(ElementType::kF32, text.inputs[0].shape())};
  const Graph& loaded = ModelData::Of(session.model()).program.stages.at(0).graph;
  INFER_ASSIGN_OR_RETURN(const Graph graph,
                         OptimizeAtPrepare(loaded, inputs, true, FoldingContext()));
  return graph.nodes.size();
}

void ExpectFused(const std::string& ports, std::initializer_list<std::string> spellings) {
  for (const std::string& spelling : spellings) {
    ASSERT_OK_AND_ASSIGN(const size_t nodes, NodesLeft(ports + spelling));
    EXPECT_EQ(nodes, 1) << spelling;
  }
}

TEST(Fusions, Gelu) {
  ExpectFused("in x f32[2] 1 -1; out y f32[2] 0.8413447 -0.1586553;",
              {"a = Div x root2; b = Erf a; c = Add b one; d = Mul x c; y = Mul d half",
               "h = Mul half x; a = Mul x by_root2; b = Erf a; c = Add one b; y = Mul h c",
               "a = Div x root2; b = Erf a; c = Add b one; d = Mul half c; y = Mul x d",
               R"(h = Mul half x; n = Neg x; a = Mul n by_root2; b = Erf a; c = Sub one b;
                  y = Mul h c)"});
  const std::string end = "t = Tanh u; v = Add t one; h = Mul x half; y = Mul h v";
  ExpectFused("in x f32[2] 1 -1; out y f32[2] 0.841192 -0.158808;",
              {"a = Pow x three; b = Mul a k; c = Add x b; u = Mul c slope;" + end,
               "a = Mul x k; b = Mul a x; c = Add one b; d = Mul x slope; u = Mul d c;" + end});
}

TEST(Fusions, LayerNorm) {
  const std::string start = R"(in x f32[1,2] 1 3; out y f32[1,2] 0 3; m = ReduceMean x axes=[-1];
    d = Sub x m; q = Pow d two; v = ReduceMean q axes=[1]; e = Add v three; s = Sqrt e;)";
  const std::string keras = "r = Reciprocal s; f = Mul r gamma; a = Mul x f;";
  ExpectFused(start, {"n = Div d s; a = Mul n gamma; y = Add a beta",
                      "again = Sub x m; n = Div again s; a = Mul gamma n; y = Add beta a",
                      keras + "b = Mul m f; c = Sub beta b; y = Add a c",
                      keras + "n = Neg m; b = Mul n f; c = Add b beta; y = Add a c"});
  ExpectFused("in x f32[1,2] 1 -1; out y f32[1,2] 1 -2;",
              {R"(c = Cast x to=1; q = Pow c two; v = ReduceMean q axes=[-1]; e = Add v three;
                  s = Sqrt e; r = Div one s; n = Mul c r; y = Mul gamma n)"});
}

TEST(Fusions, Softmax) {
  const std::string start =
      "in x f32[1,2] 0 1.0986123; m = ReduceMax x axes=[1]; d = Sub x m; e = Exp d;"
      "s = ReduceSum e last;";
  ExpectFused(start, {"y = Div e s; out y f32[1,2] 0.25 0.75",
                      "l = Log s; y = Sub d l; out y f32[1,2] -1.3862944 -0.2876821"});
  // As JAX writes it.
  ExpectFused("in x f32[1,2] 0 1.0986123; out y f32[1,2] 0.25 0.75;",
              {R"(all = Shape x; a = ReduceMax x axes=[1] keepdims=0; b = Max lowest a;
                  c = Reshape b column; m = Expand c all; d = Sub x m; e = Exp d;
                  f = ReduceSum e last keepdims=0; g = Reshape f column; s = Expand g all;
                  y = Div e s)"});
}

TEST(Fusions, NearMissesKeepTheirMeaning) {
  for (const char* model : {
           R"(in x f32[1] 2; a = Div x two; b = Erf a; c = Add b one; d = Mul x c; y = Mul d half;
              out y f32[1] 1.8427008)",
           R"(in x f32[2,2] 1 5 3 5; m = ReduceMean x axes=[0]; d = Sub x m; q = Mul d d;
              v = ReduceMean q axes=[0]; e = Add v three; s = Sqrt e; y = Div d s;
              out y f32[2,2] -0.5 0 0.5 0)",
           R"(in x f32[1,2] 0 9; m = ReduceMax x axes=[0]; d = Sub x m; e = Exp d;
              s = ReduceSum e last; y = Div e s; out y f32[1,2] 0.5)",
       }) {
    ASSERT_OK_AND_ASSIGN(const size_t nodes, NodesLeft(model));
    EXPECT_GT(nodes, 1) << model;
  }
}

}  // namespace
}  // namespace infer::test
