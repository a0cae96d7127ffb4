#ifndef INFER_SRC_IMPORT_TFLITE_SURVEY_H_
#define INFER_SRC_IMPORT_TFLITE_SURVEY_H_

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "import/kit/op_census.h"
#include "import/kit/tensorflow_ops.h"
#include "import/tflite/flat_file.h"
#include "infer/load_options.h"

namespace infer::tflite {

// What an entry point needs of a file, found before anything is translated.
class Survey {
 public:
  // The operators that give the tensors `outputs` from those in `given`, and all that they call.
  static absl::StatusOr<Survey> Of(const FlatFile& file, const LoadOptions& options,
                                   const TensorFlowOps& tensorflow, int subgraph,
                                   const Ints& outputs, const std::set<int64_t>& given);

  // By subgraph, in the file's order.
  std::map<int64_t, std::vector<const fb::Operator*>> operators;
  std::set<int64_t>
      stateful;  // Subgraphs that change state, themselves or in those that they call.
  std::set<int64_t> initializers;  // Those that CALL_ONCE names.
  std::set<const fb::Tensor*> state_tensors;
  // The variables that are assigned other than by an initialiser. It may not be known which.
  std::set<std::string> assigned;
  bool assigns_unknown = false;
  OpCensus census;
};

// Of a VAR_HANDLE or a HASHTABLE, by which its handles are known in every subgraph.
absl::StatusOr<std::string> ResourceNameOf(const FlatFile& file, const fb::Operator& op);

}  // namespace infer::tflite

#endif  // INFER_SRC_IMPORT_TFLITE_SURVEY_H_
