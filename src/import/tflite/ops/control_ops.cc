// Calls, branches, loops, variables and tables. An option that names a subgraph ends in "_graph",
// by which the survey finds it.

#include "base/elements.h"
#include "base/errors.h"
#include "graph/control_flow.h"
#include "import/kit/idioms.h"
#include "import/kit/loops.h"
#include "import/kit/strings.h"
#include "import/tflite/ops/op_table.h"

namespace infer::tflite {
namespace {

Expr AsCondition(const Values& values, Builder& builder) {
  if (values.size() != 1 || !values[0].handle.empty())
    return Refuse(builder, Invalid("its condition must be one tensor"));
  return AsScalar(Cast(values[0].expr, ElementType::kBool));
}

bool ChangesState(const OpCall& c, const Ints& subgraphs) {
  return std::ranges::any_of(subgraphs, [&](int64_t index) {
    return c.frame().environment().survey.stateful.contains(index);
  });
}

// The entries of the memory that pass through a branch or a loop. Constants cannot change.
std::vector<std::string> CarriedNames(const OpCall& c, const Ints& subgraphs) {
  const Survey& survey = c.frame().environment().survey;
  std::vector<std::string> names;
  for (const auto& [name, value] : c.frame().memory()) {
    if (ChangesState(c, subgraphs) &&
        (!value.fact().value || survey.assigns_unknown || survey.assigned.contains(name) ||
         c.frame().environment().initializes || !survey.state_tensors.empty()))
      names.push_back(name);
  }
  return names;
}

// The first of the subgraphs whose condition holds, or else the last.
Values Choose(const OpCall& c, const Ints& subgraphs, std::span<const Expr> conditions,
              Builder& builder, Memory& memory) {
  if (conditions.empty())
    return c.frame().Call(subgraphs[subgraphs.size() - 1], c.From(1), builder, memory);
  const auto run = [&](bool truth, Builder& inner, Memory& own) {
    if (truth)
      return c.frame().Call(subgraphs[subgraphs.size() - 1 - conditions.size()], c.From(1), inner,
                            own);
    return Choose(c, subgraphs, conditions.subspan(1), inner, own);
  };
  if (const Tensor known = conditions[0].fact().value)
    return run(IntegerAt(known, 0) != 0, builder, memory);
  const std::vector<std::string> names = CarriedNames(c, subgraphs);
  const auto branch = [&](bool truth) {
    Builder inner = builder.Nested();
    Memory own = memory;
    ValueIds results;
    for (const Value& value : run(truth, inner, own)) {
      if (!value.handle.empty())
        inner.Fail(Unsupported("a branch gives the handle of '", value.handle, "'"));
      results.push_back(value.expr.id());
    }
    if (std::ssize(results) != c.result_count())
      inner.Fail(Invalid("a branch gives ", results.size(), " tensors, not ", c.result_count()));
    for (const std::string& name : names) results.push_back(Within(inner, own[name]).id());
    return inner.FinishNested(results);
  };
  absl::StatusOr<Subgraph> if_true = branch(true);
  const ValueIds ids =
      EmitIf(builder, Within(builder, conditions[0]).id(), std::move(if_true), branch(false));
  const Exprs results = ExprsOf(builder, ids, c.result_count() + names.size());
  for (size_t i = 0; i < names.size(); ++i) memory[names[i]] = results[c.result_count() + i];
  Values values;
  for (int i = 0; i < c.result_count(); ++i) values.push_back({results[i]});
  return values;
}

Values ImportIf(const OpCall& c) {
  const Expr condition = AsCondition({c.Whole(0)}, c.builder());
  return Choose(c, {c.Int("then_graph"), c.Int("else_graph")}, {&condition, 1}, c.builder(),
                c.frame().memory());
}

Values ImportCase(const OpCall& c) {
  const Ints subgraphs = c.IntList("branch_graphs");
  c.Fail(subgraphs.empty() ? Invalid("it has no branch")
                           : c.builder().budget().CheckNesting(subgraphs.rank()));
  if (!c.builder().ok()) return {};
  Exprs conditions;
  for (int i = 0; i + 1 < subgraphs.rank(); ++i) conditions.push_back(Equal(AsScalar(c.Raw(0)), i));
  return Choose(c, subgraphs, conditions, c.builder(), c.frame().memory());
}

class WhileMaker {
 public:
  explicit WhileMaker(const OpCall& c)
      : c_(c),
        condition_(c.Int("condition_graph")),
        body_(c.Int("body_graph")),
        values_(c.From(0)) {}

  Values Make() && {
    Builder& b = c_.builder();
    const fb::Subgraph& body = c_.frame().environment().file.subgraph(body_);
    if (SizeOf(body.inputs()) != c_.size() || SizeOf(body.outputs()) != c_.size())
      c_.Fail(Invalid("its body does not take and give ", c_.size(), " tensors"));
    if (!b.ok()) return {};
    // What the body hands back as it came stays outside, so that weights stay constants.
    for (int i = 0; i < c_.size(); ++i) {
      if (values_[i].handle.empty() && body.inputs()->Get(i) != body.outputs()->Get(i))
        carried_.push_back(i);
    }
    names_ = CarriedNames(c_, {condition_, body_});
    PrepareLists();
    Memory& memory = c_.frame().memory();
    const Expr enters = AsCondition(c_.frame().Call(condition_, values_, b, memory), b);
    const Exprs first = Gathered(values_, memory, b);
    const Exprs last = BuildLoop(b, {}, enters, first, first.size(), [&](const Trip& trip) {
      Memory own = memory;
      const Values next = CallBody(trip.carried, trip.builder, own);
      const Expr goes_on =
          AsCondition(c_.frame().Call(condition_, next, trip.builder, own), trip.builder);
      Exprs results = Gathered(next, own, trip.builder);
      results.insert(results.begin(), goes_on);
      b.Fail(trip.builder.status());
      return results;
    });
    return Spread(last, memory);
  }

 private:
  Exprs Gathered(const Values& values, Memory& memory, Builder& builder) const {
    Exprs carried;
    for (const int i : carried_) carried.push_back(Within(builder, values[i].expr));
    for (const std::string& name : names_) carried.push_back(Within(builder, memory[name]));
    return carried;
  }

  Values Spread(const Exprs& carried, Memory& memory) const {
    Values values = values_;
    auto next = carried.begin();
    for (const int i : carried_) values[i].expr = *next++;
    for (const std::string& name : names_) memory[name] = *next++;
    return values;
  }

  Values CallBody(const Exprs& carried, Builder& builder, Memory& memory) const {
    Values next = c_.frame().Call(body_, Spread(carried, memory), builder, memory);
    for (int i = 0; i < c_.size(); ++i) {
      if (next[i].handle != values_[i].handle)
        builder.Fail(Unsupported("the loop changes which variable its input ", i, " is"));
    }
    return next;
  }

  // A Flex op's new list learns the rank of its items from a trial of the body.
  void PrepareLists() {
    const TensorFlowOps& tensorflow = c_.frame().environment().tensorflow;
    const auto is_new = [&](int i) {
      return c_.Declared(i)->type() == kVariant && tensorflow.list_lacks_rank(values_[i].expr);
    };
    if (std::ranges::none_of(carried_, is_new)) return;
    Builder trial = c_.builder().Nested();
    Memory memory = c_.frame().memory();
    Exprs carried = Gathered(values_, memory, c_.builder());
    for (Expr& value : carried) value = {trial, trial.Input(value.fact().Like())};
    const Values next = CallBody(carried, trial, memory);
    c_.Fail(trial.status());
    for (const int i : carried_) {
      if (trial.ok() && is_new(i))
        values_[i].expr = tensorflow.list_ready_for(values_[i].expr, next[i].expr.fact());
    }
  }

  const OpCall& c_;
  const int64_t condition_;
  const int64_t body_;
  Values values_;
  std::vector<int> carried_;
  std::vector<std::string> names_;
};

Values ImportHandle(const OpCall& c) {
  c.TakeOptions();
  const absl::StatusOr<std::string> name = ResourceNameOf(c.frame().environment().file, c.op());
  c.Fail(name.ok() && name->empty() ? Unsupported("the variable has no name") : name.status());
  return {{Expr(c.builder(), kNoValue), name.value_or("")}};
}

Expr ImportRead(const OpCall& c) {
  const std::string name = c.Handle(0);
  const auto found = c.frame().memory().find(name);
  if (found == c.frame().memory().end())
    return c.Fail(Unsupported("the variable '", name, "' has no first value in the file"));
  return Within(c.builder(), found->second);
}

Exprs ImportAssign(const OpCall& c) {
  const Expr value = c.Raw(1);
  c.frame().memory()[c.Handle(0)] = value;
  return {};
}

// As in LiteRT, only the first import counts.
Exprs ImportTable(const OpCall& c) {
  const Tensor values = c.Raw(2).fact().value;
  const Environment::Table table = {IndexOfKeys(c.Raw(1)), values};
  if (!values || std::cmp_not_equal(values.size(), c.Raw(1).fact().value.size()))
    c.Fail(Unsupported("a table needs a constant value for each key"));
  if (c.builder().ok()) c.frame().environment().tables.try_emplace(c.Handle(0), table);
  return {};
}

Expr ImportTableQuery(const OpCall& c) {
  const auto found = c.frame().environment().tables.find(c.Handle(0));
  if (found == c.frame().environment().tables.end())
    return c.Fail(Unsupported("nothing fills its table"));
  const auto& [index, values] = found->second;
  if (c.name() == "HASHTABLE_SIZE")
    return IntsConstant(c.builder(), {static_cast<int64_t>(values.size())});
  return ValuesAt(PositionsIn(index, c.Raw(1)), {c.builder(), c.builder().Constant(values)},
                  AsScalar(c.Raw(2)));
}

// The initialiser has run at load.
Exprs ImportCallOnce(const OpCall& c) {
  c.TakeOptions();
  return {};
}

constexpr OpRule kControlRules[] = {
    {"ASSIGN_VARIABLE", ImportAssign},
    {"CALL_ONCE", ImportCallOnce, {103, "initial_graph:i"}},
    {"HASHTABLE", ImportHandle, {107, "table:i - -"}},
    {"HASHTABLE_FIND HASHTABLE_SIZE", ImportTableQuery},
    {"HASHTABLE_IMPORT", ImportTable},
    {"IF", ImportIf, {92, "then_graph:i else_graph:i"}},
    {"READ_VARIABLE", ImportRead},
    {"STABLEHLO_CASE", ImportCase, {223, "branch_graphs:I"}},
    {"STABLEHLO_COMPOSITE",
     +[](const OpCall& c) {
       return c.frame().Call(c.Int("expansion_graph"), c.From(0), c.builder(), c.frame().memory());
     },
     {221, "- expansion_graph:i - - -"}},
    {"VAR_HANDLE", ImportHandle, {111, "container:s name:s"}},
    {"WHILE",
     +[](const OpCall& c) { return WhileMaker(c).Make(); },
     {93, "condition_graph:i body_graph:i"}},
};

}  // namespace

std::span<const OpRule> ControlRules() { return kControlRules; }

}  // namespace infer::tflite
