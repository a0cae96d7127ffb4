#include "import/kit/need_order.h"

#include <cstdint>
#include <utility>

namespace infer {

NeedOrder OrderByNeed(size_t count, const std::vector<int>& roots,
                      absl::FunctionRef<std::vector<int>(int)> sources) {
  enum class Visit : uint8_t { kNew, kOpen, kDone };
  std::vector<Visit> visits(count, Visit::kNew);
  std::vector<std::pair<int, bool>> stack;  // A node, and whether its sources are done.
  const auto push = [&](const std::vector<int>& nodes) {
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) stack.emplace_back(*node, false);
  };
  NeedOrder order;
  for (push(roots); !stack.empty();) {
    const auto [node, ready] = stack.back();
    stack.pop_back();
    if (ready) {
      visits[node] = Visit::kDone;
      order.nodes.push_back(node);
    } else if (visits[node] == Visit::kOpen) {
      return {.ring = node};
    } else if (visits[node] == Visit::kNew) {
      visits[node] = Visit::kOpen;
      stack.emplace_back(node, true);
      push(sources(node));
    }
  }
  return order;
}

}  // namespace infer
