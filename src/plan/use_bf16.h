#ifndef INFER_SRC_PLAN_USE_BF16_H_
#define INFER_SRC_PLAN_USE_BF16_H_

#include "graph/graph.h"
#include "platform/cpu.h"

namespace infer {

// Has the products of a sized graph multiply in bf16 where that is faster, and stores in bf16 the
// values that pass only between such products.
void UseBf16(Graph& graph, const Cpu& cpu, bool reorder_arithmetic);

}  // namespace infer

#endif  // INFER_SRC_PLAN_USE_BF16_H_
