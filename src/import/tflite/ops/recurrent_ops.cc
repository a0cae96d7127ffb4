// The fused LSTM, RNN and SVDF. Whatever their types, they compute in f32.

#include <array>
#include <numeric>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/known_ints.h"
#include "import/kit/loops.h"
#include "import/tflite/ops/op_table.h"
#include "ops/product/recurrent.h"
#include "ops/reduction/normalization.h"

namespace infer::tflite {
namespace {

using op::UnaryKind;

Expr WeightsIfAny(const OpCall& c, int input) { return c.Has(input) ? c.Weights(input) : Expr(); }

// The operands of one direction. The lists are by gate: input, forget, cell and output.
struct Lstm {
  enum Gate : uint8_t { kInput, kForget, kCell, kOutput };

  Lstm(const OpCall& c, int first, int first_state, int first_norm)
      : projection(WeightsIfAny(c, first + 15)),
        projection_bias(c.Bias(first + 16)),
        activation(c.Activation()),
        cell_clip(c.Real("cell_clip")),
        projection_clip(c.Real("projection_clip")) {
    for (int gate = 0; gate < 4; ++gate) {
      weights[gate] = WeightsIfAny(c, first + gate);
      recurrent[gate] = WeightsIfAny(c, first + 4 + gate);
      if (gate != kCell) peepholes[gate] = WeightsIfAny(c, first + 8 + std::min(gate, 2));
      biases[gate] = c.Bias(first + 11 + gate);
      if (first_norm > 0) norms[gate] = WeightsIfAny(c, first_norm + gate);
    }
    // Without an input gate it is 1 minus the forget gate, which is the sigmoid of the negation.
    const bool is_coupled = !weights[kInput];
    for (auto* list : {&weights, &recurrent, &peepholes, &biases}) {
      if (is_coupled && (*list)[kForget]) (*list)[kInput] = (*list)[kForget] * -1;
    }
    if (is_coupled) norms[kInput] = norms[kForget];
    for (int gate = 0; gate < 4; ++gate) {
      if (!weights[gate] || !recurrent[gate] || !biases[gate] || !norms[gate] != !norms[kForget] ||
          (gate != kCell && !peepholes[gate] != !peepholes[kForget]))
        c.Fail(Invalid("it lacks some of the weights of its gate ", gate));
    }
    if (!c.builder().ok()) return;
    h = ReshapeDims(c[first_state], {-1, DimOf(recurrent[kCell], 1)});
    cell = ReshapeDims(c[first_state + 1], {-1, DimOf(recurrent[kCell], 0)});
  }

  // Each takes [steps, batch, in], and gives all the outputs, the last, and the last cell.
  Exprs Fused(Expr x, bool reverse) const {
    const auto joined = [](const std::array<Expr, 4>& by_gate) {
      return Concat({by_gate[kInput], by_gate[kOutput], by_gate[kForget], by_gate[kCell]}, 0);
    };
    op::Recurrent lstm = {.reverse = reverse, .g = activation, .h = activation};
    if (cell_clip > 0) lstm.cell_clip = cell_clip;
    const Expr bias = joined(biases);
    const Expr peeps = peepholes[kForget]
                           ? Concat({peepholes[kInput], peepholes[kOutput], peepholes[kForget]}, 0)
                           : Expr();
    return EmitAll(x.builder(), lstm,
                   {x,
                    joined(weights),
                    joined(recurrent),
                    Concat({bias, FilledLike(bias, bias.type(), 0)}, 0),
                    {},
                    h,
                    cell,
                    peeps},
                   3);
  }

  Exprs Stepwise(Expr x, bool reverse) const {
    if (reverse) x = Reverse(x, 0);
    const auto step = [&](const Trip& trip) {
      const Expr row = Gather(trip.Outer(x), trip.index);
      const auto activate = [&](Expr z) {
        return Unary(activation.kind, z, activation.alpha, activation.beta);
      };
      const auto clip = [](Expr z, float most) {
        return most > 0 ? Unary(UnaryKind::kClamp, z, -most, most) : z;
      };
      const auto sum = [&](Gate gate, Expr peeped) {
        Expr z = MatMul(row, trip.Outer(weights[gate]), false, true) +
                 MatMul(trip.carried[0], trip.Outer(recurrent[gate]), false, true);
        if (peepholes[gate]) z = z + peeped * trip.Outer(peepholes[gate]);
        if (norms[gate])
          z = Emit(trip.builder, op::LayerNorm{-1, 1e-8F}, {z, trip.Outer(norms[gate])});
        return z + trip.Outer(biases[gate]);
      };
      const auto open = [&](Gate gate, Expr peeped) {
        return Unary(UnaryKind::kSigmoid, sum(gate, peeped));
      };
      const Expr old = trip.carried[1];
      const Expr next =
          clip(open(kForget, old) * old + open(kInput, old) * activate(sum(kCell, old)), cell_clip);
      Expr y = open(kOutput, next) * activate(next);
      if (projection) {
        y = MatMul(y, trip.Outer(projection), false, true);
        y = clip(projection_bias ? y + trip.Outer(projection_bias) : y, projection_clip);
      }
      return Exprs{trip.condition, y, next, y};
    };
    const Exprs last = BuildLoop(x.builder(), AsScalar(DimOf(x, 0)), {}, {h, cell}, 3, step);
    return {reverse ? Reverse(last[2], 0) : last[2], last[0], last[1]};
  }

  std::array<Expr, 4> weights;
  std::array<Expr, 4> recurrent;
  std::array<Expr, 4> peepholes;
  std::array<Expr, 4> biases;
  std::array<Expr, 4> norms;
  Expr projection;
  Expr projection_bias;
  op::Activation activation;
  float cell_clip;
  float projection_clip;
  Expr h;
  Expr cell;
};

Expr RunLstm(const OpCall& c, Expr x, bool reverse) {
  const bool has_two = c.name().starts_with("BI");
  const int state = !has_two ? 18 : reverse ? 37 : 35;
  const Lstm lstm(c, reverse ? 18 : 1, state, has_two ? 0 : 20);
  if (!c.builder().ok()) return x;
  const Exprs results = lstm.projection || lstm.norms[Lstm::kForget] ? lstm.Stepwise(x, reverse)
                                                                     : lstm.Fused(x, reverse);
  c.SetState(state, results[1]);
  c.SetState(state + 1, results[2]);
  return results[0];
}

Expr RunRnn(const OpCall& c, Expr x, bool reverse) {
  const int first = reverse ? 5 : 1;
  const Expr bias = c[first + 2];
  const Exprs results =
      EmitAll(c.builder(), op::Recurrent{op::CellKind::kSimple, reverse, c.Activation()},
              {x,
               c.Weights(first),
               c.Weights(first + 1),
               Concat({bias, FilledLike(bias, bias.type(), 0)}, 0),
               {},
               c[first + 3]},
              2);
  c.SetState(first + 3, results[1]);
  return results[0];
}

Exprs ImportRecurrent(const OpCall& c) {
  const auto run = c.name().ends_with("LSTM") ? RunLstm : RunRnn;
  if (c.Flag("basic_kernel") || c.Flag("diagonal"))
    return {
        c.Fail(Unsupported("the basic kernel and diagonal recurrent weights are not supported"))};
  if (c.name().find("SEQUENCE") == std::string::npos)
    return {Squeeze(run(c, Unsqueeze(c[0], {0}), false), {0})};
  const auto swapped = [&](Expr x) { return c.Flag("time_major") ? x : Transpose(x, {1, 0, 2}); };
  const Expr x = swapped(c[0]);
  Exprs results = {swapped(run(c, x, false))};
  if (c.name().starts_with("UNI")) return results;
  results.push_back(swapped(run(c, x, true)));
  return c.Flag("merge") ? Exprs{Concat(results, 2)} : results;
}

// Each filter remembers its last few activations, and `rank` filters make one unit.
Expr ImportSvdf(const OpCall& c) {
  const Expr time_weights = c.Weights(2);
  const Expr now = MatMul(c[0], c.Weights(1), false, true);
  const Expr past = ReshapeDims(c[4], {DimOf(now, 0), ShapeOf(time_weights)});
  const Expr memory = Concat({Slice(past, 2, 1, kToTheEnd), Unsqueeze(now, {2})}, 2);
  c.SetState(4, memory);
  const Expr terms =
      ReshapeDims(memory * time_weights,
                  {DimOf(now, 0), -1, DimOf(time_weights, 1) * static_cast<double>(c.Int("rank"))});
  const Expr sums = Reduce(op::ReduceKind::kSum, terms, {2}, false);
  return c.Activate(c.Has(3) ? sums + c.Bias(3) : sums);
}

constexpr OpRule kRecurrentRules[] = {
    {"BIDIRECTIONAL_SEQUENCE_LSTM",
     ImportRecurrent,
     {69, "activation:c cell_clip:f projection_clip:f merge:b time_major:y -"}},
    {"BIDIRECTIONAL_SEQUENCE_RNN", ImportRecurrent, {70, "time_major:b activation:c merge:b -"}},
    {"LSTM", ImportRecurrent, {14, "activation:c cell_clip:f projection_clip:f basic_kernel:c -"}},
    {"RNN", ImportRecurrent, {7, "activation:c -"}},
    {"SVDF", ImportSvdf, {6, "rank:i activation:c -"}},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM",
     ImportRecurrent,
     {71, "activation:c cell_clip:f projection_clip:f time_major:b - diagonal:b"}},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", ImportRecurrent, {31, "time_major:b activation:c -"}},
};

}  // namespace

std::span<const OpRule> RecurrentRules() { return kRecurrentRules; }

}  // namespace infer::tflite
