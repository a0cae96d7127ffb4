#ifndef INFER_SRC_IMPORT_TENSORFLOW_SINGLE_OP_H_
#define INFER_SRC_IMPORT_TENSORFLOW_SINGLE_OP_H_

#include "import/kit/tensorflow_ops.h"

namespace infer::tf {

// For other formats.
const TensorFlowOps& SingleOps();

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_SINGLE_OP_H_
