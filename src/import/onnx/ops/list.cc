#include "import/onnx/ops/list.h"

#include <algorithm>

#include "base/errors.h"
#include "base/permutation.h"
#include "import/kit/idioms.h"
#include "ops/checks.h"
#include "ops/movement/indexing.h"
#include "ops/reduction/reduction.h"

namespace infer::onnx {
namespace {

using op::ReduceKind;

Expr SizeConstant(Expr like, int64_t size) { return IntsConstant(like.builder(), {size}); }
Expr From(Expr vector, Expr start) {
  return Slice(vector, 0, start, SizeConstant(start, kToTheEnd));
}
Expr UpTo(Expr vector, Expr end) { return Slice(vector, 0, SizeConstant(end, 0), end); }
Expr RunningSum(Expr vector) {
  return Emit(vector.builder(), op::CumSum{}, {vector, IntConstant(vector.builder(), 0)});
}

// As a size that is not negative. The Run fails unless it is below `end`.
Expr CheckedPosition(const List& list, Expr position, Expr end) {
  const Expr given = AsSize(position);
  const Expr index = Select(Less(given, 0), given + list.Length(), given);
  return Gather(Iota(end), Select(Less(index, 0), given - end, index));
}

Expr RankOfItems(const List& list) {
  return list.rank >= 0 ? SizeConstant(list.dims, list.rank)
                        : DimOf(list.dims, 0) / Max(list.Length(), 1);
}

// The first item's shape. The Run fails if another differs from it, but on the axis `spared`.
Expr CommonShape(const List& list, int64_t spared) {
  const Expr shapes = ReshapeTo(list.dims, {list.Length(), list.rank});
  const Expr first = Pick(shapes, 0, 0);
  if (list.rank == 0) return first;
  const Expr counts = Not(Equal(IntsConstant(first.builder(), IdentityPermutation(list.rank)),
                                static_cast<double>(spared)));
  const Expr differs = Cast(And(Not(Equal(shapes, first)), counts), ElementType::kI64);
  return Gather(Unsqueeze(first, {0}), Reduce(ReduceKind::kSum, differs, {0, 1}, false));
}

bool CheckRankKnown(const List& list) {
  if (list.rank < 0)
    Refuse(list.dims.builder(),
           Unsupported("the rank of a sequence's items must be known at load"));
  return list.dims.builder().ok();
}

}  // namespace

List List::Of(Builder& builder, const Value& sequence) {
  if (sequence.form == Value::Form::kList)
    return FromParts(sequence.parts->data(), sequence.item_rank);
  const ElementType type =
      sequence.parts->empty() ? sequence.item_type : sequence.parts->front().type();
  List list = {Fill(ScalarConstant(builder, type, 0), {0}), IntsConstant(builder, {0}),
               IntsConstant(builder, {})};
  for (const Expr item : *sequence.parts) list = list.Appended(item);
  return list;
}

List List::OfSlices(Expr x, int axis, bool keeps_axis) {
  Ints perm = IdentityPermutation(RankOf(x));
  std::rotate(perm.begin(), perm.begin() + axis, perm.begin() + axis + 1);
  const Expr count = DimOf(x, axis);
  const Expr shape =
      JoinDims(x.builder(),
               {DimsOf(x, 0, axis), IntsConstant(x.builder(), Ints::Filled(keeps_axis ? 1 : 0, 1)),
                DimsAfter(x, axis)});
  const int rank = perm.rank() - (keeps_axis ? 0 : 1);
  const Expr ordered = Transpose(x, perm);
  return {ReshapeTo(ordered, {CountOf(x)}), Iota(count + 1) * CountOf(ordered, 1),
          ReshapeTo(Fill(shape, {count, rank}), {count * rank}), rank};
}

Value List::ToValue() const {
  Value value = Value::Of(Value::Form::kList, parts());
  value.item_rank = rank;
  return value;
}

Expr List::Length() const { return DimOf(bounds, 0) - 1; }

Expr List::At(Expr position) const {
  const Expr index = CheckedPosition(*this, position, Length());
  const Expr count = RankOfItems(*this);
  const Expr shape = Gather(dims, Iota(count) + index * count);
  return Reshape(Slice(elements, 0, Gather(bounds, index), Gather(bounds, index + 1)), shape);
}

List List::Appended(Expr item) const {
  const int own = RankOf(item);
  if (rank >= 0 && own != rank)
    Refuse(item.builder(),
           Unsupported("a sequence of unknown length has items of ranks ", rank, " and ", own));
  const Expr longer = Concat({elements, ReshapeTo(item, {CountOf(item)})}, 0);
  return {longer, Concat({bounds, Slice(bounds, 0, -1, kToTheEnd) + CountOf(item)}, 0),
          Concat({dims, ShapeOf(item)}, 0), own};
}

List List::Inserted(Expr item, Expr position) const {
  const int own = Appended(item).rank;
  const Expr index = CheckedPosition(*this, position, Length() + 1);
  const Expr start = Gather(bounds, index);
  return {
      Concat({UpTo(elements, start), ReshapeTo(item, {CountOf(item)}), From(elements, start)}, 0),
      Concat({UpTo(bounds, index + 1), From(bounds, index) + CountOf(item)}, 0),
      Concat({UpTo(dims, index * own), ShapeOf(item), From(dims, index * own)}, 0), own};
}

List List::Erased(Expr position) const {
  const Expr index = CheckedPosition(*this, position, Length());
  const Expr start = Gather(bounds, index);
  const Expr end = Gather(bounds, index + 1);
  const Expr count = RankOfItems(*this);
  return {Concat({UpTo(elements, start), From(elements, end)}, 0),
          Concat({UpTo(bounds, index + 1), From(bounds, index + 2) - (end - start)}, 0),
          Concat({UpTo(dims, index * count), From(dims, (index + 1) * count)}, 0), rank};
}

Expr List::Stacked(int64_t axis) const {
  const absl::StatusOr<int> place = op::CheckedAxis(axis, rank + 1);
  if (!CheckRankKnown(*this) || !place.ok()) return Refuse(dims.builder(), place.status());
  Ints perm = IdentityPermutation(rank + 1);
  std::rotate(perm.begin(), perm.begin() + 1, perm.begin() + *place + 1);
  return Transpose(ReshapeTo(elements, {Length(), CommonShape(*this, -1)}), perm);
}

// As [outer, length, inner], the result takes each row of `inner` elements from its item.
Expr List::Joined(int64_t axis) const {
  const absl::StatusOr<int> place = op::CheckedAxis(axis, std::max(rank, 0));
  if (!CheckRankKnown(*this) || !place.ok()) return Refuse(dims.builder(), place.status());
  const Expr shape = CommonShape(*this, *place);
  const Expr lengths = Slice(dims, 0, *place, kToTheEnd, rank);
  const Expr length = Reduce(ReduceKind::kSum, lengths, {0}, true);
  const Expr before = Slice(shape, 0, 0, *place);
  const Expr after = Slice(shape, 0, *place + 1, rank);
  if (*place == 0) return ReshapeTo(elements, {length, after});
  const Expr outer = Reduce(ReduceKind::kProduct, before, {0}, true);
  const Expr starts = RunningSum(lengths) - lengths;
  const Expr marks =
      Emit(dims.builder(), op::ScatterElements{0, op::ScatterMode::kAdd},
           {Fill(IntConstant(dims.builder(), 0), {length + 1}), starts, lengths * 0 + 1});
  const Expr items = Slice(RunningSum(marks), 0, 0, -1) - 1;
  const Expr rows = Gather(starts, items) * (outer - 1) + Iota(length) +
                    Unsqueeze(Iota(outer), {1}) * Gather(lengths, items);
  return ReshapeTo(Gather(ReshapeTo(elements, {outer * length, after}), rows),
                   {before, length, after});
}

}  // namespace infer::onnx
