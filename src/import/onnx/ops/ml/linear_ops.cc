// The linear models and support vector machines of ONNX-ML.
#include <algorithm>
#include <iterator>
#include <numeric>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/loops.h"
#include "import/onnx/ops/ml/scores.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/reduction/reduction.h"

namespace infer::onnx {
namespace {

using op::ReduceKind;
using op::UnaryKind;

Expr LinearScores(const Site& site, int64_t rows) {
  const Expr scores =
      MatMul(RowsIn(site), Reshape(TableOf(site, "coefficients"), {rows, -1}), false, true);
  return RealsOf(site, "intercepts").empty() ? scores : scores + TableOf(site, "intercepts");
}

Expr ImportLinearRegressor(Site& site) {
  return Transformed(LinearScores(site, site.Positive("targets", 1)), PostTransformOf(site));
}

Expr ImportLinearClassifier(Site& site) {
  site.Int("multi_class", 0);  // How it was trained.
  const Classes classes(site, "classlabels_ints");
  const PostTransform transform = PostTransformOf(site);
  const bool one_score = classes.count() == 2 && RealsOf(site, "intercepts").size() == 1;
  const Expr scores = LinearScores(site, one_score ? 1 : classes.count());
  const Expr margins = one_score ? BothClasses(scores, false) : scores;
  site.Set(1, one_score && transform == PostTransform::kNone ? BothClasses(scores, true)
                                                             : Transformed(margins, transform));
  return site.Set(0, classes.Best(margins));
}

Expr SumOfRows(Expr x, bool keep_dims) { return Reduce(ReduceKind::kSum, x, {-1}, keep_dims); }

// Between each row of x and each of `vectors`. A product is far quicker than differences, but its
// terms cancel, which is harmless only where gamma keeps them small.
Expr SquaredDistances(Expr x, Expr vectors, double gamma) {
  const Expr centre = Reduce(ReduceKind::kMean, vectors, {0}, false);
  const Expr centred = vectors - centre;
  const Expr sizes = SumOfRows(centred * centred, false);
  const Tensor largest = Reduce(ReduceKind::kMax, sizes, {0}, false).fact().value;
  if (largest && gamma * RealAt(largest, 0) <= 32) {
    const Expr moved = x - centre;
    return MatMul(moved, centred * -2, false, true) + sizes + SumOfRows(moved * moved, true);
  }
  const Expr differences = Unsqueeze(x, {1}) - vectors;
  return SumOfRows(differences * differences, false);
}

// The kernel function of each row with each of `count` support vectors.
Expr Similarities(const Site& site, int64_t count) {
  std::vector<double> parameters = RealsOf(site, "kernel_params");
  parameters.resize(3);
  const double gamma = parameters[0];
  const Expr vectors = Reshape(TableOf(site, "support_vectors"), {count, -1});
  const int kind = site.Choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
  if (kind == 2)
    return Unary(UnaryKind::kExp, SquaredDistances(RowsIn(site), vectors, gamma) * -gamma);
  const Expr products = MatMul(RowsIn(site), vectors, false, true);
  if (kind == 0) return products;
  const Expr shifted = products * gamma + parameters[1];
  return kind == 1 ? Binary(op::BinaryKind::kPow, shifted, ScalarLike(shifted, parameters[2]))
                   : Unary(UnaryKind::kTanh, shifted);
}

Expr ImportSvmRegressor(Site& site) {
  if (PostTransformOf(site) != PostTransform::kNone)
    return site.Fail(Unsupported("a post_transform is not supported"));
  const int64_t count = site.Int("n_supports", 0);
  const Expr features = count > 0 ? Similarities(site, count) : RowsIn(site);
  const Expr y = MatMul(features, Unsqueeze(TableOf(site, "coefficients"), {1})) +
                 AsScalar(TableOf(site, "rho"));
  return site.Flag("one_class") ? Where(Less(0, y), ScalarLike(y, 1), -1) : y;
}

// The contests between each two classes, in order.
struct Pairs {
  std::vector<double> weights;  // [pairs, vectors]
  std::vector<double> wins;     // [pairs, classes]: 1 for the first class, and -1 for the second.
  Ints places;                  // [classes, classes]: see Coupled.

  Pairs(const Ints& counts, const std::vector<double>& coefficients)
      : places(Ints::Filled(counts.size() * counts.size(), 0)) {
    const int64_t classes = counts.rank();
    const int64_t pairs = classes * (classes - 1) / 2;
    Ints starts = {0};
    std::partial_sum(counts.begin(), counts.end(), std::back_inserter(starts));
    const int64_t vectors = starts.back();
    weights.resize(pairs * vectors);
    wins.resize(pairs * classes);
    for (int64_t i = 0, pair = 0; i < classes; ++i) {
      for (int64_t j = i + 1; j < classes; ++j, ++pair) {
        for (int64_t v = starts[i]; v < starts[i + 1]; ++v)
          weights[pair * vectors + v] = coefficients[(j - 1) * vectors + v];
        for (int64_t v = starts[j]; v < starts[j + 1]; ++v)
          weights[pair * vectors + v] = coefficients[i * vectors + v];
        wins[pair * classes + i] = 1;
        wins[pair * classes + j] = -1;
        places[i * classes + j] = 1 + pair;
        places[j * classes + i] = 1 + pairs + pair;
      }
    }
  }
};

// The classes' probabilities from those of each pair, by the second method of Wu, Lin and Weng
// (2004). Its result depends on where it stops, so it stops each row where LIBSVM does.
Expr Coupled(const Site& site, Expr firsts, const Pairs& pairs, int64_t classes) {
  Builder& builder = site.builder();
  const Expr table =
      Concat({Slice(firsts, 1, 0, 1) * 0, firsts, ScalarLike(firsts, 1) - firsts}, 1);
  const Expr beats =
      Gather(table, Reshape(IntsConstant(builder, pairs.places), {classes, classes}), 1);
  const Expr loses = Transpose(beats, {0, 2, 1});
  const Expr indices = Iota(IntsConstant(builder, {classes}));
  const Expr identity = Cast(Equal(Unsqueeze(indices, {1}), indices), ElementType::kF32);
  const Expr outer_q = identity * SumOfRows(loses * loses, true) - beats * loses;
  const auto sweep = [&](const Trip& trip) -> Exprs {
    const Expr q = trip.Outer(outer_q);
    const auto gradient = [&](Expr p) {
      const Expr qp = SumOfRows(q * Unsqueeze(p, {1}), false);
      return qp - SumOfRows(p * qp, true);
    };
    Expr p = trip.carried[0];
    const Expr error = Reduce(ReduceKind::kMax, Unary(UnaryKind::kAbs, gradient(p)), {1}, true);
    const Expr goes_on = Not(Less(error, 0.005 / static_cast<double>(classes)));
    for (int64_t i = 0; trip.builder.ok() && i < classes; ++i) {
      const Expr step = Slice(gradient(p), 1, i, i + 1) / Slice(Pick(q, 1, i), 1, i, i + 1) * -1;
      p = (p + step * Pick(trip.Outer(identity), 0, i)) / (step + 1);
    }
    return {Reduce(ReduceKind::kMax, goes_on, {0, 1}, false), Select(goes_on, p, trip.carried[0])};
  };
  const Expr even =
      Fill(ScalarLike(firsts, 1 / static_cast<double>(classes)), {DimOf(firsts, 0), classes});
  return BuildLoop(builder, IntConstant(builder, 100),
                   ScalarConstant(builder, ElementType::kBool, 1), {even}, 1, sweep)[0];
}

Expr ImportSvmClassifier(Site& site) {
  const Classes classes(site, "classlabels_ints");
  const Ints counts = site.IntList("vectors_per_class");
  const std::vector<double> coefficients = RealsOf(site, "coefficients");
  if (counts.empty())
    return site.Fail(Unsupported("a machine with no support vectors is not supported"));
  const auto fits = [&](int64_t count) { return count >= 0 && count <= std::ssize(coefficients); };
  const int64_t vectors = std::ranges::all_of(counts, fits)
                              ? std::accumulate(counts.begin(), counts.end(), int64_t{0})
                              : 0;
  const int64_t count = classes.count();
  if (counts.rank() != count || count < 2 || vectors == 0 ||
      std::ssize(coefficients) / (count - 1) != vectors)
    return site.Fail(Invalid("its classes, support vectors and coefficients do not fit together"));
  const absl::StatusOr<int64_t> size = CheckedCount(Shape{count, count, count + vectors});
  site.Fail(size.ok() ? site.builder().budget().CheckBytes(*size * sizeof(double)) : size.status());
  if (!site.ok()) return {};
  const Pairs pairs(counts, coefficients);
  const Expr margins = MatMul(Similarities(site, vectors),
                              Reshape(TableOf(site, pairs.weights), {-1, vectors}), false, true) +
                       TableOf(site, "rho");
  // The second class of a pair has its vote unless the first wins it.
  const Expr won = MatMul(Cast(Less(0, margins), ElementType::kF32),
                          Reshape(TableOf(site, pairs.wins), {-1, count}));
  const Expr votes = won + Cast(Iota(IntsConstant(site.builder(), {count})), ElementType::kF32);
  Expr scores = count == 2 ? BothClasses(margins, false) : margins;
  const Expr slopes = TableOf(site, "prob_a");
  const Expr shifts = TableOf(site, "prob_b");
  if (slopes.fact().count() > 0) {
    const Expr firsts = Unary(UnaryKind::kSigmoid, (margins * slopes + shifts) * -1);
    scores = Coupled(site, Unary(UnaryKind::kClamp, firsts, 1e-7F, 1 - 1e-7F), pairs, count);
  }
  site.Set(1, Transformed(scores, PostTransformOf(site)));
  return site.Set(0, classes.Best(votes));
}

constexpr OpEntry kMlLinearOps[] = {
    {"LinearClassifier", ImportLinearClassifier},
    {"LinearRegressor", ImportLinearRegressor},
    {"SVMClassifier", ImportSvmClassifier},
    {"SVMRegressor", ImportSvmRegressor},
};

}  // namespace

OpEntries MlLinearOps() { return kMlLinearOps; }

}  // namespace infer::onnx
