#include "import/keras/ops/cells.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/errors.h"
#include "base/permutation.h"
#include "import/keras/ops/windows.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"
#include "import/kit/loops.h"
#include "ops/movement/indexing.h"
#include "ops/product/recurrent.h"
#include "ops/reduction/selection.h"

namespace infer::keras {
namespace {

// A cell's options and weights, in Keras's order of gates: i f c o, or z r h.
struct Cell {
  op::CellKind kind;
  bool convolves;
  bool reset_after;
  Expr kernel;
  Expr recurrent_kernel;
  Expr bias;  // With `reset_after` it has a second row, for the recurrent product.
};

size_t StateCount(const Layer& cell) { return cell.type.find("LSTM") != std::string::npos ? 2 : 1; }

Cell ReadCell(const LayerCall& c) {
  const std::string_view part = c.type().ends_with("Cell") ? "" : "cell";
  const op::CellKind kind = StateCount(c.layer()) == 2    ? op::CellKind::kLstm
                            : c.type().starts_with("GRU") ? op::CellKind::kGru
                                                          : op::CellKind::kSimple;
  const Cell cell = {kind,
                     c.type().starts_with("Conv"),
                     kind == op::CellKind::kGru && c.Flag("reset_after"),
                     c.Weight("kernel", part),
                     c.Weight("recurrent_kernel", part),
                     c.Weight("bias", part)};
  if (!cell.recurrent_kernel) c.Refuse(Unsupported("a cell of ", c.type()));
  c.CheckSize(cell.convolves ? "filters" : "units", cell.recurrent_kernel.fact().dim(-2));
  if (cell.bias && cell.bias.fact().rank() != (cell.reset_after ? 2 : 1)) {
    c.Refuse(Invalid("its bias cannot be ", cell.bias.fact().shape));
  }
  return cell;
}

// The IR's own op, if it has the cell's functions.
std::optional<op::Recurrent> AsRecurrentOp(const LayerCall& c, const Cell& cell) {
  const std::optional<op::Activation> main = SimpleActivation(c, c.Option("activation"));
  if (!main || cell.convolves) return std::nullopt;
  if (cell.kind == op::CellKind::kSimple) return op::Recurrent{.cell = cell.kind, .f = *main};
  const std::optional<op::Activation> gate = SimpleActivation(c, c.Option("recurrent_activation"));
  if (!gate) return std::nullopt;
  return op::Recurrent{.cell = cell.kind,
                       .f = *gate,
                       .g = *main,
                       .h = *main,
                       .linear_before_reset = cell.reset_after};
}

// That op's three weight operands.
Exprs RecurrentWeights(const Cell& cell) {
  const auto ordered = [&](Expr weight) {
    if (!weight || cell.kind != op::CellKind::kLstm) return weight;
    const Exprs gates = SplitEvenly(weight, -1, 4);
    return gates.size() == 4 ? Concat({gates[0], gates[3], gates[1], gates[2]}, -1) : weight;
  };
  Expr bias = ordered(cell.bias);
  if (bias)
    bias = cell.reset_after ? Reshape(bias, Shape{-1}) : PadAxis(bias, 0, 0, DimOf(bias, 0));
  return {SwapFirstAxes(ordered(cell.kernel)), SwapFirstAxes(ordered(cell.recurrent_kernel)), bias};
}

// For [batch, steps, width] and [batch, steps].
Expr StepsAt(Expr x, Expr steps) {
  return Emit(x.builder(), op::GatherNd{1}, {x, Unsqueeze(steps, {2})});
}

CellRun RunRecurrentOp(const op::Recurrent& recurrent, const Cell& cell, Expr x,
                       const Exprs& states, Expr mask) {
  Builder& b = x.builder();
  // A mask may have gaps anywhere. The steps that count move to the front, and back afterwards.
  Expr flags;
  Expr lengths;
  if (mask) {
    flags = Cast(mask.fact().rank() == 3 ? Squeeze(mask, {2}) : mask, ElementType::kI32);
    lengths = Reduce(op::ReduceKind::kSum, flags, {1}, false);
    x = StepsAt(x, EmitAll(b, op::TopK{}, {flags, DimOf(x, 1)}, 2)[1]);
  }
  Exprs operands = RecurrentWeights(cell);
  operands.insert(operands.begin(), Transpose(x, {1, 0, 2}));
  operands.push_back(lengths);
  operands.insert(operands.end(), states.begin(), states.end());
  const Exprs results = EmitAll(b, recurrent, operands, 2);
  CellRun run = {Transpose(results[0], {1, 0, 2}), results[1],
                 Exprs(results.begin() + 1, results.end())};
  if (!mask) return run;
  const Expr seen = Emit(b, op::CumSum{}, {flags, IntConstant(b, 1)});
  run.outputs = StepsAt(PadAxis(run.outputs, 1, 1, 0), seen);
  run.last = Pick(run.outputs, 1, -1);
  for (size_t i = 0; i < std::min(states.size(), run.states.size()); ++i) {
    run.states[i] = Select(Unsqueeze(Equal(lengths, 0), {1}), states[i], run.states[i]);
  }
  return run;
}

// A cell that is spelled out, as a loop over the steps.
class CellLoop {
 public:
  CellLoop(const LayerCall& call, const Cell& cell)
      : call_(call), cell_(cell), first_(cell.convolves && call.channels_first()) {}

  CellRun Run(Expr x, Exprs carried, Expr mask) const {
    Builder& b = call_.builder();
    const Expr inputs = SwapFirstAxes(Projected(x));
    const Expr masks = mask ? SwapFirstAxes(mask) : mask;
    const Expr zero = ZeroLike(inputs);
    const size_t count = StateCount(call_.layer());
    carried.resize(count, zero);
    carried.push_back(zero);  // The last output.
    const Exprs results =
        BuildLoop(b, AsScalar(DimOf(x, 1)), {}, carried, count + 2, [&](const Trip& trip) {
          Exprs next = Step(trip, Gather(trip.Outer(inputs), trip.index));
          next.push_back(next[0]);
          for (size_t i = 0; masks && i < next.size(); ++i) {
            next[i] = Select(MaskFor(next[i], Gather(trip.Outer(masks), trip.index)), next[i],
                             trip.carried[i]);
          }
          next.push_back(next.back());
          next.insert(next.begin(), trip.condition);
          return next;
        });
    return {SwapFirstAxes(results.back()), results[count],
            Exprs(results.begin(), results.end() - 2)};
  }

  Expr ZeroState(Expr x) const { return ZeroLike(SwapFirstAxes(Projected(x))); }

 private:
  // One gate of one step of what is [steps, batch, ...].
  Expr ZeroLike(Expr inputs) const {
    const Expr start = Reduce(op::ReduceKind::kSum, Slice(inputs, 0, 0, 1), {0}, false);
    return FilledLike(Gates(start)[0], inputs.type(), 0);
  }

  Exprs Gates(Expr x) const {
    const int64_t count = op::Recurrent{.cell = cell_.kind}.gates();
    Exprs gates = SplitEvenly(x, first_ ? 1 : -1, count);
    gates.resize(count, Expr(x.builder(), kNoValue));
    return gates;
  }

  Expr Convolved(Expr x, Expr kernel, op::Window window, Expr bias) const {
    const Expr y = Convolve(ToChannelsLast(x, call_.spatial(), first_), kernel, std::move(window));
    return FromChannelsLast(bias ? y + bias : y, call_.spatial(), first_);
  }

  // The input's share of the gates, for all the steps at once.
  Expr Projected(Expr x) const {
    const Expr bias = cell_.bias && cell_.reset_after ? Pick(cell_.bias, 0, 0) : cell_.bias;
    if (!cell_.convolves) return bias ? MatMul(x, cell_.kernel) + bias : MatMul(x, cell_.kernel);
    const Ints size = call_.PerAxis("kernel_size");
    for (int axis = 0; axis < size.rank(); ++axis) {
      if (size[axis] != cell_.kernel.fact().dim(axis))
        call_.Refuse(Invalid("its kernel is not of size ", size));
    }
    const Expr frames = ReshapeKnowing(x, JoinDims(x.builder(), {-1, DimsOf(x, 2)}));
    const Expr y = Convolved(frames, cell_.kernel, KernelWindow(call_, cell_.kernel), bias);
    return ReshapeKnowing(y, Concat({DimsOf(x, 0, 2), DimsOf(y, 1)}, 0));
  }

  // The next states, of which the first is the output.
  Exprs Step(const Trip& trip, Expr input) const {
    const Translation& outer = call_.translation();
    Translation body = {trip.builder, outer.read_weight, outer.texts, outer.keras3, outer.minor};
    const LayerCall c = call_.Within(body);
    const auto main = [&](Expr x) { return Activate(c, c.Option("activation"), x); };
    const auto gate = [&](Expr x) { return Activate(c, c.Option("recurrent_activation"), x); };
    const Expr h = trip.carried[0];
    const Expr weights = trip.Outer(cell_.recurrent_kernel);
    if (cell_.kind == op::CellKind::kSimple) return {main(input + MatMul(h, weights))};
    if (cell_.kind == op::CellKind::kLstm) {
      const Exprs z = Gates(
          input + (cell_.convolves ? Convolved(h, weights, {.padding = op::Padding::kSameUpper}, {})
                                   : MatMul(h, weights)));
      const Expr memory = gate(z[1]) * trip.carried[1] + gate(z[0]) * main(z[2]);
      return {gate(z[3]) * main(memory), memory};
    }
    Expr product = MatMul(h, weights);
    if (cell_.bias && cell_.reset_after) product = product + Pick(trip.Outer(cell_.bias), 0, 1);
    const Exprs own = Gates(input);
    const Exprs past = Gates(product);
    const Expr keep = gate(own[0] + past[0]);
    const Expr reset = gate(own[1] + past[1]);
    const Expr fresh =
        main(own[2] + (cell_.reset_after ? reset * past[2] : MatMul(reset * h, Gates(weights)[2])));
    return {keep * h + (ScalarLike(keep, 1) - keep) * fresh};
  }

  const LayerCall& call_;
  const Cell& cell_;
  bool first_;  // Whether its channels come before its spatial axes.
};

// Each cell may take the whole sequence in its turn, since none reads those after it.
CellRun RunStack(const LayerCall& stack, Expr x, const Exprs& states, Expr mask) {
  stack.Option("cells");
  CellRun all = {x, stack.layer().children.empty() ? stack.Refuse(Invalid("it has no cells")) : x};
  for (const Layer& layer : stack.layer().children) {
    const LayerCall cell = stack.Inner(layer, {}).Under(stack.policy_type());
    const auto first = std::min(std::ssize(states), std::ssize(all.states));
    const auto last = std::min(std::ssize(states), first + static_cast<int64_t>(StateCount(layer)));
    const CellRun run =
        RunCell(cell, all.outputs, Exprs(states.begin() + first, states.begin() + last), mask);
    cell.RefuseUnread();
    all.outputs = run.outputs;
    all.last = run.last;
    all.states.insert(all.states.end(), run.states.begin(), run.states.end());
  }
  return all;
}

CellRun RunOne(const LayerCall& call, Expr x, const Exprs& states, Expr mask) {
  const Cell cell = ReadCell(call);
  if (!call.builder().ok()) return {x, x};
  const std::optional<op::Recurrent> recurrent = AsRecurrentOp(call, cell);
  return recurrent ? RunRecurrentOp(*recurrent, cell, x, states, mask)
                   : CellLoop(call, cell).Run(x, states, mask);
}

}  // namespace

CellRun RunCell(const LayerCall& cell, Expr x, const Exprs& states, Expr mask) {
  CellRun run = cell.type() == "StackedRNNCells" ? RunStack(cell, x, states, mask)
                                                 : RunOne(cell, x, states, mask);
  if (!states.empty() && states.size() != run.states.size()) {
    cell.Refuse(Invalid("it has ", run.states.size(), " states, and is given ", states.size()));
  }
  return run;
}

Exprs ZeroStates(const LayerCall& cell, Expr x) {
  Exprs states;
  if (cell.type() == "StackedRNNCells") {
    for (const Layer& layer : cell.layer().children) {
      const Exprs own = ZeroStates(cell.Inner(layer, {}).Under(cell.policy_type()), x);
      states.insert(states.end(), own.begin(), own.end());
    }
    return states;
  }
  const Cell read = ReadCell(cell);
  if (!cell.builder().ok()) return states;
  states.resize(StateCount(cell.layer()),
                read.convolves
                    ? CellLoop(cell, read).ZeroState(x)
                    : Fill(ScalarLike(x, 0), {DimOf(x, 0), DimOf(read.recurrent_kernel, 0)}));
  return states;
}

Expr MaskFor(Expr x, Expr mask) {
  for (int rank = RankOf(mask); rank < RankOf(x); ++rank) mask = Unsqueeze(mask, {-1});
  return mask;
}

Expr SwapFirstAxes(Expr x) {
  Ints perm = IdentityPermutation(std::max(RankOf(x), 2));
  std::swap(perm[0], perm[1]);
  return Transpose(x, perm);
}

}  // namespace infer::keras
