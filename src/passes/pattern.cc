#include "passes/pattern.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/elements.h"
#include "ops/reduction/reduction.h"

namespace infer {
namespace {

bool BroadcastsInto(const Fact& constant, const Fact& other) {
  return constant.value &&
         (constant.rank() == 0 || (other.ranked && constant.rank() <= other.rank()));
}

}  // namespace

std::optional<double> ScalarFor(const Fact& constant, const Fact& other) {
  if (!BroadcastsInto(constant, other) || constant.count() != 1) return std::nullopt;
  return RealAt(constant.value, 0);
}

std::optional<op::Grid> GridOf(Rewriter& r, const ValueIds& operands) {
  return op::Grid::Of(r.fact(operands[1]), r.fact(operands[2]));
}

Tensor ChannelVectorFor(const Fact& constant, const Fact& other, int64_t channels, Budget& budget) {
  if (!BroadcastsInto(constant, other) || channels <= 0) return {};
  if (constant.count() == channels && constant.dim(-1) == channels) {
    return constant.value.Reshaped({channels}).value_or(Tensor());
  }
  constexpr int64_t kMostRepeats = 1 << 20;  // A shape alone must not make a large constant.
  if (constant.count() != 1 || channels > kMostRepeats) return {};
  Tensor filled = budget.Allocate(constant.type, {channels}).value_or(Tensor());
  for (int64_t i = 0; filled && i < channels; ++i) {
    StoreReal(filled.type(), filled.mutable_data(), i, RealAt(constant.value, 0));
  }
  return filled;
}

struct Pattern::Term {
  enum class Kind : uint8_t { kNumber, kVariable, kEither, kUnary, kBinary, kRowMean };
  Kind kind;
  std::vector<Pattern> operands;
  double number = 0;
  int variable = 0;
  op::Activation function;
  op::BinaryKind binary = op::BinaryKind::kAdd;
};

// Backtracks over a list of goals, so that a choice in one operand is undone if a later one fails.
class Pattern::Matcher {
 public:
  struct Goal {
    const Term* term;
    ValueId value;
    ValueId sibling;
    const Goal* next;
  };

  explicit Matcher(Rewriter& rewriter) : rewriter_(rewriter) { bindings_.fill(kNoValue); }

  bool MatchNode(const Term& term, const Node& node, const Goal* rest) {
    if (term.kind == Term::Kind::kEither) {
      return MatchNode(*term.operands[0].term_, node, rest) ||
             MatchNode(*term.operands[1].term_, node, rest);
    }
    if (!SameOp(term, node)) return false;
    nodes_.push_back(&node);
    const Term* first = term.operands[0].term_.get();
    const auto in_order = [&](ValueId a, ValueId b) {
      const Goal second = {term.operands[1].term_.get(), b, a, rest};
      return Solve({first, a, b, &second});
    };
    const bool commutes =
        term.binary == op::BinaryKind::kAdd || term.binary == op::BinaryKind::kMul;
    const bool matched = term.kind != Term::Kind::kBinary
                             ? Solve({first, node.inputs[0], kNoValue, rest})
                             : in_order(node.inputs[0], node.inputs[1]) ||
                                   (commutes && in_order(node.inputs[1], node.inputs[0]));
    if (!matched) nodes_.pop_back();
    return matched;
  }

  // After a match: whether the inner nodes are read only from within it.
  bool IsPrivate() {
    const Node* root = nodes_.front();
    std::ranges::sort(nodes_);
    nodes_.erase(std::unique(nodes_.begin(), nodes_.end()), nodes_.end());
    return std::ranges::all_of(nodes_, [&](const Node* inner) {
      if (inner == root) return true;
      int64_t reads = 0;
      for (const Node* node : nodes_) reads += std::ranges::count(node->inputs, inner->outputs[0]);
      return reads == rewriter_.uses(inner->outputs[0]);
    });
  }

  const Bindings& bindings() const { return bindings_; }
  std::span<const Node* const> nodes() const { return nodes_; }

 private:
  // Or as a file of f16 has it.
  static bool Near(double a, double b) {
    return a == b || std::abs(a - b) <= 2e-6 * std::abs(b) || a == ToFloat(ToFloat16(b));
  }

  bool SolveRest(const Goal* rest) { return rest == nullptr || Solve(*rest); }

  bool Solve(const Goal& goal) {
    const Term& term = *goal.term;
    switch (term.kind) {
      case Term::Kind::kNumber: {
        const auto number = ScalarFor(rewriter_.fact(goal.value), rewriter_.fact(goal.sibling));
        return number && Near(*number, term.number) && SolveRest(goal.next);
      }
      case Term::Kind::kVariable: {
        const ValueId before = std::exchange(bindings_[term.variable], goal.value);
        if ((before == kNoValue || before == goal.value) && SolveRest(goal.next)) return true;
        bindings_[term.variable] = before;
        return false;
      }
      case Term::Kind::kEither:
        return std::ranges::any_of(term.operands, [&](const Pattern& choice) {
          return Solve({choice.term_.get(), goal.value, goal.sibling, goal.next});
        });
      default: {
        const Node* node = rewriter_.builder().producer(goal.value);
        return node != nullptr && MatchNode(term, *node, goal.next);
      }
    }
  }

  bool SameOp(const Term& term, const Node& node) {
    if (const auto* unary = node.op.As<op::Unary>()) {
      return term.kind == Term::Kind::kUnary && unary->function.kind == term.function.kind &&
             Near(unary->function.alpha, term.function.alpha) &&
             Near(unary->function.beta, term.function.beta);
    }
    if (const auto* binary = node.op.As<op::Binary>()) {
      return term.kind == Term::Kind::kBinary && binary->kind == term.binary;
    }
    const auto* reduce = node.op.As<op::Reduce>();
    if (reduce == nullptr || term.kind != Term::Kind::kRowMean || !reduce->keep_dims ||
        reduce->kind != op::ReduceKind::kMean || node.inputs.size() < 2) {
      return false;
    }
    const Fact& x = rewriter_.fact(node.inputs[0]);
    const Tensor& axes = rewriter_.fact(node.inputs[1]).value;
    return axes && axes.size() == 1 &&
           (IntegerAt(axes, 0) == -1 || (x.ranked && IntegerAt(axes, 0) == x.rank() - 1));
  }

  Rewriter& rewriter_;
  Bindings bindings_{};
  absl::InlinedVector<const Node*, 16> nodes_;
};

Pattern::Pattern(Term term) : term_(std::make_shared<const Term>(std::move(term))) {}
Pattern::Pattern(double number) : Pattern(Term{.kind = Term::Kind::kNumber, .number = number}) {}

Pattern Pattern::Variable(int index) {
  return Pattern(Term{.kind = Term::Kind::kVariable, .variable = index});
}

Pattern Pattern::Unary(op::UnaryKind kind, const Pattern& x, float alpha, float beta) {
  return Pattern(
      Term{.kind = Term::Kind::kUnary, .operands = {x}, .function = {kind, alpha, beta}});
}

Pattern Pattern::Binary(op::BinaryKind kind, const Pattern& a, const Pattern& b) {
  return Pattern(Term{.kind = Term::Kind::kBinary, .operands = {a, b}, .binary = kind});
}

Pattern Pattern::RowMean(const Pattern& x) {
  return Pattern(Term{.kind = Term::Kind::kRowMean, .operands = {x}});
}

Pattern Pattern::Either(const Pattern& a, const Pattern& b) {
  return Pattern(Term{.kind = Term::Kind::kEither, .operands = {a, b}});
}

std::optional<Pattern::Bindings> Pattern::Match(Rewriter& rewriter, const Node& root) const {
  Matcher matcher(rewriter);
  if (!matcher.MatchNode(*term_, root, nullptr) || !matcher.IsPrivate()) return std::nullopt;
  for (const Node* node : matcher.nodes()) rewriter.Absorb(node->sources);
  return matcher.bindings();
}

}  // namespace infer
