#include "ops/product/fourier.h"

#include <algorithm>
#include <bit>
#include <complex>
#include <numbers>

#include "kernels/interruption.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/operand.h"
#include "kernels/reference/wide.h"

namespace infer::reference {
namespace {

using Complex = std::complex<double>;

// A forward transform of any length in O(n log n). A length that is no power of two becomes a
// circular convolution with a chirp, of a length that is one (Bluestein).
struct FourierPlan {
  int64_t length;
  int64_t padded;
  Region<Complex> roots;  // These three are in the workspace.
  Region<Complex> chirp;
  Region<Complex> filter;  // The transform of the chirp's conjugate.

  void Radix2(std::byte* workspace, Complex* values) const {
    for (int64_t i = 1, mirror = 0; i < padded; ++i) {
      Interruption::Report(8);
      int64_t bit = padded / 2;
      for (; (mirror & bit) != 0; bit /= 2) mirror ^= bit;
      mirror ^= bit;
      if (i < mirror) std::swap(values[i], values[mirror]);
    }
    for (int64_t half = 1; half < padded; half *= 2) {
      const int64_t root_step = padded / (2 * half);
      for (Complex* pair = values; pair != values + padded; pair += 2 * half) {
        for (int64_t i = 0; i < half; ++i) {
          Interruption::Report(8);
          const Complex odd = pair[half + i] * roots.In(workspace)[i * root_step];
          pair[half + i] = pair[i] - odd;
          pair[i] += odd;
        }
      }
    }
  }

  void FillTables(std::byte* workspace) const {
    const auto turn = [](int64_t part, int64_t whole) {
      Interruption::Report(40);
      return std::polar(
          1.0, -2 * std::numbers::pi * static_cast<double>(part) / static_cast<double>(whole));
    };
    for (int64_t i = 0; i < padded / 2; ++i) roots.In(workspace)[i] = turn(i, padded);
    if (padded == length) return;
    Complex* const taps = filter.In(workspace);
    std::fill_n(taps, padded, 0);
    for (int64_t i = 0, square = 0; i < length; square = (square + 2 * i++ + 1) % (2 * length)) {
      chirp.In(workspace)[i] = turn(square, 2 * length);
      taps[i] = taps[(padded - i) % padded] = std::conj(chirp.In(workspace)[i]);
    }
    Radix2(workspace, taps);
  }

  void Transform(std::byte* workspace, Complex* values) const {
    if (padded == length) {
      Radix2(workspace, values);
      return;
    }
    const Complex* const twist = chirp.In(workspace);
    for (int64_t i = 0; i < padded; ++i) values[i] = i < length ? values[i] * twist[i] : 0;
    Radix2(workspace, values);
    for (int64_t i = 0; i < padded; ++i) values[i] = std::conj(values[i] * filter.In(workspace)[i]);
    Radix2(workspace, values);
    for (int64_t i = 0; i < length; ++i) {
      values[i] = std::conj(values[i]) * twist[i] / static_cast<double>(padded);
    }
  }
};

MadeKernel Make(const op::Fourier& op, const KernelRequest& request) {
  const ElementType type = request.in[0].type;
  Shape shape = request.in[0].shape;
  shape.back() = 1;
  const Lines lines = Lines::Along(shape, IntegerAt(request.in[1].value, 0));
  const auto length = static_cast<uint64_t>(lines.length);
  const auto padded =
      static_cast<int64_t>(std::has_single_bit(length) ? length : std::bit_ceil(2 * length));

  auto kernel = RangeKernel::Create(request, "fourier");
  const FourierPlan plan = {lines.length, padded, kernel->AddWorkspace<Complex>(padded / 2),
                            kernel->AddWorkspace<Complex>(lines.length),
                            kernel->AddWorkspace<Complex>(padded)};
  const Region<Complex> line = kernel->AddScratch<Complex>(padded);
  const double cost = CostOf(kWideCost, padded, std::bit_width(length));
  kernel->mutable_traits().flops = CostOf(cost, lines.count);
  kernel->AddPhase(1, kInOrder,
                   [=](const Call& call, int64_t, int64_t) { plan.FillTables(call.workspace); });

  // The inverse is the forward transform with the real and imaginary parts swapped.
  const int real = op.inverse ? 1 : 0;
  const double scale = op.inverse ? 1 / static_cast<double>(length) : 1;
  kernel->AddPhase(lines.count, cost, [=](const Call& call, int64_t begin, int64_t end) {
    Complex* const values = line.In(call.scratch);
    for (; begin < end; ++begin) {
      const auto at = [&](int64_t i) {
        Interruption::Report(8);
        return 2 * (lines.Start(begin) + i * lines.step);
      };
      for (int64_t i = 0; i < lines.length; ++i) {
        values[i] = {LoadReal(type, call.inputs[0], at(i) + real),
                     LoadReal(type, call.inputs[0], at(i) + 1 - real)};
      }
      plan.Transform(call.workspace, values);
      for (int64_t i = 0; i < lines.length; ++i) {
        StoreReal(type, call.outputs[0], at(i) + real, values[i].real() * scale);
        StoreReal(type, call.outputs[0], at(i) + 1 - real, values[i].imag() * scale);
      }
    }
  });
  return kernel;
}

}  // namespace

MadeKernel MakeFourier(const KernelRequest& request) {
  const auto* op = request.op.As<op::Fourier>();
  return op != nullptr ? Make(*op, request) : nullptr;
}

}  // namespace infer::reference
