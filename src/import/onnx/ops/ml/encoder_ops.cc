// The ops of ONNX-ML that look categories up.
#include <algorithm>
#include <string>

#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "import/kit/idioms.h"
#include "import/kit/strings.h"
#include "import/onnx/ops/ml/scores.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "import/onnx/ops/string_ops.h"
#include "ops/checks.h"
#include "ops/reduction/reduction.h"

namespace infer::onnx {
namespace {

// Of equal keys, the first counts.
Expr ValuesOfKeys(Expr x, Expr keys, Expr values, Expr usual) {
  x.builder().Fail(op::CheckShape(values.fact(), keys.fact().shape, "the values"));
  if (IsString(keys.type()) || (IsString(values.type()) && IsInteger(keys.type())))
    return ValuesAt(PositionsIn(IndexOfKeys(keys), x), values, usual);
  x = Unsqueeze(x, {-1});
  Expr matches = Equal(x, keys);
  if (IsFloat(keys.type())) matches = Max(matches, And(Not(Equal(x, x)), Not(Equal(keys, keys))));
  const Expr position =
      Emit(x.builder(), op::ArgReduce{.axis = -1}, {Cast(matches, ElementType::kU8)});
  return Select(Reduce(op::ReduceKind::kMax, matches, {-1}, false), Gather(values, position),
                usual);
}

// From strings to their numbers, or back, as the input's type says. Of equal keys, the last counts.
Expr Recode(const Site& site, Names texts, Ints numbers, int64_t usual_number,
            std::string_view usual_text) {
  Builder& b = site.builder();
  std::ranges::reverse(texts);
  std::ranges::reverse(numbers);
  const Expr x = site.In(0);
  const Expr strings = StringsConstant(b, texts);
  const Expr integers = IntsConstant(b, numbers);
  return IsString(x.type()) ? ValuesOfKeys(x, strings, integers, IntConstant(b, usual_number))
                            : ValuesOfKeys(x, integers, strings, StringConstant(b, usual_text));
}

Ints PositionsOfNames(const Names& names) {
  return IdentityPermutation(static_cast<int>(names.size()));
}

Expr ImportCategoryMapper(Site& site) {
  return Recode(site, site.StringList("cats_strings"), site.IntList("cats_int64s"),
                site.Int("default_int64", -1), site.String("default_string", "_Unused"));
}

Expr ImportOneHotEncoder(Site& site) {
  const Names texts = site.StringList("cats_strings");
  Ints categories = site.IntList("cats_int64s");
  Expr x = site.In(0);
  if (IsString(x.type()) == texts.empty() || (!texts.empty() && !categories.empty()))
    return site.Fail(Invalid("its categories do not fit an input of ", x.type()));
  if (!texts.empty()) {
    categories = PositionsOfNames(texts);
    x = Recode(site, texts, categories, -1, "");
  }
  const Expr matches =
      Equal(Unsqueeze(Cast(x, ElementType::kI64), {-1}), IntsConstant(site.builder(), categories));
  const Expr marks = Cast(matches, ElementType::kF32);
  if (site.Flag("zeros", true)) return marks;
  // An unknown category is an index out of range.
  const Expr unknown = Not(Reduce(op::ReduceKind::kMax, matches, {-1}, true));
  return marks * Gather(Fill(ScalarLike(marks, 1), {1}), Cast(unknown, ElementType::kI64));
}

// `name` is "keys" or "values".
Expr EncoderColumn(const Site& site, const std::string& name) {
  Builder& b = site.builder();
  if (site.Has(name + "_tensor")) return ReshapeTo(site.TensorAttribute(name + "_tensor"), {-1});
  if (site.Has(name + "_floats")) return TableOf(site, name + "_floats");
  if (site.Has(name + "_int64s")) return IntsConstant(b, site.IntList(name + "_int64s"));
  if (site.Has(name + "_strings")) return StringsConstant(b, site.StringList(name + "_strings"));
  return site.Fail(Invalid("it has no ", name));
}

Expr ImportLabelEncoder(Site& site) {
  Builder& b = site.builder();
  const int64_t integer = site.Int("default_int64", -1);
  const std::string_view text = site.String("default_string", "_Unused");
  if (site.Has("classes_strings")) {  // The first version.
    const Names classes = site.StringList("classes_strings");
    return Recode(site, classes, PositionsOfNames(classes), integer, text);
  }
  const float real = site.Float("default_float", -0.0F);
  const Expr keys = EncoderColumn(site, "keys");
  const Expr values = EncoderColumn(site, "values");
  const Expr usual = site.Has("default_tensor") ? AsScalar(site.TensorAttribute("default_tensor"))
                     : IsString(values.type())  ? StringConstant(b, text)
                     : IsFloat(values.type())   ? ScalarConstant(b, ElementType::kF32, real)
                                                : IntConstant(b, integer);
  return ValuesOfKeys(site.In(0), keys, values, Cast(usual, values.type()));
}

constexpr OpEntry kMlEncoderOps[] = {
    {"CategoryMapper", ImportCategoryMapper},
    {"LabelEncoder", ImportLabelEncoder},
    {"OneHotEncoder", ImportOneHotEncoder},
};

}  // namespace

OpEntries MlEncoderOps() { return kMlEncoderOps; }

}  // namespace infer::onnx
