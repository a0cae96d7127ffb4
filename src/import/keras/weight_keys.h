#ifndef INFER_SRC_IMPORT_KERAS_WEIGHT_KEYS_H_
#define INFER_SRC_IMPORT_KERAS_WEIGHT_KEYS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "import/keras/hdf5_file.h"
#include "import/keras/layer.h"

// Each format has its own way to name a layer's weights. These set Weight::key throughout a model.
// A layer whose weights do not match the file keeps empty keys, and fails only if it is needed.

namespace infer::keras {

// The model.weights.h5 in a .keras file: by class and count.
void LocateArchiveWeights(Layer& model, const Hdf5File& file);
// An .h5 file: by the name of the outermost layer, and then by position.
absl::Status LocateLegacyWeights(Layer& model, const Hdf5File& file);
// A TF.js manifest: by the names of layer and weight.
void LocateNamedWeights(Layer& model, const std::vector<std::string>& names);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_WEIGHT_KEYS_H_
