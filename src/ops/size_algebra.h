#ifndef INFER_OPS_SIZE_ALGEBRA_H_
#define INFER_OPS_SIZE_ALGEBRA_H_

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "ops/dim.h"
#include "ops/polynomial.h"

namespace infer {

// Owns the open Dims of one plan: variables, and their sums, products and quotients. It also has
// the conditions that comparing them gave. The plan holds for any values that meet those.
class SizeAlgebra {
 public:
  SizeAlgebra() = default;
  SizeAlgebra(const SizeAlgebra&) = delete;
  SizeAlgebra& operator=(const SizeAlgebra&) = delete;

  Dim AddVariable(int64_t value);
  bool has_variables() const { return !nodes_.empty(); }
  // Some expression grew too large to follow, so nothing that was derived can be relied on.
  bool overwhelmed() const { return overwhelmed_; }

  void Set(const Dim& variable, int64_t value) { nodes_[variable.node_->index].value = value; }
  // Gives every Dim its value, and returns whether the conditions are met. It allocates nothing.
  bool Evaluate();

  // Keeps the last rule of an op that refused its operands' sizes, to be tried on other sizes.
  void NoteFailedRule(std::function<absl::Status()> rule) { failed_rule_ = std::move(rule); }
  bool has_failed_rule() const { return failed_rule_ != nullptr; }
  absl::Status RepeatFailedRule() const { return failed_rule_ ? failed_rule_() : absl::OkStatus(); }

 private:
  friend class Dim;
  friend std::string ToString(const Dim& dim);

  using Operation = Dim::Operation;
  using Key = std::array<int64_t, 5>;

  // A variable or a quotient is an atom: its own polynomial, numbered as its node is.
  struct Formula {
    enum class Kind : uint8_t { kVariable, kQuotient, kSum } kind;
    Polynomial polynomial;
    Dim dividend;
    Dim divisor;
  };

  struct Condition {
    Operation relation;
    Dim a;
    Dim b;
    bool answer;
  };

  Dim Apply(Operation operation, const Dim& a, const Dim& b);
  std::optional<Dim> ExactQuotient(const Dim& a, const Dim& b);
  bool Compare(Operation relation, const Dim& a, const Dim& b);
  bool AssumesEqual(const Dim& a, const Dim& b) const;
  std::string Describe(const Dim& dim) const;

  static Key KeyOf(Operation operation, const Dim& a, const Dim& b);
  static bool Answer(Operation relation, const Dim& a, const Dim& b);
  Polynomial PolynomialOf(const Dim& dim) const;
  std::optional<int64_t> ValueOf(const Formula& formula) const;
  Dim Intern(const std::optional<Polynomial>& polynomial);
  Dim Add(Formula formula, int64_t value = 0);
  Dim DimOf(int index) const;

  // A formula reads only earlier nodes.
  std::deque<Dim::Node> nodes_;
  std::vector<Formula> formulas_;
  std::vector<Condition> conditions_;
  std::map<Polynomial, int> indices_;
  std::map<Key, Dim> results_;
  std::map<Key, bool> answers_;
  std::function<absl::Status()> failed_rule_;
  bool overwhelmed_ = false;
};

}  // namespace infer

#endif  // INFER_OPS_SIZE_ALGEBRA_H_
