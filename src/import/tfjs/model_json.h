#ifndef INFER_IMPORT_TFJS_MODEL_JSON_H_
#define INFER_IMPORT_TFJS_MODEL_JSON_H_

#include "import/format.h"
#include "import/tensorflow/reader.h"

namespace infer::tfjs {

// A layers model or a graph model.
tf::OpenedReader OpenModelJson(const ModelFile& source, Budget& budget);

}  // namespace infer::tfjs

#endif  // INFER_IMPORT_TFJS_MODEL_JSON_H_
