#include <algorithm>
#include <string>

#include "kernels/native/elementwise/map_simd.h"
#include "kernels/native/factories.h"
#include "kernels/native/partition.h"
#include "kernels/row_kernel.h"

namespace infer {
namespace {

// Chunks start on cache lines, so that two threads never write to one.
constexpr int64_t kLine = 16;

Interval LinesOf(int64_t count, int64_t chunks, int64_t chunk) {
  const Interval lines = Share(CeilDiv(count, kLine), chunks, chunk);
  return {lines.begin * kLine, std::min(lines.end * kLine, count)};
}

class UnaryMap final : public Kernel {
 public:
  UnaryMap(const KernelRequest& request, const op::Activation& function, simd::UnaryRoutine routine)
      : function_(function), routine_(routine), count_(request.in[0].count()) {
    const auto flops = static_cast<double>(count_);
    traits_ = {.name = std::string(NameOf(function.kind)),
               .chunks = {ChunksFor(flops / 2, CeilDiv(count_, kLine), request.cpu)},
               .flops = flops,
               .in_place = 1};
  }

  absl::Status Run(const Call& call, int /*phase*/, int64_t chunk) override {
    const Interval part = LinesOf(count_, traits_.chunks[0], chunk);
    routine_(function_, call.in(0) + part.begin, call.out() + part.begin, part.size(), 1, 0);
    return absl::OkStatus();
  }

 private:
  op::Activation function_;
  simd::UnaryRoutine routine_;
  int64_t count_;
};

class BinaryMap final : public Kernel {
 public:
  BinaryMap(const KernelRequest& request, op::BinaryKind kind, simd::BinaryRoutine routine)
      : routine_(routine) {
    const Shape& shape = request.out[0].shape;
    const Ints a = BroadcastStrides(request.in[0].shape, shape);
    const Ints b = BroadcastStrides(request.in[1].shape, shape);
    for (int i = shape.rank() - 1; i >= 0; --i) {
      if (shape[i] == 1) continue;
      if (!axes_.empty() && a[i] == axes_.back().a * axes_.back().size &&
          b[i] == axes_.back().b * axes_.back().size) {
        axes_.back().size *= shape[i];
      } else {
        axes_.push_back({shape[i], a[i], b[i]});
      }
    }
    if (axes_.size() < 2) axes_.resize(2);
    rows_ = Count(shape) / axes_[0].size;
    const auto flops = static_cast<double>(Count(shape));
    traits_ = {.name = std::string(NameOf(kind)),
               .chunks = {ChunksFor(flops / 2, rows_ > 1 ? rows_ : CeilDiv(axes_[0].size, kLine),
                                    request.cpu)},
               .flops = flops,
               .in_place = 0b11};
  }

  // An element program is then faster, since it fills its vectors.
  bool has_short_rows() const { return axes_[0].size < kLine && rows_ > kLine; }

  absl::Status Run(const Call& call, int /*phase*/, int64_t chunk) override {
    const Axis& inner = axes_[0];
    const Axis& next = axes_[1];
    const auto map = [&](int64_t a, int64_t b, int64_t out, int64_t count, int64_t rows) {
      routine_({call.in(0) + a, next.a, inner.a == 0}, {call.in(1) + b, next.b, inner.b == 0},
               call.out() + out, count, rows);
    };
    if (rows_ == 1) {
      const Interval part = LinesOf(inner.size, traits_.chunks[0], chunk);
      map(part.begin * inner.a, part.begin * inner.b, part.begin, part.size(), 1);
      return absl::OkStatus();
    }
    const Interval rows = Share(rows_, traits_.chunks[0], chunk);
    for (int64_t row = rows.begin; row < rows.end;) {
      int64_t a = 0;
      int64_t b = 0;
      for (int64_t i = 1, rest = row; rest > 0; rest /= axes_[i++].size) {
        a += rest % axes_[i].size * axes_[i].a;
        b += rest % axes_[i].size * axes_[i].b;
      }
      const int64_t count = std::min(rows.end - row, next.size - row % next.size);
      map(a, b, row * inner.size, inner.size, count);
      row += count;
    }
    return absl::OkStatus();
  }

 private:
  struct Axis {
    int64_t size = 1;
    int64_t a = 1;  // The operands' strides.
    int64_t b = 1;
  };

  simd::BinaryRoutine routine_;
  absl::InlinedVector<Axis, 4> axes_;  // Merged where possible, the innermost first.
  int64_t rows_ = 1;
};

}  // namespace

MadeKernel MakeNativeUnary(const KernelRequest& request) {
  const auto* unary = request.op.As<op::Unary>();
  const simd::UnaryRoutine routine =
      unary != nullptr ? simd::UnaryRoutineFor(request.cpu.isa, unary->function.kind) : nullptr;
  if (routine == nullptr) return nullptr;
  return request.New<UnaryMap>(request, unary->function, routine);
}

MadeKernel MakeNativeBinary(const KernelRequest& request) {
  const auto* binary = request.op.As<op::Binary>();
  const simd::BinaryRoutine routine =
      binary != nullptr ? simd::BinaryRoutineFor(request.cpu.isa, binary->kind) : nullptr;
  if (routine == nullptr) return nullptr;
  std::unique_ptr<BinaryMap> kernel = request.New<BinaryMap>(request, binary->kind, routine);
  if (kernel->has_short_rows()) return nullptr;
  return kernel;
}

}  // namespace infer
