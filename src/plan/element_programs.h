#ifndef INFER_PLAN_ELEMENT_PROGRAMS_H_
#define INFER_PLAN_ELEMENT_PROGRAMS_H_

#include "graph/graph.h"

namespace infer {

// Makes an ElementProgram of each group of element-wise nodes that have one shape, and of whose
// results only the last is read outside it. For a sized graph.
void FormElementPrograms(Graph& graph);

}  // namespace infer

#endif  // INFER_PLAN_ELEMENT_PROGRAMS_H_
