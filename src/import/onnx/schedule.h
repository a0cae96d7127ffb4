#ifndef INFER_SRC_IMPORT_ONNX_SCHEDULE_H_
#define INFER_SRC_IMPORT_ONNX_SCHEDULE_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "import/onnx/proto.h"

namespace infer::onnx {

struct Schedule {
  // In an order in which they can run: the file's, if that is one.
  std::vector<const NodeProto*> nodes;
  // How often those nodes and the outputs read each name.
  ByName<int> reads;
};

// The nodes that compute `outputs` when the values of `given` come from elsewhere.
absl::StatusOr<Schedule> ScheduleNodes(const GraphProto& graph, const Names& given,
                                       const Names& outputs);

}  // namespace infer::onnx

#endif  // INFER_SRC_IMPORT_ONNX_SCHEDULE_H_
