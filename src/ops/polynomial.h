#ifndef INFER_OPS_POLYNOMIAL_H_
#define INFER_OPS_POLYNOMIAL_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"

namespace infer {

// A sum of products of numbered atoms, in one form for each such sum. An operation gives nothing if
// a coefficient overflows, or the result is far longer than any size's.
class Polynomial {
 public:
  struct Term {
    absl::InlinedVector<int, 4> atoms;  // Sorted.
    int64_t coefficient = 0;

    bool operator==(const Term&) const = default;
    bool operator<(const Term& other) const;
  };

  static Polynomial Constant(int64_t value);
  static Polynomial Atom(int atom);

  // Those of the highest degree first. None has a coefficient of zero.
  const std::vector<Term>& terms() const { return terms_; }
  std::optional<int64_t> AsConstant() const;

  std::optional<Polynomial> Plus(const Polynomial& other) const;
  std::optional<Polynomial> Times(const Polynomial& other) const;
  // Nothing if it leaves a remainder, too.
  std::optional<Polynomial> Over(const Polynomial& divisor) const;

  bool operator<(const Polynomial& other) const { return terms_ < other.terms_; }

 private:
  static std::optional<Polynomial> Sum(std::vector<Term> terms);

  std::vector<Term> terms_;
};

}  // namespace infer

#endif  // INFER_OPS_POLYNOMIAL_H_
