// Attributes at values that exporters seldom write.

#include <gtest/gtest.h>

#include <string_view>

#include "base/errors.h"
#include "tests/support/onnx_text.h"
#include "tests/support/status.h"

namespace infer::test {
namespace {

absl::Status RunAndCompare(std::string_view statements) {
  const OnnxText text(statements);
  INFER_ASSIGN_OR_RETURN(Session session, text.Start());
  return text.Check(session);
}

TEST(OnnxAttributes, AnEvenLrnWindowReachesFurtherForwards) {
  EXPECT_OK(
      RunAndCompare("in x f32[1,3,1,1] 1 2 3; y = LRN x size=2 alpha=2.0 beta=1.0 bias=1.0;"
                    "out y f32[1,3,1,1] 0.16666667 0.14285714 0.3"));
}

TEST(OnnxAttributes, GemmScalesABiasByBeta) {
  EXPECT_OK(
      RunAndCompare("in a f32[1,2] 1 2; const b f32[2,2] 1 0 0 1; const c f32[2] 10 20;"
                    "y = Gemm a b c beta=0.5; out y f32[1,2] 6 12"));
}

TEST(OnnxAttributes, EachActivationOfACellTakesTheNextAlpha) {
  EXPECT_OK(RunAndCompare(
      "in x f32[1,1,1] -4; const w f32[2,1,1] 1; const r f32[2,1,1] 0;"
      "y = RNN x w r hidden_size=1 direction=bidirectional activations=[LeakyRelu,LeakyRelu] "
      "activation_alpha=[0.5,0.25]; out y f32[1,2,1,1] -2 -1"));
}

}  // namespace
}  // namespace infer::test
