#ifndef INFER_SRC_IMPORT_ONNX_SEQUENCE_PORTS_H_
#define INFER_SRC_IMPORT_ONNX_SEQUENCE_PORTS_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "import/onnx/value.h"
#include "infer/port.h"

// A sequence among a model's inputs or outputs, as the three tensors of PortInfo::Form::kSequence.
namespace infer::onnx {

PortInfo SequencePort(std::string_view name, ElementType type);

// Adds the two other ports of each sequence among `ports`, at their end.
void AddSequenceParts(std::vector<PortInfo>& ports);

// The same for the outputs that the `values` are, and gives their tensors.
absl::StatusOr<ValueIds> OutputTensors(Builder& builder, const Values& values,
                                       std::vector<PortInfo>& ports);

}  // namespace infer::onnx

#endif  // INFER_SRC_IMPORT_ONNX_SEQUENCE_PORTS_H_
