#include "ops/op.h"

#include "base/errors.h"

namespace infer {

std::string ToString(const Op& op) {
  std::string text(op.name());
  op.kind_->append_fields(op.attributes_.get(), text);
  return text;
}

Inferred Op::Infer(Facts in) const {
  if (in.size() > kind_->arity.most) {
    return Invalid(name(), " takes at most ", kind_->arity.most, " operands, not ", in.size());
  }
  for (int i = 0; i < kind_->arity.required; ++i) {
    if (!in.has(i)) return Invalid(name(), " lacks operand ", i);
  }
  INFER_ASSIGN_OR_RETURN(std::vector<Fact> facts, kind_->infer(attributes_.get(), in));
  for (const Fact& fact : facts) {
    Shape known = fact.shape;
    std::ranges::replace(known, kUnknownDim, 1);
    INFER_RETURN_IF_ERROR(CheckedCount(known).status());
  }
  return facts;
}

}  // namespace infer
