#include "import/keras/ops/kept_state.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "import/kit/known_ints.h"

namespace infer::keras {
namespace {

// A layer that several models share is described in each, but has its weights in one place.
std::string FirstWeightKey(const Layer& layer) {
  if (!layer.weights.empty()) return layer.weights[0].key;
  return layer.children.empty() ? "" : FirstWeightKey(layer.children[0]);
}

// Where the graph does not tell, as inside a model that is given any batch, it is the one that the
// layer was built for.
int64_t StatefulBatch(const LayerCall& layer, Expr x) {
  if (const int64_t batch = x.fact().dim(0); batch != kUnknownDim) return batch;
  const Json& built = (*layer.layer().entry)["build_config"];
  const Ints shape = IntsIn(built["input_shape"].Or(built["shapes_dict"]["sequences_shape"]));
  const int axis = layer.Flag("time_major") ? 1 : 0;
  if (shape.rank() > axis && shape[axis] >= 0) return shape[axis];
  layer.Refuse(Unsupported("a stateful layer whose batch size is open; give the model's Input a ",
                           "batch_size"));
  return 0;
}

std::vector<ChangingVariable> ZeroVariables(const std::string& name, const Exprs& like) {
  std::vector<ChangingVariable> variables;
  for (const Expr state : like) {
    Builder& b = state.builder();
    const Fact fact = state.fact();
    if (!fact.ranked || std::ranges::count(fact.shape, kUnknownDim) > 0) {
      b.Fail(Unsupported("a stateful layer whose state has the open shape ", ToString(fact)));
    }
    if (!b.ok()) break;
    absl::StatusOr<Tensor> zeros = b.budget().Allocate(fact.type, fact.shape);
    b.Fail(zeros.status());
    if (!zeros.ok()) break;
    std::fill_n(static_cast<char*>(zeros->mutable_data()), zeros->bytes(), 0);
    const Expr input(b, b.Input(Fact::Of(fact.type, fact.shape)));
    variables.push_back(
        {{Cat(name, "/state_", variables.size()), *std::move(zeros)}, input, input});
  }
  return variables;
}

// Keras 3 always takes the given states, and Keras 2 only while all the kept ones are zero.
Exprs StatesToStartFrom(const LayerCall& layer, const Exprs& kept, Exprs given) {
  if (given.empty()) return kept;
  if (layer.translation().keras3 || given.size() != kept.size()) return given;
  Expr fresh = ScalarConstant(layer.builder(), ElementType::kBool, 1);
  for (const Expr state : kept) {
    fresh = And(fresh, ReduceBools(false, Equal(state, 0), AxesFrom(state, 0), false));
  }
  for (size_t i = 0; i < kept.size(); ++i) given[i] = Select(fresh, given[i], kept[i]);
  return given;
}

}  // namespace

CellRun RunKeepingState(const LayerCall& layer, const std::string& name, const LayerCall& cell,
                        Expr x, const Exprs& given, Expr mask) {
  if (x.fact().dim(0) == kUnknownDim) x = ReshapeDims(x, {StatefulBatch(layer, x), DimsOf(x, 1)});
  std::vector<ChangingVariable>& variables =
      layer.translation().states[{name, FirstWeightKey(layer.layer())}];
  if (variables.empty()) variables = ZeroVariables(name, ZeroStates(cell, x));
  Exprs kept;
  for (const ChangingVariable& variable : variables) kept.push_back(variable.after);
  CellRun run = RunCell(cell, x, StatesToStartFrom(layer, kept, given), mask);
  for (size_t i = 0; i < std::min(variables.size(), run.states.size()); ++i) {
    variables[i].after = Cast(Cast(run.states[i], layer.policy_type()), layer.real_type());
  }
  return run;
}

}  // namespace infer::keras
