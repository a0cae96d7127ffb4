// The ops of ONNX-ML that prepare features, and ZipMap.
#include <algorithm>
#include <cmath>
#include <memory>
#include <string>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/known_ints.h"
#include "import/onnx/ops/ml/scores.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/checks.h"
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

Expr ImportOneHotEncoder(Site& site) {
  if (!site.StringList("cats_strings").empty())
    return site.Fail(Unsupported("categories that are strings are not supported"));
  const Expr categories = IntsConstant(site.builder(), site.IntList("cats_int64s"));
  const Expr matches = Equal(Unsqueeze(Cast(site.In(0), ElementType::kI64), {-1}), categories);
  if (site.Flag("zeros", true)) return AsF32(matches);
  // An unknown category is an index out of range.
  const Expr unknown = Not(Reduce(ReduceKind::kMax, matches, {-1}, true));
  return AsF32(matches) * Gather(Fill(ScalarConstant(site.builder(), ElementType::kF32, 1), {1}),
                                 Cast(unknown, ElementType::kI64));
}

// `name` is "keys" or "values".
Expr EncoderColumn(const Site& site, const std::string& name) {
  if (site.Has(name + "_tensor")) return ReshapeTo(site.TensorAttribute(name + "_tensor"), {-1});
  if (site.Has(name + "_floats")) return TableOf(site, name + "_floats");
  if (site.Has(name + "_int64s"))
    return IntsConstant(site.builder(), site.IntList(name + "_int64s"));
  return site.Fail(Unsupported(name, " that are strings are not supported"));
}

Expr ImportLabelEncoder(Site& site) {
  const Expr keys = EncoderColumn(site, "keys");
  const Expr values = EncoderColumn(site, "values");
  site.Fail(op::CheckShape(values.fact(), keys.fact().shape, "the values"));
  site.String("default_string", "");
  const Expr real =
      ScalarConstant(site.builder(), ElementType::kF32, site.Float("default_float", -0.0F));
  const Expr integer = IntConstant(site.builder(), site.Int("default_int64", -1));
  const Expr usual = site.Has("default_tensor") ? AsScalar(site.TensorAttribute("default_tensor"))
                     : IsFloat(values.type())   ? real
                                                : integer;
  const Expr x = Unsqueeze(site.In(0), {-1});
  Expr matches = Equal(x, keys);
  if (IsFloat(keys.type())) matches = Max(matches, And(Not(Equal(x, x)), Not(Equal(keys, keys))));
  const Expr position = site.Emit(op::ArgReduce{.axis = -1}, {Cast(matches, ElementType::kU8)});
  return Select(Reduce(ReduceKind::kMax, matches, {-1}, false), Gather(values, position),
                Cast(usual, values.type()));
}

Expr ImportZipMap(Site& site) {
  const Classes classes(site, "classlabels_int64s");
  const Expr scores = RowsIn(site);
  Value map =
      Value::Of(Value::Form::kMap, {ReshapeDims(scores, {DimOf(scores, 0), classes.count()})});
  map.labels = std::make_shared<const Labels>(classes.labels());
  return site.Set(0, map);
}

constexpr OpEntry kMlFeatureOps[] = {
    {"ArrayFeatureExtractor", ImportArrayFeatureExtractor},
    {"Binarizer", ImportBinarizer},
    {"FeatureVectorizer", ImportFeatureVectorizer},
    {"Imputer", ImportImputer},
    {"LabelEncoder", ImportLabelEncoder},
    {"Normalizer", ImportNormalizer},
    {"OneHotEncoder", ImportOneHotEncoder},
    {"Scaler", ImportScaler},
    {"ZipMap", ImportZipMap},
};

}  // namespace

OpEntries MlFeatureOps() { return kMlFeatureOps; }

}  // namespace infer::onnx
