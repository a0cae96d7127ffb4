// If, Case and While.

#include <algorithm>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "graph/control_flow.h"
#include "import/kit/loops.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"

namespace infer::tf {
namespace {

absl::StatusOr<FlatGraph> FunctionOf(const NodeCall& c, const Attr& functions, size_t index = 0) {
  return FlatGraph::OfFunction(c.translator().environment().graph, functions, index,
                               c.builder().budget());
}

Exprs CallFunction(const NodeCall& c, const FlatGraph& function, Builder& b,
                   const Exprs& arguments) {
  if (function.argument_count() != std::ssize(arguments)) {
    b.Fail(Invalid("it passes ", arguments.size(), " arguments to a function of ",
                   function.argument_count()));
  }
  Environment environment = c.translator().environment();
  b.Fail(b.budget().CheckNesting(++environment.depth));
  if (!b.ok()) return ExprsOf(b, {}, function.results().size());
  Feeds feeds;
  for (int i = 0; i < function.argument_count(); ++i) feeds[{i, 0}] = arguments[i];
  const Sources sources = b.sources();
  Exprs results = Translator(environment, function, b, std::move(feeds), function.results()).Run();
  b.SetSources(sources);
  return results;
}

// A scalar is true unless it is zero, and any other tensor unless it is empty.
Expr TruthOf(Expr x) {
  if (x.fact().ranked && x.fact().rank() == 0) return Cast(x, ElementType::kBool);
  const Expr has_elements = Less(0, AsScalar(CountOf(x)));
  if (x.fact().ranked) return has_elements;
  const Expr any = ReduceBools(true, Reshape(x, Shape{-1}), IntsConstant(x.builder(), {0}), false);
  return Select(Equal(AsScalar(ShapeOf(ShapeOf(x))), 0), any, has_elements);
}

// Its first operand is the predicate or the index, and the others are the arguments.
using BranchMaker = absl::FunctionRef<Exprs(bool truth, Builder& b, const Exprs& operands)>;

Exprs Choose(Expr condition, const Exprs& operands, BranchMaker make) {
  Builder& b = condition.builder();
  if (const Tensor known = condition.fact().value)
    return make(IntegerAt(known, 0) != 0, b, operands);
  std::vector<absl::StatusOr<Subgraph>> branches;
  size_t count = 0;
  for (const bool truth : {true, false}) {
    Builder nested = b.Nested();
    Exprs captured;
    for (const Expr operand : operands) captured.emplace_back(nested, nested.Capture(operand.id()));
    const Exprs results = nested.ok() ? make(truth, nested, captured) : Exprs();
    count = std::max(count, results.size());
    branches.push_back(nested.FinishNested(IdsOf(results)));
  }
  return ExprsOf(b, EmitIf(b, condition.id(), std::move(branches[0]), std::move(branches[1])),
                 count);
}

Exprs CallBranch(const NodeCall& c, const Attr& functions, size_t index, Builder& b,
                 const Exprs& operands) {
  const absl::StatusOr<FlatGraph> function = FunctionOf(c, functions, index);
  c.Fail(function.status());
  b.Fail(function.status());
  if (!function.ok()) return {};
  return CallFunction(c, *function, b, Exprs(operands.begin() + 1, operands.end()));
}

Exprs ImportIf(const NodeCall& c) {
  const Attr& if_true = c.One("then_branch", AttrKind::kFunction);
  const Attr& if_false = c.One("else_branch", AttrKind::kFunction);
  return Choose(TruthOf(c[0]), c.Inputs(0, c.size()),
                [&](bool truth, Builder& b, const Exprs& operands) {
                  return CallBranch(c, truth ? if_true : if_false, 0, b, operands);
                });
}

// Halves the branches [first, end). An index that is out of range takes the last.
Exprs ChooseAmong(const NodeCall& c, const Attr& functions, size_t first, size_t end, Builder& b,
                  const Exprs& operands) {
  if (end - first < 2) return CallBranch(c, functions, first, b, operands);
  const size_t middle = (first + end) / 2;
  const Expr index = AsScalar(operands[0]);
  return Choose(IsBelow(index, ScalarLike(index, static_cast<double>(middle))), operands,
                [&](bool truth, Builder& inner, const Exprs& captured) {
                  return ChooseAmong(c, functions, truth ? first : middle, truth ? middle : end,
                                     inner, captured);
                });
}

Exprs ImportCase(const NodeCall& c) {
  const Attr& functions = c.ListOf("branches", AttrKind::kFunction);
  return ChooseAmong(c, functions, 0, functions.texts.size(), c.builder(), c.Inputs(0, c.size()));
}

bool IsKnownTrue(Expr flag) { return flag.fact().value && IntegerAt(flag.fact().value, 0) != 0; }

class WhileLoop {
 public:
  WhileLoop(const NodeCall& c, const FlatGraph& condition, const FlatGraph& body)
      : c_(c), condition_(condition), body_(body), values_(c.Inputs(0, c.size())) {
    // What the body hands back unchanged, as it does weights, stays a constant inside it.
    for (int i = 0; i < c.size(); ++i) {
      if (body.Origin(body.results()[i]) != Edge{i, 0}) carried_.push_back(i);
    }
  }

  Exprs Translate() {
    Builder& b = c_.builder();
    PrepareLists();
    bool always_goes_on = false;
    const auto step = [&](const Trip& trip) {
      const Exprs next = CallBody(trip.builder, trip.carried);
      Exprs results = Carried(next);
      results.insert(results.begin(), Condition(trip.builder, next));
      always_goes_on = IsKnownTrue(results[0]);
      // A body that fails on these shapes fails on looser ones too.
      b.Fail(trip.builder.status());
      return results;
    };
    const Expr enters = Condition(b, values_);
    const Exprs last = BuildLoop(b, {}, enters, Carried(values_), carried_.size(), step);
    if (always_goes_on && IsKnownTrue(enters)) b.Fail(Invalid("its condition is always true"));
    for (size_t k = 0; k < last.size(); ++k) values_[carried_[k]] = last[k];
    return values_;
  }

 private:
  Exprs Carried(const Exprs& all) const {
    Exprs carried;
    for (const int i : carried_) carried.push_back(all[i]);
    return carried;
  }

  Expr Condition(Builder& b, const Exprs& values) const {
    return TruthOf(CallFunction(c_, condition_, b, values)[0]);
  }

  Exprs CallBody(Builder& inner, const Exprs& carried) const {
    Exprs arguments(values_.size());
    for (size_t k = 0; k < carried_.size(); ++k) arguments[carried_[k]] = carried[k];
    for (size_t i = 0; i < values_.size(); ++i) {
      if (!arguments[i]) arguments[i] = {inner, inner.Capture(values_[i].id())};
    }
    return CallFunction(c_, body_, inner, arguments);
  }

  // A new list learns the rank of its items from a trial of the body.
  void PrepareLists() {
    const std::vector<int64_t>& types = c_.ListOf("T", AttrKind::kType).ints;
    const auto is_new = [&](int i) {
      return i < std::ssize(types) && types[i] == kDtVariant && ListLacksRank(values_[i]);
    };
    if (std::ranges::none_of(carried_, is_new)) return;
    Builder trial = c_.builder().Nested();
    Exprs carried;
    for (const int i : carried_) carried.emplace_back(trial, trial.Input(values_[i].fact()));
    const Exprs next = CallBody(trial, carried);
    c_.Fail(trial.status());
    for (const int i : carried_) {
      if (is_new(i)) values_[i] = ListReadyFor(values_[i], next[i].fact());
    }
  }

  const NodeCall& c_;
  const FlatGraph& condition_;
  const FlatGraph& body_;
  Exprs values_;
  std::vector<int> carried_;
};

Exprs ImportWhile(const NodeCall& c) {
  const absl::StatusOr<FlatGraph> condition = FunctionOf(c, c.One("cond", AttrKind::kFunction));
  const absl::StatusOr<FlatGraph> body = FunctionOf(c, c.One("body", AttrKind::kFunction));
  Builder& b = c.builder();
  b.Fail(condition.status());
  b.Fail(body.status());
  if (b.ok() && (condition->results().size() != 1 || std::ssize(body->results()) != c.size())) {
    b.Fail(Invalid("its functions give the wrong number of results"));
  }
  if (!b.ok() || c.size() == 0) return {};
  return WhileLoop(c, *condition, *body).Translate();
}

constexpr OpRule kControlRules[] = {
    {"Case StatelessCase", ImportCase},
    {"If StatelessIf", ImportIf},
    {"NoOp", [](const NodeCall& /*c*/) { return Exprs(); }},
    {"ToBool", [](const NodeCall& c) { return TruthOf(c[0]); }},
    {"While StatelessWhile", ImportWhile},
};

}  // namespace

std::span<const OpRule> ControlRules() { return kControlRules; }

}  // namespace infer::tf
