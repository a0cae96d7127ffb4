#ifndef INFER_SRC_IMPORT_TFJS_GRAPH_JSON_H_
#define INFER_SRC_IMPORT_TFJS_GRAPH_JSON_H_

#include "import/kit/json.h"
#include "import/tensorflow/graph_def.h"
#include "import/tfjs/manifest.h"

// TensorFlow's messages in protobuf's JSON form.

namespace infer::tfjs {

// Each Const takes the weight of its name.
tf::GraphDef GraphFromJson(const Json& graph, const Weights& weights);
tf::Signature SignatureFromJson(const Json& signature);

}  // namespace infer::tfjs

#endif  // INFER_SRC_IMPORT_TFJS_GRAPH_JSON_H_
