#include "ops/product/fourier.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "base/elements.h"
#include "kernels/native/factories.h"
#include "kernels/native/product/fourier_simd.h"
#include "kernels/range_kernel.h"
#include "ops/checks.h"

namespace infer {
namespace {

struct FourierLines {
  simd::FourierRoutine routine;
  int64_t lanes;
  int64_t lines;
  int64_t length;
  int64_t step;  // In complex values.
  bool inverse;
  std::pmr::vector<int64_t> radices;
  std::pmr::vector<double> roots;
  Region<double> buffers[2];

  void operator()(const Call& call, int64_t begin, int64_t end) const {
    // The inverse is the forward transform with the real and imaginary parts swapped.
    const int64_t real = inverse ? lanes : 0;
    const int64_t imaginary = lanes - real;
    const double scale = inverse ? 1 / static_cast<double>(length) : 1;
    for (int64_t first = begin * lanes; first < std::min(end * lanes, lines); first += lanes) {
      const int64_t count = std::min(lanes, lines - first);
      const auto start = [&](int64_t lane) {
        return 2 * ((first + lane) / step * length * step + (first + lane) % step);
      };
      double* values = buffers[0].In(call.scratch);
      if (count < lanes) std::fill_n(values, 2 * length * lanes, 0.0);
      for (int64_t lane = 0; lane < count; ++lane) {
        const float* in = call.in(0) + start(lane);
        for (double* to = values + lane; to < values + 2 * length * lanes;
             to += 2 * lanes, in += 2 * step) {
          to[real] = in[0];
          to[imaginary] = in[1];
        }
      }
      values = routine({radices, length, roots.data()}, values, buffers[1].In(call.scratch));
      for (int64_t lane = 0; lane < count; ++lane) {
        float* out = call.out() + start(lane);
        for (const double* from = values + lane; from < values + 2 * length * lanes;
             from += 2 * lanes, out += 2 * step) {
          out[0] = static_cast<float>(from[real] * scale);
          out[1] = static_cast<float>(from[imaginary] * scale);
        }
      }
    }
  }
};

}  // namespace

MadeKernel MakeNativeFourier(const KernelRequest& request) {
  constexpr int64_t kLongest = 1 << 16;
  const auto* op = request.op.As<op::Fourier>();
  if (op == nullptr) return nullptr;
  const Fact& x = request.in[0];
  const int axis = op::WrapAxis(IntegerAt(request.in[1].value, 0), x.rank());
  const int64_t length = x.shape[axis];
  if (length > kLongest) return nullptr;
  FourierLines plan = {.routine = simd::FourierRoutineFor(request.cpu.isa),
                       .lanes = simd::FourierLanesFor(request.cpu.isa),
                       .lines = x.count() / 2 / length,
                       .length = length,
                       .step = Count(x.shape, axis + 1, x.rank() - 1),
                       .inverse = op->inverse,
                       .radices = std::pmr::vector<int64_t>(request.memory()),
                       .roots = std::pmr::vector<double>(request.memory())};
  int64_t rest = length;
  for (; rest % 4 == 0; rest /= 4) plan.radices.push_back(4);
  for (int64_t radix = 2; radix <= simd::Transform::kMostRadix; ++radix) {
    for (; rest % radix == 0; rest /= radix) plan.radices.push_back(radix);
  }
  if (rest > 1) return nullptr;
  plan.roots.reserve(2 * length);
  for (int64_t k = 0; k < length; ++k) {
    // Quarter turns are exact, so that a real signal's first and middle bins are real.
    const double angle = -2 * std::numbers::pi * CostOf(k) / CostOf(length);
    for (const double part : {std::cos(angle), std::sin(angle)})
      plan.roots.push_back(4 * k % length == 0 ? std::round(part) : part);
  }
  auto kernel = RangeKernel::Create(request, "fourier", Backend::kNative);
  for (Region<double>& buffer : plan.buffers)
    buffer = kernel->AddScratch<double>(2 * length * plan.lanes);
  kernel->mutable_traits().flops = 5 * CostOf(plan.lines, length) * std::log2(length);
  kernel->mutable_traits().in_place = 1;
  const int64_t groups = CeilDiv(plan.lines, plan.lanes);
  const double cost = CostOf(64, length, plan.lanes);
  kernel->AddPhase(groups, cost, std::move(plan));
  return kernel;
}

}  // namespace infer
