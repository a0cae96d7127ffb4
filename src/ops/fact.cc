#include "ops/fact.h"

#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "ops/fields.h"

namespace infer {
namespace {

absl::StatusOr<Fact> PresentElements(ElementType type, const Shape& shape, const Dims& elements) {
  INFER_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(type, shape));
  for (int i = 0; i < elements.rank(); ++i)
    StoreInteger(type, tensor.mutable_data(), i, elements[i].value());
  return Fact::Of(tensor);
}

}  // namespace

Fact Fact::OfDims(ElementType type, Dims dims) {
  Fact fact = {.type = type};
  Dim count = 1;
  for (Dim& dim : dims) {
    if (dim.value() <= 1) dim = dim.Pin();
    if (dim > 0) count *= dim;
    fact.shape.push_back(dim.is_open() ? kUnknownDim : dim.value());
  }
  Assume(count <= kMaxElements);
  if (dims.is_open()) fact.open = std::make_shared<const Dims>(std::move(dims));
  return fact;
}

absl::StatusOr<Fact> Fact::OfElements(ElementType type, const Shape& shape, const Dims& elements) {
  if (!elements.is_open()) return PresentElements(type, shape, elements);
  return Fact{.type = type, .shape = shape, .open = std::make_shared<const Dims>(elements)};
}

Fact Fact::WithoutValue() const {
  Fact fact = Like();
  if (has_open_shape()) fact.open = open;
  return fact;
}

absl::StatusOr<Fact> Fact::AtPresentSizes() const {
  if (open == nullptr) return *this;
  return has_open_shape() ? Of(type, open->values()) : PresentElements(type, shape, *open);
}

Dims Fact::elements() const { return open != nullptr ? *open : Dims::Of(IntsOf(value)); }

bool SameShape(const Fact& a, const Fact& b) {
  if (!a.is_sized() || !b.is_sized()) return false;
  return a.open == nullptr && b.open == nullptr ? a.shape == b.shape : a.dims().Is(b.dims());
}

std::string ToString(const Fact& fact) {
  if (!fact.ranked) return Cat(fact.type, "[...]");
  std::string text = fact.has_open_shape() ? Cat(fact.type) : Cat(fact.type, fact.shape);
  if (fact.open != nullptr) AppendValue(text, *fact.open);
  return text;
}

}  // namespace infer
