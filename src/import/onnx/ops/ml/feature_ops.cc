// The ops of ONNX-ML that prepare features, and ZipMap.
#include <cmath>
#include <memory>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/known_ints.h"
#include "import/onnx/ops/ml/scores.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/reduction/reduction.h"

namespace infer::onnx {
namespace {

using op::ReduceKind;

Expr AsF32(Expr x) { return Cast(x, ElementType::kF32); }

Expr ImportScaler(Site& site) {
  const Expr x = site.In(0).type() == ElementType::kF64 ? site.In(0) : AsF32(site.In(0));
  const auto table = [&](const char* name) { return Cast(TableOf(site, name), x.type()); };
  const Expr centred = site.Has("offset") ? x - table("offset") : x;
  return AsF32(site.Has("scale") ? centred * table("scale") : centred);
}

Expr ImportBinarizer(Site& site) {
  const Expr x = site.In(0);
  return Cast(Less(site.Float("threshold", 0), IsFloat(x.type()) ? x : Cast(x, ElementType::kF64)),
              x.type());
}

Expr ImportNormalizer(Site& site) {
  const Expr x = AsF32(site.In(0));
  const int norm = site.Choice("norm", {"MAX", "L1", "L2"});
  Expr size = Reduce(norm == 0 ? ReduceKind::kMax : ReduceKind::kSum,
                     norm == 0   ? x
                     : norm == 1 ? Unary(op::UnaryKind::kAbs, x)
                                 : x * x,
                     {-1}, true);
  if (norm == 2) size = Unary(op::UnaryKind::kSqrt, size);
  return x / Where(Not(Equal(size, 0)), size, 1);
}

Expr ImportImputer(Site& site) {
  const Expr x = site.In(0);
  const float real = site.Float("replaced_value_float", 0);
  const Expr integer = IntConstant(site.builder(), site.Int("replaced_value_int64", 0));
  const Expr reals = TableOf(site, "imputed_value_floats");
  const Expr integers = IntsConstant(site.builder(), site.IntList("imputed_value_int64s"));
  const Expr missing = !IsFloat(x.type()) ? Equal(Cast(x, ElementType::kI64), integer)
                       : std::isnan(real) ? Not(Equal(x, x))
                                          : Equal(x, real);
  return Select(missing, Cast(IsFloat(x.type()) ? reals : integers, x.type()), x);
}

Expr ImportArrayFeatureExtractor(Site& site) {
  const Expr x = site.In(0);
  const Expr picked = Gather(x, IndexVector(site.In(1)), -1);
  return RankOf(x) == 1 ? Unsqueeze(picked, {0}) : picked;
}

Expr ImportFeatureVectorizer(Site& site) {
  const Ints widths = site.IntList("inputdimensions");
  Exprs parts = site.AllIn();
  if (widths.size() != parts.size())
    return site.Fail(Invalid("it has ", widths.size(), " sizes for ", parts.size(), " inputs"));
  for (size_t i = 0; i < parts.size(); ++i) {
    const Expr rows = FlattenAt(AsF32(parts[i]), RankOf(parts[i]) == 1 ? 0 : 1);
    parts[i] = PadAxis(rows, 1, 0, IntsConstant(site.builder(), {widths[i]}) - DimOf(rows, 1));
  }
  return Concat(parts, 1);
}

Expr ImportZipMap(Site& site) {
  const Classes classes(site, "classlabels_int64s");
  const Expr scores = RowsIn(site);
  Value map =
      Value::Of(Value::Form::kMap, {ReshapeDims(scores, {DimOf(scores, 0), classes.count()})});
  map.labels = std::make_shared<const Labels>(classes.labels());
  map.has_integer_labels = classes.are_integers();
  return site.Set(0, map);
}

constexpr OpEntry kMlFeatureOps[] = {
    {"ArrayFeatureExtractor", ImportArrayFeatureExtractor},
    {"Binarizer", ImportBinarizer},
    {"FeatureVectorizer", ImportFeatureVectorizer},
    {"Imputer", ImportImputer},
    {"Normalizer", ImportNormalizer},
    {"Scaler", ImportScaler},
    {"ZipMap", ImportZipMap},
};

}  // namespace

OpEntries MlFeatureOps() { return kMlFeatureOps; }

}  // namespace infer::onnx
