#include "import/onnx/ops/spelled_cell.h"

#include <vector>

#include "import/kit/idioms.h"
#include "import/kit/loops.h"

namespace infer::onnx {
namespace {

// One step, with an entry for each gate in each list.
struct CellStep {
  const op::Recurrent& cell;
  const std::array<CellFunction, 3>& functions;
  Exprs inputs;  // Already multiplied by their weights, and with their bias.
  Exprs weights;
  Exprs biases;
  Exprs peepholes;

  Expr Recurrence(int gate, Expr h) const {
    return MatMul(h, weights[gate], false, true) + biases[gate];
  }

  Expr Activate(int function, Expr sum) const {
    return functions[function](Unary(op::UnaryKind::kClamp, sum, -cell.clip, cell.clip));
  }

  Expr Gate(int gate, int function, Expr h, Expr c = {}) const {
    const Expr sum = inputs[gate] + Recurrence(gate, h);
    return Activate(function, c ? sum + peepholes[gate] * c : sum);
  }

  Exprs Next(const Exprs& state) const {
    const Expr h = state[0];
    const Expr one = ScalarLike(h, 1);
    if (cell.cell == op::CellKind::kSimple) return {Gate(0, 0, h)};
    if (cell.cell == op::CellKind::kGru) {
      const Expr keep = Gate(0, 0, h);
      const Expr reset = Gate(1, 0, h);
      const Expr update = cell.linear_before_reset
                              ? Activate(1, inputs[2] + reset * Recurrence(2, h))
                              : Gate(2, 1, reset * h);
      return {(one - keep) * update + keep * h};
    }
    const Expr input = Gate(0, 0, h, state[1]);
    const Expr forget = cell.input_forget ? one - input : Gate(2, 0, h, state[1]);
    const Expr c = forget * state[1] + input * Gate(3, 1, h);
    return {Gate(1, 0, h, c) * functions[2](c), c};
  }
};

}  // namespace

Exprs SpellOutCell(const op::Recurrent& cell, const std::array<CellFunction, 3>& functions,
                   const Exprs& operands) {
  Builder& builder = operands[0].builder();
  // The op's own rule checks the operands. Nothing reads its results, so it is dropped.
  const size_t result_count = EmitAll(builder, cell, operands, 2).size();
  const Expr x = Widen(operands[0]);
  const Expr hidden = DimOf(operands[2], 1);
  const int64_t gates = cell.gates();
  const auto or_zeros = [&](int index, Expr first, Expr second) {
    return operands[index] ? ReshapeTo(Widen(operands[index]), {first, second})
                           : Fill(ScalarLike(x, 0), {first, second});
  };
  const Expr biases = or_zeros(3, IntsConstant(builder, {2}), DimOf(operands[2], 0));
  const Expr projected = MatMul(x, Widen(operands[1]), false, true) + Pick(biases, 0, 0);
  const Exprs weights = SplitEvenly(Widen(operands[2]), 0, gates);
  const Exprs state_biases = SplitEvenly(Pick(biases, 0, 1), 0, gates);
  const Exprs peepholes = Unstack(or_zeros(7, IntsConstant(builder, {3}), hidden), 0, 3);
  const Expr steps = AsScalar(DimOf(x, 0));
  const Expr lengths = operands[4] ? Unsqueeze(Cast(operands[4], ElementType::kI64), {1}) : steps;
  Exprs first = {or_zeros(5, DimOf(x, 1), hidden)};
  if (cell.cell == op::CellKind::kLstm) first.push_back(or_zeros(6, DimOf(x, 1), hidden));

  const auto step = [&](const Trip& trip) {
    const auto outer = [&](Exprs values) {
      for (Expr& value : values) value = trip.Outer(value);
      return values;
    };
    const Expr time = cell.reverse ? trip.Outer(steps) - trip.index - 1 : trip.index;
    const Exprs inputs = SplitEvenly(Gather(trip.Outer(projected), time), 1, gates);
    if (!trip.builder.ok()) return Exprs();
    const CellStep now = {cell,           functions,           inputs,
                          outer(weights), outer(state_biases), outer(peepholes)};
    const Exprs state = now.Next(trip.carried);
    const Expr active = Less(time, trip.Outer(lengths));
    Exprs next = {trip.condition};
    for (size_t i = 0; i < state.size(); ++i)
      next.push_back(Select(active, state[i], trip.carried[i]));
    next.push_back(Where(active, state[0], 0));
    return next;
  };
  Exprs results = BuildLoop(builder, steps, {}, first, result_count, step);
  const Expr rows = ReshapeTo(results.back(), {DimsOf(x, 0, 2), hidden});
  results.pop_back();
  results.insert(results.begin(), cell.reverse ? Reverse(rows, 0) : rows);
  for (Expr& result : results) result = Cast(result, operands[0].type());
  return results;
}

}  // namespace infer::onnx
