#ifndef INFER_SRC_IMPORT_KERAS_MODEL_READER_H_
#define INFER_SRC_IMPORT_KERAS_MODEL_READER_H_

#include <memory>
#include <string>

#include "import/keras/ops/layer_call.h"
#include "import/kit/reader.h"

namespace infer::keras {

struct StoredModel {
  std::string format;
  std::string version;  // Of the Keras that saved it.
  std::unique_ptr<const Json> json;
  Layer root;  // It points into `json`, and its weights have been located.
  WeightReader read_weight;
  TextFiles texts;
};

OpenedReader MakeModelReader(StoredModel model);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_MODEL_READER_H_
