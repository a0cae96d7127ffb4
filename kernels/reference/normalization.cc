#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "kernels/interruption.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/functions.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/operand.h"
#include "kernels/reference/wide.h"
#include "ops/checks.h"
#include "ops/reduction/normalization.h"

namespace infer::reference {
namespace {

// One pass over a line, which may be long enough for a Run to stop in.
template <typename Body>
void ForEachPiece(int64_t length, Body body) {
  ForEachBlock(0, length, [&](int64_t first, int64_t count) {
    Interruption::Report(8 * count);
    body(first, count);
  });
}

template <typename Body>
void ForEachIndex(int64_t length, Body body) {
  ForEachPiece(length, [&](int64_t first, int64_t count) {
    for (int64_t i = first; i < first + count; ++i) body(i);
  });
}

// Calls `body(call, line, spare)` to change each line in place. `spare` is as long as the line.
template <typename Body>
MadeKernel LineKernel(const KernelRequest& request, std::string_view name, const Lines& lines,
                      int64_t flops_each, const Body& body) {
  const Fact& x = request.in[0];
  auto kernel = RangeKernel::Create(request, name);
  kernel->mutable_traits().in_place = 1;
  kernel->mutable_traits().flops = CostOf(x.count(), flops_each);
  const Region<double> scratch = kernel->AddScratch<double>(2 * lines.length);
  kernel->AddPhase(lines.count, CostOf(kWideCost, lines.length, flops_each),
                   [=, type = x.type](const Call& call, int64_t begin, int64_t end) {
                     double* values = scratch.In(call.scratch);
                     for (int64_t line = begin; line < end; ++line) {
                       const int64_t start = lines.Start(line);
                       ForEachPiece(lines.length, [&](int64_t first, int64_t count) {
                         Widen(type, call.inputs[0], start + first * lines.step, count,
                               values + first, lines.step);
                       });
                       body(call, std::span(values, lines.length), values + lines.length);
                       ForEachPiece(lines.length, [&](int64_t first, int64_t count) {
                         Narrow(type, call.outputs[0], start + first * lines.step, count,
                                values + first, lines.step);
                       });
                     }
                   });
  return kernel;
}

double SumOfSquares(std::span<const double> values) {
  double sum = 0;
  ForEachIndex(std::ssize(values), [&](int64_t i) { sum += values[i] * values[i]; });
  return sum;
}

MadeKernel Make(const op::Softmax& op, const KernelRequest& request) {
  const Fact& x = request.in[0];
  return LineKernel(request, "softmax", Lines::Along(x.shape, op.axis), 4,
                    [op](const Call& /*call*/, std::span<double> line, double* powers) {
                      int64_t top = 0;
                      ForEachIndex(std::ssize(line),
                                   [&](int64_t i) { top = line[top] < line[i] ? i : top; });
                      const double most = line[top];
                      // The maximum's own 1 would swamp the rest when the winner is clear.
                      double rest = 0;
                      ForEachIndex(std::ssize(line), [&](int64_t i) {
                        powers[i] = std::exp(line[i] - most);
                        rest += i == top ? powers[i] - 1 : powers[i];
                      });
                      const double sum = 1 + rest;
                      const double log_sum = std::log1p(rest);
                      ForEachIndex(std::ssize(line), [&](int64_t i) {
                        line[i] = op.log ? line[i] - most - log_sum : powers[i] / sum;
                      });
                    });
}

MadeKernel Make(const op::LayerNorm& op, const KernelRequest& request) {
  const Fact& x = request.in[0];
  Shape normalized;
  op::AppendDims(normalized, x.shape, op::WrapAxis(op.axis, x.rank()), x.rank());
  const int64_t length = Count(normalized);
  const auto optional = [&](int index) -> std::optional<Operand> {
    if (!request.in.has(index)) return std::nullopt;
    return Operand::Broadcast(request.in[index], normalized);
  };
  return LineKernel(request, "layer_norm", {x.count() / length, length, 1}, 4,
                    [=, scale = optional(1), bias = optional(2)](
                        const Call& call, std::span<double> line, double* spare) {
                      const auto size = static_cast<double>(length);
                      double mean = 0;
                      if (op.subtract_mean)
                        ForEachIndex(length, [&](int64_t i) { mean += line[i]; });
                      mean /= size;
                      ForEachIndex(length, [&](int64_t i) { line[i] -= mean; });
                      const double deviation = std::sqrt(SumOfSquares(line) / size + op.epsilon);
                      ForEachIndex(length, [&](int64_t i) { line[i] /= deviation; });
                      ForEachPiece(length, [&](int64_t first, int64_t count) {
                        if (scale) {
                          scale->Read(call.inputs[1], first, count, spare);
                          Combine(op::BinaryKind::kMul, &line[first], spare, count);
                        }
                        if (bias) {
                          bias->Read(call.inputs[2], first, count, spare);
                          Combine(op::BinaryKind::kAdd, &line[first], spare, count);
                        }
                      });
                    });
}

MadeKernel Make(const op::Lrn& op, const KernelRequest& request) {
  const Fact& x = request.in[0];
  const int64_t length = x.dim(-1);
  return LineKernel(request, "lrn", Lines::Along(x.shape, -1),
                    4 + std::min(op.before + op.after, length),
                    [=](const Call& /*call*/, std::span<double> line, double* divisors) {
                      for (int64_t i = 0; i < length; ++i) {
                        const int64_t begin = std::max<int64_t>(i - op.before, 0);
                        const int64_t end = std::min(i + op.after + 1, length);
                        const double sum = SumOfSquares(line.subspan(begin, end - begin));
                        divisors[i] = std::pow(op.bias + op.alpha * sum, op.beta);
                      }
                      ForEachIndex(length, [&](int64_t i) { line[i] /= divisors[i]; });
                    });
}

}  // namespace

MadeKernel MakeNormalization(const KernelRequest& request) {
  return ForOneOf<op::Softmax, op::LayerNorm, op::Lrn>(
      request.op, [&](const auto& op) { return Make(op, request); });
}

}  // namespace infer::reference
