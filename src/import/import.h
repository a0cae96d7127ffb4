#ifndef INFER_SRC_IMPORT_IMPORT_H_
#define INFER_SRC_IMPORT_IMPORT_H_

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/expr.h"
#include "import/kit/format.h"
#include "infer/load_options.h"
#include "infer/model.h"
#include "infer/port.h"

namespace infer {

// These tell the format from the content, and hand over to its importer.
absl::StatusOr<ImportedModel> ImportPath(const std::string& path, const LoadOptions& options,
                                         BuildContext& context);
absl::StatusOr<ImportedModel> ImportBytes(std::span<const std::byte> bytes,
                                          const LoadOptions& options, BuildContext& context);
absl::StatusOr<ModelSummary> SummarizePath(const std::string& path, const LoadOptions& options);

// For GraphBuilder::Op: see onnx/single_op.h.
Exprs ImportOnnxOp(std::string_view name, const Exprs& inputs, const Attributes& attributes,
                   int outputs, uint64_t number, Builder& builder);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_IMPORT_H_
