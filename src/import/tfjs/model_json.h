#ifndef INFER_SRC_IMPORT_TFJS_MODEL_JSON_H_
#define INFER_SRC_IMPORT_TFJS_MODEL_JSON_H_

#include "import/kit/format.h"
#include "import/kit/reader.h"

namespace infer::tfjs {

// A layers model or a graph model.
OpenedReader OpenModelJson(const ModelFile& source, Budget& budget);

}  // namespace infer::tfjs

#endif  // INFER_SRC_IMPORT_TFJS_MODEL_JSON_H_
