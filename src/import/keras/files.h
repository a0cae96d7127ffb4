#ifndef INFER_SRC_IMPORT_KERAS_FILES_H_
#define INFER_SRC_IMPORT_KERAS_FILES_H_

#include "import/kit/format.h"
#include "import/kit/reader.h"

namespace infer::keras {

// A .keras file.
OpenedReader OpenArchive(const ModelFile& source, Budget& budget);
// The config.json of one that is not zipped.
OpenedReader OpenConfig(const ModelFile& source, Budget& budget);
// An .h5 file.
OpenedReader OpenHdf5(const ModelFile& source, Budget& budget);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_FILES_H_
