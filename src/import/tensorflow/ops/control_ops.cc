// If, Case and While.

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"

namespace infer::tf {
namespace {

absl::StatusOr<FlatGraph> FunctionOf(const NodeCall& c, const Attr& functions, size_t index = 0) {
  return FlatGraph::OfFunction(c.translator().environment().graph, functions, index,
                               c.builder().budget());
}

Exprs CallFunction(const NodeCall& c, const FlatGraph& function, Scope& scope,
                   const Exprs& arguments) {
  Builder& b = scope.builder;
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
  Exprs results =
      Translator(environment, function, scope, std::move(feeds), function.results()).Run();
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

Exprs ArgumentsOf(const NodeCall& c, int first) {
  Exprs arguments;
  for (int i = first; i < c.size(); ++i) arguments.push_back(c.Handle(i));
  return arguments;
}

// The node's first operand is the predicate or the index.
Exprs CallBranch(const NodeCall& c, const Attr& functions, size_t index, Scope& scope) {
  const absl::StatusOr<FlatGraph> function = FunctionOf(c, functions, index);
  c.Fail(function.status());
  scope.builder.Fail(function.status());
  return function.ok() ? CallFunction(c, *function, scope, ArgumentsOf(c, 1)) : Exprs();
}

ChoiceRules ChoiceRulesOf(const NodeCall& c) {
  ChoiceRules rules;
  for (const DataType type : c.ListOf("Tout", AttrKind::kType).ints)
    rules.lists.push_back(type == kDtVariant);
  return rules;
}

Exprs ImportIf(const NodeCall& c) {
  const Attr& if_true = c.One("then_branch", AttrKind::kFunction);
  const Attr& if_false = c.One("else_branch", AttrKind::kFunction);
  return Choose(c.scope(), TruthOf(c[0]), ChoiceRulesOf(c), [&](bool truth, Scope& inner) {
    return CallBranch(c, truth ? if_true : if_false, 0, inner);
  });
}

// Halves the branches [first, end). An index that is out of range takes the last.
Exprs ChooseAmong(const NodeCall& c, const Attr& functions, size_t first, size_t end, Expr index,
                  Scope& scope) {
  if (end - first < 2) return CallBranch(c, functions, first, scope);
  const size_t middle = (first + end) / 2;
  const Expr own = Within(scope.builder, index);
  return Choose(scope, IsBelow(own, ScalarLike(own, static_cast<double>(middle))), ChoiceRulesOf(c),
                [&](bool truth, Scope& inner) {
                  return ChooseAmong(c, functions, truth ? first : middle, truth ? middle : end,
                                     index, inner);
                });
}

Exprs ImportCase(const NodeCall& c) {
  const Attr& functions = c.ListOf("branches", AttrKind::kFunction);
  return ChooseAmong(c, functions, 0, functions.texts.size(), AsScalar(c[0]), c.scope());
}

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
  using enum LoopRules::Role;
  const std::vector<int64_t>& types = c.ListOf("T", AttrKind::kType).ints;
  std::vector<LoopRules::Role> roles;
  for (int i = 0; i < c.size(); ++i) {
    const DataType type = i < std::ssize(types) ? types[i] : kDtUnknown;
    const bool is_fixed = type == kDtResource || body->Origin(body->results()[i]) == Edge{i, 0};
    roles.push_back(is_fixed ? kFixed : type == kDtVariant ? kList : kCarried);
  }
  const auto goes_on = [&](Scope& scope, const Exprs& values) {
    return TruthOf(CallFunction(c, *condition, scope, values)[0]);
  };
  const auto step = [&](Scope& scope, const Exprs& values) {
    return CallFunction(c, *body, scope, values);
  };
  return Repeat(c.scope(), ArgumentsOf(c, 0), {roles, c.node().writes, goes_on, step});
}

constexpr OpRule kControlRules[] = {
    {"Case StatelessCase", ImportCase},
    {"Enter Identity LoopCond NextIteration RefEnter RefIdentity RefNextIteration",
     [](const NodeCall& c) { return c.Handle(0); }},
    {"If StatelessIf", ImportIf},
    {"NoOp", [](const NodeCall& /*c*/) { return Exprs(); }},
    {"Print",
     [](const NodeCall& c) {
       for (int i = 1; i < c.size(); ++i) c.Skip(i);
       return c[0];
     }},
    {"ToBool", [](const NodeCall& c) { return TruthOf(c[0]); }},
    {"While StatelessWhile", ImportWhile},
};

}  // namespace

std::span<const OpRule> ControlRules() { return kControlRules; }

}  // namespace infer::tf
