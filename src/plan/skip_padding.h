#ifndef INFER_PLAN_SKIP_PADDING_H_
#define INFER_PLAN_SKIP_PADDING_H_

#include "graph/graph.h"

namespace infer {

// Has a transformer's steps skip the last rows of each sequence where nothing reads them: attention
// masks them as keys, and the model's end drops them, by a factor of zero, a Select or a Slice. The
// lengths are found from those masks in each Run. Skipped rows hold anything.
//
// With `keeps_bf16_whole`, bf16 products are left for another back end.
void SkipPadding(Graph& graph, bool keeps_bf16_whole);

}  // namespace infer

#endif  // INFER_PLAN_SKIP_PADDING_H_
