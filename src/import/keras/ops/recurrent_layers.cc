#include <algorithm>
#include <string>

#include "base/errors.h"
#include "import/keras/ops/cells.h"
#include "import/keras/ops/kept_state.h"
#include "import/keras/ops/layer_call.h"
#include "import/kit/idioms.h"
#include "import/kit/name_list.h"

namespace infer::keras {
namespace {

// Keras 2 lists them after the input.
Exprs InitialStates(const LayerCall& c, std::string_view name) {
  const Argument argument = c.ArgumentAt(1, name);
  Values given = c.ValuesOf(argument);
  if (given.empty() && !argument.empty()) c.Refuse(Unsupported("a constant as its ", name));
  const bool listed = given.empty();
  for (size_t i = 1; i < c.input_count(); ++i) {
    const Value state = c.input(i);
    if (listed) given.push_back(state);
  }
  Exprs states;
  for (const Value& state : given) states.push_back(c.Autocast(state).x);
  return states;
}

Exprs InRealType(const LayerCall& c, Exprs states) {
  for (Expr& state : states) state = Cast(state, c.real_type());
  return states;
}

// Keras 3 hands a layer its input's mask unasked only if the layer has no other tensor.
Expr MaskInUse(const LayerCall& c, const Exprs& states) {
  const bool ignored = c.translation().keras3 && !states.empty() && c.Keyword("mask").empty();
  return ignored ? Expr() : c.input().mask;
}

// The output, whole or last, then the states. Going backwards, the steps come out reversed.
// `name` is for the variables of a stateful layer.
Exprs RunDirection(const LayerCall& c, const std::string& name, bool backwards, const Exprs& states,
                   Expr mask, bool zero_masked) {
  if (c.Integer("num_constants", 0) != 0) c.Refuse(Unsupported("constants for its cell"));
  const bool time_major = c.Flag("time_major");
  const auto in_order = [&](Expr x) {
    if (x && time_major) x = SwapFirstAxes(x);
    return x && backwards ? Reverse(x, 1) : x;
  };
  mask = in_order(mask);
  const bool generic = c.type() == "RNN";
  if (generic) c.Option("cell");
  const LayerCall cell = generic ? c.Inner(c.layer().children[0], {}).Under(c.policy_type()) : c;
  const Expr x = in_order(c.x());
  const Exprs given = InRealType(c, states);
  const CellRun run = c.Flag("stateful") ? RunKeepingState(c, name, cell, x, given, mask)
                                         : RunCell(cell, x, given, mask);
  if (generic) cell.RefuseUnread();

  const bool sequences = c.Flag("return_sequences");
  Expr y = sequences ? run.outputs : run.last;
  // Unrolled, Keras zeroes the reversed outputs by the mask in its first order.
  if (c.Flag("unroll") && mask && backwards && sequences) mask = Reverse(mask, 1);
  // Keras 2's convolutional layers take no notice of that option.
  if (mask && zero_masked && (c.translation().keras3 || !c.type().starts_with("Conv"))) {
    y = Where(MaskFor(y, sequences ? mask : Pick(mask, 1, -1)), y, 0);
  }
  Exprs results = {sequences && time_major ? SwapFirstAxes(y) : y};
  if (c.Flag("return_state")) results.insert(results.end(), run.states.begin(), run.states.end());
  return results;
}

// In Keras 2 an RNN's results have the type of its last cell, whatever its own policy is.
LayerCall TypedByCell(const LayerCall& c) {
  if (c.translation().keras3 || c.type() != "RNN") return c;
  const Layer* cell = c.layer().children.data();
  if (cell->type == "StackedRNNCells" && !cell->children.empty()) cell = &cell->children.back();
  return c.Under(c.Inner(*cell, {c.input()}).policy_type());
}

Values RecurrentLayer(const LayerCall& call) {
  const LayerCall c = TypedByCell(call);
  const Exprs states = InitialStates(c, "initial_state");
  Values values;
  for (const Expr result : RunDirection(c, c.layer().name, c.Flag("go_backwards"), states,
                                        MaskInUse(c, states), c.Flag("zero_output_for_mask"))) {
    values.push_back({Cast(result, c.policy_type()), {}, result});
  }
  if (c.Flag("return_sequences")) values[0].mask = c.handed_mask();
  return values;
}

// A cell that is called as a layer takes one step.
Values CellLayer(const LayerCall& c) {
  const CellRun run =
      RunCell(c, Unsqueeze(c.x(), {1}), InRealType(c, InitialStates(c, "states")), {});
  Values values = {{run.last}};
  for (const Expr state : run.states) values.push_back({state});
  return values;
}

Values BidirectionalLayer(const LayerCall& c) {
  c.Option("layer");
  const bool own_backward = !c.Option("backward_layer").is_null();
  if (c.Integer("num_constants", 0) != 0) c.Refuse(Unsupported("constants for its cells"));
  const Exprs states = InitialStates(c, "initial_state");
  const auto middle = states.begin() + std::ssize(states) / 2;
  const LayerCall forward = TypedByCell(c.Inner(c.layer().children[0], {c.input()}));
  const LayerCall backward = TypedByCell(c.Inner(c.layer().children[1], {c.input()}));
  const bool sequences = forward.Flag("return_sequences");
  const bool reversed = forward.Flag("go_backwards");
  if ((backward.Flag("go_backwards") == reversed && own_backward) ||
      backward.Flag("return_sequences") != sequences) {
    c.Refuse(Invalid("its two layers must differ in go_backwards, and agree in return_sequences"));
  }
  Values last_states;
  const auto run = [&](const LayerCall& layer, bool backwards, const Exprs& given) {
    layer.Flag("zero_output_for_mask");  // The wrapper overrules it.
    const std::string name = Cat(c.layer().name, "/", layer.layer().role);
    const Exprs results =
        RunDirection(layer, name, backwards, given, MaskInUse(c, states), sequences);
    layer.RefuseUnread();
    for (const Expr state : std::span(results).subspan(1)) {
      last_states.push_back({Cast(state, layer.policy_type()), {}, state});
    }
    return results[0];
  };
  // The result has the wrapper's type in Keras 3, and its layers' in Keras 2.
  const LayerCall& typed = c.translation().keras3 ? c : forward;
  const Expr a = Cast(run(forward, reversed, Exprs(states.begin(), middle)), typed.real_type());
  Expr b = Cast(run(backward, !reversed, Exprs(middle, states.end())), typed.real_type());
  if (sequences) b = Reverse(b, forward.Flag("time_major") ? 0 : 1);
  Exprs merged = {a, b};
  const std::string_view mode =
      c.Text("merge_mode", c.layer().config().has("merge_mode") ? "" : "concat");
  if (mode == "concat") {
    merged = {Concat(merged, -1)};
  } else if (IsOneOf(mode, "sum ave mul")) {
    merged = {mode == "mul" ? a * b : mode == "sum" ? a + b : (a + b) * 0.5};
  } else if (!mode.empty()) {
    c.Refuse(Invalid("the merge_mode cannot be '", mode, "'"));
  }
  Values values;
  for (const Expr y : merged) {
    values.push_back({Cast(y, typed.policy_type()), sequences ? c.handed_mask() : Expr(), y});
  }
  values.insert(values.end(), last_states.begin(), last_states.end());
  return values;
}

constexpr LayerRule kRecurrentRules[] = {
    {"Bidirectional", BidirectionalLayer},
    {"ConvLSTM1D ConvLSTM2D ConvLSTM3D GRU LSTM RNN SimpleRNN", RecurrentLayer},
    {"GRUCell LSTMCell SimpleRNNCell StackedRNNCells", CellLayer},
};

}  // namespace

std::span<const LayerRule> RecurrentRules() { return kRecurrentRules; }

}  // namespace infer::keras
