// Lists of tensors, which TensorArray, map_fn and Keras's recurrent layers are made of.
//
// A list is translated as one tensor, [items, state, the item's axes...]. Its `state` axis has no
// elements while the items' shape is still open, and one when it is settled. Items that were never
// set are zeros, as in TensorFlow. Items that differ in shape do not fit, and fail what reads them,
// unless it can be traced back to what set them.

#include <algorithm>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/known_ints.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/checks.h"
#include "ops/movement/reshape.h"

namespace infer::tf {
namespace {

// The length of the `state` axis.
constexpr int64_t kOpenList = 0;
constexpr int64_t kSettledList = 1;
constexpr int64_t kRaggedList = 2;  // Seen at load. The tensor then holds nothing of use.

int64_t StateOf(Expr list) { return list.fact().dim(1); }

// Zeros of a shape of which `ReshapeKnowing` keeps what is known.
Expr Zeros(Expr like, Expr shape) { return ReshapeKnowing(Filled(like, 0, shape), shape); }

// `item_shape` is a scalar if even the rank is open, and has -1 for an open dimension.
Expr NewList(const NodeCall& c, Expr count, Expr item_shape) {
  Builder& b = c.builder();
  const Expr zero = ScalarConstant(b, c.Type("element_dtype"), 0);
  if (item_shape.fact().rank() != 1) return Zeros(zero, JoinDims(b, {count, kOpenList}));
  const Expr given = IndexVector(item_shape);
  Exprs dims = {count, AsI64(ReduceBools(false, Not(Less(given, 0)), IntsConstant(b, {0}), true))};
  const KnownInts known = KnownIntsOf(given);
  for (int64_t i = 0; i < std::ssize(known); ++i) {
    if (known[i] && *known[i] < 0) dims[1] = IntsConstant(b, {kOpenList});
    dims.push_back(Max(FoldKnownInts(Slice(given, 0, i, i + 1)), 0));
  }
  if (known.empty()) dims.push_back(Max(given, 0));
  return Zeros(zero, Concat(dims, 0));
}

// An open list becomes one of zeros of that shape, and any other stays as it is.
Expr Settled(Expr list, Expr item_dims) {
  Builder& b = list.builder();
  const Expr wanted = JoinDims(b, {DimOf(list, 0), kSettledList, item_dims});
  if (StateOf(list) == kOpenList) return Zeros(list, wanted);
  if (StateOf(list) != kUnknownDim) return list;
  const Expr is_open = AsI64(Equal(DimOf(list, 1), kOpenList));
  const Expr count = Reduce(op::ReduceKind::kProduct, wanted, {0}, true);
  const Expr flat = PadAxis(ReshapeTo(list, {CountOf(list)}), 0, 0, count * is_open);
  // The one shape or the other, whose ranks may differ.
  const Expr both = Concat({ShapeOf(list), wanted}, 0);
  const Expr rank = ShapeOf(ShapeOf(list));
  return Reshape(flat, Slice(both, 0, rank * is_open, rank + ShapeOf(wanted) * is_open));
}

// `items` has an axis for the `indices`, and then an item's own.
Expr WithItems(Expr list, Expr indices, Expr items) {
  Builder& b = list.builder();
  const Fact known = items.fact();
  bool fits = StateOf(list) != kRaggedList;
  if (StateOf(list) == kSettledList && known.ranked) {
    fits = list.fact().rank() == known.rank() + 1;
    for (int axis = 1; fits && axis < known.rank(); ++axis) {
      fits = op::MayEqual(list.fact().dim(axis + 1), known.dim(axis));
    }
  }
  if (!fits) return Zeros(list, JoinDims(b, {DimOf(list, 0), kRaggedList, 0}));
  const Expr changed = ScatterRows(op::ScatterMode::kAssign, Settled(list, DimsOf(items, 1)),
                                   indices, Unsqueeze(items, {1}));
  if (!known.ranked) return changed;
  // The scatter has checked what this says.
  Shape dims = {list.fact().dim(0), kSettledList};
  op::AppendDims(dims, known.shape, 1, known.rank());
  for (int64_t& dim : dims) dim = std::max<int64_t>(dim, 0);
  return Emit(b, op::Reshape{.zero_keeps_dim = true}, {changed, IntsConstant(b, dims)});
}

// The items, stacked. The operand `shape_input` may say what the list itself leaves open.
Expr ItemsOf(const NodeCall& c, int shape_input) {
  Expr list = c[0];
  if (StateOf(list) == kRaggedList)
    return c.Fail(Unsupported("a list whose items differ in shape"));
  const Fact given = shape_input < c.size() ? c[shape_input].fact() : Fact();
  if (StateOf(list) != kSettledList && given.value && given.rank() == 1) {
    Shape dims = IntsOf(given.value);
    if (std::ranges::count(dims, kUnknownDim) == 0) {
      list = Settled(list, IntsConstant(c.builder(), dims));
      dims.insert(dims.begin(), {0, 0});
      list = Emit(c.builder(), op::Reshape{.zero_keeps_dim = true},
                  {list, IntsConstant(c.builder(), dims)});
    }
  }
  if (StateOf(list) == kOpenList) return c.Fail(Invalid("it reads a list that has no items yet"));
  return Squeeze(list, {1});
}

// The item that a known index was last set to on the way to this node, or nothing.
Expr TracedItem(const NodeCall& c, int64_t index) {
  constexpr int kLongestTrace = 256;
  std::optional<NodeCall> setter = c.Producer(0);
  for (int i = 0; i < kLongestTrace && setter && setter->op() == "TensorListSetItem"; ++i) {
    const Tensor place = (*setter)[1].fact().value;
    if (!place || place.size() != 1) break;
    if (IntegerAt(place, 0) == index) return (*setter)[2];
    setter = setter->Producer(0);
  }
  return {};
}

Expr ImportListGetItem(const NodeCall& c) {
  const Tensor index = c[1].fact().value;
  if (const Expr item = index && index.size() == 1 ? TracedItem(c, IntegerAt(index, 0)) : Expr()) {
    c.Skip(0);
    c.Skip(2);
    return item;
  }
  return Gather(ItemsOf(c, 2), StrictIndices(AsScalar(c[1])));
}

Expr Lengthened(Expr list, Expr count) {
  return PadAxis(list, 0, 0, Max(count - DimOf(list, 0), 0));
}

Expr ImportListSetItem(const NodeCall& c) {
  const Expr index = AsSize(c[1]);
  const Expr list = c.Flag("resize_if_index_out_of_bounds") ? Lengthened(c[0], index + 1) : c[0];
  return WithItems(list, index, Unsqueeze(c[2], {0}));
}

Expr ImportListScatter(const NodeCall& c) {
  const bool existing = c.OpHas("Existing");
  const Expr indices = IndexVector(c[existing ? 2 : 1]);
  const Expr reach =
      Reduce(op::ReduceKind::kMax, JoinDims(c.builder(), {-1, indices}), {0}, true) + 1;
  if (existing) return WithItems(Lengthened(c[0], reach), indices, c[1]);
  return WithItems(NewList(c, c.size() > 3 ? Max(reach, AsSize(c[3])) : reach, c[2]), indices,
                   c[0]);
}

Exprs ImportListConcat(const NodeCall& c) {
  // These give the shapes of items that were never set, which must be like the others here.
  c.One("element_shape", AttrKind::kShape);
  c.Skip(2);
  Exprs traced;
  Exprs lengths;
  while (std::ssize(traced) < c[0].fact().dim(0)) {
    const Expr item = TracedItem(c, std::ssize(traced));
    if (!item) break;
    traced.push_back(item);
    lengths.push_back(DimOf(item, 0));
  }
  if (!traced.empty() && std::ssize(traced) == c[0].fact().dim(0)) {
    c.Skip(1);
    return {Concat(traced, 0), Concat(lengths, 0)};
  }
  if (c.size() > 2 && c[2].fact().dim(0) != 0) c.Fail(Unsupported("leading_dims"));
  const Expr items = ItemsOf(c, 1);
  return {ReshapeDims(items, {DimOf(items, 0) * DimOf(items, 1), DimsOf(items, 2)}),
          Expand(DimOf(items, 1), DimOf(items, 0))};
}

constexpr OpRule kListRules[] = {
    {"EmptyTensorList",
     [](const NodeCall& c) {
       c.Skip(1);  // A limit that only makes TensorFlow fail.
       return NewList(c, IntsConstant(c.builder(), {0}), c[0]);
     }},
    {"TensorListConcat TensorListConcatV2", ImportListConcat},
    {"TensorListFromTensor",
     [](const NodeCall& c) {
       c.Skip(1);  // The tensor has the shape.
       return Unsqueeze(c[0], {1});
     }},
    {"TensorListGather",
     [](const NodeCall& c) { return Gather(ItemsOf(c, 2), StrictIndices(c[1])); }},
    {"TensorListGetItem", ImportListGetItem},
    {"TensorListLength", [](const NodeCall& c) { return AsI32(AsScalar(DimOf(c[0], 0))); }},
    {"TensorListPopBack",
     [](const NodeCall& c) { return Exprs{Slice(c[0], 0, 0, -1), Pick(ItemsOf(c, 1), 0, -1)}; }},
    {"TensorListPushBack",
     [](const NodeCall& c) {
       return WithItems(PadAxis(c[0], 0, 0, 1), DimOf(c[0], 0), Unsqueeze(c[1], {0}));
     }},
    {"TensorListReserve", [](const NodeCall& c) { return NewList(c, AsSize(c[1]), c[0]); }},
    {"TensorListResize",
     [](const NodeCall& c) { return PadAxis(c[0], 0, 0, AsSize(c[1]) - DimOf(c[0], 0)); }},
    {"TensorListScatter TensorListScatterV2 TensorListScatterIntoExistingList", ImportListScatter},
    {"TensorListSetItem", ImportListSetItem},
    {"TensorListStack", [](const NodeCall& c) { return ItemsOf(c, 1); }},
};

}  // namespace

bool ListLacksRank(Expr list) { return StateOf(list) == kOpenList && list.fact().rank() == 2; }

Expr ListReadyFor(Expr list, const Fact& later) {
  if (later.rank() <= 2) return list;
  Ints dims(std::span(later.shape).subspan(2));
  for (int64_t& dim : dims) dim = std::max<int64_t>(dim, 0);
  const Expr item_dims = IntsConstant(list.builder(), dims);
  const bool fixed = later.dim(1) == kSettledList && std::ranges::count(dims, 0) == 0;
  return Zeros(list, JoinDims(list.builder(),
                              {DimOf(list, 0), fixed ? kSettledList : kOpenList, item_dims}));
}

std::span<const OpRule> ListRules() { return kListRules; }

}  // namespace infer::tf
