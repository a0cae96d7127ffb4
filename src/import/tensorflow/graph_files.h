#ifndef INFER_SRC_IMPORT_TENSORFLOW_GRAPH_FILES_H_
#define INFER_SRC_IMPORT_TENSORFLOW_GRAPH_FILES_H_

#include "import/kit/format.h"
#include "import/kit/reader.h"

namespace infer::tf {

OpenedReader OpenSavedModel(const ModelFile& source, Budget& budget);
OpenedReader OpenFrozenGraph(const ModelFile& source, Budget& budget);

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_GRAPH_FILES_H_
