#ifndef INFER_SRC_IMPORT_TFLITE_MODEL_READER_H_
#define INFER_SRC_IMPORT_TFLITE_MODEL_READER_H_

#include "base/budget.h"
#include "import/kit/format.h"
#include "import/kit/reader.h"
#include "import/kit/tensorflow_ops.h"

namespace infer::tflite {

// `tensorflow` must last.
OpenedReader Open(const ModelFile& source, const TensorFlowOps& tensorflow, Budget& budget);

}  // namespace infer::tflite

#endif  // INFER_SRC_IMPORT_TFLITE_MODEL_READER_H_
