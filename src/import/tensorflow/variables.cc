#include "import/tensorflow/variables.h"

#include <vector>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/name_list.h"
#include "import/tensorflow/graph_proto.h"

namespace infer::tf {

// TensorFlow 2 keys a variable by its path among Python objects. Both versions keep the ops that
// would restore it, though, and those pair each key with its variable.
absl::Status Variables::TraceRestoreOps() {
  std::map<int, std::vector<std::string_view>> keys_of_restore;
  for (int i = 0; i < graph_.size(); ++i) {
    const FlatNode& assign = graph_[i];
    if (!IsOneOf(assign.op, "Assign AssignVariableOp") || assign.inputs.size() != 2) continue;
    const Edge value = graph_.Origin(assign.inputs[1]);
    const FlatNode& restore = graph_[value.node];
    if (restore.op != "RestoreV2" || restore.inputs.size() < 2) continue;
    const auto [keys, is_new] = keys_of_restore.try_emplace(value.node);
    if (is_new) {
      const NodeDef& names = *graph_[graph_.Origin(restore.inputs[1]).node].def;
      INFER_ASSIGN_OR_RETURN(keys->second, ParseStringTensor(names.attr("value").tensor_proto));
    }
    if (value.output >= std::ssize(keys->second)) continue;
    keys_[graph_[graph_.Origin(assign.inputs[0]).node].def] = keys->second[value.output];
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensor> Variables::Read(const FlatNode& variable, Budget& budget) {
  if (!checkpoint_) {
    INFER_RETURN_IF_ERROR(TraceRestoreOps());
    INFER_ASSIGN_OR_RETURN(checkpoint_, Checkpoint::Open(folder_, budget));
  }
  const auto key = keys_.find(variable.def);
  INFER_ASSIGN_OR_RETURN(
      Tensor value, checkpoint_->Read(key != keys_.end() ? key->second : variable.name, budget));
  INFER_ASSIGN_OR_RETURN(const ElementType type, ElementTypeFor(variable.def->Int("dtype")));
  const std::vector<PartialShape>& shapes = variable.def->attr("shape").shapes;
  const Fact declared = FactOf(type, shapes.empty() ? std::nullopt : shapes[0]);
  // In old graphs no dimensions stand for any shape.
  const bool fixed = declared.is_static() && declared.rank() > 0;
  if (type != value.type() || (fixed && declared.shape != value.shape())) {
    return Invalid("the graph has ", ToString(declared), " where variables/ has ", value.type(),
                   value.shape(), "; they belong to different models");
  }
  return value;
}

}  // namespace infer::tf
