#include "plan/sized_facts.h"

#include <utility>

#include "base/elements.h"
#include "base/errors.h"

namespace infer {

absl::StatusOr<SizedFacts> SizedFacts::Of(const Graph& graph) {
  SizedFacts facts;
  facts.graph_ = &graph;
  for (const Fact& fact : graph.values) {
    facts.indices_.push_back(fact.open == nullptr ? -1 : static_cast<int>(facts.open_.size()));
    if (fact.open == nullptr) continue;
    INFER_ASSIGN_OR_RETURN(Fact present, fact.AtPresentSizes());
    facts.open_.push_back({fact.open.get(), false, std::move(present)});
  }
  return facts;
}

SizedFacts::List SizedFacts::OperandsOf(const Node& node) const {
  List list;
  for (const ValueId id : node.inputs) {
    const Fact* fact = id == kNoValue ? nullptr : &graph_->values[id];
    if (is_open(id) &&
        (fact->has_open_shape() || node.op.IsShapeOperand(static_cast<int>(list.size()))))
      fact = &(*this)[id];
    list.push_back(fact);
  }
  return list;
}

SizedFacts::List SizedFacts::ResultsOf(const Node& node) const {
  List list;
  for (const ValueId id : node.outputs) list.push_back(&(*this)[id]);
  return list;
}

void SizedFacts::Update() {
  for (auto& [dims, changed, fact] : open_) {
    changed = false;
    for (int i = 0; i < dims->rank(); ++i) {
      const int64_t value = (*dims)[i].value();
      if (fact.value) {
        changed |= IntegerAt(fact.value, i) != value;
        StoreInteger(fact.type, fact.value.mutable_data(), i, value);
      } else {
        changed |= std::exchange(fact.shape[i], value) != value;
      }
    }
  }
}

}  // namespace infer
