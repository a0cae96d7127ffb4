#ifndef INFER_TESTS_SUPPORT_LAYER_MODEL_H_
#define INFER_TESTS_SUPPORT_LAYER_MODEL_H_

#include "infer/graph_builder.h"
#include "infer/model.h"
#include "tests/support/tensors.h"

namespace infer::test {

// A small network on "x", [batch, height, width, 3], with one layer of each kind that every back
// end has: conv, depthwise, max_pool, elu, average_pool and dense. Its output is "y".
inline absl::StatusOr<Model> MakeLayerModel(Random& random, const Shape& input) {
  constexpr auto kLast = GraphBuilder::Layout::kChannelsLast;
  GraphBuilder g;
  const auto weights = [&](const Shape& shape) { return g.Constant(random.Uniform(shape)); };
  const GraphBuilder::Sliding same = {.layout = kLast, .same_padding = true};
  GraphBuilder::Value x = g.Input("x", input);
  x = g.Relu(g.Conv(x, weights({3, 3, 3, 32}), weights({32}), same));
  x = g.Conv(x, weights({3, 3, 1, 32}), weights({32}), same, 32);
  x = g.Elu(g.MaxPool(x, {2, 2}, {.layout = kLast, .strides = {2, 2}}));
  x = g.AveragePool(x, {3, 3}, same);
  g.Output("y", g.Dense(x, weights({32, 19}), weights({19})));
  return g.Build();
}

}  // namespace infer::test

#endif  // INFER_TESTS_SUPPORT_LAYER_MODEL_H_
