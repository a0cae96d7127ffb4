#ifndef INFER_SRC_IMPORT_ONNX_IMPORTER_H_
#define INFER_SRC_IMPORT_ONNX_IMPORTER_H_

#include "absl/status/statusor.h"
#include "import/kit/format.h"

namespace infer::onnx {

bool Matches(const ModelFile& source);
absl::StatusOr<ImportedModel> Import(const ModelFile& source, const LoadOptions& options,
                                     BuildContext& context);
absl::StatusOr<ModelSummary> Summarize(const ModelFile& source, const LoadOptions& options);

}  // namespace infer::onnx

#endif  // INFER_SRC_IMPORT_ONNX_IMPORTER_H_
