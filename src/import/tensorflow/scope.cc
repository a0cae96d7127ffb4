#include "import/tensorflow/scope.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "graph/control_flow.h"
#include "import/kit/loops.h"
#include "import/kit/refusal.h"
#include "import/tensorflow/ops/lists.h"
#include "import/tensorflow/resources.h"

namespace infer::tf {
namespace {

bool IsSameConstant(const Scope& scope, Expr a, Expr b) {
  constexpr size_t kFewBytes = 64;
  const Tensor x = a.fact().value;
  const Tensor y = b.fact().value;
  if (!x || !y || x.type() != y.type() || x.shape() != y.shape()) return false;
  // Two variables may have been saved with equal values.
  return x.data() == y.data() ||
         (x.bytes() <= kFewBytes && scope.resources.Find(a) == nullptr &&
          scope.resources.Find(b) == nullptr && std::memcmp(x.data(), y.data(), x.bytes()) == 0);
}

absl::Status HandleIsChosen() {
  return Unsupported("which variable or table it uses is known only at run time");
}

bool IsKnownTrue(Expr flag) { return flag.fact().value && IntegerAt(flag.fact().value, 0) != 0; }

// A branch while it is made.
struct Side {
  explicit Side(Scope& outer)
      : builder(outer.builder.Nested()), scope{builder, outer.resources, outer.memory} {}

  Builder builder;
  Scope scope;
  Exprs results;
  ValueIds outputs;
};

class LoopMaker {
 public:
  LoopMaker(Scope& scope, Exprs values, const LoopRules& rules)
      : scope_(scope), rules_(rules), values_(std::move(values)) {
    for (size_t i = 0; i < values_.size(); ++i) {
      if (rules.roles[i] == LoopRules::Role::kFixed) continue;
      carried_.push_back(i);
      values_[i] = scope.Read(values_[i]);
    }
  }

  Exprs Make() && {
    Builder& b = scope_.builder;
    PrepareLists();
    bool always_goes_on = false;
    const auto step = [&](const Trip& trip) {
      Scope inner = {trip.builder, scope_.resources, scope_.memory};
      const Exprs next = CallBody(inner, trip.carried);
      const Expr goes_on = rules_.condition(inner, next);
      Exprs results = Carried(inner, next);
      results.insert(results.begin(), goes_on);
      always_goes_on = IsKnownTrue(goes_on);
      // A body that fails on these shapes fails on looser ones too.
      b.Fail(trip.builder.status());
      return results;
    };
    const Expr enters = rules_.condition(scope_, values_);
    const Exprs first = Carried(scope_, values_);
    const Exprs last = BuildLoop(b, {}, enters, first, first.size(), step);
    if (always_goes_on && IsKnownTrue(enters)) b.Fail(Invalid("its condition is always true"));
    return Spread(scope_, last);
  }

 private:
  // The values that change, and then the memory if that does.
  Exprs Carried(const Scope& scope, const Exprs& values) const {
    Exprs carried;
    for (const size_t i : carried_) carried.push_back(scope.Read(values[i]));
    for (size_t slot = 0; rules_.writes && slot < scope.memory.size(); ++slot)
      carried.push_back(Within(scope.builder, scope.memory[slot]));
    return carried;
  }

  // The reverse of that.
  Exprs Spread(Scope& scope, const Exprs& carried) const {
    Exprs values(values_.size());
    for (size_t k = 0; k < carried_.size(); ++k) values[carried_[k]] = carried[k];
    for (size_t i = 0; i < values.size(); ++i) {
      if (rules_.roles[i] == LoopRules::Role::kFixed) values[i] = Within(scope.builder, values_[i]);
    }
    if (rules_.writes) scope.memory.assign(carried.begin() + std::ssize(carried_), carried.end());
    return values;
  }

  Exprs CallBody(Scope& inner, const Exprs& carried) const {
    const Exprs given = Spread(inner, carried);
    Exprs next = rules_.body(inner, given);
    if (!inner.builder.ok()) return given;
    for (size_t i = 0; i < next.size(); ++i) {
      if (rules_.roles[i] == LoopRules::Role::kFixed && next[i].id() != given[i].id() &&
          !IsSameConstant(inner, next[i], given[i]))
        inner.builder.Fail(HandleIsChosen());
    }
    return next;
  }

  // A new list learns the rank of its items from a trial of the body.
  void PrepareLists() {
    const auto is_new = [&](size_t i) {
      return rules_.roles[i] == LoopRules::Role::kList && ListLacksRank(values_[i]);
    };
    if (std::ranges::none_of(carried_, is_new)) return;
    Builder trial = scope_.builder.Nested();
    Scope inner = {trial, scope_.resources, scope_.memory};
    Exprs carried = Carried(scope_, values_);
    for (Expr& value : carried) value = {trial, trial.Input(value.fact())};
    const Exprs next = CallBody(inner, carried);
    scope_.builder.Fail(trial.status());
    for (const size_t i : carried_) {
      if (is_new(i)) values_[i] = ListReadyFor(values_[i], next[i].fact());
    }
  }

  Scope& scope_;
  const LoopRules& rules_;
  Exprs values_;
  std::vector<size_t> carried_;
};

}  // namespace

Expr Scope::Read(Expr x) const {
  const Resources::Resource* variable = memory.empty() ? nullptr : resources.Find(x);
  const bool changes =
      variable != nullptr && variable->slot >= 0 && variable->slot < std::ssize(memory);
  return changes ? Within(builder, memory[variable->slot]) : x;
}

void Scope::Write(Expr handle, Expr value) {
  if (resources.is_loading() || !builder.ok()) return;
  Resources::Resource* variable = resources.Find(handle);
  if (variable == nullptr || variable->table) {
    builder.Fail(Unsupported(
        "what it changes is no variable, as in a frozen graph, or is chosen at run time"));
    return;
  }
  resources.NoteWrite(*variable);
  if (variable->slot < std::ssize(memory)) memory[variable->slot] = value;
}

bool Scope::IsHandle(Expr x) const {
  const Resources::Resource* resource = resources.Find(x);
  return resource != nullptr && (resource->table || resource->slot >= 0);
}

Exprs Choose(Scope& scope, Expr condition, const ChoiceRules& rules,
             absl::FunctionRef<Exprs(bool truth, Scope& inner)> make) {
  Builder& b = scope.builder;
  const std::string& flag = rules.flag;
  if (const Tensor known = condition.fact().value) return make(IntegerAt(known, 0) != 0, scope);
  const Sources sources = b.sources();
  Side sides[] = {Side(scope), Side(scope)};
  std::vector<Side*> working;
  for (Side& side : sides) {
    if (side.builder.ok()) side.results = make(&side == sides, side.scope);
    if (side.builder.ok()) working.push_back(&side);
  }
  Exprs results = ExprsOf(b, {}, std::max(sides[0].results.size(), sides[1].results.size()));
  if (working.empty()) b.Fail(sides[flag.empty() ? 0 : 1].builder.status());
  if (std::ranges::any_of(working,
                          [&](const Side* side) { return side->results.size() != results.size(); }))
    b.Fail(Invalid("its branches give different numbers of results"));
  if (!b.ok()) return results;

  // A list that only one branch writes to learns the rank of its items from that one.
  for (size_t i = 0; i < std::min(results.size(), rules.lists.size()); ++i) {
    for (Side* side : working) {
      const Fact other =
          (side == working.front() ? working.back() : working.front())->results[i].fact();
      Expr& list = side->results[i];
      if (rules.lists[i] && ListLacksRank(list))
        list = ListReadyFor(Within(side->builder, list), other);
    }
  }

  // What the If gives: the results that are not one constant either way, and the memory that
  // changed.
  std::vector<Expr*> targets;
  const auto pass_out = [&](Expr& target, const auto& value_in) {
    targets.push_back(&target);
    for (Side* side : working) side->outputs.push_back(Within(side->builder, value_in(*side)).id());
  };
  for (size_t i = 0; i < results.size(); ++i) {
    const Expr first = working.front()->results[i];
    const Expr last = working.back()->results[i];
    const bool is_handle = scope.IsHandle(first) || scope.IsHandle(last);
    if (IsSameConstant(scope, first, last) && (working.size() == 2 || is_handle)) {
      results[i] = {b, b.Constant(first.fact())};
    } else if (is_handle) {
      b.Fail(HandleIsChosen());
    } else {
      pass_out(results[i], [i](const Side& side) { return side.results[i]; });
    }
  }
  for (size_t slot = 0; slot < scope.memory.size(); ++slot) {
    if (std::ranges::any_of(working, [&](const Side* side) {
          return &side->scope.memory[slot].builder() == &side->builder;
        }))
      pass_out(scope.memory[slot], [slot](const Side& side) { return side.scope.memory[slot]; });
  }

  std::vector<absl::StatusOr<Subgraph>> branches;
  for (Side& side : sides) {
    absl::StatusOr<Subgraph>& branch =
        branches.emplace_back(side.builder.FinishNested(side.outputs));
    // A training branch that cannot run must not keep the other from loading.
    if (!flag.empty() && absl::IsUnimplemented(branch.status()))
      branch =
          Invalid("where '", flag, "' is ",
                  &side == sides ? "true: " : "false: ", std::string(branch.status().message()));
  }
  b.SetSources(sources);
  const Exprs given = ExprsOf(
      b, EmitIf(b, condition.id(), std::move(branches[0]), std::move(branches[1])), targets.size());
  for (size_t i = 0; i < targets.size(); ++i) *targets[i] = given[i];
  return results;
}

Exprs Repeat(Scope& scope, Exprs values, const LoopRules& rules) {
  return LoopMaker(scope, std::move(values), rules).Make();
}

}  // namespace infer::tf
