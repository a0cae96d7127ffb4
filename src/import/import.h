#ifndef INFER_SRC_IMPORT_IMPORT_H_
#define INFER_SRC_IMPORT_IMPORT_H_

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/builder.h"
#include "infer/load_options.h"
#include "infer/model.h"
#include "infer/port.h"

namespace infer {

// A file, translated. The graph refers to nothing in the file.
struct ImportedModel {
  Graph graph;
  // In the order of the graph's. An output's shape is what the file declares, if anything; the
  // runtime prefers what the rules infer.
  std::vector<PortInfo> inputs;
  std::vector<PortInfo> outputs;
};

// These tell the format from the content, and hand over to its importer.
absl::StatusOr<ImportedModel> ImportPath(const std::string& path, const LoadOptions& options,
                                         BuildContext& context);
absl::StatusOr<ImportedModel> ImportBytes(std::span<const std::byte> bytes,
                                          const LoadOptions& options, BuildContext& context);
absl::StatusOr<ModelSummary> SummarizePath(const std::string& path, const LoadOptions& options);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_IMPORT_H_
