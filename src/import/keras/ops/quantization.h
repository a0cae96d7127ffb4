#ifndef INFER_SRC_IMPORT_KERAS_OPS_QUANTIZATION_H_
#define INFER_SRC_IMPORT_KERAS_OPS_QUANTIZATION_H_

#include "absl/functional/function_ref.h"
#include "import/keras/ops/layer_call.h"

// The layers that Keras 3's quantize() has changed, computed in reals with Keras's own rounding.

namespace infer::keras {

// How a Dense or an EinsumDense combines its input with its kernel.
struct Contraction {
  absl::FunctionRef<Expr(Expr x, Expr kernel)> product;
  Ints summed;         // The input's axes that the result lacks.
  Shape kernel_shape;  // It may have unknown entries.
};

// The layer's result before its activation. It may or may not be quantised.
Expr Contracted(const LayerCall& call, const Contraction& contraction);

// Rows of the layer's embeddings, likewise.
Expr EmbeddingRows(const LayerCall& call, Expr ids);

// A ReversibleEmbedding's product with its embeddings, or with its reverse ones, likewise.
Expr EmbeddingLogits(const LayerCall& call, Expr x);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_OPS_QUANTIZATION_H_
