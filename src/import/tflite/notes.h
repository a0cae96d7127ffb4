#ifndef INFER_SRC_IMPORT_TFLITE_NOTES_H_
#define INFER_SRC_IMPORT_TFLITE_NOTES_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/budget.h"
#include "import/tflite/flat_file.h"
#include "infer/metadata.h"

namespace infer::tflite {

// What a file says about its model, and the files that are packed after it.
struct Notes {
  static absl::StatusOr<Notes> Of(const FlatFile& file, Budget& budget);

  Metadata metadata;
  std::map<int64_t, std::vector<std::string>> labels;  // By tensor of the first subgraph.
};

}  // namespace infer::tflite

#endif  // INFER_SRC_IMPORT_TFLITE_NOTES_H_
