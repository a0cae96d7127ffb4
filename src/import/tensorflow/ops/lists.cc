#include "import/tensorflow/ops/lists.h"

#include <algorithm>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/known_ints.h"
#include "import/kit/ragged.h"
#include "import/tensorflow/ops/expansions.h"
#include "ops/checks.h"
#include "ops/movement/reshape.h"

namespace infer::tf {
namespace {

// The length of the `state` axis.
constexpr int64_t kOpenList = 0;
constexpr int64_t kSettledList = 1;
constexpr int64_t kPaddedList = 2;
constexpr int64_t kBrokenList = 3;  // Seen at load. The tensor then holds nothing of use.

int64_t StateOf(Expr list) { return list.fact().dim(1); }

// Zeros of a shape of which `ReshapeKnowing` keeps what is known.
Expr Zeros(Expr like, Expr shape) { return ReshapeKnowing(Filled(like, 0, shape), shape); }

// Changes nothing, but says which dimensions are known.
Expr Knowing(Expr x, Shape dims) {
  for (int64_t& dim : dims) dim = std::max<int64_t>(dim, 0);
  return Emit(x.builder(), op::Reshape{.zero_keeps_dim = true},
              {x, IntsConstant(x.builder(), dims)});
}

// An open list becomes one of zeros of that shape, and any other stays as it is.
Expr Settled(Expr list, Expr item_dims) {
  Builder& b = list.builder();
  const Expr wanted = JoinDims(b, {DimOf(list, 0), kSettledList, item_dims});
  if (StateOf(list) == kOpenList) return Zeros(list, wanted);
  if (StateOf(list) != kUnknownDim) return list;
  const Expr is_open = AsI64(Equal(DimOf(list, 1), kOpenList));
  const Expr count = ProductOf(wanted);
  const Expr flat = PadAxis(ReshapeTo(list, {CountOf(list)}), 0, 0, count * is_open);
  // The one shape or the other, whose ranks may differ.
  const Expr both = Concat({ShapeOf(list), wanted}, 0);
  const Expr rank = ShapeOf(ShapeOf(list));
  return Reshape(flat, Slice(both, 0, rank * is_open, rank + ShapeOf(wanted) * is_open));
}

Expr MarkLike(Expr x) {
  return IsString(x.type()) ? StringConstant(x.builder(), "1") : ScalarLike(x, 1);
}

Expr MarksFor(Expr x) { return ReshapeKnowing(Expand(MarkLike(x), ShapeOf(x)), ShapeOf(x)); }

// `planes` is [indices, 2, rows, the rest...]. A list that has had no item yet takes on the rest.
Expr WithPlanes(Expr list, Expr indices, Expr planes) {
  Builder& b = list.builder();
  const Expr rest = DimsOf(planes, 3);
  if (list.fact().rank() == 2)
    list = Zeros(list, JoinDims(b, {DimOf(list, 0), kPaddedList, 0, rest}));
  const Expr rows = Max(DimOf(list, 2), DimOf(planes, 2));
  const Expr added =
      JoinDims(b, {0, 0, rows - DimOf(list, 2), Where(Equal(DimsOf(list, 3), 0), rest, 0)});
  const Expr changed =
      ScatterRows(op::ScatterMode::kAssign, Pad(list, Stack({added * 0, added}, 1)), indices,
                  PadAxis(planes, 2, 0, rows - DimOf(planes, 2)));
  Shape dims = (planes.fact().ranked ? planes : list).fact().shape;
  if (dims.rank() < 3) return changed;
  dims[0] = list.fact().dim(0);
  dims[2] = kUnknownDim;
  return Knowing(changed, dims);
}

// For each item of a padded list, which of its rows are in use.
Expr RowsInUse(Expr list) {
  const Expr marks =
      ReshapeDims(Pick(list, 1, 1), {DimOf(list, 0), DimOf(list, 2), CountOf(list, 3)});
  const Expr firsts = Slice(marks, 2, 0, 1);
  return ReduceBools(true, Equal(firsts, MarkLike(list)), IntsConstant(list.builder(), {2}), false);
}

Expr PaddedItemsOf(Expr list, Expr indices) {
  if (!indices) return Pick(list, 1, 0);
  const Expr chosen = Gather(list, StrictIndices(IndexVector(indices)));
  const Expr rows = Rows::OfCounts(SumOver(AsI64(RowsInUse(chosen)), {1})).longest();
  const Expr items = Slice(Pick(chosen, 1, 0), 1, IntsConstant(list.builder(), {0}), rows);
  return indices.fact().rank() == 0 ? Squeeze(items, {0}) : items;
}

}  // namespace

Expr NewList(const NodeCall& c, ElementType type, Expr count, Expr item_shape, bool may_differ) {
  Builder& b = c.builder();
  const Expr zero = ScalarConstant(b, type, 0);
  may_differ &= c.translator().environment().joins_lists;
  if (item_shape.fact().rank() != 1)
    return Zeros(zero, JoinDims(b, {count, may_differ ? kPaddedList : kOpenList}));
  const Expr given = IndexVector(item_shape);
  Exprs dims = {count, AsI64(ReduceBools(false, Not(Less(given, 0)), IntsConstant(b, {0}), true))};
  const KnownInts known = KnownIntsOf(given);
  for (int64_t i = 0; i < std::ssize(known); ++i) {
    if (known[i] && *known[i] < 0) dims[1] = IntsConstant(b, {kOpenList});
    dims.push_back(Max(FoldKnownInts(Slice(given, 0, i, i + 1)), 0));
  }
  if (known.empty()) dims.push_back(Max(given, 0));
  if (may_differ && !known.empty() && known[0] == -1) dims[1] = IntsConstant(b, {kPaddedList});
  return Zeros(zero, Concat(dims, 0));
}

Expr Lengthened(Expr list, Expr count) {
  return PadAxis(list, 0, 0, Max(count - DimOf(list, 0), 0));
}

Expr LengthFor(Expr indices) {
  return Reduce(op::ReduceKind::kMax, JoinDims(indices.builder(), {-1, indices}), {0}, true) + 1;
}

Expr WithItems(Expr list, Expr indices, Expr items) {
  Builder& b = list.builder();
  const Fact known = items.fact();
  if (StateOf(list) == kPaddedList && list.fact().rank() == 2 && known.rank() < 2)
    list = Zeros(list, JoinDims(b, {DimOf(list, 0), kOpenList}));
  const bool is_padded = StateOf(list) == kPaddedList;
  bool fits = StateOf(list) != kBrokenList;
  if (known.ranked && (StateOf(list) == kSettledList || (is_padded && list.fact().rank() > 2))) {
    fits = list.fact().rank() == known.rank() + 1;
    for (int axis = is_padded ? 2 : 1; fits && axis < known.rank(); ++axis) {
      const int64_t own = list.fact().dim(axis + 1);
      fits = op::MayEqual(own, known.dim(axis)) || (is_padded && own == 0);
    }
  }
  if (!fits) return Zeros(list, JoinDims(b, {DimOf(list, 0), kBrokenList, 0}));
  if (is_padded) return WithPlanes(list, indices, Stack({items, MarksFor(items)}, 1));
  const Expr changed = ScatterRows(op::ScatterMode::kAssign, Settled(list, DimsOf(items, 1)),
                                   indices, Unsqueeze(items, {1}));
  if (!known.ranked) return changed;
  // The scatter has checked what this says.
  Shape dims = {list.fact().dim(0), kSettledList};
  op::AppendDims(dims, known.shape, 1, known.rank());
  return Knowing(changed, dims);
}

Expr ItemsOf(Expr list, Expr item_shape, Expr indices) {
  Builder& b = list.builder();
  if (StateOf(list) == kBrokenList)
    return Refuse(b, Unsupported("a list whose items differ in shape"));
  if (StateOf(list) == kPaddedList && list.fact().rank() > 2) return PaddedItemsOf(list, indices);
  if (StateOf(list) == kPaddedList) list = Zeros(list, JoinDims(b, {DimOf(list, 0), kOpenList}));
  const Fact given = item_shape.fact();
  if (StateOf(list) != kSettledList && given.value && given.rank() == 1) {
    Shape dims = IntsOf(given.value);
    if (std::ranges::count(dims, kUnknownDim) == 0) {
      list = Settled(list, IntsConstant(b, dims));
      dims.insert(dims.begin(), {0, 0});
      list = Knowing(list, dims);
    }
  }
  if (StateOf(list) == kOpenList)
    return Refuse(b, Invalid("it reads a list that has no items yet"));
  return indices ? Gather(Squeeze(list, {1}), StrictIndices(indices)) : Squeeze(list, {1});
}

Exprs Concatenated(Expr list, Expr item_shape) {
  const Expr items = ItemsOf(list, item_shape);
  const Expr rows = ReshapeDims(items, {DimOf(items, 0) * DimOf(items, 1), DimsOf(items, 2)});
  if (StateOf(list) != kPaddedList || list.fact().rank() == 2)
    return {rows, Expand(DimOf(items, 1), DimOf(items, 0))};
  const Expr in_use = RowsInUse(list);
  return {Gather(rows, TruePlaces(ReshapeTo(in_use, {CountOf(in_use)}))),
          SumOver(AsI64(in_use), {1})};
}

Expr WithPieces(Expr list, Expr rows, Expr lengths) {
  const Rows pieces = Rows::OfCounts(lengths);
  const Expr indices = Iota(DimOf(lengths, 0));
  rows =
      Require(Equal(pieces.total(), DimOf(rows, 0)), rows, "the lengths do not add up to the rows");
  if (StateOf(list) != kPaddedList)
    return WithItems(list, indices,
                     ReshapeDims(rows, {DimOf(lengths, 0), pieces.longest(), DimsOf(rows, 1)}));
  const auto padded = [&](Expr values) {
    return Ragged{values, pieces}.Padded(pieces.longest(), ScalarLike(values, 0));
  };
  return WithPlanes(list, indices, Stack({padded(rows), padded(MarksFor(rows))}, 1));
}

Expr ItemShapeOf(Expr list) {
  Builder& b = list.builder();
  if (ListLacksRank(list) || StateOf(list) == kBrokenList) return IntConstant(b, -1);
  if (StateOf(list) == kPaddedList) return JoinDims(b, {-1, DimsOf(list, 3)});
  return Where(Equal(DimOf(list, 1), kSettledList), DimsOf(list, 2), -1);
}

Expr NoOptional(Builder& builder) { return IntsConstant(builder, {}); }

bool ListLacksRank(Expr list) {
  if (list.fact().rank() == 1) return true;
  return (StateOf(list) == kOpenList || StateOf(list) == kPaddedList) && list.fact().rank() == 2;
}

Expr ListReadyFor(Expr list, const Fact& later) {
  Builder& b = list.builder();
  if (list.fact().rank() == 1) {
    Ints dims = later.shape;
    for (int64_t& dim : dims) dim = std::max<int64_t>(dim, 0);
    return Zeros(ScalarConstant(b, later.type, 0), IntsConstant(b, dims));
  }
  const bool is_padded = later.dim(1) == kPaddedList;
  if (later.rank() <= 2)
    return is_padded ? list : Zeros(list, JoinDims(b, {DimOf(list, 0), kOpenList}));
  Ints dims(std::span(later.shape).subspan(2));
  for (int64_t& dim : dims) dim = std::max<int64_t>(dim, 0);
  const bool fixed = later.dim(1) == kSettledList && std::ranges::count(dims, 0) == 0;
  const int64_t state = is_padded ? kPaddedList : fixed ? kSettledList : kOpenList;
  return Zeros(list, JoinDims(b, {DimOf(list, 0), state, IntsConstant(b, dims)}));
}

}  // namespace infer::tf
