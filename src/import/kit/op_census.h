#ifndef INFER_SRC_IMPORT_KIT_OP_CENSUS_H_
#define INFER_SRC_IMPORT_KIT_OP_CENSUS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "infer/load_options.h"
#include "infer/model.h"

namespace infer {

// Counts a model's ops by name, so that all those that are unsupported are reported at once.
class OpCensus {
 public:
  void Add(std::string_view op, std::string_view node, bool supported);

  // Each unsupported op and its first node.
  std::string UnsupportedList() const;
  // kUnimplemented, with that list, unless it is empty.
  absl::Status Check() const;
  // Sorted by name.
  std::vector<ModelSummary::OpCount> Counts() const;

 private:
  struct Entry {
    int64_t count = 0;
    bool supported = true;
    std::string node;
  };
  std::map<std::string, Entry, std::less<>> entries_;
};

// The caller's op of that name, or null.
const CustomOp* FindCustomOp(const LoadOptions& options, std::string_view domain,
                             std::string_view name);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_OP_CENSUS_H_
