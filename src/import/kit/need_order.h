#ifndef INFER_SRC_IMPORT_KIT_NEED_ORDER_H_
#define INFER_SRC_IMPORT_KIT_NEED_ORDER_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"

namespace infer {

struct NeedOrder {
  std::vector<int> nodes;
  std::optional<int> ring;  // A node that needs itself. Then there are no others.
};

// The `roots` and all that they need, each node after its `sources`. It does not recurse.
NeedOrder OrderByNeed(size_t count, const std::vector<int>& roots,
                      absl::FunctionRef<std::vector<int>(int)> sources);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_NEED_ORDER_H_
