#ifndef INFER_TESTS_PASSES_RANDOM_GRAPH_H_
#define INFER_TESTS_PASSES_RANDOM_GRAPH_H_

#include <vector>

#include "graph/graph.h"
#include "tests/support/tensors.h"

namespace infer::test {

enum class GraphFamily : uint8_t {
  kImage,      // Blocks of convolutional networks, in either layout.
  kDense,      // Chains of dense layers, on one row or on thousands.
  kAttention,  // Transformer blocks, spelled out as exporters do.
  kTangle,     // Views, joins and broadcasts that reuse each other's results.
};

// An f32 graph with static shapes. Its values stay near 1 and its ops are continuous, so rounding
// errors stay small.
absl::StatusOr<Graph> MakeRandomGraph(GraphFamily family, Random& random);

}  // namespace infer::test

#endif  // INFER_TESTS_PASSES_RANDOM_GRAPH_H_
