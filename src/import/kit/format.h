#ifndef INFER_SRC_IMPORT_KIT_FORMAT_H_
#define INFER_SRC_IMPORT_KIT_FORMAT_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/builder.h"
#include "infer/model.h"
#include "platform/files.h"

namespace infer {

// A variable that a Run changes. Its shape stays that of its saved value.
struct SavedVariable {
  std::string name;
  Tensor value;
};

// A file, translated. The graph refers to nothing in the file.
struct ImportedModel {
  Graph graph;
  // In the order of the graph's. An output's shape is what the file declares, if anything; the
  // runtime prefers what the rules infer.
  std::vector<PortInfo> inputs;
  std::vector<PortInfo> outputs;
  Metadata metadata;
  // After its ports, the graph has an input for each, and an output with its next value.
  std::vector<SavedVariable> variables;
};

// The file that tells a model's format.
struct ModelFile {
  File file;
  std::string head;               // Its first bytes: 4096, or all if there are fewer.
  std::string path;               // Both are empty for a model given as bytes.
  std::string folder;             // For File::OpenInside.
  std::vector<std::string> tags;  // Of the graph to read, where the file has several.
};

// One line of the table in import.cc.
struct Format {
  std::string_view key;  // In LoadOptions::formats.
  std::string_view name;
  // In a model given as a folder, the file to look for: a name, or ".suffix" for the only file that
  // ends so. May be empty.
  std::string_view file_in_folder;
  // It should accept a file that is cut short, so that the importer can say so.
  bool (*matches)(const ModelFile& source);
  absl::StatusOr<ImportedModel> (*import)(const ModelFile& source, const LoadOptions& options,
                                          BuildContext& context);
  absl::StatusOr<ModelSummary> (*summarize)(const ModelFile& source, const LoadOptions& options);
};

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_FORMAT_H_
