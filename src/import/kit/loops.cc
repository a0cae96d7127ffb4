#include "import/kit/loops.h"

#include <utility>
#include <vector>

#include "base/errors.h"
#include "graph/control_flow.h"
#include "import/kit/idioms.h"

namespace infer {

Exprs BuildLoop(Builder& builder, Expr most_trips, Expr condition, const Exprs& carried,
                size_t result_count, absl::FunctionRef<Exprs(const Trip&)> body) {
  std::vector<Fact> facts;
  for (const Expr value : carried) facts.push_back(value.fact().Like());
  Exprs results(result_count, Expr(builder, kNoValue));
  while (builder.ok()) {
    Builder inner = builder.Nested();
    const auto input = [&](const Fact& fact) { return Expr(inner, inner.Input(fact)); };
    Trip trip = {inner, input(Fact::Of(ElementType::kI64, {})),
                 input(Fact::Of(ElementType::kBool, {}))};
    for (const Fact& fact : facts) trip.carried.push_back(input(fact));
    const Exprs next = body(trip);
    if (next.size() != result_count + 1 || result_count < carried.size()) {
      inner.Fail(Invalid("the body has the wrong number of outputs"));
    }
    bool settled = true;
    for (size_t i = 0; inner.ok() && i < facts.size(); ++i) {
      const Fact joined = Join(facts[i], next[i + 1].fact());
      settled = settled && joined.ranked == facts[i].ranked && joined.shape == facts[i].shape;
      facts[i] = joined;
    }
    if (!settled) continue;
    const ValueIds ids = EmitLoop(builder, most_trips.id(), condition.id(), IdsOf(carried),
                                  inner.FinishNested(IdsOf(next)));
    for (size_t i = 0; i < ids.size(); ++i) results[i] = Expr(builder, ids[i]);
    break;
  }
  return results;
}

}  // namespace infer
