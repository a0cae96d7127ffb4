#include "graph/builder.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "graph/open_folding.h"

namespace infer {

Builder Builder::Nested() {
  Builder nested(*context_);
  nested.parent_ = this;
  nested.depth_ = depth_ + 1;
  nested.sources_ = sources_;
  nested.status_ = status_;
  nested.Fail(budget().CheckNesting(nested.depth_));
  return nested;
}

void Builder::SetSource(std::string name) {
  sources_ = std::make_shared<const std::vector<std::string>>(std::vector{std::move(name)});
}

ValueId Builder::AddValue(Fact fact) {
  Fail(budget().CheckRank(fact.rank()));
  if (!ok()) return kNoValue;
  graph_.values.push_back(std::move(fact));
  producers_.push_back(-1);
  return static_cast<ValueId>(graph_.values.size() - 1);
}

ValueId Builder::Input(const Fact& fact) {
  Shape known = fact.shape;
  std::ranges::replace(known, kUnknownDim, 1);
  Fail(CheckedCount(known).status());
  const ValueId id = AddValue(fact.WithoutValue());
  if (ok()) graph_.inputs.push_back(id);
  return id;
}

ValueId Builder::Constant(const absl::StatusOr<Tensor>& value) {
  if (!value.ok()) return Fail(value.status());
  if (!*value) return Fail(Invalid("a constant's tensor holds nothing"));
  return AddValue(Fact::Of(*value));
}

ValueId Builder::Constant(Fact fact) { return AddValue(std::move(fact)); }

ValueId Builder::Capture(ValueId outer) {
  if (outer == kNoValue || !ok()) return kNoValue;
  const auto [entry, is_new] = captured_.try_emplace(outer, kNoValue);
  if (!is_new) return entry->second;
  const Fact& fact = parent_->fact(outer);
  entry->second = AddValue(fact);
  if (!fact.is_constant()) {
    outer_captures_.push_back(outer);
    inner_captures_.push_back(entry->second);
  }
  return entry->second;
}

ValueIds Builder::EmitAll(const Op& op, ValueIds inputs, size_t at_least) {
  if (ok()) {
    absl::StatusOr<ValueIds> results = TryEmit(op, std::move(inputs));
    Fail(results.status());
    if (ok() && results->size() >= at_least) return *std::move(results);
    if (ok()) Fail(Invalid(op.name(), " gives ", results->size(), " results, not ", at_least));
  }
  ValueIds nothing(at_least, kNoValue);
  return nothing;
}

absl::StatusOr<ValueIds> Builder::TryEmit(const Op& op, ValueIds inputs) {
  INFER_RETURN_IF_ERROR(budget().ChargeNodes(1));
  while (!inputs.empty() && inputs.back() == kNoValue) inputs.pop_back();
  const FactList in(graph_, inputs);
  INFER_ASSIGN_OR_RETURN(std::vector<Fact> facts, op.Infer(in));
  INFER_RETURN_IF_ERROR(Fold(op, in, facts, *context_));
  INFER_RETURN_IF_ERROR(FoldOpen(op, in, facts, *context_));
  const bool folded = std::ranges::all_of(facts, &Fact::is_known);
  ValueIds outputs;
  for (Fact& fact : facts)
    outputs.push_back(AddValue(folded ? std::move(fact) : fact.WithoutValue()));
  if (folded || !ok()) return outputs;
  for (const ValueId id : outputs) producers_[id] = static_cast<int>(graph_.nodes.size());
  graph_.nodes.push_back({op, std::move(inputs), outputs, sources_});
  return outputs;
}

const Fact& Builder::fact(ValueId id) const {
  static const Fact nothing = Fact::Unranked(ElementType::kF32);
  return id == kNoValue ? nothing : graph_.values[id];
}

const Node* Builder::producer(ValueId id) const {
  return id == kNoValue || producers_[id] < 0 ? nullptr : &graph_.nodes[producers_[id]];
}

ValueId Builder::Fail(const absl::Status& error) {
  if (ok() && !error.ok()) status_ = sources_ ? Annotate(error, sources_->front()) : error;
  return kNoValue;
}

absl::StatusOr<Graph> Builder::Finish(const ValueIds& outputs) {
  INFER_RETURN_IF_ERROR(status_);
  if (std::ranges::count(outputs, kNoValue) > 0) return Invalid("an output has no value");
  graph_.inputs.insert(graph_.inputs.end(), inner_captures_.begin(), inner_captures_.end());
  graph_.outputs = outputs;
  RemoveUnused(graph_);
  return std::move(graph_);
}

absl::StatusOr<Subgraph> Builder::FinishNested(const ValueIds& outputs) {
  INFER_ASSIGN_OR_RETURN(Graph graph, Finish(outputs));
  return Subgraph{std::move(graph), std::move(outer_captures_)};
}

}  // namespace infer
