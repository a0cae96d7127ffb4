#include "kernels/reference/product.h"

#include <algorithm>

#include "kernels/range_kernel.h"
#include "kernels/reference/functions.h"
#include "kernels/reference/wide.h"

namespace infer::reference {
namespace {

// A square of the result is summed from strips of both sides, in tiles that fit the registers.
// Every sum still takes its terms in order.
constexpr int64_t kSquare = 64;
constexpr int64_t kStrip = 128;
constexpr int kTile = 4;

template <typename W>
struct Squares {
  W left[kSquare][kStrip];
  W right[kStrip][kSquare];
  W sums[kSquare][kSquare];
};

template <typename W>
void AddTile(Squares<W>& squares, int64_t row, int64_t column, int64_t depth) {
  W sums[kTile][kTile];
  for (int i = 0; i < kTile; ++i) std::copy_n(&squares.sums[row + i][column], kTile, sums[i]);
  for (int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 4
    for (int i = 0; i < kTile; ++i) {
#pragma GCC unroll 4
      for (int j = 0; j < kTile; ++j)
        sums[i][j] += squares.left[row + i][k] * squares.right[k][column + j];
    }
  }
  for (int i = 0; i < kTile; ++i) std::copy_n(sums[i], kTile, &squares.sums[row + i][column]);
}

struct SquareAt {
  int64_t batch;
  int64_t row;
  int64_t column;
  int64_t rows;
  int64_t columns;
};

template <typename W>
void SumSquare(const Product<W>& product, const Call& call, const SquareAt& at,
               Squares<W>& squares) {
  const int64_t rows = RoundUp(at.rows, kTile);
  const int64_t columns = RoundUp(at.columns, kTile);
  for (int64_t i = 0; i < rows; ++i) std::fill_n(squares.sums[i], columns, 0);
  for (int64_t first = 0; first < product.depth; first += kStrip) {
    const int64_t depth = std::min(kStrip, product.depth - first);
    for (int64_t i = 0; i < at.rows; ++i)
      product.left(call, at.batch, at.row + i, first, depth, squares.left[i]);
    for (int64_t i = at.rows; i < rows; ++i) std::fill_n(squares.left[i], depth, 0);
    for (int64_t j = 0; j < columns; ++j) {
      W terms[kStrip];
      if (j < at.columns) product.right(call, at.batch, at.column + j, first, depth, terms);
      for (int64_t k = 0; k < depth; ++k) squares.right[k][j] = j < at.columns ? terms[k] : 0;
    }
    for (int64_t j = 0; j < columns; j += kTile) {
      for (int64_t i = 0; i < rows; i += kTile) AddTile(squares, i, j, depth);
    }
  }
}

template <typename W>
void FinishRow(const Product<W>& product, ElementType type, const Call& call, const SquareAt& at,
               int64_t row, W* sums) {
  const int64_t column = at.column + (product.grouped ? at.batch * product.columns : 0);
  const int64_t line = product.grouped ? row * product.batches : at.batch * product.rows + row;
  const int64_t offset = line * product.columns + column;
  for (const auto& [operand, first] : {std::pair(2, column), std::pair(3, offset)}) {
    if (call.inputs[operand] == nullptr) continue;
    W terms[kSquare];
    Widen(type, call.inputs[operand], first, at.columns, terms);
    Combine(op::BinaryKind::kAdd, sums, terms, at.columns);
  }
  if constexpr (std::floating_point<W>) Apply(product.activation, sums, at.columns);
  Narrow(type, call.outputs[0], offset, at.columns, sums);
  if (IsFloat(type) || product.activation.is_identity()) return;
  // An integer's activation sees the wrapped sum, as it would unfused.
  WithWideType(type, [&]<typename V>(V) {
    if constexpr (std::integral<V>) {
      V values[kSquare];
      Widen(type, call.outputs[0], offset, at.columns, values);
      ApplyToIntegers(product.activation, type, values, at.columns);
      Narrow(type, call.outputs[0], offset, at.columns, values);
    }
  });
}

}  // namespace

template <typename W>
MadeKernel ProductKernel(const KernelRequest& request, std::string_view name, Product<W> product) {
  const int64_t down = CeilDiv(product.rows, kSquare);
  const int64_t across = CeilDiv(product.columns, kSquare);
  const int64_t count = product.batches * down * across;
  const double flops = CostOf(2, product.batches, product.rows, product.columns, product.depth);
  auto kernel = RangeKernel::Create(request, name);
  kernel->mutable_traits().flops = flops;
  const Region<Squares<W>> scratch = kernel->AddScratch<Squares<W>>(1);
  kernel->AddPhase(count, flops / CostOf(count),
                   [=, type = request.in[0].type, product = std::move(product)](
                       const Call& call, int64_t begin, int64_t end) {
                     Squares<W>& squares = *scratch.In(call.scratch);
                     for (int64_t index = begin; index < end; ++index) {
                       const int64_t row = index / across % down * kSquare;
                       const int64_t column = index % across * kSquare;
                       const SquareAt at = {index / across / down, row, column,
                                            std::min(kSquare, product.rows - row),
                                            std::min(kSquare, product.columns - column)};
                       SumSquare(product, call, at, squares);
                       for (int64_t i = 0; i < at.rows; ++i)
                         FinishRow(product, type, call, at, row + i, squares.sums[i]);
                     }
                   });
  return kernel;
}

template MadeKernel ProductKernel(const KernelRequest&, std::string_view, Product<double>);
template MadeKernel ProductKernel(const KernelRequest&, std::string_view, Product<uint64_t>);

}  // namespace infer::reference
