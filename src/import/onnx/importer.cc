#include "import/onnx/importer.h"

#include "base/errors.h"

namespace infer::onnx {

bool Matches(const ModelFile& source) {
  return source.head.size() > 1 && source.head[0] == 8 && source.head[1] > 1;
}

absl::StatusOr<ImportedModel> Import(const ModelFile&, const LoadOptions&, BuildContext&) {
  return Unsupported("ONNX models cannot be read yet");
}

absl::StatusOr<ModelSummary> Summarize(const ModelFile&, const LoadOptions&) {
  return Unsupported("ONNX models cannot be read yet");
}

}  // namespace infer::onnx
