#ifndef INFER_SRC_IMPORT_TENSORFLOW_REFUSAL_H_
#define INFER_SRC_IMPORT_TENSORFLOW_REFUSAL_H_

#include <set>
#include <vector>

#include "absl/status/status.h"
#include "import/tensorflow/flat_graph.h"
#include "infer/load_options.h"

namespace infer::tf {

// Names the unsupported ops among the `blocked` nodes, which `outputs` cannot do without, and the
// tensors at which the graph could be cut instead.
absl::Status RefusalOf(const FlatGraph& graph, const std::set<int>& blocked,
                       const std::vector<Edge>& outputs, const LoadOptions& options);

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_REFUSAL_H_
