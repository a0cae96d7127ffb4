// Variables, tables and assets.

#include <string>

#include "base/errors.h"
#include "import/kit/known_ints.h"
#include "import/kit/strings.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"
#include "import/tensorflow/resources.h"

namespace infer::tf {
namespace {

Expr ImportHandle(const NodeCall& c) {
  // What it is filled with is checked against these.
  for (const std::string_view name : {"shape", "value_shape"}) c.One(name, AttrKind::kShape);
  for (const std::string_view name : {"key_dtype", "value_dtype"}) c.One(name, AttrKind::kType);
  return {c.builder(), c.builder().Constant(c.scope().resources.HandleOf(c.node()))};
}

// Gives the reference that TensorFlow 1's ops give.
template <Expr (*kNext)(const NodeCall& c)>
Expr ImportWrite(const NodeCall& c) {
  c.scope().Write(c.Handle(0), kNext(c));
  return c.Handle(0);
}

Expr Assigned(const NodeCall& c) {
  if (c.OpHas("Add") || c.OpHas("Sub")) return c.OpHas("Add") ? c[0] + c[1] : c[0] - c[1];
  // So that what follows knows as much of its shape as before. A Run fails if it has another.
  const Fact old = c[0].fact();
  const Fact given = c[1].fact();
  if (given.is_static() || !old.is_static() || (given.ranked && given.rank() != old.rank()))
    return c[1];
  const Expr dims = ShapeOf(c[1]);
  const Expr wanted = IntsConstant(c.builder(), old.shape);
  return Reshape(Require(Equal(dims, wanted), c[1], "a variable cannot change its shape"), wanted);
}

Expr WithRowsChanged(const NodeCall& c) {
  using enum op::ScatterMode;
  const Expr x = c[0];
  const Expr updates = Expand(c[2], Concat({ShapeOf(c[1]), DimsOf(x, 1)}, 0));
  if (c.OpHas("Div")) return x / ScatterRows(kMul, Filled(x, 1, ShapeOf(x)), c[1], updates);
  const op::ScatterMode mode = c.OpHas("Update") ? kAssign
                               : c.OpHas("Mul")  ? kMul
                               : c.OpHas("Min")  ? kMin
                               : c.OpHas("Max")  ? kMax
                                                 : kAdd;
  return ScatterRows(mode, x, c[1], c.OpHas("Sub") ? ScalarLike(x, 0) - updates : updates);
}

Expr WithSliceAssigned(const NodeCall& c) { return WithStridedSlice(c, c[0]); }

// Null after an error.
const Table* TableFor(const NodeCall& c) {
  const Resources::Resource* resource = c.scope().resources.Find(c.Handle(0));
  if (resource != nullptr && resource->table) return &*resource->table;
  c.Fail(Unsupported("which table it uses must be known at load"));
  return nullptr;
}

Exprs ImportTableRead(const NodeCall& c) {
  Builder& b = c.builder();
  const Table* table = TableFor(c);
  if (table == nullptr) return {};
  const Expr values(b, b.Constant(table->values));
  if (c.OpHas("Size")) {
    const Expr firsts = PositionsIn(table->index, {b, b.Constant(table->keys)});
    return {SumOver(AsI64(Equal(firsts, Iota(DimOf(firsts, 0)))), {0})};
  }
  if (c[1].type() != table->keys.type())
    c.Fail(Invalid("the table's keys are ", table->keys.type(), ", not ", c[1].type()));
  return {ValuesAt(PositionsIn(table->index, c[1]), values, c[2])};
}

Expr ImportReadFile(const NodeCall& c) {
  const absl::StatusOr<std::string> content = c.scope().resources.ReadAsset(c[0]);
  c.Fail(content.ok() ? c.builder().budget().ChargeBytes(content->size()) : content.status());
  return StringConstant(c.builder(), content.ok() ? *content : "");
}

constexpr OpRule kResourceRules[] = {
    {"Assign AssignAdd AssignSub AssignAddVariableOp AssignSubVariableOp AssignVariableOp",
     ImportWrite<Assigned>},
    {"HashTable HashTableV2 MutableHashTable MutableHashTableV2 MutableHashTableOfTensors "
     "MutableHashTableOfTensorsV2 VarHandleOp Variable VariableV2",
     ImportHandle},
    {"IsVariableInitialized VarIsInitializedOp",
     [](const NodeCall& c) {
       c.One("dtype", AttrKind::kType);
       return Exprs{ScalarConstant(c.Handle(0).builder(), ElementType::kBool, 1), c[0]};
     }},
    {"LookupTableFind LookupTableFindV2 LookupTableSize LookupTableSizeV2", ImportTableRead},
    {"ReadFile", ImportReadFile},
    {"ResourceScatterAdd ResourceScatterDiv ResourceScatterMax ResourceScatterMin "
     "ResourceScatterMul ResourceScatterSub ResourceScatterUpdate ScatterAdd ScatterDiv ScatterMax "
     "ScatterMin ScatterMul ScatterSub ScatterUpdate",
     ImportWrite<WithRowsChanged>},
    {"ResourceScatterNdAdd ResourceScatterNdMax ResourceScatterNdMin ResourceScatterNdSub "
     "ResourceScatterNdUpdate ScatterNdAdd ScatterNdMax ScatterNdMin ScatterNdSub ScatterNdUpdate",
     ImportWrite<ScatterByName>},
    {"ResourceStridedSliceAssign StridedSliceAssign", ImportWrite<WithSliceAssigned>},
};

}  // namespace

std::span<const OpRule> ResourceRules() { return kResourceRules; }

}  // namespace infer::tf
