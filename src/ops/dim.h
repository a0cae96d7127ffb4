#ifndef INFER_OPS_DIM_H_
#define INFER_OPS_DIM_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "absl/container/inlined_vector.h"
#include "base/sizes.h"

namespace infer {

class SizeAlgebra;

// An integer that is a constant, or else open: an expression in the variables of a SizeAlgebra,
// which must outlive it.
//
// A comparison is answered for the variables' present values, and the algebra notes the answer as a
// condition. So code that is written for integers holds for all the values that meet the
// conditions. Where an answer would only make something faster, ask with `Is`, which adds none.
class Dim {
 public:
  Dim(int64_t value = 0) : constant_(value) {}

  bool is_open() const { return node_ != nullptr; }
  // Of an open one.
  SizeAlgebra& algebra() const { return *node_->algebra; }
  int64_t value() const { return is_open() ? node_->value : constant_; }
  // The same, with the condition that it stays so.
  int64_t Pin() const;
  // Whether they are known to be equal.
  bool Is(const Dim& other) const {
    return Constants(*this, other) ? constant_ == other.constant_ : IsOpen(other);
  }

  // Constants wrap. Division truncates, and its divisor must be positive.
  friend Dim operator+(const Dim& a, const Dim& b) { return Apply(Operation::kAdd, a, b); }
  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }
  friend Dim operator*(const Dim& a, const Dim& b) { return Apply(Operation::kMultiply, a, b); }
  friend Dim operator/(const Dim& a, const Dim& b) { return Apply(Operation::kDivide, a, b); }
  friend Dim operator%(const Dim& a, const Dim& b) { return a - a / b * b; }
  Dim operator-() const { return *this * -1; }
  Dim& operator+=(const Dim& other) { return *this = *this + other; }
  Dim& operator*=(const Dim& other) { return *this = *this * other; }

  friend bool operator==(const Dim& a, const Dim& b) {
    return Constants(a, b) ? a.constant_ == b.constant_ : Compare(Operation::kEqual, a, b);
  }
  friend bool operator<(const Dim& a, const Dim& b) {
    return Constants(a, b) ? a.constant_ < b.constant_ : Compare(Operation::kLess, a, b);
  }
  friend bool operator>(const Dim& a, const Dim& b) { return b < a; }
  friend bool operator<=(const Dim& a, const Dim& b) { return !(b < a); }
  friend bool operator>=(const Dim& a, const Dim& b) { return !(a < b); }

  // Nothing unless it is known to leave no remainder.
  std::optional<Dim> DividedExactlyBy(const Dim& divisor) const;

  // "2*a*b+3". Two have the same text only if they are the same.
  friend std::string ToString(const Dim& dim);

 private:
  friend class SizeAlgebra;

  enum class Operation : uint8_t { kAdd, kMultiply, kDivide, kEqual, kLess };

  struct Node {
    SizeAlgebra* algebra;
    int index;
    int64_t value;
  };

  static bool Constants(const Dim& a, const Dim& b) { return !a.is_open() && !b.is_open(); }
  static SizeAlgebra& AlgebraOf(const Dim& a, const Dim& b) {
    return *(a.is_open() ? a : b).node_->algebra;
  }
  static Dim Apply(Operation operation, const Dim& a, const Dim& b) {
    if (!Constants(a, b)) return ApplyOpen(operation, a, b);
    if (operation == Operation::kDivide) return a.constant_ / b.constant_;
    const auto x = static_cast<uint64_t>(a.constant_);
    const auto y = static_cast<uint64_t>(b.constant_);
    return static_cast<int64_t>(operation == Operation::kAdd ? x + y : x * y);
  }
  static Dim ApplyOpen(Operation operation, const Dim& a, const Dim& b);
  static bool Compare(Operation relation, const Dim& a, const Dim& b);
  bool IsOpen(const Dim& other) const;

  const Node* node_ = nullptr;
  int64_t constant_ = 0;
};

// For a comparison that is made only to become a condition.
inline void Assume(bool /*comparison*/) {}

// A shape or a short list, as Shape is for constants.
class Dims : public absl::InlinedVector<Dim, kInlineRank> {
 public:
  using InlinedVector::InlinedVector;
  static Dims Of(std::span<const int64_t> constants) {
    return Dims(constants.begin(), constants.end());
  }

  int rank() const { return static_cast<int>(size()); }
  // A negative axis counts from the end.
  const Dim& At(int64_t axis) const { return (*this)[axis < 0 ? axis + rank() : axis]; }
  Dim& At(int64_t axis) { return (*this)[axis < 0 ? axis + rank() : axis]; }

  bool is_open() const { return std::ranges::any_of(*this, &Dim::is_open); }
  Ints values() const;
  Ints Pin() const;
  bool Is(const Dims& other) const { return std::ranges::equal(*this, other, &Dim::Is); }

  Dim Product(int64_t begin, int64_t end) const;
  Dim Product() const { return Product(0, rank()); }
  Dims Strides() const;
  Dims Permuted(const Ints& perm) const;
  void Append(const Dims& from, int64_t begin, int64_t end) {
    insert(this->end(), from.begin() + begin, from.begin() + end);
  }
};

}  // namespace infer

#endif  // INFER_OPS_DIM_H_
