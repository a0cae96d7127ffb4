#include "ops/polynomial.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

namespace infer {
namespace {

constexpr size_t kMostTerms = 16;
constexpr size_t kMostDegree = 8;

}  // namespace

bool Polynomial::Term::operator<(const Term& other) const {
  if (atoms.size() != other.atoms.size()) return atoms.size() > other.atoms.size();
  return atoms != other.atoms ? atoms < other.atoms : coefficient < other.coefficient;
}

Polynomial Polynomial::Constant(int64_t value) { return *Sum({{{}, value}}); }
Polynomial Polynomial::Atom(int atom) { return *Sum({{{atom}, 1}}); }

std::optional<Polynomial> Polynomial::Sum(std::vector<Term> terms) {
  std::sort(terms.begin(), terms.end());
  Polynomial sum;
  for (Term& term : terms) {
    if (sum.terms_.empty() || sum.terms_.back().atoms != term.atoms) {
      sum.terms_.push_back(std::move(term));
    } else if (int64_t& total = sum.terms_.back().coefficient;
               __builtin_add_overflow(total, term.coefficient, &total)) {
      return std::nullopt;
    }
  }
  std::erase_if(sum.terms_, [](const Term& term) { return term.coefficient == 0; });
  if (sum.terms_.size() > kMostTerms ||
      (!sum.terms_.empty() && sum.terms_[0].atoms.size() > kMostDegree))
    return std::nullopt;
  return sum;
}

std::optional<int64_t> Polynomial::AsConstant() const {
  if (terms_.empty()) return 0;
  return terms_[0].atoms.empty() ? std::optional(terms_[0].coefficient) : std::nullopt;
}

std::optional<Polynomial> Polynomial::Plus(const Polynomial& other) const {
  std::vector<Term> terms = terms_;
  terms.insert(terms.end(), other.terms_.begin(), other.terms_.end());
  return Sum(std::move(terms));
}

std::optional<Polynomial> Polynomial::Times(const Polynomial& other) const {
  std::vector<Term> terms;
  for (const Term& a : terms_) {
    for (const Term& b : other.terms_) {
      Term& product = terms.emplace_back();
      std::ranges::merge(a.atoms, b.atoms, std::back_inserter(product.atoms));
      if (__builtin_mul_overflow(a.coefficient, b.coefficient, &product.coefficient))
        return std::nullopt;
    }
  }
  return Sum(std::move(terms));
}

// Long division, by the leading terms.
std::optional<Polynomial> Polynomial::Over(const Polynomial& divisor) const {
  if (divisor.terms_.empty()) return std::nullopt;
  const Term& lead = divisor.terms_[0];
  std::vector<Term> quotient;
  for (std::optional<Polynomial> rest = *this; rest && quotient.size() <= kMostTerms;) {
    if (rest->terms_.empty()) return Sum(std::move(quotient));
    const Term& top = rest->terms_[0];
    if (top.coefficient == std::numeric_limits<int64_t>::min() ||
        top.coefficient % lead.coefficient != 0 || !std::ranges::includes(top.atoms, lead.atoms)) {
      break;
    }
    Term& part = quotient.emplace_back();
    std::ranges::set_difference(top.atoms, lead.atoms, std::back_inserter(part.atoms));
    part.coefficient = top.coefficient / lead.coefficient;
    const std::optional<Polynomial> taken = Sum({{part.atoms, -part.coefficient}})->Times(divisor);
    rest = taken ? rest->Plus(*taken) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace infer
