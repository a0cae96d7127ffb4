#ifndef INFER_CLI_JOB_H_
#define INFER_CLI_JOB_H_

#include <vector>

#include "absl/status/statusor.h"
#include "cli/arguments.h"
#include "infer/model.h"
#include "infer/session.h"

// From the arguments to a session that has run once.

namespace infer::cli {

struct LoadedModel {
  Model model;
  double seconds = 0;
};

// Cuts the model at any inner tensors that the arguments name.
absl::StatusOr<LoadedModel> LoadModel(const Arguments& arguments);

// The position among `ports` of each file: by its name, or the first that no name has taken.
absl::StatusOr<std::vector<size_t>> Place(const std::vector<std::string>& names,
                                          std::span<const PortInfo> ports, std::string_view kind);

template <typename Named>
std::vector<std::string> NamesOf(const Named& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.push_back(item.name);
  return names;
}

// A .npy file in the port's type, or any other as one string.
absl::StatusOr<Tensor> ReadInput(const std::string& path, const PortInfo& port);

// One tensor for each of the model's inputs. All commands but `run` make up those not given.
absl::StatusOr<std::vector<Tensor>> GatherInputs(const Arguments& arguments, const Model& model);

// The arguments' options, with the inputs' shapes or their bounds to prepare.
absl::StatusOr<SessionOptions> OptionsFor(const Arguments& arguments, const Model& model,
                                          const std::vector<Tensor>& inputs);

struct Job {
  Session session;
  std::vector<Shape> input_shapes;
  double load_seconds = 0;
  double prepare_seconds = 0;
  double first_run_seconds = 0;
};

absl::StatusOr<Job> StartJob(const Arguments& arguments);

}  // namespace infer::cli

#endif  // INFER_CLI_JOB_H_
