#ifndef INFER_IMPORT_KERAS_FILES_H_
#define INFER_IMPORT_KERAS_FILES_H_

#include "import/format.h"
#include "import/tensorflow/reader.h"

namespace infer::keras {

// A .keras file.
tf::OpenedReader OpenArchive(const ModelFile& source, Budget& budget);
// The config.json of one that is not zipped.
tf::OpenedReader OpenConfig(const ModelFile& source, Budget& budget);
// An .h5 file.
tf::OpenedReader OpenHdf5(const ModelFile& source, Budget& budget);

}  // namespace infer::keras

#endif  // INFER_IMPORT_KERAS_FILES_H_
