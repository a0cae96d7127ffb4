#ifndef INFER_RUNTIME_INLINE_MODEL_H_
#define INFER_RUNTIME_INLINE_MODEL_H_

#include "graph/expr.h"
#include "runtime/model_data.h"

namespace infer {

// Emits a model's nodes on `inputs`, and gives its outputs. Its packed weights join `store`, and
// are shared, not copied. Errors stick in the builder.
Exprs InlineModel(const ModelData& model, const Exprs& inputs, Builder& builder,
                  WeightStore& store);

}  // namespace infer

#endif  // INFER_RUNTIME_INLINE_MODEL_H_
