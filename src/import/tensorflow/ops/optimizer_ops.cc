// The optimisers' Apply ops. Each comes for references and for resources, and most also for a few
// rows.

#include <algorithm>

#include "base/errors.h"
#include "import/kit/ragged.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/text/lookup.h"

namespace infer::tf {
namespace {

struct Optimizer {
  std::string_view name;
  int slots;     // The first operands are variables, and the very first has the weights.
  int gradient;  // Its position. In the sparse form, the indices come next.
  int operands;  // Without those.
  void (*step)(const NodeCall& c, Exprs& v);  // Changes the first `slots` of them.
};

Expr OneMinus(Expr x) { return ScalarLike(x, 1) - x; }
Expr SignOf(Expr x) { return Unary(op::UnaryKind::kSign, x); }
Expr MovedTowards(Expr average, Expr x, Expr decay) {
  return average + (x - average) * OneMinus(decay);
}

// A step of the proximal methods, with their two kinds of regularisation.
Expr Shrunk(Expr weights, Expr gradient, Expr rate, Expr l1, Expr l2) {
  const Expr moved = weights - gradient * rate;
  return SignOf(moved) * Max(AbsOf(moved) - rate * l1, 0) / (l2 * rate + 1);
}

// weights, m, v, [largest v,] beta1_power, beta2_power, rate, beta1, beta2, epsilon, gradient
void Adam(const NodeCall& c, Exprs& v) {
  const std::span<const Expr, 7> rest(v.end() - 7, 7);
  const Expr gradient = rest[6];
  v[1] = MovedTowards(v[1], gradient, rest[3]);
  Expr second = v[2] = MovedTowards(v[2], gradient * gradient, rest[4]);
  if (c.OpHas("Amsgrad")) second = v[3] = Max(v[3], v[2]);
  const Expr direction =
      c.Flag("use_nesterov") ? gradient * OneMinus(rest[3]) + rest[3] * v[1] : v[1];
  v[0] = v[0] - direction * (rest[2] * Sqrt(OneMinus(rest[1])) / OneMinus(rest[0])) /
                    (Sqrt(second) + rest[5]);
}

// weights, sum of squares, linear, gradient, rate, l1, l2, [l2_shrinkage,] power
void Ftrl(const NodeCall& c, Exprs& v) {
  const Expr gradient = c.OpHas("V2") ? v[3] + v[7] * 2 * v[0] : v[3];
  const auto scaled = [&](Expr sum) { return Binary(op::BinaryKind::kPow, sum, v.back() * -1); };
  const Expr sum = v[1] + v[3] * v[3];
  const Expr one = ScalarLike(sum, 1);
  const bool times_rate = c.Flag("multiply_linear_by_lr");
  const Expr factor = times_rate ? v[4] : one;
  const Expr divisor = times_rate ? one : v[4];
  v[2] = v[2] + (gradient * factor - (scaled(sum) - scaled(v[1])) / divisor * v[0]);
  const Expr l1 = v[5] * factor;
  v[0] = Where(Less(l1, AbsOf(v[2])),
               (l1 * SignOf(v[2]) - v[2]) / (scaled(sum) / divisor + v[6] * 2 * factor), 0);
  v[1] = sum;
}

// weights, m, rate, alpha or the base's logarithm, sign_decay, beta, gradient
void BySigns(const NodeCall& c, Exprs& v) {
  v[1] = MovedTowards(v[1], v[6], v[5]);
  const Expr agreement = v[4] * SignOf(v[6]) * SignOf(v[1]);
  const Expr scale =
      c.OpHas("Power") ? Unary(op::UnaryKind::kExp, v[3] * agreement) : v[3] + agreement;
  v[0] = v[0] - v[2] * scale * v[6];
}

constexpr Optimizer kOptimizers[] = {
    // weights, two averages of squares, rate, rho, epsilon, gradient
    {"Adadelta", 3, 6, 7,
     [](const NodeCall& /*c*/, Exprs& v) {
       v[1] = MovedTowards(v[1], v[6] * v[6], v[4]);
       const Expr change = Sqrt(v[2] + v[5]) * Rsqrt(v[1] + v[5]) * v[6];
       v[0] = v[0] - change * v[3];
       v[2] = MovedTowards(v[2], change * change, v[4]);
     }},
    // weights, sum of squares, rate, [epsilon,] gradient
    {"Adagrad", 2, 3, 4,
     [](const NodeCall& c, Exprs& v) {
       if (c.Flag("update_slots", true)) v[1] = v[1] + v[3] * v[3];
       v[0] = v[0] - v[3] * v[2] * Rsqrt(v[1]);
     }},
    {"AdagradV2", 2, 4, 5,
     [](const NodeCall& c, Exprs& v) {
       if (c.Flag("update_slots", true)) v[1] = v[1] + v[4] * v[4];
       v[0] = v[0] - v[4] * v[2] / (Sqrt(v[1]) + v[3]);
     }},
    // weights, sum, sum of squares, gradient, rate, l1, l2, step
    {"AdagradDA", 3, 3, 8,
     [](const NodeCall& /*c*/, Exprs& v) {
       const Expr steps = Cast(v[7], v[0].type());
       v[1] = v[1] + v[3];
       v[2] = v[2] + v[3] * v[3];
       v[0] = SignOf(v[1]) * -1 * v[4] * Max(AbsOf(v[1]) - v[5] * steps, 0) /
              (v[6] * steps * v[4] + Sqrt(v[2]));
     }},
    {"Adam", 3, 9, 10, Adam},
    {"AdamWithAmsgrad", 4, 10, 11, Adam},
    // weights, m, v, beta1_power, rate, beta1, beta2, epsilon, gradient
    {"AdaMax", 3, 8, 9,
     [](const NodeCall& /*c*/, Exprs& v) {
       v[1] = MovedTowards(v[1], v[8], v[5]);
       v[2] = Max(v[6] * v[2], AbsOf(v[8]));
       v[0] = v[0] - v[4] / OneMinus(v[3]) * (v[1] / (v[2] + v[7]));
     }},
    {"AddSign", 2, 6, 7, BySigns},
    // weights, mean, mean square, velocity, rate, rho, momentum, epsilon, gradient
    {"CenteredRMSProp", 4, 8, 9,
     [](const NodeCall& /*c*/, Exprs& v) {
       v[1] = MovedTowards(v[1], v[8], v[5]);
       v[2] = MovedTowards(v[2], v[8] * v[8], v[5]);
       v[3] = v[3] * v[6] + v[8] * v[4] / Sqrt(v[2] - v[1] * v[1] + v[7]);
       v[0] = v[0] - v[3];
     }},
    {"Ftrl", 3, 3, 8, Ftrl},
    {"FtrlV2", 3, 3, 9, Ftrl},
    // weights, rate, gradient
    {"GradientDescent", 1, 2, 3,
     [](const NodeCall& /*c*/, Exprs& v) { v[0] = v[0] - v[2] * v[1]; }},
    // weights, velocity, rate, gradient, momentum
    {"KerasMomentum", 2, 3, 5,
     [](const NodeCall& c, Exprs& v) {
       v[1] = v[1] * v[4] - v[3] * v[2];
       v[0] = v[0] + (c.Flag("use_nesterov") ? v[1] * v[4] - v[3] * v[2] : v[1]);
     }},
    {"Momentum", 2, 3, 5,
     [](const NodeCall& c, Exprs& v) {
       v[1] = v[1] * v[4] + v[3];
       v[0] = v[0] - (c.Flag("use_nesterov") ? v[3] * v[2] + v[1] * v[4] * v[2] : v[1] * v[2]);
     }},
    {"PowerSign", 2, 6, 7, BySigns},
    // weights, [sum of squares,] rate, l1, l2, gradient
    {"ProximalAdagrad", 2, 5, 6,
     [](const NodeCall& /*c*/, Exprs& v) {
       v[1] = v[1] + v[5] * v[5];
       v[0] = Shrunk(v[0], v[5], v[2] * Rsqrt(v[1]), v[3], v[4]);
     }},
    {"ProximalGradientDescent", 1, 4, 5,
     [](const NodeCall& /*c*/, Exprs& v) { v[0] = Shrunk(v[0], v[4], v[1], v[2], v[3]); }},
    // weights, mean square, velocity, rate, rho, momentum, epsilon, gradient
    {"RMSProp", 3, 7, 8,
     [](const NodeCall& /*c*/, Exprs& v) {
       v[1] = MovedTowards(v[1], v[7] * v[7], v[4]);
       v[2] = v[2] * v[5] + v[7] * v[3] / Sqrt(v[1] + v[6]);
       v[0] = v[0] - v[2];
     }},
};

const Optimizer* FindOptimizer(std::string_view op) {
  if (op.starts_with("Resource")) op.remove_prefix(8);
  if (op.starts_with("Sparse")) op.remove_prefix(6);
  if (!op.starts_with("Apply")) return nullptr;
  const auto* found = std::ranges::find(kOptimizers, op.substr(5), &Optimizer::name);
  return found != std::end(kOptimizers) ? found : nullptr;
}

Expr ImportApply(const NodeCall& c) {
  const Optimizer& optimizer = *FindOptimizer(c.op());
  const bool is_sparse = c.OpHas("Sparse");
  Exprs v = c.Inputs(0, optimizer.operands + (is_sparse ? 1 : 0));
  Expr rows;
  if (is_sparse) {
    rows = AsI64(v[optimizer.gradient + 1]);
    // The optimisers add up the gradients of equal rows first.
    rows = Require(Equal(Emit(c.builder(), op::FirstEqual{}, {rows}), Iota(DimOf(rows, 0))), rows,
                   "its indices name a row twice");
    v.erase(v.begin() + optimizer.gradient + 1);
    for (int i = 0; i < optimizer.slots; ++i) v[i] = Gather(v[i], StrictIndices(rows));
  }
  optimizer.step(c, v);
  for (int i = 0; i < optimizer.slots; ++i)
    c.scope().Write(c.Handle(i),
                    is_sparse ? ScatterRows(op::ScatterMode::kAssign, c[i], rows, v[i]) : v[i]);
  return c.Handle(0);
}

}  // namespace

const OpRule* FindOptimizerRule(std::string_view op) {
  static constexpr OpRule kApply = {"", ImportApply};
  return FindOptimizer(op) != nullptr ? &kApply : nullptr;
}

}  // namespace infer::tf
