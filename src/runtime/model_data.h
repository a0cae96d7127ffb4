#ifndef INFER_SRC_RUNTIME_MODEL_DATA_H_
#define INFER_SRC_RUNTIME_MODEL_DATA_H_

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "import/import.h"
#include "infer/model.h"
#include "kernels/weight_store.h"
#include "plan/program.h"
#include "runtime/ports.h"

namespace infer {

// What a Model points to.
struct ModelData {
  PortList inputs;
  PortList outputs;
  PortList variables;
  // By variable: its saved value, and a hash of that and of its name and fact.
  std::vector<Tensor> saved_values;
  std::vector<size_t> fingerprints;
  // The program's: the ports, and then the variables.
  std::vector<PortInfo> all_inputs;
  std::vector<PortInfo> all_outputs;
  std::vector<std::string> files;
  Metadata metadata;
  Limits limits;
  Program program;
  size_t weight_bytes = 0;
  std::shared_ptr<WeightStore> store = std::make_shared<WeightStore>();

  // Runs the passes that hold for every shape, packs the weights and cuts the graph into stages.
  // `data` has the files, and the weights that the graph names already.
  static absl::StatusOr<Model> Make(ImportedModel imported, BuildContext& context,
                                    std::shared_ptr<ModelData> data = std::make_shared<ModelData>(),
                                    std::span<const Model* const> share_weights_with = {});
  // The same for a graph that names no weights but this model's, and so shares its store.
  absl::StatusOr<Model> Derive(ImportedModel imported, BuildContext& context) const;
  static const ModelData& Of(const Model& model) { return *model.data_; }
};

}  // namespace infer

#endif  // INFER_SRC_RUNTIME_MODEL_DATA_H_
