#ifndef INFER_TESTS_PLAN_RANDOM_OPEN_GRAPH_H_
#define INFER_TESTS_PLAN_RANDOM_OPEN_GRAPH_H_

#include "graph/graph.h"
#include "tests/support/tensors.h"

namespace infer::test {

// An f32 graph of x [?, ?, 8] and x1 [?, ?, 8] that finds its shapes as exporters do, by arithmetic
// on those of its values. Many sizes do not suit it.
absl::StatusOr<Graph> MakeRandomOpenGraph(Random& random);

}  // namespace infer::test

#endif  // INFER_TESTS_PLAN_RANDOM_OPEN_GRAPH_H_
