#ifndef INFER_SRC_OPS_PRODUCT_RECURRENT_H_
#define INFER_SRC_OPS_PRODUCT_RECURRENT_H_

#include <cstdint>
#include <limits>
#include <string_view>

#include "ops/elementwise/elementwise.h"
#include "ops/op.h"

namespace infer::op {

enum class CellKind : uint8_t { kSimple, kGru, kLstm };

// One direction of an RNN, GRU or LSTM, with ONNX's gate order (z r h; i o f c):
// (x [steps, batch, in], w [gates * hidden, in], r [gates * hidden, hidden],
//  bias? [2 * gates * hidden], lengths? [batch], h? [batch, hidden], c? [batch, hidden],
//  peepholes? [3 * hidden])
// gives y [steps, batch, hidden], the last h and, for an LSTM, the last c.
struct Recurrent {
  static constexpr std::string_view kName = "Recurrent";
  static constexpr Arity kArity = {3, 8};

  CellKind cell = CellKind::kLstm;
  bool reverse = false;
  // ONNX's f, g and h. A simple cell uses only f.
  Activation f = {UnaryKind::kSigmoid};
  Activation g = {UnaryKind::kTanh};
  Activation h = {UnaryKind::kTanh};
  float clip = std::numeric_limits<float>::infinity();
  bool linear_before_reset = false;
  bool input_forget = false;
  float cell_clip = std::numeric_limits<float>::infinity();  // Of an LSTM's cell, as TFLite has it.
  INFER_FIELDS(cell, reverse, f, g, h, clip, linear_before_reset, input_forget, cell_clip)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
  int64_t gates() const { return cell == CellKind::kLstm ? 4 : cell == CellKind::kGru ? 3 : 1; }
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_PRODUCT_RECURRENT_H_
