#ifndef INFER_GRAPH_OPEN_FOLDING_H_
#define INFER_GRAPH_OPEN_FOLDING_H_

#include <vector>

#include "graph/folding.h"
#include "ops/op.h"

namespace infer {

// Arithmetic on shapes, in a plan for open sizes. Gives `out` its elements if they are a few
// integers that follow from the sizes alone.
absl::Status FoldOpen(const Op& op, Facts in, std::vector<Fact>& out, BuildContext& context);

}  // namespace infer

#endif  // INFER_GRAPH_OPEN_FOLDING_H_
