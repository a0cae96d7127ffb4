#include "import/tensorflow/graph_files.h"

#include <utility>

#include "base/errors.h"
#include "import/tensorflow/graph_proto.h"
#include "import/tensorflow/graph_reader.h"

namespace infer::tf {

OpenedReader OpenSavedModel(const ModelFile& source, Budget& budget) {
  INFER_ASSIGN_OR_RETURN(std::string whole, ReadWhole(source.file, budget));
  auto bytes = std::make_unique<const std::string>(std::move(whole));
  INFER_ASSIGN_OR_RETURN(MetaGraph meta, ParseSavedModel(*bytes, source.tags, budget));
  return MakeGraphReader({.format = "TensorFlow SavedModel",
                          .graph = std::move(meta.graph),
                          .signatures = std::move(meta.signatures),
                          .has_variables = true,
                          .folder = source.folder,
                          .loading = std::move(meta.loading),
                          .bytes = std::move(bytes)},
                         budget);
}

OpenedReader OpenFrozenGraph(const ModelFile& source, Budget& budget) {
  INFER_ASSIGN_OR_RETURN(std::string whole, ReadWhole(source.file, budget));
  auto bytes = std::make_unique<const std::string>(std::move(whole));
  INFER_ASSIGN_OR_RETURN(GraphDef graph, ParseGraphDef(*bytes, budget));
  return MakeGraphReader(
      {.format = "TensorFlow GraphDef", .graph = std::move(graph), .bytes = std::move(bytes)},
      budget);
}

}  // namespace infer::tf
