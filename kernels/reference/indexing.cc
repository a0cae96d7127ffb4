#include <algorithm>

#include "base/errors.h"
#include "kernels/interruption.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/bytes.h"
#include "kernels/reference/functions.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/operand.h"
#include "kernels/reference/wide.h"
#include "ops/checks.h"
#include "ops/movement/indexing.h"

namespace infer::reference {
namespace {

// The slices of operand 0 that the indices in operand 1 pick. Every gather and scatter is one.
struct Picks {
  StridedView bases;  // Where each slice would start if its coordinates were 0.
  Operand indices;    // Each slice's first coordinate. The others follow it.
  Ints dims;          // Of the axes that the coordinates index.
  Ints strides;
  int64_t slice;  // In elements.

  // Calls `body(first, count, offsets)` on each block of the slices [begin, end).
  template <typename Body>
  absl::Status ForEachBlock(const Call& call, int64_t begin, int64_t end, Body body) const {
    for (; begin < end; begin += kBlock) {
      int64_t offsets[kBlock];
      const int64_t count = std::min(kBlock, end - begin);
      INFER_RETURN_IF_ERROR(Locate(call.in<std::byte>(1), begin, count, offsets));
      body(begin, count, offsets);
    }
    return absl::OkStatus();
  }

  absl::Status Locate(const std::byte* data, int64_t first, int64_t count, int64_t* offsets) const {
    bases.ForEach(first, count, [&](int64_t i, int64_t offset) { offsets[i] = offset; });
    for (int k = 0; k < dims.rank(); ++k) {
      int64_t values[kBlock];
      indices.Read(data + k * SizeOf(indices.type), first, count, values);
      const int64_t dim = dims[k];
      const int64_t stride = strides[k];
      const int64_t least = IsUnsigned(indices.type) ? 0 : -dim;
      for (int64_t i = 0; i < count; ++i) {
        const int64_t index = values[i];
        if (index < least || index >= dim) [[unlikely]] {
          return Invalid(
              "index ",
              IsUnsigned(indices.type) ? Piece(static_cast<uint64_t>(index)) : Piece(index),
              " is out of range for a dimension of ", dim);
        }
        offsets[i] += (index < 0 ? index + dim : index) * stride;
      }
    }
    return absl::OkStatus();
  }
};

Picks PickSlices(Facts in, int64_t given_axis) {
  const Shape& shape = in[0].shape;
  const int axis = op::WrapAxis(given_axis, shape.rank());
  const int64_t slice = Count(shape, axis + 1, shape.rank());
  const Ints grid = {Count(shape, 0, axis), in[1].count()};
  return {{grid, {shape[axis] * slice, 0}},
          {in[1].type, {grid, {0, 1}}},
          {shape[axis]},
          {slice},
          slice};
}

Picks PickElements(Facts in, int64_t given_axis) {
  const int axis = op::WrapAxis(given_axis, in[0].rank());
  Ints strides = StridesOf(in[0].shape);
  const int64_t stride = std::exchange(strides[axis], 0);
  return {{in[1].shape, strides},
          Operand::Broadcast(in[1], in[1].shape),
          {in[0].shape[axis]},
          {stride},
          1};
}

Picks PickByCoordinates(Facts in, int64_t batch_dims) {
  const Shape& shape = in[0].shape;
  const int64_t depth = in[1].dim(-1);
  const Ints grid = {Count(shape, 0, batch_dims), Count(in[1].shape, batch_dims, in[1].rank() - 1)};
  Picks picks = {.bases = {grid, {Count(shape, batch_dims, shape.rank()), 0}},
                 .indices = {in[1].type, {{Count(grid)}, {depth}}},
                 .slice = Count(shape, batch_dims + depth, shape.rank())};
  op::AppendDims(picks.dims, shape, batch_dims, batch_dims + depth);
  op::AppendDims(picks.strides, StridesOf(shape), batch_dims, batch_dims + depth);
  return picks;
}

MadeKernel GatherKernel(const Picks& picks, const KernelRequest& request) {
  const int64_t size = ElementBytes(request.in[0]);
  const int64_t bytes = picks.slice * size;
  auto kernel = RangeKernel::Create(request, "gather");
  kernel->AddPhase(picks.bases.size(), CostOf(bytes) + kWideCost,
                   [=](const Call& call, int64_t begin, int64_t end) {
                     return picks.ForEachBlock(
                         call, begin, end,
                         [&](int64_t first, int64_t count, const int64_t* offsets) {
                           const auto* from = call.in<std::byte>(0);
                           std::byte* to = call.out<std::byte>() + first * bytes;
                           for (int64_t i = 0; i < count; ++i)
                             CopyBytes(to + i * bytes, from + offsets[i] * size, bytes);
                         });
                   });
  return kernel;
}

// Updates `count` elements of the result from `to` on with the updates from `from` on.
void Update(op::ScatterMode mode, ElementType type, const Call& call, int64_t to, int64_t from,
            int64_t count) {
  using enum op::BinaryKind;
  const auto size = static_cast<int64_t>(SizeOf(type));
  if (mode == op::ScatterMode::kAssign) {
    Interruption::Report(count);
    return CopyBytes(call.out<std::byte>() + to * size, call.in<std::byte>(2) + from * size,
                     count * size);
  }
  constexpr op::BinaryKind kKinds[] = {kAdd, kMul, kMin, kMax};
  const op::BinaryKind kind = kKinds[static_cast<int>(mode) - 1];
  WithWideType(type, [&]<typename W>(W) {
    ForEachBlock(0, count, [&](int64_t first, int64_t length) {
      W values[kBlock];
      W updates[kBlock];
      Widen(type, call.outputs[0], to + first, length, values);
      Widen(type, call.inputs[2], from + first, length, updates);
      Combine(kind, values, updates, length);
      Narrow(type, call.outputs[0], to + first, length, values);
    });
  });
}

MadeKernel ScatterKernel(const Picks& picks, op::ScatterMode mode, const KernelRequest& request) {
  const Fact& x = request.in[0];
  auto kernel = RangeKernel::Create(request, "scatter");
  kernel->mutable_traits().in_place = 1;
  kernel->AddCopyOfOperand(x.bytes());
  // Two indices may pick the same slice.
  kernel->AddPhase(
      picks.bases.size(), kInOrder,
      [=, type = x.type](const Call& call, int64_t begin, int64_t end) {
        return picks.ForEachBlock(
            call, begin, end, [&](int64_t first, int64_t count, const int64_t* offsets) {
              for (int64_t i = 0; i < count; ++i) {
                Update(mode, type, call, offsets[i], (first + i) * picks.slice, picks.slice);
              }
            });
      });
  return kernel;
}

MadeKernel Make(const op::Gather& op, const KernelRequest& request) {
  return GatherKernel(PickSlices(request.in, op.axis), request);
}

MadeKernel Make(const op::GatherElements& op, const KernelRequest& request) {
  return GatherKernel(PickElements(request.in, op.axis), request);
}

MadeKernel Make(const op::GatherNd& op, const KernelRequest& request) {
  return GatherKernel(PickByCoordinates(request.in, op.batch_dims), request);
}

MadeKernel Make(const op::ScatterElements& op, const KernelRequest& request) {
  return ScatterKernel(PickElements(request.in, op.axis), op.mode, request);
}

MadeKernel Make(const op::ScatterNd& op, const KernelRequest& request) {
  return ScatterKernel(PickByCoordinates(request.in, 0), op.mode, request);
}

}  // namespace

MadeKernel MakeIndexing(const KernelRequest& request) {
  return ForOneOf<op::Gather, op::GatherElements, op::GatherNd, op::ScatterElements, op::ScatterNd>(
      request.op, [&](const auto& op) { return Make(op, request); });
}

}  // namespace infer::reference
