#include "ops/size_algebra.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"

namespace infer {

Dim SizeAlgebra::AddVariable(int64_t value) {
  return Add({Formula::Kind::kVariable, Polynomial::Atom(static_cast<int>(nodes_.size()))}, value);
}

bool SizeAlgebra::Evaluate() {
  for (Dim::Node& node : nodes_) {
    const Formula& formula = formulas_[node.index];
    if (formula.kind == Formula::Kind::kVariable) continue;
    const std::optional<int64_t> value = ValueOf(formula);
    if (!value) return false;
    node.value = *value;
  }
  return std::ranges::all_of(conditions_, [](const Condition& condition) {
    return Answer(condition.relation, condition.a, condition.b) == condition.answer;
  });
}

Dim SizeAlgebra::Apply(Operation operation, const Dim& a, const Dim& b) {
  const auto [known, is_new] = results_.try_emplace(KeyOf(operation, a, b));
  Dim& result = known->second;
  if (!is_new) return result;
  if (operation == Operation::kAdd) return result = Intern(PolynomialOf(a).Plus(PolynomialOf(b)));
  if (operation == Operation::kMultiply)
    return result = Intern(PolynomialOf(a).Times(PolynomialOf(b)));
  if (const std::optional<Dim> exact = ExactQuotient(a, b)) return result = *exact;
  return result = Add(
             {Formula::Kind::kQuotient, Polynomial::Atom(static_cast<int>(nodes_.size())), a, b});
}

std::optional<Dim> SizeAlgebra::ExactQuotient(const Dim& a, const Dim& b) {
  const std::optional<Polynomial> quotient = PolynomialOf(a).Over(PolynomialOf(b));
  if (!quotient) return std::nullopt;
  Assume(b > 0);
  return Intern(quotient);
}

bool SizeAlgebra::Compare(Operation relation, const Dim& a, const Dim& b) {
  const bool answer = Answer(relation, a, b);
  if (a.node_ != b.node_ && answers_.try_emplace(KeyOf(relation, a, b), answer).second) {
    conditions_.push_back({relation, a, b, answer});
  }
  return answer;
}

bool SizeAlgebra::AssumesEqual(const Dim& a, const Dim& b) const {
  const auto found = answers_.find(KeyOf(Operation::kEqual, a, b));
  return found != answers_.end() && found->second;
}

std::string SizeAlgebra::Describe(const Dim& dim) const {
  std::string text;
  for (const auto& [atoms, coefficient] : formulas_[dim.node_->index].polynomial.terms()) {
    if (coefficient > 0 && !text.empty()) text += '+';
    std::string factors = coefficient != 1 || atoms.empty() ? Cat(coefficient) : "";
    for (const int atom : atoms) {
      factors += Cat(factors.empty() ? "" : "*",
                     formulas_[atom].kind == Formula::Kind::kVariable ? "n" : "q", atom);
    }
    text += factors;
  }
  return text;
}

SizeAlgebra::Key SizeAlgebra::KeyOf(Operation operation, const Dim& a, const Dim& b) {
  std::pair<int64_t, int64_t> first(a.is_open() ? a.node_->index : -1, a.constant_);
  std::pair<int64_t, int64_t> second(b.is_open() ? b.node_->index : -1, b.constant_);
  if (operation == Operation::kEqual && second < first) std::swap(first, second);
  return {static_cast<int64_t>(operation), first.first, first.second, second.first, second.second};
}

bool SizeAlgebra::Answer(Operation relation, const Dim& a, const Dim& b) {
  return relation == Operation::kEqual ? a.value() == b.value() : a.value() < b.value();
}

Polynomial SizeAlgebra::PolynomialOf(const Dim& dim) const {
  return dim.is_open() ? formulas_[dim.node_->index].polynomial
                       : Polynomial::Constant(dim.constant_);
}

std::optional<int64_t> SizeAlgebra::ValueOf(const Formula& formula) const {
  if (formula.kind == Formula::Kind::kQuotient) {
    if (formula.divisor.value() <= 0) return std::nullopt;
    return formula.dividend.value() / formula.divisor.value();
  }
  int64_t sum = 0;
  for (const auto& [atoms, coefficient] : formula.polynomial.terms()) {
    int64_t product = coefficient;
    for (const int atom : atoms) {
      if (__builtin_mul_overflow(product, nodes_[atom].value, &product)) return std::nullopt;
    }
    if (__builtin_add_overflow(sum, product, &sum)) return std::nullopt;
  }
  return sum;
}

// Once it is overwhelmed any answer will do, and 1 is safe to divide by.
Dim SizeAlgebra::Intern(const std::optional<Polynomial>& polynomial) {
  if (!polynomial) {
    overwhelmed_ = true;
    return 1;
  }
  if (const std::optional<int64_t> constant = polynomial->AsConstant()) return *constant;
  const auto found = indices_.find(*polynomial);
  return found != indices_.end() ? DimOf(found->second) : Add({Formula::Kind::kSum, *polynomial});
}

Dim SizeAlgebra::Add(Formula formula, int64_t value) {
  constexpr size_t kMostNodes = 1 << 12;
  const std::optional<int64_t> known =
      formula.kind == Formula::Kind::kVariable ? value : ValueOf(formula);
  if (!known || nodes_.size() >= kMostNodes) return Intern(std::nullopt);
  const auto index = static_cast<int>(nodes_.size());
  indices_.emplace(formula.polynomial, index);
  formulas_.push_back(std::move(formula));
  nodes_.push_back({this, index, *known});
  return DimOf(index);
}

Dim SizeAlgebra::DimOf(int index) const {
  Dim dim;
  dim.node_ = &nodes_[index];
  return dim;
}

}  // namespace infer
