// TensorFlow 1's lists. The `flow` that orders their ops is translated as the list itself, and the
// handle as whether the list may grow.

#include "base/elements.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/lists.h"
#include "import/tensorflow/ops/op_table.h"

namespace infer::tf {
namespace {

// As a TensorList's operand would give it.
Expr ShapeAttribute(const NodeCall& c, std::string_view name) {
  const std::vector<PartialShape>& shapes = c.One(name, AttrKind::kShape).shapes;
  return shapes.empty() || !shapes[0] ? IntConstant(c.builder(), -1)
                                      : IntsConstant(c.builder(), *shapes[0]);
}

Exprs ImportTensorArray(const NodeCall& c) {
  return {ScalarConstant(c.builder(), ElementType::kBool, c.Flag("dynamic_size") ? 1 : 0),
          NewList(c, c.Type("dtype"), AsSize(c[0]), ShapeAttribute(c, "element_shape"),
                  !c.Flag("identical_element_shapes"))};
}

Expr FlowOf(const NodeCall& c) {
  c.Skip(0);
  return c[c.size() - 1];
}

// With room for those indices, if it may grow.
Expr RoomyFlowOf(const NodeCall& c, Expr indices) {
  if (c.ConstantInt(0, "the TensorArray") == 0) return FlowOf(c);
  return Lengthened(FlowOf(c), LengthFor(indices));
}

constexpr OpRule kTensorArrayRules[] = {
    {"TensorArrayConcatV3",
     [](const NodeCall& c) {
       c.One("element_shape_except0", AttrKind::kShape);  // The items have it.
       return Concatenated(FlowOf(c), {});
     }},
    {"TensorArrayGatherV3",
     [](const NodeCall& c) {
       return ItemsOf(FlowOf(c), ShapeAttribute(c, "element_shape"), c[1]);
     }},
    {"TensorArrayReadV3", [](const NodeCall& c) { return ItemsOf(FlowOf(c), {}, AsScalar(c[1])); }},
    {"TensorArrayScatterV3",
     [](const NodeCall& c) {
       return WithItems(RoomyFlowOf(c, IndexVector(c[1])), IndexVector(c[1]), c[2]);
     }},
    {"TensorArraySizeV3", [](const NodeCall& c) { return AsI32(AsScalar(DimOf(FlowOf(c), 0))); }},
    {"TensorArraySplitV3",
     [](const NodeCall& c) { return WithPieces(RoomyFlowOf(c, DimOf(c[2], 0) - 1), c[1], c[2]); }},
    {"TensorArrayV3", ImportTensorArray},
    {"TensorArrayWriteV3",
     [](const NodeCall& c) {
       return WithItems(RoomyFlowOf(c, AsSize(c[1])), AsSize(c[1]), Unsqueeze(c[2], {0}));
     }},
};

}  // namespace

std::span<const OpRule> TensorArrayRules() { return kTensorArrayRules; }

}  // namespace infer::tf
