#ifndef INFER_SRC_IMPORT_KERAS_EVALUATOR_H_
#define INFER_SRC_IMPORT_KERAS_EVALUATOR_H_

#include <set>
#include <vector>

#include "import/keras/ops/layer_call.h"
#include "import/kit/op_census.h"

namespace infer::keras {

// Counts the layers of `calls` and those inside them. The status is about damage only.
absl::Status CountLayers(const Topology& topology, const std::vector<int>& calls, OpCensus& census);

// Translates one layer, which may be a model. Errors stick in the builder.
Values Apply(const LayerCall& call);

// Translates what `wanted` needs beyond the `known` values, among which are the model's inputs.
Values Evaluate(const LayerCall& model, const Topology& topology, KnownValues known,
                const std::vector<TensorRef>& wanted);

std::vector<TensorRef> TensorsOf(const std::vector<Topology::Terminal>& terminals);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_EVALUATOR_H_
