#include "ops/text/parts.h"

#include "base/errors.h"
#include "ops/checks.h"
#include "ops/text/examples.h"

namespace infer::op {
namespace {

absl::StatusOr<ElementType> PartType(const text::Parts& parts, const Fact& x) {
  INFER_RETURN_IF_ERROR(CheckType(x, ElementType::kString, "what is taken apart"));
  if (std::holds_alternative<text::Bytes>(parts)) return ElementType::kU8;
  if (std::holds_alternative<text::CodePoints>(parts)) return ElementType::kI32;
  if (const auto* tokens = std::get_if<text::Tokens>(&parts);
      tokens != nullptr && tokens->at == text::Tokens::At::kSeparator && tokens->separator.empty())
    return Invalid("the separator is empty");
  const auto* values = std::get_if<text::FeatureValues>(&parts);
  if (values == nullptr) return ElementType::kString;
  INFER_RETURN_IF_ERROR(CheckFeatureType(values->type));
  return values->type;
}

}  // namespace

Inferred CountParts::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(PartType(parts, in[0]).status());
  return One(in[0].Like(ElementType::kI64));
}

Inferred TakeParts::Infer(Facts in) const {
  INFER_ASSIGN_OR_RETURN(const ElementType type, PartType(parts, in[0]));
  INFER_RETURN_IF_ERROR(CheckOneElement(in[1], "the number of parts"));
  INFER_ASSIGN_OR_RETURN(const Fact result, FactFromDims(type, in[1]));
  return One(result.ranked ? result : Fact::OfRank(type, 1));
}

}  // namespace infer::op
