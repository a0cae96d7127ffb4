#include "import/kit/refusal.h"

#include "base/elements.h"
#include "base/errors.h"

namespace infer {

ValueIds IdsOf(const Exprs& values) {
  ValueIds ids;
  for (const Expr value : values) ids.push_back(value.id());
  return ids;
}

Exprs ExprsOf(Builder& builder, const ValueIds& ids, size_t count) {
  Exprs values;
  for (size_t i = 0; i < count; ++i)
    values.emplace_back(builder, i < ids.size() ? ids[i] : kNoValue);
  return values;
}

Expr Refuse(Builder& builder, const absl::Status& error) { return {builder, builder.Fail(error)}; }

int RankOf(Expr x) {
  if (!x.fact().ranked) {
    x.builder().Fail(Unsupported("an operand's rank must be known when the model is loaded"));
  }
  return x.fact().rank();
}

Ints ConstantInts(Expr x, std::string_view what) {
  if (const Tensor value = x.fact().value) return IntsOf(value);
  x.builder().Fail(Unsupported(what, " must be constant"));
  return {};
}

}  // namespace infer
