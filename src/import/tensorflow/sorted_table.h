#ifndef INFER_SRC_IMPORT_TENSORFLOW_SORTED_TABLE_H_
#define INFER_SRC_IMPORT_TENSORFLOW_SORTED_TABLE_H_

#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/budget.h"

namespace infer::tf {

using TableRows = std::map<std::string, std::string>;

// A table in LevelDB's format. An error's message goes on from the file's name.
absl::StatusOr<TableRows> ReadSortedTable(std::string_view file, Budget& budget);

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_SORTED_TABLE_H_
