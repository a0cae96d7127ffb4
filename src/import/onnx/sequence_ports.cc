#include "import/onnx/sequence_ports.h"

#include <algorithm>
#include <string>

#include "base/errors.h"
#include "import/onnx/ops/list.h"

namespace infer::onnx {

PortInfo SequencePort(std::string_view name, ElementType type) {
  return {.name = std::string(name),
          .type = type,
          .shape = Shape{kUnknownDim},
          .form = PortInfo::Form::kSequence};
}

void AddSequenceParts(std::vector<PortInfo>& ports) {
  for (size_t i = 0, count = ports.size(); i < count; ++i) {
    if (ports[i].form != PortInfo::Form::kSequence) continue;
    for (const char* part : {".bounds", ".dims"}) {
      ports.push_back(SequencePort(ports[i].name + part, ElementType::kI64));
      ports.back().form = PortInfo::Form::kPartOfSequence;
    }
  }
}

absl::StatusOr<ValueIds> OutputTensors(Builder& builder, const Values& values,
                                       std::vector<PortInfo>& ports) {
  ValueIds ids;
  ValueIds parts;
  for (const Value& value : values) {
    if (!value.is_sequence()) {
      ids.push_back((value.form == Value::Form::kMap ? value.parts->front() : value.tensor).id());
      continue;
    }
    PortInfo& port = ports[ids.size()];
    const auto ranks_differ = [](Expr a, Expr b) {
      return !a.fact().ranked || !b.fact().ranked || a.fact().rank() != b.fact().rank();
    };
    if (value.form == Value::Form::kSequence &&
        std::ranges::adjacent_find(*value.parts, ranks_differ) != value.parts->end())
      return Unsupported("the items of the output '", port.name,
                         "' must have one rank, known at load");
    const List list = List::Of(builder, value);
    port.type = list.elements.type();
    ids.push_back(list.elements.id());
    parts.insert(parts.end(), {list.bounds.id(), list.dims.id()});
  }
  AddSequenceParts(ports);
  ids.insert(ids.end(), parts.begin(), parts.end());
  return ids;
}

}  // namespace infer::onnx
