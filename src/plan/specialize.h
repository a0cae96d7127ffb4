#ifndef INFER_SRC_PLAN_SPECIALIZE_H_
#define INFER_SRC_PLAN_SPECIALIZE_H_

#include <span>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "plan/target.h"

namespace infer {

// The graph that Lower takes: a segment's for these inputs, as OptimizeAtPrepare gives it, with the
// rewrites that depend on the target and its kernels.
absl::StatusOr<Graph> SpecializeFor(const Target& target, const Graph& segment,
                                    std::span<const Fact> inputs);

}  // namespace infer

#endif  // INFER_SRC_PLAN_SPECIALIZE_H_
