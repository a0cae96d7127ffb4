#include "ops/op.h"

#include <optional>

#include "base/elements.h"
#include "base/errors.h"
#include "ops/size_algebra.h"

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
  return NeedsOpenRule(in) ? ApplyOpenRule(in) : ApplyRule(in);
}

bool Op::NeedsOpenRule(Facts in) const {
  bool open = false;
  for (int i = 0; i < in.size(); ++i) {
    if (in.has(i) && in[i].open != nullptr) open |= IsShapeOperand(i) || in[i].has_open_shape();
  }
  for (int i = 0; open && i < in.size(); ++i) {
    if (in.has(i))
      open = IsShapeOperand(i) ? in[i].value || in[i].has_open_elements() : in[i].is_sized();
  }
  return open;
}

Inferred Op::ApplyRuleAtPresentSizes(Facts in) const {
  std::vector<Fact> present(in.size());
  absl::InlinedVector<const Fact*, 8> operands(in.size());
  for (int i = 0; i < in.size(); ++i) {
    if (!in.has(i)) continue;
    INFER_ASSIGN_OR_RETURN(present[i], in[i].AtPresentSizes());
    operands[i] = &present[i];
  }
  return ApplyRule({operands});
}

void Op::NoteFailure(Facts in) const {
  std::vector<std::optional<Fact>> copies(in.size());
  SizeAlgebra* algebra = nullptr;
  for (int i = 0; i < in.size(); ++i) {
    if (!in.has(i)) continue;
    copies[i] = in[i];
    if (in[i].open != nullptr)
      algebra = &std::ranges::find_if(*in[i].open, &Dim::is_open)->algebra();
  }
  if (algebra == nullptr) return;
  algebra->NoteFailedRule([op = *this, copies] {
    absl::InlinedVector<const Fact*, 8> operands;
    for (const std::optional<Fact>& fact : copies) operands.push_back(fact ? &*fact : nullptr);
    return op.ApplyRuleAtPresentSizes({operands}).status();
  });
}

Inferred Op::ApplyOpenRule(Facts in) const {
  Inferred present = ApplyRuleAtPresentSizes(in);
  if (!present.ok()) {
    NoteFailure(in);
    return present;
  }
  std::vector<Fact> facts = *std::move(present);
  const OpenShapes shapes = kind_->infer_open(attributes_.get(), in);
  for (size_t i = 0; i < facts.size(); ++i) {
    const Dims* dims = shapes.empty() ? nullptr : &shapes[std::min(i, shapes.size() - 1)];
    if (dims == nullptr || dims->values() != facts[i].shape)
      return Unsupported(name(), " needs exact shapes");
    facts[i] = Fact::OfDims(facts[i].type, *dims);
  }
  return facts;
}

Inferred Op::ApplyRule(Facts in) const {
  for (int i = 0; i < in.size() && !kind_->takes_strings; ++i) {
    if (in.has(i) && IsString(in[i].type)) return Unsupported(name(), " does not take strings");
  }
  INFER_ASSIGN_OR_RETURN(std::vector<Fact> facts, kind_->infer(attributes_.get(), in));
  for (const Fact& fact : facts) {
    if (IsString(fact.type) && !kind_->takes_strings)
      return Unsupported(name(), " does not give strings");
    Shape known = fact.shape;
    std::ranges::replace(known, kUnknownDim, 1);
    INFER_RETURN_IF_ERROR(CheckedCount(known).status());
  }
  return facts;
}

}  // namespace infer
