#include "runtime/position_tables.h"

#include <algorithm>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "graph/control_flow.h"
#include "ops/elementwise/elementwise.h"
#include "ops/movement/indexing.h"
#include "passes/rewriter.h"
#include "plan/evaluate.h"
#include "runtime/causality.h"

namespace infer {
namespace {

bool ChoosesTables(const Graph& graph, const Node& node) {
  if (node.op.As<op::If>() == nullptr && node.op.As<op::Select>() == nullptr) return false;
  const Fact& condition = graph.values[node.inputs[0]];
  return condition.is_static() && condition.count() == 1 &&
         IsFloat(graph.values[node.outputs[0]].type) &&
         std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                     [&](ValueId id) { return graph.values[id].is_constant(); });
}

// The part of a step that computes the choices among tables and the indices into them. Those that
// follow from the length alone fold to constants.
class TableReads {
 public:
  struct Outcome {
    bool fits = true;
    std::vector<bool> choices;

    bool operator==(const Outcome&) const = default;
  };

  absl::Status Find(const Graph& step, const Limits& limits) {
    limits_ = limits;
    Graph part = step;
    part.outputs.clear();
    for (const Node& node : step.nodes) {
      const auto* gather = node.op.As<op::Gather>();
      const int64_t rows = gather != nullptr ? step.values[node.inputs[0]].dim(gather->axis) : 0;
      if (rows <= 0 && !ChoosesTables(step, node)) continue;
      part.outputs.push_back(node.inputs[rows > 0 ? 1 : 0]);
      rows_.push_back(rows);
    }
    BuildContext context = FoldingContext(limits);
    INFER_ASSIGN_OR_RETURN(graph_, Rewriter::Run(std::move(part), {}, context));
    return absl::OkStatus();
  }

  absl::StatusOr<Outcome> At(const ShapeSet& shapes) const {
    const absl::StatusOr<Graph> folded = ForShapes(graph_, shapes, limits_);
    if (absl::IsInvalidArgument(folded.status())) return Outcome{.fits = false};
    INFER_RETURN_IF_ERROR(folded.status());
    Outcome outcome;
    for (size_t i = 0; i < rows_.size(); ++i) {
      const Tensor& value = folded->values[folded->outputs[i]].value;
      if (rows_[i] == 0) outcome.choices.push_back(value && RealAt(value, 0) != 0);
      for (int64_t at = 0; rows_[i] > 0 && value && std::cmp_less(at, value.size()); ++at)
        outcome.fits &= LoadInteger(value.type(), value.data(), at) < rows_[i];
    }
    return outcome;
  }

 private:
  Limits limits_;
  Graph graph_;
  std::vector<int64_t> rows_;  // By output: those of the table that it indexes, or 0 for a choice.
};

}  // namespace

absl::StatusOr<PositionTables> PositionTables::Of(const Graph& step,
                                                  absl::FunctionRef<ShapeSet(int64_t)> shapes_for,
                                                  int64_t max_tokens, const Limits& limits) {
  // A longer mask is not folded. A table that ends after it fails the Run that passes it.
  constexpr int64_t kLongestSeen = 1 << 18;
  constexpr size_t kMostSwitches = 16;
  TableReads reads;
  INFER_RETURN_IF_ERROR(reads.Find(step, limits));
  PositionTables tables = {max_tokens};
  const int64_t longest = std::min(max_tokens, kLongestSeen);
  INFER_ASSIGN_OR_RETURN(const TableReads::Outcome last, reads.At(shapes_for(longest)));
  int64_t length = std::min<int64_t>(2, longest);
  INFER_ASSIGN_OR_RETURN(TableReads::Outcome present, reads.At(shapes_for(length)));
  while (present.fits && present != last) {
    int64_t changed = longest;
    while (changed - length > 1) {
      const int64_t middle = (length + changed) / 2;
      INFER_ASSIGN_OR_RETURN(const TableReads::Outcome outcome, reads.At(shapes_for(middle)));
      (outcome == present ? length : changed) = middle;
    }
    INFER_ASSIGN_OR_RETURN(present, reads.At(shapes_for(changed)));
    if (!present.fits || tables.switches.size() == kMostSwitches) {
      tables.most_tokens = length;
      break;
    }
    tables.switches.push_back(length = changed);
  }
  return tables;
}

}  // namespace infer
