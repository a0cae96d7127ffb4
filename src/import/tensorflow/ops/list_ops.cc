// TensorFlow 2's ops on lists of tensors.

#include "base/elements.h"
#include "base/errors.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/lists.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/elementwise/bit_cast.h"

namespace infer::tf {
namespace {

Expr NewListOf(const NodeCall& c, Expr count, Expr item_shape) {
  return NewList(c, c.Type("element_dtype"), count, item_shape);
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
  return ItemsOf(c[0], c[2], AsScalar(c[1]));
}

Expr ImportListSetItem(const NodeCall& c) {
  const Expr index = AsSize(c[1]);
  const Expr list = c.Flag("resize_if_index_out_of_bounds") ? Lengthened(c[0], index + 1) : c[0];
  return WithItems(list, index, Unsqueeze(c[2], {0}));
}

Expr ImportListScatter(const NodeCall& c) {
  const bool existing = c.OpHas("Existing");
  const Expr indices = IndexVector(c[existing ? 2 : 1]);
  const Expr reach = LengthFor(indices);
  if (existing) return WithItems(Lengthened(c[0], reach), indices, c[1]);
  return WithItems(NewListOf(c, c.size() > 3 ? Max(reach, AsSize(c[3])) : reach, c[2]), indices,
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
  return Concatenated(c[0], c.size() > 1 ? c[1] : Expr());
}

bool HoldsVariant(const NodeCall& c, std::string_view attr) {
  return c.ListOf(attr, AttrKind::kType).ints == std::vector{kDtVariant};
}

// What an If keeps for its gradient. Its branches put values of different types in one result, so
// all numbers travel as i64.
Expr ImportOptionalFromValue(const NodeCall& c) {
  Expr x = c[0];
  if (!HoldsVariant(c, "Toutput_types") && !IsString(x.type()))
    x = IsFloat(x.type()) ? Emit(c.builder(), op::BitCast{ElementType::kI64}, {AsF64(x)})
                          : AsI64(x);
  return Unsqueeze(x, {0, 1});
}

Expr ImportOptionalGetValue(const NodeCall& c) {
  Builder& b = c.builder();
  const std::vector<PartialShape>& shapes = c.ListOf("output_shapes", AttrKind::kShape).shapes;
  Expr x = Squeeze(c[0], {0, 1});
  if (HoldsVariant(c, "output_types")) return x;
  const std::vector<ElementType> types = c.Types("output_types");
  if (types.size() != 1 || shapes.size() != 1)
    return c.Fail(Unsupported("an optional value of ", types.size(), " tensors"));
  if (!x.fact().ranked && shapes[0]) {
    Exprs dims = {IntsConstant(b, {})};
    for (int axis = 0; axis < shapes[0]->rank(); ++axis) dims.push_back(DimOf(x, axis));
    x = Reshape(x, Concat(dims, 0));
  }
  if (IsFloat(types[0])) x = Emit(b, op::BitCast{ElementType::kF64}, {x});
  return IsString(types[0]) ? x : Cast(x, types[0]);
}

constexpr OpRule kListRules[] = {
    {"EmptyTensorList",
     [](const NodeCall& c) {
       c.Skip(1);  // A limit that only makes TensorFlow fail.
       return NewListOf(c, IntsConstant(c.builder(), {0}), c[0]);
     }},
    {"OptionalFromValue", ImportOptionalFromValue},
    {"OptionalGetValue", ImportOptionalGetValue},
    {"OptionalNone", [](const NodeCall& c) { return NoOptional(c.builder()); }},
    {"TensorListConcat TensorListConcatV2", ImportListConcat},
    {"TensorListElementShape",
     [](const NodeCall& c) { return Cast(ItemShapeOf(c[0]), c.Type("shape_type")); }},
    {"TensorListFromTensor",
     [](const NodeCall& c) {
       c.Skip(1);  // The tensor has the shape.
       return Unsqueeze(c[0], {1});
     }},
    {"TensorListGather", [](const NodeCall& c) { return ItemsOf(c[0], c[2], c[1]); }},
    {"TensorListGetItem", ImportListGetItem},
    {"TensorListLength", [](const NodeCall& c) { return AsI32(AsScalar(DimOf(c[0], 0))); }},
    {"TensorListPopBack",
     [](const NodeCall& c) {
       return Exprs{Slice(c[0], 0, 0, -1), ItemsOf(c[0], c[1], AsScalar(DimOf(c[0], 0) - 1))};
     }},
    {"TensorListPushBack",
     [](const NodeCall& c) {
       return WithItems(PadAxis(c[0], 0, 0, 1), DimOf(c[0], 0), Unsqueeze(c[1], {0}));
     }},
    {"TensorListReserve", [](const NodeCall& c) { return NewListOf(c, AsSize(c[1]), c[0]); }},
    {"TensorListResize",
     [](const NodeCall& c) { return PadAxis(c[0], 0, 0, AsSize(c[1]) - DimOf(c[0], 0)); }},
    {"TensorListScatter TensorListScatterV2 TensorListScatterIntoExistingList", ImportListScatter},
    {"TensorListSetItem", ImportListSetItem},
    {"TensorListSplit",
     [](const NodeCall& c) { return WithPieces(NewListOf(c, DimOf(c[2], 0), c[1]), c[0], c[2]); }},
    {"TensorListStack", [](const NodeCall& c) { return ItemsOf(c[0], c[1]); }},
};

}  // namespace

std::span<const OpRule> ListRules() { return kListRules; }

}  // namespace infer::tf
