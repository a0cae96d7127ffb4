#include "ops/product/algebra.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>

#include "kernels/interruption.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/operand.h"
#include "kernels/reference/wide.h"

namespace infer::reference {
namespace {

// Gaussian elimination with partial pivoting, in place.
double DeterminantOf(double* matrix, int64_t size) {
  double product = 1;
  for (int64_t step = 0; step < size; ++step) {
    double* const top = matrix + step * size;
    double* best = top;
    for (double* row = top; row != matrix + size * size; row += size) {
      if (std::abs(row[step]) > std::abs(best[step]) || std::isnan(row[step])) best = row;
    }
    if (best != top) {
      std::swap_ranges(top, top + size, best);
      product = -product;
    }
    product *= top[step];
    for (double* row = top + size; top[step] != 0 && row != matrix + size * size; row += size) {
      Interruption::Report(size);
      const double factor = row[step] / top[step];
      for (int64_t column = step + 1; column < size; ++column) row[column] -= factor * top[column];
    }
  }
  return product;
}

double LogOfSumOfExps(double a, double b) {
  // Equal infinities have no difference.
  if (a == b) return a + std::numbers::ln2;
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

template <typename W, typename Step>
void AddAccumulation(RangeKernel& kernel, const op::Accumulate& op, const KernelRequest& request,
                     W start, Step step) {
  const ElementType type = request.in[0].type;
  const Lines lines = Lines::Along(request.in[0].shape, IntegerAt(request.in[1].value, 0));
  kernel.AddPhase(lines.count, CostOf(4, kWideCost, lines.length),
                  [=](const Call& call, int64_t begin, int64_t end) {
                    for (int64_t line = begin; line < end; ++line) {
                      W total = start;
                      for (int64_t i = 0; i < lines.length; ++i) {
                        const int64_t at = lines.Start(line) +
                                           (op.reverse ? lines.length - 1 - i : i) * lines.step;
                        const W before = total;
                        Widen(type, call.inputs[0], at, 1, &total);
                        total = step(before, total);
                        Narrow(type, call.outputs[0], at, 1, op.exclusive ? &before : &total);
                      }
                    }
                  });
}

MadeKernel Make(const op::Determinant& /*op*/, const KernelRequest& request) {
  const ElementType type = request.in[0].type;
  const int64_t size = request.in[0].dim(-1);
  auto kernel = RangeKernel::Create(request, "determinant");
  const Region<double> matrix = kernel->AddScratch<double>(size * size);
  kernel->mutable_traits().flops = CostOf(request.in[0].count(), size);
  kernel->AddPhase(request.out[0].count(), CostOf(kWideCost, size + 1, size, size),
                   [=](const Call& call, int64_t begin, int64_t end) {
                     double* const copy = matrix.In(call.scratch);
                     for (int64_t i = begin; i < end; ++i) {
                       Widen(type, call.inputs[0], i * size * size, size * size, copy);
                       StoreReal(type, call.outputs[0], i, DeterminantOf(copy, size));
                     }
                   });
  return kernel;
}

MadeKernel Make(const op::Accumulate& op, const KernelRequest& request) {
  auto kernel = RangeKernel::Create(request, "accumulate");
  if (op.kind == op::Accumulation::kLogSumExp) {
    AddAccumulation(*kernel, op, request, -std::numeric_limits<double>::infinity(), LogOfSumOfExps);
  } else {
    WithWrappingType(request.in[0].type, [&]<typename W>(W) {
      AddAccumulation(*kernel, op, request, W{1}, std::multiplies<W>());
    });
  }
  return kernel;
}

}  // namespace

MadeKernel MakeAlgebra(const KernelRequest& request) {
  return ForOneOf<op::Determinant, op::Accumulate>(
      request.op, [&](const auto& op) { return Make(op, request); });
}

}  // namespace infer::reference
