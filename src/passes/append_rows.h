#ifndef INFER_PASSES_APPEND_ROWS_H_
#define INFER_PASSES_APPEND_ROWS_H_

#include "graph/graph.h"

namespace infer {

// Where a Loop only appends to a carried value, along an inner axis, has it carry the value with
// that axis first. A trip can then append in place.
void AppendRowsInLoops(Graph& graph);

}  // namespace infer

#endif  // INFER_PASSES_APPEND_ROWS_H_
