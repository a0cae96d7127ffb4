#include "import/kit/ragged.h"

#include "base/elements.h"
#include "base/errors.h"
#include "graph/control_flow.h"
#include "import/kit/idioms.h"
#include "import/kit/known_ints.h"
#include "ops/movement/indexing.h"
#include "ops/reduction/selection.h"

namespace infer {
namespace {

Expr RunningSum(Expr x) {
  return Emit(x.builder(), op::CumSum{}, {x, IntConstant(x.builder(), 0)});
}

// How often each number below `count` is among `places`. Any other fails the Run.
Expr Occurrences(Expr places, Expr count) {
  const Expr strict = Select(Less(places, 0), AsScalar(count), places);
  return Emit(places.builder(), op::ScatterElements{0, op::ScatterMode::kAdd},
              {Expand(ScalarLike(places, 0), count), strict, places * 0 + 1});
}

}  // namespace

Rows Rows::OfCounts(Expr counts) {
  counts = IndexVector(counts);
  return {counts, PadAxis(RunningSum(counts), 0, 1, 0)};
}

Rows Rows::OfStarts(Expr starts) {
  starts = IndexVector(starts);
  return {Slice(starts, 0, 1, kToTheEnd) - Slice(starts, 0, 0, -1), starts};
}

Rows Rows::OfIds(Expr ids, Expr count) {
  return OfCounts(Occurrences(IndexVector(ids), AsSize(count)));
}

Expr Rows::total() const { return AsSize(Slice(starts, 0, -1, kToTheEnd)); }

Expr Rows::longest() const {
  return Reduce(op::ReduceKind::kMax, PadAxis(counts, 0, 1, 0), {0}, true);
}

Expr Rows::Ids() const {
  return Slice(RunningSum(Occurrences(Slice(starts, 0, 1, kToTheEnd), total() + 1)), 0, 0, -1);
}

Expr Rows::Places(Expr ids) const { return Iota(DimOf(ids, 0)) - Gather(starts, ids); }

Expr Ragged::Padded(Expr width, Expr fill) const {
  Builder& b = values.builder();
  const Expr places = Iota(width);
  const Expr sources = Where(Less(places, Unsqueeze(rows.counts, {1})),
                             Unsqueeze(Slice(rows.starts, 0, 0, -1), {1}) + places, -1);
  const Expr padded =
      Emit(b, op::Pad{}, {values, IntsConstant(b, {0, 1}), fill, IntsConstant(b, {0})});
  return Gather(padded, sources);
}

Expr Ragged::Coordinates() const {
  const Expr ids = rows.Ids();
  return Stack({ids, rows.Places(ids)}, 1);
}

Expr Ragged::DenseShape() const { return Concat({DimOf(rows.counts, 0), rows.longest()}, 0); }

Expr Require(Expr holds, Expr value, std::string_view message) {
  Builder& b = value.builder();
  const Expr all =
      ReduceBools(false, ReshapeTo(holds, {CountOf(holds)}), IntsConstant(b, {0}), false);
  if (const Tensor known = all.fact().value)
    return IntegerAt(known, 0) != 0 ? value : Refuse(b, Invalid(message));
  Builder passing = b.Nested();
  const ValueId same = passing.Capture(value.id());
  const absl::Status failure =
      b.sources() ? Annotate(Invalid(message), b.sources()->front()) : Invalid(message);
  return ExprsOf(b, EmitIf(b, all.id(), passing.FinishNested({same}), failure), 1)[0];
}

Expr SortOrder(Expr keys) {
  return EmitAll(keys.builder(), op::TopK{.largest = false}, {keys, DimOf(keys, 0)}, 2)[1];
}

}  // namespace infer
