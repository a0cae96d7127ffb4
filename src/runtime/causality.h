#ifndef INFER_SRC_RUNTIME_CAUSALITY_H_
#define INFER_SRC_RUNTIME_CAUSALITY_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "infer/limits.h"
#include "infer/session_options.h"

namespace infer {

// What a decoder's graph comes to for one set of sizes, at which its masks fold to constants.
struct Trial {
  Fact logits;
  // It has attention among the tokens, and no mask that hides the last from the first.
  bool sees_later_tokens = false;
  int64_t embedding_rows = 0;  // Of the shortest table that the tokens index, if there is one.
};

// `shapes` name inputs by position. Any other open dimension is taken as 7.
absl::StatusOr<Graph> ForShapes(const Graph& step, const ShapeSet& shapes, const Limits& limits);

absl::StatusOr<Trial> TryStep(const Graph& step, const ShapeSet& shapes, int64_t tokens,
                              int64_t past, const Limits& limits);

}  // namespace infer

#endif  // INFER_SRC_RUNTIME_CAUSALITY_H_
