#ifndef INFER_SRC_IMPORT_TENSORFLOW_GRAPH_READER_H_
#define INFER_SRC_IMPORT_TENSORFLOW_GRAPH_READER_H_

#include <memory>
#include <string>
#include <vector>

#include "import/kit/reader.h"
#include "import/tensorflow/graph_def.h"

namespace infer::tf {

struct GraphModel {
  std::string format;
  GraphDef graph;
  std::vector<Signature> signatures;
  // Only a SavedModel has variables, in its folder.
  bool has_variables = false;
  std::string folder;
  LoadingOps loading;
  std::unique_ptr<const std::string> bytes;  // What the graph's tensors point into.
};

OpenedReader MakeGraphReader(GraphModel model, Budget& budget);

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_GRAPH_READER_H_
