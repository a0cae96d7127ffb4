// If, While, and the lists that loops read and fill. A list is translated as its items, stacked.

#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "graph/control_flow.h"
#include "import/kit/idioms.h"
#include "import/tensorflow/ops/op_table.h"

namespace infer::tf {
namespace {

absl::StatusOr<FlatGraph> FunctionOf(const NodeCall& c, std::string_view attr) {
  return FlatGraph::OfFunction(c.translator().environment().graph, c->Text(attr),
                               c.builder().budget());
}

Exprs CallFunction(const NodeCall& c, const FlatGraph& function, Builder& b,
                   const Exprs& arguments) {
  if (function.argument_count() != std::ssize(arguments)) {
    b.Fail(Invalid("it passes ", arguments.size(), " arguments to a function of ",
                   function.argument_count()));
  }
  if (!b.ok()) return ExprsOf(b, {}, function.results().size());
  Feeds feeds;
  for (int i = 0; i < function.argument_count(); ++i) feeds[{i, 0}] = arguments[i];
  const Sources sources = b.sources();
  Exprs results =
      Translator(c.translator().environment(), function, b, std::move(feeds), function.results())
          .Run();
  b.SetSources(sources);
  return results;
}

Exprs ImportIf(const NodeCall& c) {
  Builder& b = c.builder();
  const Expr condition = Cast(c[0], ElementType::kBool);
  std::vector<absl::StatusOr<Subgraph>> branches;
  size_t count = 0;
  // A branch whose condition is known is inlined by a later pass.
  for (const bool truth : {true, false}) {
    const Tensor known = condition.fact().value;
    if (known && IntsOf(known) == Ints{truth ? 0 : 1}) {
      branches.emplace_back(Invalid("the branch is never taken"));
      continue;
    }
    const absl::StatusOr<FlatGraph> function = FunctionOf(c, truth ? "then_branch" : "else_branch");
    if (!function.ok()) return {Refuse(b, function.status())};
    Builder nested = b.Nested();
    Exprs arguments;
    for (int i = 1; i < c.size(); ++i) arguments.emplace_back(nested, nested.Capture(c[i].id()));
    branches.push_back(nested.FinishNested(IdsOf(CallFunction(c, *function, nested, arguments))));
    count = function->results().size();
  }
  return ExprsOf(b, EmitIf(b, condition.id(), std::move(branches[0]), std::move(branches[1])),
                 count);
}

class WhileLoop {
 public:
  WhileLoop(const NodeCall& c, const FlatGraph& condition, const FlatGraph& body)
      : c_(c), condition_(condition), body_(body), values_(c.Inputs(0, c.size())) {
    // What the body hands back unchanged, as it does weights, stays a constant inside it.
    for (int i = 0; i < c.size(); ++i) {
      if (body.Origin(body.results()[i]) == Edge{i, 0}) continue;
      carried_.push_back(i);
      facts_.push_back(values_[i].fact().Like());
    }
  }

  Exprs Translate() {
    Builder& b = c_.builder();
    while (b.ok()) {
      Builder nested = b.Nested();
      const Exprs next = TranslateBody(nested);
      // A body that fails on the first trip's shapes fails on looser ones too.
      b.Fail(nested.status());
      if (!b.ok() || Loosen(next)) continue;
      ValueIds outputs = {Condition(nested, next).id()};
      ValueIds initial;
      for (const int i : carried_) {
        outputs.push_back(next[i].id());
        initial.push_back(values_[i].id());
      }
      // If the condition calls back into its loop, the nested copy has met the limit on depth.
      b.Fail(nested.status());
      const Expr enters = Condition(b, values_);
      const ValueIds last =
          EmitLoop(b, kNoValue, enters.id(), initial, nested.FinishNested(outputs));
      for (size_t k = 0; k < last.size(); ++k) values_[carried_[k]] = {b, last[k]};
      break;
    }
    return values_;
  }

 private:
  Expr Condition(Builder& b, const Exprs& values) const {
    return Cast(CallFunction(c_, condition_, b, values)[0], ElementType::kBool);
  }

  Exprs TranslateBody(Builder& nested) const {
    nested.Input(Fact::Of(ElementType::kI64, {}));
    nested.Input(Fact::Of(ElementType::kBool, {}));
    Exprs arguments(values_.size());
    for (size_t k = 0; k < carried_.size(); ++k) {
      arguments[carried_[k]] = {nested, nested.Input(facts_[k])};
    }
    for (size_t i = 0; i < values_.size(); ++i) {
      if (!arguments[i]) arguments[i] = {nested, nested.Capture(values_[i].id())};
    }
    return CallFunction(c_, body_, nested, arguments);
  }

  // Makes the carried facts hold for `next` too. Tells whether any had to change.
  bool Loosen(const Exprs& next) {
    const std::vector<int64_t>& types = c_->attr("T").ints;
    bool changed = false;
    for (size_t k = 0; k < carried_.size(); ++k) {
      const int i = carried_[k];
      const Fact after = next[i].fact();
      const Fact before = facts_[k];
      const bool is_list = i < std::ssize(types) && types[i] == kDtVariant;
      if (is_list && before.ranked && before.rank() < after.rank()) {
        // A new list learns the rank of its items from the first that it is given.
        values_[i] = Unsqueeze(values_[i], {-1});
        facts_[k] = values_[i].fact().Like();
      } else {
        facts_[k] = Join(before, after);
      }
      changed |= facts_[k].ranked != before.ranked || facts_[k].shape != before.shape;
    }
    return changed;
  }

  const NodeCall& c_;
  const FlatGraph& condition_;
  const FlatGraph& body_;
  Exprs values_;
  std::vector<int> carried_;
  std::vector<Fact> facts_;  // Of the carried values.
};

Exprs ImportWhile(const NodeCall& c) {
  const absl::StatusOr<FlatGraph> condition = FunctionOf(c, "cond");
  const absl::StatusOr<FlatGraph> body = FunctionOf(c, "body");
  Builder& b = c.builder();
  b.Fail(condition.status());
  b.Fail(body.status());
  if (b.ok() && (condition->results().size() != 1 || std::ssize(body->results()) != c.size())) {
    b.Fail(Invalid("its functions give the wrong number of results"));
  }
  if (!b.ok() || c.size() == 0) return {};
  return WhileLoop(c, *condition, *body).Translate();
}

// A dimension that is left open starts as 1, and grows to that of the first item that is set.
Expr ImportListReserve(const NodeCall& c) {
  Exprs dims = {IndexVector(c[1])};
  if (c[0].fact().rank() == 1) {
    const Expr given = IndexVector(c[0]);
    dims.push_back(Where(Not(Less(given, 0)), given, 1));
  }
  return Expand(ScalarConstant(c.builder(), c.Type("element_dtype"), 0), Concat(dims, 0));
}

Expr ImportListSetItem(const NodeCall& c) {
  if (c.Flag("resize_if_index_out_of_bounds")) {
    return Refuse(c.builder(), Unsupported("a list that grows"));
  }
  Expr list = c[0];
  const Expr item = Unsqueeze(c[2], {0});
  Expr chosen = Equal(Iota(DimOf(list, 0)), Cast(c[1], ElementType::kI64));
  for (int axis = 1; axis < RankOf(item) && c.builder().ok(); ++axis) {
    chosen = Unsqueeze(chosen, {axis});
    if (RankOf(list) == axis) list = Unsqueeze(list, {axis});
  }
  return Select(chosen, item, list);
}

constexpr OpRule kControlRules[] = {
    {"If StatelessIf", ImportIf},
    {"NoOp", [](const NodeCall& /*c*/) { return Exprs(); }},
    {"TensorListFromTensor TensorListStack", [](const NodeCall& c) { return c[0]; }},
    {"TensorListGetItem TensorListGather", [](const NodeCall& c) { return Gather(c[0], c[1]); }},
    {"TensorListLength",
     [](const NodeCall& c) { return Cast(Squeeze(DimOf(c[0], 0), {0}), ElementType::kI32); }},
    {"TensorListReserve", ImportListReserve},
    {"TensorListSetItem", ImportListSetItem},
    {"While StatelessWhile", ImportWhile},
};

}  // namespace

std::span<const OpRule> ControlRules() { return kControlRules; }

}  // namespace infer::tf
