#ifndef INFER_PLAN_SIZED_FACTS_H_
#define INFER_PLAN_SIZED_FACTS_H_

#include <vector>

#include "absl/container/inlined_vector.h"
#include "graph/graph.h"

namespace infer {

// A graph's facts as kernels need them: static, for its sizes as they are now. They stay in place.
class SizedFacts {
 public:
  using List = absl::InlinedVector<const Fact*, 4>;

  // The graph must outlive it.
  static absl::StatusOr<SizedFacts> Of(const Graph& graph);

  bool is_open(ValueId id) const { return id != kNoValue && indices_[id] >= 0; }
  // With a value for open elements, whose tensor stays in place too.
  const Fact& operator[](ValueId id) const {
    return is_open(id) ? open_[indices_[id]].fact : graph_->values[id];
  }
  // Only a shape operand shows open elements, so that no kernel takes them for a constant.
  List OperandsOf(const Node& node) const;
  List ResultsOf(const Node& node) const;

  // Follows the sizes, and allocates nothing.
  void Update();
  bool changed(ValueId id) const { return is_open(id) && open_[indices_[id]].changed; }

 private:
  struct Open {
    const Dims* dims;
    bool changed;
    Fact fact;
  };

  const Graph* graph_ = nullptr;
  std::vector<int> indices_;  // By value: in `open_`, or -1.
  std::vector<Open> open_;
};

}  // namespace infer

#endif  // INFER_PLAN_SIZED_FACTS_H_
