#ifndef INFER_SRC_PASSES_PATTERN_H_
#define INFER_SRC_PASSES_PATTERN_H_

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "ops/elementwise/elementwise.h"
#include "ops/product/quantized.h"
#include "passes/rewriter.h"

namespace infer {

// The value of `constant` if it has one element and broadcasting it leaves `other`'s shape alone.
std::optional<double> ScalarFor(const Fact& constant, const Fact& other);

// `constant` as a vector of `channels` if, broadcast against `other`, it varies only along the last
// axis and leaves `other`'s shape alone. Otherwise an empty tensor.
Tensor ChannelVectorFor(const Fact& constant, const Fact& other, int64_t channels, Budget& budget);

// The grid of a Quantize or a Dequantize with these operands, if it is one for the whole tensor.
std::optional<op::Grid> GridOf(Rewriter& r, const ValueIds& operands);

// An expression to look for, written as one: `x * Pattern::Unary(kSigmoid, x)`. Add and Mul match
// in either order, and a number matches a scalar constant to the precision that exporters print.
class Pattern {
 public:
  static constexpr int kVariables = 4;
  using Bindings = std::array<ValueId, kVariables>;

  Pattern(double number);
  // Any value, but the same one wherever the variable appears.
  static Pattern Variable(int index);
  static Pattern Unary(op::UnaryKind kind, const Pattern& x, float alpha = 0, float beta = 0);
  static Pattern Binary(op::BinaryKind kind, const Pattern& a, const Pattern& b);
  static Pattern Either(const Pattern& a, const Pattern& b);
  // The mean along the last axis, which is kept.
  static Pattern RowMean(const Pattern& x);

  friend Pattern operator+(const Pattern& a, const Pattern& b) {
    return Binary(op::BinaryKind::kAdd, a, b);
  }
  friend Pattern operator-(const Pattern& a, const Pattern& b) {
    return Binary(op::BinaryKind::kSub, a, b);
  }
  friend Pattern operator*(const Pattern& a, const Pattern& b) {
    return Binary(op::BinaryKind::kMul, a, b);
  }
  friend Pattern operator/(const Pattern& a, const Pattern& b) {
    return Binary(op::BinaryKind::kDiv, a, b);
  }
  friend Pattern operator|(const Pattern& a, const Pattern& b) { return Either(a, b); }

  // Matches an expression that ends in `root`, if nothing outside it reads its inner values. The
  // rewriter then absorbs the sources of its nodes.
  std::optional<Bindings> Match(Rewriter& rewriter, const Node& root) const;

 private:
  struct Term;
  class Matcher;
  explicit Pattern(Term term);

  std::shared_ptr<const Term> term_;
};

}  // namespace infer

#endif  // INFER_SRC_PASSES_PATTERN_H_
