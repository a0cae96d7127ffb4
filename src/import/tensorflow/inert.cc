#include "import/tensorflow/inert.h"

#include <algorithm>

#include "base/errors.h"
#include "import/kit/name_list.h"

namespace infer::tf {
namespace {

struct InertAttrs {
  std::string_view ops;
  std::string_view attrs;
};

// All that cannot matter at inference. Besides these attributes:
//  - Those that start with "_", such as _output_shapes and _class. They are notes for TensorFlow's
//    placer and optimiser, but for _kernel, which picks another implementation.
//  - use_locking, since a session's variables are its own.
//  - A node's device and debug information, and a function's own attributes, which are such notes.
//  - Saved tensors that the outputs do not need, such as an optimiser's slots.
// An attribute that restates a type is not here: NodeCall checks it against the tensors.
constexpr InertAttrs kInertAttrs[] = {
    // How to run it.
    {"Conv2D Conv2DBackpropFilter Conv2DBackpropFilterV2 Conv2DBackpropInput Conv2DBackpropInputV2 "
     "_FusedConv2D FusedDepthwiseConv2dNative",
     "use_cudnn_on_gpu"},
    {"PartitionedCall StatefulPartitionedCall", "config config_proto executor_type"},
    {"While StatelessWhile Enter RefEnter", "parallel_iterations"},
    // What the graph's edges say too.
    {"Enter RefEnter", "frame_name is_constant"},
    {"SparseMatMul", "a_is_sparse b_is_sparse"},
    {"VarHandleOp", "allowed_devices"},
    // Marks for training.
    {"MatMul _FusedMatMul", "grad_a grad_b"},
    {"BatchMatMul BatchMatMulV2 BatchMatMulV3", "grad_x grad_y"},
    // Names. A variable is found through its restore op.
    {"Variable VariableV2 VarHandleOp", "container shared_name debug_name"},
    {"HashTable HashTableV2 MutableHashTable MutableHashTableV2 MutableHashTableOfTensors "
     "MutableHashTableOfTensorsV2",
     "container shared_name use_node_name_sharing"},
    {"TensorArrayV3", "tensor_array_name clear_after_read"},
    // What is said or checked on the way.
    {"Assign AssignVariableOp", "validate_shape"},
    {"SparseToDense", "validate_indices"},
    {"CheckNumerics CheckNumericsV2 PreventGradient", "message"},
    {"Print", "first_n message summarize"},
    {"Gather ResourceGather", "validate_indices"},
    {"TensorListStack", "num_elements"},
    // Shapes that follow from the operands.
    {"If StatelessIf Case StatelessCase While StatelessWhile", "output_shapes"},
    {"AccumulateNV2 EnsureShape ParallelConcat PlaceholderWithDefault", "shape"},
    // Counts of operands, each of which must be read.
    {"_FusedConv2D _FusedMatMul FusedDepthwiseConv2dNative", "num_args num_host_args"},
    // Without it any order is right.
    {"TopK TopKV2", "sorted"},
};

bool IsInert(std::string_view op, std::string_view attr) {
  if (attr.starts_with('_')) return attr != "_kernel";
  if (attr == "use_locking") return true;
  return std::ranges::any_of(kInertAttrs, [&](const InertAttrs& row) {
    return row.attrs.find(attr) != std::string_view::npos && IsOneOf(attr, row.attrs) &&
           IsOneOf(op, row.ops);
  });
}

}  // namespace

ReadRecord RecordOf(const NodeDef& node) {
  ReadRecord record;
  for (const auto& [name, attr] : node.attrs) {
    if (!IsInert(node.op, name)) record.Expect(Part::kAttribute, name);
  }
  return record;
}

absl::Status CheckKind(std::string_view name, const Attr& attr, AttrKind kind, bool is_list) {
  constexpr std::string_view kNouns[] = {"",       "integer",  "bool",  "type",  "float",
                                         "string", "function", "shape", "tensor"};
  if (attr.kind == kind ? attr.is_list == is_list : attr.kind == AttrKind::kEmpty && is_list) {
    return absl::OkStatus();
  }
  if (attr.kind == AttrKind::kPlaceholder) {
    return Invalid("the attribute '", name, "' stands for '", attr.texts[0],
                   "', which has no value");
  }
  const std::string_view noun = kNouns[static_cast<size_t>(kind)];
  return WrongKind(Part::kAttribute, name,
                   is_list ? Cat("a list of ", noun, "s") : Cat("one ", noun));
}

}  // namespace infer::tf
