// Bands and diagonals of matrices, and the linear algebra that has one right answer.

#include <algorithm>

#include "base/errors.h"
#include "import/kit/known_ints.h"
#include "import/kit/loops.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"

namespace infer::tf {
namespace {

// Each element's column less its row.
Expr DiagonalNumbers(Expr rows, Expr columns) { return Iota(columns) - Unsqueeze(Iota(rows), {1}); }

Expr ImportBandPart(const NodeCall& c) {
  const Expr x = c[0];
  const Expr above = DiagonalNumbers(DimOf(x, -2), DimOf(x, -1));
  const auto within = [](Expr distance, Expr limit) {
    return Either(Less(limit, 0), LessOrEqual(distance, AsI64(limit)));
  };
  return Where(And(within(above * -1, c[1]), within(above, c[2])), x, 0);
}

// The diagonals from `high` down to `low` of a matrix, each in a row as long as the longest.
struct Diagonals {
  Diagonals(const NodeCall& c, int k_input) {
    if (!c.op().ends_with("V2") && !c.op().ends_with("V3")) return;
    const Ints k = ConstantInts(c[k_input], "k");
    if (k.empty() || k.size() > 2 || k.front() > k.back() || k.front() < INT32_MIN ||
        k.back() > INT32_MAX) {
      c.Fail(Invalid("k cannot be ", k));
      return;
    }
    low = static_cast<double>(k.front());
    high = static_cast<double>(k.back());
    if (c.op().ends_with("V2")) return;
    const std::string_view align = c.Choice("align", "RIGHT_LEFT LEFT_RIGHT LEFT_LEFT RIGHT_RIGHT");
    upper_go_right = align.starts_with("RIGHT");
    lower_go_right = align.ends_with("RIGHT");
  }

  Expr LengthOf(Expr number) const { return Min(rows + Min(number, 0), columns - Max(number, 0)); }
  Expr Longest() const { return Min(rows + std::min(high, 0.0), columns - std::max(low, 0.0)); }
  // Where in its row a diagonal starts.
  Expr StartOf(Expr number) const {
    const Expr slack = Longest() - LengthOf(number);
    return slack * Select(Less(number, 0), ScalarLike(slack, lower_go_right ? 1 : 0),
                          ScalarLike(slack, upper_go_right ? 1 : 0));
  }

  Expr PlacedOn(Expr diagonals, Expr background) const {
    const int64_t first = low == high ? -1 : -2;
    const Expr flat =
        ReshapeDims(diagonals, {DimsOf(diagonals, 0, first), CountOf(diagonals, first)});
    const Expr numbers = DiagonalNumbers(rows, columns);
    const Expr along = Iota(columns) - Max(numbers, 0);
    const Expr in_band = And(Not(Less(numbers, low)), Not(Less(high, numbers)));
    const Expr places = (numbers * -1 + high) * Longest() + along + StartOf(numbers);
    return Select(in_band, Gather(PadAxis(flat, -1, 0, 1), Where(in_band, places, 0), -1),
                  background);
  }

  double low = 0;
  double high = 0;
  bool upper_go_right = false;
  bool lower_go_right = false;
  Expr rows;
  Expr columns;
};

Expr ImportMatrixDiag(const NodeCall& c) {
  Diagonals band(c, 1);
  const Expr least_rows = DimOf(c[0], -1) - std::min(band.high, 0.0);
  const Expr least_columns = DimOf(c[0], -1) + std::max(band.low, 0.0);
  if (c.op() == "MatrixDiag") {
    band.rows = band.columns = least_rows;
    return band.PlacedOn(c[0], ScalarLike(c[0], 0));
  }
  const Expr rows = AsSize(c[2]);
  const Expr columns = AsSize(c[3]);
  const Expr square =
      Where(And(Less(rows, 0), Less(columns, 0)), Max(least_rows, least_columns), 0);
  band.rows = Select(Less(rows, 0), Max(square, least_rows), rows);
  band.columns = Select(Less(columns, 0), Max(square, least_columns), columns);
  return band.PlacedOn(c[0], c[4]);
}

Expr ImportMatrixSetDiag(const NodeCall& c) {
  Diagonals band(c, 2);
  band.rows = DimOf(c[0], -2);
  band.columns = DimOf(c[0], -1);
  return band.PlacedOn(c[1], c[0]);
}

Expr ImportMatrixDiagPart(const NodeCall& c) {
  const Expr x = c[0];
  Diagonals band(c, 1);
  band.rows = DimOf(x, -2);
  band.columns = DimOf(x, -1);
  const Expr count = ScalarConstant(c.builder(), ElementType::kI64, band.high - band.low + 1);
  Expr numbers = Iota(count) * -1 + band.high;
  if (band.low != band.high) numbers = Unsqueeze(numbers, {1});
  const Expr along = Iota(band.Longest()) - band.StartOf(numbers);
  const Expr inside = IsBelow(along, band.LengthOf(numbers));
  const Expr places = (along - Min(numbers, 0)) * band.columns + along + Max(numbers, 0);
  const Expr flat = ReshapeDims(x, {DimsOf(x, 0, -2), CountOf(x, -2)});
  const Expr picked = Gather(flat, Where(inside, places, 0), -1);
  return c.op() == "MatrixDiagPart" ? picked : Select(inside, picked, c[2]);
}

Expr ImportDiag(const NodeCall& c) {
  const Expr count = CountOf(c[0]);
  const Expr square = Where(Equal(DiagonalNumbers(count, count), 0), Reshape(c[0], count), 0);
  return ReshapeDims(square, {ShapeOf(c[0]), ShapeOf(c[0])});
}

Expr ImportDiagPart(const NodeCall& c) {
  const int half = RankOf(c[0]) / 2;
  const Expr count = CountOf(c[0], half);
  return ReshapeKnowing(Gather(Reshape(c[0], count * count), Iota(count) * (count + 1)),
                        DimsOf(c[0], half));
}

// The rest work on [matrices, n, n] in f64.
Expr AsMatrices(Expr x) {
  return ReshapeDims(Cast(x, ElementType::kF64), {CountOf(x, 0, -2), DimsOf(x, -2)});
}

struct Eliminated {
  Expr inverse;  // Not finite for a singular matrix.
  Expr sign;     // Of the determinant.
  Expr log;      // Of its size.
};

// Gauss and Jordan's method, with the largest pivot of each column.
Eliminated Eliminate(Expr x) {
  Builder& b = x.builder();
  const Expr a = AsMatrices(x);
  const Expr n = DimOf(a, 1);
  const Expr unit = Expand(Cast(Equal(DiagonalNumbers(n, n), 0), a.type()), ShapeOf(a));
  const auto step = [&](const Trip& trip) {
    const Expr k = Unsqueeze(trip.index, {0});
    const Expr rows = Unsqueeze(Iota(trip.Outer(n)), {1});
    const Expr sizes = Where(Not(Less(rows, k)), AbsOf(Gather(trip.carried[0], k, 2)), -1);
    const Expr best = Emit(trip.builder, op::ArgReduce{.axis = 1, .keep_dims = true}, {sizes});
    const Expr order = Select(Equal(rows, k), best, Select(Equal(rows, best), k, rows));
    const Expr both = Emit(trip.builder, op::GatherNd{1}, {trip.carried[0], order});
    const Expr pivot = Gather(Gather(both, k, 1), k, 2);
    const Expr row = Gather(both, k, 1) / Where(Not(Equal(pivot, 0)), pivot, 1);
    const Expr swap = Where(Equal(best, k), ScalarLike(pivot, 1), -1);
    return Exprs{trip.condition, Select(Equal(rows, k), row, both - Gather(both, k, 2) * row),
                 trip.carried[1] * swap * Unary(op::UnaryKind::kSign, pivot),
                 trip.carried[2] + Unary(op::UnaryKind::kLog, AbsOf(pivot))};
  };
  const Expr each = JoinDims(b, {DimOf(a, 0), 1, 1});
  const Exprs last = BuildLoop(
      b, AsScalar(n), {}, {Concat({a, unit}, 2), Filled(a, 1, each), Filled(a, 0, each)}, 3, step);
  return {ReshapeKnowing(Slice(last[0], 2, n, n * 2) / AbsOf(last[1]), ShapeOf(x)),
          ReshapeKnowing(last[1], DimsOf(x, 0, -2)), ReshapeKnowing(last[2], DimsOf(x, 0, -2))};
}

Exprs ImportDeterminant(const NodeCall& c) {
  const Eliminated done = Eliminate(c[0]);
  const ElementType type = c[0].type();
  if (c.OpHas("Log")) return {Cast(done.sign, type), Cast(done.log, type)};
  return {Cast(done.sign * Unary(op::UnaryKind::kExp, done.log), type)};
}

Expr ImportSolve(const NodeCall& c) {
  Expr a = c[0];
  const Expr n = DimOf(a, -1);
  const Expr above = DiagonalNumbers(n, n);
  if (c.op() == "MatrixTriangularSolve") {
    a = Where(Not(c.Flag("lower", true) ? Less(0, above) : Less(above, 0)), a, 0);
  }
  const Expr inverse = Eliminate(a).inverse;
  const bool adjoint = c.Flag("adjoint");
  if (c.op() == "MatrixInverse" && !adjoint) return Cast(inverse, a.type());
  const Expr right = c.op() == "MatrixInverse" ? Equal(above, 0) : c[1];
  return Cast(MatMul(inverse, Cast(right, inverse.type()), adjoint), a.type());
}

Expr ImportCholesky(const NodeCall& c) {
  const Expr a = AsMatrices(c[0]);
  const auto step = [&](const Trip& trip) {
    const Expr k = Unsqueeze(trip.index, {0});
    const Expr rest = trip.carried[0];
    const Expr places = Iota(DimOf(rest, 1));
    const Expr given = Gather(rest, k, 2);
    const Expr column = Where(Not(Less(Unsqueeze(places, {1}), k)),
                              given / Unary(op::UnaryKind::kSqrt, Gather(given, k, 1)), 0);
    return Exprs{trip.condition,
                 Select(Equal(places, k), column, rest - column * Transpose(column, {0, 2, 1}))};
  };
  const Expr lower = BuildLoop(c.builder(), AsScalar(DimOf(a, 1)), {}, {a}, 1, step)[0];
  return Cast(ReshapeKnowing(lower, ShapeOf(c[0])), c[0].type());
}

constexpr OpRule kMatrixRules[] = {
    {"Cholesky", ImportCholesky},
    {"Diag", ImportDiag},
    {"DiagPart", ImportDiagPart},
    {"LogMatrixDeterminant MatrixDeterminant", ImportDeterminant},
    {"MatrixBandPart", ImportBandPart},
    {"MatrixDiag MatrixDiagV2 MatrixDiagV3", ImportMatrixDiag},
    {"MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3", ImportMatrixDiagPart},
    {"MatrixInverse MatrixSolve MatrixTriangularSolve", ImportSolve},
    {"MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3", ImportMatrixSetDiag},
};

}  // namespace

std::span<const OpRule> MatrixRules() { return kMatrixRules; }

}  // namespace infer::tf
