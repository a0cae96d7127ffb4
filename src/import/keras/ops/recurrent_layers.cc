#include <algorithm>

#include "base/errors.h"
#include "import/keras/ops/layer_call.h"
#include "import/kit/idioms.h"
#include "import/kit/name_list.h"
#include "ops/indexing.h"
#include "ops/recurrent.h"
#include "ops/selection.h"

namespace infer::keras {
namespace {

op::Activation CellActivation(const LayerCall& c, std::string_view option) {
  const std::optional<op::Activation> function = SimpleActivation(c, c.Option(option));
  if (!function) c.Refuse(Unsupported("its ", option, " '", c.Option(option).text(), "'"));
  return function.value_or(op::Activation());
}

op::Recurrent CellOf(const LayerCall& c) {
  for (const std::string_view option : {"stateful", "time_major"}) {
    if (!c.Flag(option)) continue;
    c.Refuse(Unsupported("the option ", option, "; save the model without it, with any state as ",
                         "initial_state and return_state"));
  }
  const op::Activation main = CellActivation(c, "activation");
  if (c.type() == "SimpleRNN") return {.cell = op::CellKind::kSimple, .f = main};
  if (c.type() != "LSTM" && c.type() != "GRU") c.Refuse(Unsupported("a cell of ", c.type()));
  return {.cell = c.type() == "GRU" ? op::CellKind::kGru : op::CellKind::kLstm,
          .f = CellActivation(c, "recurrent_activation"),
          .g = main,
          .h = main,
          .linear_before_reset = c.Flag("reset_after")};
}

// The IR's three weight operands.
Exprs CellWeights(const LayerCall& c, const op::Recurrent& cell) {
  const auto ordered = [&](std::string_view name) {
    const Expr weight = c.Weight(name, "cell");
    if (!weight || cell.cell != op::CellKind::kLstm) return weight;
    // Keras has input, forget, cell and output gates.
    const Exprs gates = SplitEvenly(weight, -1, 4);
    return gates.size() == 4 ? Concat({gates[0], gates[3], gates[1], gates[2]}, -1) : weight;
  };
  Expr bias = ordered("bias");
  if (bias) {
    bias = bias.fact().rank() == 2 ? Reshape(bias, Shape{-1}) : PadAxis(bias, 0, 0, DimOf(bias, 0));
  }
  return {Transpose(ordered("kernel"), {1, 0}), Transpose(ordered("recurrent_kernel"), {1, 0}),
          bias};
}

// For [batch, steps, width] and [batch, steps].
Expr StepsAt(Expr x, Expr steps) {
  return Emit(x.builder(), op::GatherNd{1}, {x, Unsqueeze(steps, {2})});
}

// The output, whole or last, then the states. Going backwards, the steps come out reversed.
Exprs RunCell(const LayerCall& c, bool backwards, const Exprs& states, Expr mask,
              bool zero_masked) {
  Builder& b = c.builder();
  const op::Recurrent cell = CellOf(c);
  Expr x = c.x();
  if (backwards) x = Reverse(x, 1);
  if (backwards && mask) mask = Reverse(mask, 1);
  // A mask may have gaps anywhere. The steps that count move to the front, and back afterwards.
  Expr flags;
  Expr lengths;
  if (mask) {
    flags = Cast(mask, ElementType::kI32);
    lengths = Reduce(op::ReduceKind::kSum, flags, {1}, false);
    x = StepsAt(x, EmitAll(b, op::TopK{}, {flags, DimOf(x, 1)}, 2)[1]);
  }
  Exprs operands = CellWeights(c, cell);
  operands.insert(operands.begin(), Transpose(x, {1, 0, 2}));
  operands.push_back(lengths);
  operands.insert(operands.end(), states.begin(), states.end());
  Exprs results = EmitAll(b, cell, operands, 2);
  const bool sequences = c.Flag("return_sequences");
  if (!mask) {
    results[0] = sequences ? Transpose(results[0], {1, 0, 2}) : results[1];
    return results;
  }
  // A masked step repeats the output before it, which at the start is zero.
  const Expr seen = Emit(b, op::CumSum{}, {flags, IntConstant(b, 1)});
  Expr y = StepsAt(PadAxis(Transpose(results[0], {1, 0, 2}), 1, 1, 0), seen);
  if (zero_masked) y = Where(Unsqueeze(mask, {2}), y, 0);
  results[0] = sequences ? y : Pick(y, 1, -1);
  for (size_t i = 0; i < states.size() && i + 1 < results.size(); ++i) {
    results[i + 1] = Select(Unsqueeze(Equal(lengths, 0), {1}), states[i], results[i + 1]);
  }
  return results;
}

// Keras 2 lists them after the input.
Exprs InitialStates(const LayerCall& c) {
  Values given = c.ValuesOf(c.ArgumentAt(1, "initial_state"));
  for (size_t i = 1; i < c.input_count(); ++i) given.push_back(c.input(i));
  Exprs states;
  for (const Value& state : given) states.push_back(Cast(state.x, c.real_type()));
  return states;
}

// Keras 3 hands a layer its input's mask unasked only if the layer has no other tensor.
Expr MaskInUse(const LayerCall& c, const Exprs& states) {
  const bool ignored = c.translation().keras3 && !states.empty() && !c.Keyword("mask").is_tensor;
  return ignored ? Expr() : c.input().mask;
}

Values RecurrentLayer(const LayerCall& c) {
  const Exprs states = InitialStates(c);
  const Exprs results = RunCell(c, c.Flag("go_backwards"), states, MaskInUse(c, states),
                                c.Flag("zero_output_for_mask"));
  Values values = {{results[0], c.Flag("return_sequences") ? c.input().mask : Expr()}};
  for (size_t i = 1; c.Flag("return_state") && i < results.size(); ++i)
    values.push_back({results[i]});
  return values;
}

Values BidirectionalLayer(const LayerCall& c) {
  const Exprs states = InitialStates(c);
  const auto middle = states.begin() + std::ssize(states) / 2;
  const LayerCall forward = c.Inner(c.layer().children[0], {c.input()});
  const LayerCall backward = c.Inner(c.layer().children[1], {c.input()});
  const bool sequences = forward.Flag("return_sequences");
  const bool reversed = forward.Flag("go_backwards");
  const Exprs one =
      RunCell(forward, reversed, Exprs(states.begin(), middle), MaskInUse(c, states), sequences);
  const Exprs other =
      RunCell(backward, !reversed, Exprs(middle, states.end()), MaskInUse(c, states), sequences);
  const Expr a = one[0];
  const Expr b = sequences ? Reverse(other[0], 1) : other[0];
  const Expr mask = sequences ? c.input().mask : Expr();
  const std::string& mode = c.Option("merge_mode").text();
  Values values = {{a, mask}, {b, mask}};
  if (mode == "concat") {
    values = {{Concat({a, b}, -1), mask}};
  } else if (IsOneOf(mode, "sum ave mul")) {
    values = {{mode == "mul" ? a * b : mode == "sum" ? a + b : (a + b) * 0.5, mask}};
  } else if (!mode.empty()) {
    c.Refuse(Invalid("the merge_mode cannot be '", mode, "'"));
  }
  for (const Exprs* results : {&one, &other}) {
    for (size_t i = 1; forward.Flag("return_state") && i < results->size(); ++i) {
      values.push_back({(*results)[i]});
    }
  }
  return values;
}

constexpr LayerRule kRecurrentRules[] = {
    {"Bidirectional", BidirectionalLayer},
    {"GRU LSTM SimpleRNN", RecurrentLayer},
};

}  // namespace

std::span<const LayerRule> RecurrentRules() { return kRecurrentRules; }

}  // namespace infer::keras
