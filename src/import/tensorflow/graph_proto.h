#ifndef INFER_SRC_IMPORT_TENSORFLOW_GRAPH_PROTO_H_
#define INFER_SRC_IMPORT_TENSORFLOW_GRAPH_PROTO_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "import/kit/protobuf.h"
#include "import/tensorflow/graph_def.h"

// TensorFlow's protobuf messages. A parsed graph's tensors still point into the bytes.

namespace infer::tf {

absl::StatusOr<GraphDef> ParseGraphDef(std::string_view bytes, Budget& budget);

struct MetaGraph {
  GraphDef graph;
  std::vector<Signature> signatures;  // Sorted by name.
  LoadingOps loading;
};
// The graph with just these tags, or without any the one that is tagged for serving on a CPU.
absl::StatusOr<MetaGraph> ParseSavedModel(std::string_view bytes,
                                          const std::vector<std::string>& tags, Budget& budget);

absl::StatusOr<Tensor> ParseTensor(std::string_view bytes, Budget& budget);
// Strings as TensorFlow packs them: their lengths as varints, `gap` bytes, and then their own. The
// tensor gets views of those.
absl::Status UnpackStrings(std::string_view bytes, size_t gap, Tensor& tensor);

PartialShape ParseShape(Wire& wire, std::string_view message);

// Makes every bool 0 or 1, which kernels rely on, after its bytes were copied from a file.
void NormalizeBools(Tensor& tensor);

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_GRAPH_PROTO_H_
