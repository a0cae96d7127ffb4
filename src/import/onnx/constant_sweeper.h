#ifndef INFER_SRC_IMPORT_ONNX_CONSTANT_SWEEPER_H_
#define INFER_SRC_IMPORT_ONNX_CONSTANT_SWEEPER_H_

#include <cstdint>
#include <vector>

#include "graph/builder.h"

namespace infer::onnx {

// Frees each constant as soon as it has been folded into others for the last time. Without this, a
// model that casts or transposes its weights would hold them twice until the graph is finished.
class ConstantSweeper {
 public:
  explicit ConstantSweeper(Builder& builder) : builder_(builder) {}

  // Adds to the reads of `id` that are still to come, or takes some off.
  void Expect(ValueId id, int64_t reads);

  // Frees the constants that nothing expects and no node has taken.
  void Sweep();

 private:
  Builder& builder_;
  std::vector<int64_t> expected_;  // By value.
  ValueIds candidates_;
  size_t seen_nodes_ = 0;
  size_t seen_values_ = 0;
};

}  // namespace infer::onnx

#endif  // INFER_SRC_IMPORT_ONNX_CONSTANT_SWEEPER_H_
