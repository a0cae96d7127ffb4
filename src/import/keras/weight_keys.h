#ifndef INFER_SRC_IMPORT_KERAS_WEIGHT_KEYS_H_
#define INFER_SRC_IMPORT_KERAS_WEIGHT_KEYS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "base/budget.h"
#include "import/keras/hdf5_file.h"
#include "import/keras/layer.h"

// Each format has its own way to name a layer's weights. These set Weight::key throughout a model,
// and put what else the file holds in the `strays` of the nearest layer. A layer whose weights do
// not match the file fails only if it is needed.

namespace infer::keras {

// The model.weights.h5 in a .keras file: by the path of attributes that leads to each layer.
absl::Status LocateArchiveWeights(Layer& model, const Hdf5File& file, bool keras3, Budget& budget);
// An .h5 file: by the outermost layer, and within it by names, or failing that by position.
absl::Status LocateLegacyWeights(Layer& model, const Hdf5File& file, std::string_view version,
                                 Budget& budget);
// A TF.js manifest: by the names of layer and weight.
void LocateNamedWeights(Layer& model, const std::vector<std::string>& names);

// Sets the keys within `layer` that one of the names matches, and gives the names that are left.
std::vector<std::string> MatchWeightNames(Layer& layer, const std::vector<std::string>& names);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_WEIGHT_KEYS_H_
