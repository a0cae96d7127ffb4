#ifndef INFER_SRC_IMPORT_TENSORFLOW_SCHEDULE_H_
#define INFER_SRC_IMPORT_TENSORFLOW_SCHEDULE_H_

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "import/tensorflow/flat_graph.h"
#include "import/tensorflow/frames.h"

namespace infer::tf {

// What is wanted of a node.
enum class Need : uint8_t {
  kNothing,
  // Which branch it is in. It lies within a conditional or a loop whose result nobody reads, such
  // as an assertion, so no predicate is computed for its sake.
  kContext,
  kLiveness,  // Whether it would run.
  kValue,
};

// The part of a graph that some outputs and effects need.
struct Schedule {
  struct Step {
    int node;
    std::vector<int> before;  // The nodes that it waits for, which are steps too.
  };

  // It stops at the tensors that are given.
  Schedule(const FlatGraph& graph, Frames& frames, const std::vector<Edge>& outputs,
           const std::vector<int>& effects, absl::FunctionRef<bool(Edge)> is_given);

  Need NeedOf(int node) const {
    const auto found = needs.find(node);
    return found != needs.end() ? found->second : Need::kNothing;
  }

  // Each after those that it waits for. A loop is only its Exits, which wait for its Enters.
  std::vector<Step> steps;
  std::unordered_map<int, Need> needs;  // Inside loops too.
  std::set<int> indexed_merges;         // Those whose second output is read.
  std::optional<int> ring;              // A node that waits for itself.
};

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_SCHEDULE_H_
