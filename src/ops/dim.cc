#include "ops/dim.h"

#include "ops/size_algebra.h"

namespace infer {

int64_t Dim::Pin() const {
  Assume(*this == value());
  return value();
}

std::optional<Dim> Dim::DividedExactlyBy(const Dim& divisor) const {
  if (divisor.value() <= 0) return std::nullopt;
  if (!Constants(*this, divisor)) return AlgebraOf(*this, divisor).ExactQuotient(*this, divisor);
  return constant_ % divisor.constant_ == 0 ? std::optional<Dim>(*this / divisor) : std::nullopt;
}

std::string ToString(const Dim& dim) {
  return dim.is_open() ? dim.node_->algebra->Describe(dim) : std::to_string(dim.constant_);
}

Dim Dim::ApplyOpen(Operation operation, const Dim& a, const Dim& b) {
  return AlgebraOf(a, b).Apply(operation, a, b);
}

bool Dim::Compare(Operation relation, const Dim& a, const Dim& b) {
  return AlgebraOf(a, b).Compare(relation, a, b);
}

bool Dim::IsOpen(const Dim& other) const {
  return node_ == other.node_ || AlgebraOf(*this, other).AssumesEqual(*this, other);
}

Ints Dims::values() const {
  Ints values;
  for (const Dim& dim : *this) values.push_back(dim.value());
  return values;
}

Ints Dims::Pin() const {
  for (const Dim& dim : *this) dim.Pin();
  return values();
}

Dim Dims::Product(int64_t begin, int64_t end) const {
  Dim product = 1;
  for (int64_t axis = begin; axis < end; ++axis) product *= (*this)[axis];
  return product;
}

Dims Dims::Strides() const {
  Dims strides(size(), 1);
  for (int axis = rank() - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * (*this)[axis];
  return strides;
}

Dims Dims::Permuted(const Ints& perm) const {
  Dims permuted;
  for (const int64_t axis : perm) permuted.push_back((*this)[axis]);
  return permuted;
}

}  // namespace infer
