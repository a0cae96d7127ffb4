#ifndef INFER_SRC_GRAPH_WIDEN_HALVES_H_
#define INFER_SRC_GRAPH_WIDEN_HALVES_H_

#include "graph/graph.h"

namespace infer {

// Makes each run of f16 or bf16 arithmetic compute in f32 and round once at its end, as ONNX
// Runtime does on a CPU. The square inside a spelled-out norm then cannot overflow, and the fusions
// for f32 apply. A run that starts or ends with a Cast of f32 does not round there. Ports, and ops
// that jump, such as Floor and the comparisons, still see rounded values, and a cache that passes
// from an input to an output stays in 16 bits. Subgraphs are changed too.
void WidenHalves(Graph& graph);

// Whether `result`, which `op` computed from constants, may have overflowed or vanished in 16 bits.
// Such a node must not be folded before WidenHalves has seen it.
bool NeedsWidening(const Op& op, Facts in, const Tensor& result);

}  // namespace infer

#endif  // INFER_SRC_GRAPH_WIDEN_HALVES_H_
