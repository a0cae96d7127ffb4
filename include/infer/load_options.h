#ifndef INFER_LOAD_OPTIONS_H_
#define INFER_LOAD_OPTIONS_H_

#include <map>
#include <string>
#include <vector>

#include "infer/custom_op.h"
#include "infer/limits.h"
#include "infer/tensor.h"

namespace infer {

class Model;

// These apply to every format, but for those that name one. The graph is cut down to what the
// outputs need before anything is judged unsupported, so naming inner tensors also gets around ops
// that libinfer lacks.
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
  // The formats to accept, among "onnx", "saved_model", "graph_def", "keras", "tfjs" and
  // "tflite"; all if empty. A file of another format is refused before its parser sees it.
  std::vector<std::string> formats;
  // The tags of the SavedModel's graph to read. If empty, the one that best fits serving.
  std::vector<std::string> tags;
  // A SavedModel's variables that are among Model::variables even if this signature only reads
  // them, so that it can be given what another signature wrote. Names that it lacks are ignored.
  std::vector<std::string> variables;
  // Ignores the shapes that a SavedModel declares for its inputs, as a TensorFlow session does.
  bool any_input_shape = false;
  // Models that may have some of the same weights, such as other signatures of the same file. Those
  // that are equal are then held once. The models need last only for the call.
  std::vector<const Model*> share_weights_with;
  // Drops the names of the inputs' dimensions, for a file that gives one name to sizes that differ.
  bool ignore_dim_names = false;
};

}  // namespace infer

#endif  // INFER_LOAD_OPTIONS_H_
