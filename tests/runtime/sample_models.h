#ifndef INFER_TESTS_RUNTIME_SAMPLE_MODELS_H_
#define INFER_TESTS_RUNTIME_SAMPLE_MODELS_H_

#include <string_view>
#include <vector>

#include "infer/infer.h"
#include "tests/support/layer_model.h"
#include "tests/support/sketch.h"
#include "tests/support/status.h"

namespace infer::test {

using Floats = std::vector<float>;

// y = x + x.
inline Model Doubler(std::string_view fact) {
  Sketch s;
  const Expr x = s.Input(fact);
  return s.Build({x + x}).value();
}

// y = {10, 20, 30}[x], so any other index fails the Run.
inline Model Lookup(std::string_view indices = "i64[?,?]") {
  Sketch s;
  return s.Build({Gather(s.Constant("f32[3] 10 20 30"), s.Input(indices))}).value();
}

// y = x + 1, as many times as the largest value of x1. A large one makes it endless.
inline Model Counter() {
  Sketch s;
  const Expr x = s.Input("f32[?]");
  const Expr trips = Reduce(op::ReduceKind::kMax, s.Input("i64[?]"), {0}, false);
  return s.Build(Sketch::Loop(trips, {x}, [](const Exprs& v) { return Exprs{v[0] + 1}; })).value();
}
inline constexpr int64_t kEndless = int64_t{1} << 62;

// A network with steps large enough to share, and an input for it.
struct Network {
  Random random;
  Model model = MakeLayerModel(random, {kUnknownDim, 32, 32, 3}).value();
  Tensor x = random.Uniform({4, 32, 32, 3});
};

inline Session Start(const Model& model, const SessionOptions& options = {}) {
  return Session::Create(model, options).value();
}

inline Floats OutputOf(const Session& session, Port output = 0) {
  const absl::StatusOr<std::span<const float>> y = session.Output<float>(output);
  EXPECT_OK(y);
  return y.ok() ? Floats(y->begin(), y->end()) : Floats();
}

inline Shape OutputShapeOf(const Session& session, Port output = 0) {
  return session.OutputShape(output).value();
}

inline Floats Ran(Session& session, Port output = 0) {
  EXPECT_OK(session.Run());
  return OutputOf(session, output);
}

inline Floats RanOn(Session& session, const Tensor& x) {
  EXPECT_OK(session.Feed(0, x));
  return Ran(session);
}

}  // namespace infer::test

#endif  // INFER_TESTS_RUNTIME_SAMPLE_MODELS_H_
