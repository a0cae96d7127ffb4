#ifndef INFER_SRC_IMPORT_TENSORFLOW_FORMATS_H_
#define INFER_SRC_IMPORT_TENSORFLOW_FORMATS_H_

#include "absl/status/statusor.h"
#include "import/kit/format.h"

// The formats of TensorFlow, Keras, TensorFlow.js and TFLite. They are recognised in every build,
// and refused by name in one without INFER_WITH_TENSORFLOW.

namespace infer::tf {

bool IsSavedModel(const ModelFile& source);
bool IsGraphDef(const ModelFile& source);
bool IsKerasArchive(const ModelFile& source);
// The config.json of a .keras file that is not zipped.
bool IsKerasConfig(const ModelFile& source);
bool IsHdf5(const ModelFile& source);
bool IsTfjs(const ModelFile& source);
bool IsTflite(const ModelFile& source);

// For a file that one of the above accepts.
absl::StatusOr<ImportedModel> Import(const ModelFile& source, const LoadOptions& options,
                                     BuildContext& context);
absl::StatusOr<ModelSummary> Summarize(const ModelFile& source, const LoadOptions& options);

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_FORMATS_H_
