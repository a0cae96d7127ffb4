#include "ops/movement/write_rows.h"

#include <algorithm>
#include <cstring>

#include "base/elements.h"
#include "base/errors.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/makers.h"

namespace infer::reference {
namespace {

// Each tensor is taken as [outer, rows, pieces], and a piece belongs to one sequence.
struct RowLayout {
  RowLayout(const op::WriteRows& op, const KernelRequest& request) {
    const Shape& shape = request.out[0].shape;
    const int64_t last = std::max(op.axis, op.batch_axis);
    outer = Count(shape, 0, op.axis);
    held = request.in[0].dim(op.axis);
    added = request.in[1].dim(op.axis);
    length = shape[op.axis];
    pieces = Count(shape, op.axis + 1, last + 1);
    piece_bytes =
        Count(shape, last + 1, shape.rank()) * static_cast<int64_t>(SizeOf(request.out[0].type));
    batch = shape[op.batch_axis];
    per_sequence = op.batch_axis < op.axis ? Count(shape, op.batch_axis + 1, op.axis) : 1;
  }

  int64_t row_bytes() const { return pieces * piece_bytes; }

  int64_t outer;
  int64_t held;
  int64_t added;
  int64_t length;
  int64_t pieces;
  int64_t piece_bytes;
  int64_t batch;
  int64_t per_sequence;  // Neighbouring columns of pieces that have one sequence.
};

}  // namespace

MadeKernel MakeWriteRows(const KernelRequest& request) {
  const auto* op = request.op.As<op::WriteRows>();
  if (op == nullptr) return nullptr;
  const RowLayout at(*op, request);
  auto kernel = RangeKernel::Create(request, "write rows");
  if (at.outer == 1) {
    kernel->AddCopyOfOperand(request.in[0].bytes());
  } else {
    kernel->AddPhase(at.outer, CostOf(at.held, at.row_bytes()),
                     [at](const Call& call, int64_t begin, int64_t end) {
                       const int64_t bytes = at.held * at.row_bytes();
                       for (int64_t i = begin; i < end; ++i) {
                         std::copy_n(call.in<std::byte>(0) + i * bytes, bytes,
                                     call.out<std::byte>() + i * at.length * at.row_bytes());
                       }
                     });
  }
  const auto write = [at, type = request.in[2].type](const Call& call, int64_t begin, int64_t end) {
    const int64_t row_bytes = at.row_bytes();
    for (int64_t column = begin; column < end; ++column) {
      const int64_t start = LoadInteger(type, call.inputs[2], column / at.per_sequence % at.batch);
      if (start < 0 || start > at.length - at.added)
        return Invalid(at.added, " rows from ", start, " do not fit a cache of ", at.length);
      const int64_t within = column % at.pieces * at.piece_bytes;
      const std::byte* from =
          call.in<std::byte>(1) + column / at.pieces * at.added * row_bytes + within;
      std::byte* to = call.out<std::byte>() + column / at.pieces * at.length * row_bytes + within;
      for (int64_t row = at.held; row < at.length; ++row) {
        if (row < start || row >= start + at.added)
          std::memset(to + row * row_bytes, 0, at.piece_bytes);
      }
      for (int64_t row = 0; row < at.added; ++row)
        std::memcpy(to + (start + row) * row_bytes, from + row * row_bytes, at.piece_bytes);
    }
    return absl::OkStatus();
  };
  kernel->AddPhase(at.outer * at.pieces, CostOf(at.added + 1, at.piece_bytes), write);
  return kernel;
}

}  // namespace infer::reference
