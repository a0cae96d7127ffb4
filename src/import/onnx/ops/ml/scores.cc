#include "import/onnx/ops/ml/scores.h"

#include <numbers>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/string_ops.h"
#include "ops/reduction/reduction.h"

namespace infer::onnx {

std::vector<double> RealsOf(const Site& site, const std::string& name) {
  const std::vector<float> listed = site.FloatList(name);
  std::vector<double> reals(listed.begin(), listed.end());
  if (!site.Has(name + "_as_tensor")) return reals;
  const Tensor tensor = site.TensorAttribute(name + "_as_tensor").fact().value;
  if (tensor && IsString(tensor.type())) site.Fail(Invalid("'", name, "_as_tensor' holds strings"));
  for (int64_t i = 0; tensor && i < Count(tensor.shape()); ++i) reals.push_back(RealAt(tensor, i));
  return reals;
}

Expr TableOf(const Site& site, std::span<const double> values, ElementType type) {
  absl::StatusOr<Tensor> table = site.builder().budget().Allocate(type, {std::ssize(values)});
  for (int64_t i = 0; table.ok() && i < std::ssize(values); ++i)
    StoreReal(type, table->mutable_data(), i, values[i]);
  return {site.builder(), site.builder().Constant(table)};
}

Expr RowsIn(const Site& site, bool keeps_f64) {
  Expr x = site.In(0);
  if (x.type() != ElementType::kF64 || !keeps_f64) x = Cast(x, ElementType::kF32);
  if (!x.fact().ranked) return ReshapeTo(x, {-1, DimOf(x, -1)});
  if (x.fact().rank() > 2)
    return site.Fail(Invalid("the input must be a matrix, not ", ToString(x.fact())));
  return x.fact().rank() == 1 ? Unsqueeze(x, {0}) : x;
}

PostTransform PostTransformOf(const Site& site) {
  return site.Choice<PostTransform>("post_transform",
                                    {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"});
}

Expr Transformed(Expr scores, PostTransform transform) {
  switch (transform) {
    case PostTransform::kSoftmax:
      return Softmax(scores, -1);
    case PostTransform::kLogistic:
      return Unary(op::UnaryKind::kSigmoid, scores);
    case PostTransform::kSoftmaxZero:
      return Softmax(Where(Less(1e-7, Unary(op::UnaryKind::kAbs, scores)), scores, -kInfinity), -1);
    case PostTransform::kProbit:
      return Unary(op::UnaryKind::kErfinv, scores * 2 - 1) * std::numbers::sqrt2;
    default:
      return scores;
  }
}

Expr BothClasses(Expr score, bool is_probability) {
  return Concat(
      {is_probability ? ScalarLike(score, 1) - score : Unary(op::UnaryKind::kNeg, score), score},
      1);
}

Classes::Classes(const Site& site, std::string_view integers) {
  const Ints numbers = site.IntList(integers);
  const Names texts = site.StringList("classlabels_strings");
  if (texts.empty() == numbers.empty())
    site.Fail(Invalid("it needs its classes either as integers or as strings"));
  table_ = texts.empty() ? IntsConstant(site.builder(), numbers)
                         : StringsConstant(site.builder(), texts);
  labels_.assign(texts.begin(), texts.end());
  for (const int64_t number : numbers) labels_.push_back(Cat(number));
}

Expr Classes::Best(Expr scores) const {
  return At(Emit(scores.builder(), op::ArgReduce{.axis = 1}, {scores}));
}

}  // namespace infer::onnx
