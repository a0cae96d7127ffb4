#ifndef INFER_LOAD_OPTIONS_H_
#define INFER_LOAD_OPTIONS_H_

#include <map>
#include <string>
#include <vector>

#include "infer/custom_op.h"
#include "infer/limits.h"
#include "infer/tensor.h"

namespace infer {

// These apply to every format. The graph is cut down to what the outputs need before anything is
// judged unsupported, so naming inner tensors also gets around ops that libinfer lacks.
struct LoadOptions {
  // Tensors to feed, inner ones too. They come first among the model's inputs, in this order; the
  // file's own inputs follow if the outputs still need them.
  std::vector<std::string> inputs;
  // Tensors to compute, inner ones too, instead of the file's own outputs.
  std::vector<std::string> outputs;
  // Inputs or inner tensors fixed to a value. They are no longer inputs.
  std::map<std::string, Tensor> constants;
  // A SavedModel's signature; "serving_default" if empty.
  std::string signature;
  Limits limits;
  std::vector<CustomOp> custom_ops;
  // The formats to accept, among "onnx", "saved_model", "graph_def", "keras" and "tfjs"; all if
  // empty. A file of another format is refused before its parser sees it.
  std::vector<std::string> formats;
};

}  // namespace infer

#endif  // INFER_LOAD_OPTIONS_H_
