#ifndef INFER_SRC_RUNTIME_POSITION_TABLES_H_
#define INFER_SRC_RUNTIME_POSITION_TABLES_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "infer/limits.h"
#include "infer/session_options.h"

namespace infer {

// What the tables that a decoder reads by position mean for the length of its sequence.
struct PositionTables {
  // The longest sequence whose positions they have, up to the one that was asked for.
  int64_t most_tokens = 0;
  // The lengths, in rising order, from which on the model reads other tables for all its tokens, as
  // LongRoPE does. Keys from the one side are of no use on the other.
  std::vector<int64_t> switches;

  // `shapes_for` gives the inputs of `step` when the sequence reaches a length.
  static absl::StatusOr<PositionTables> Of(const Graph& step,
                                           absl::FunctionRef<ShapeSet(int64_t)> shapes_for,
                                           int64_t max_tokens, const Limits& limits);
};

}  // namespace infer

#endif  // INFER_SRC_RUNTIME_POSITION_TABLES_H_
