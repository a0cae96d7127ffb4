#ifndef INFER_TESTS_MODELS_MODEL_CASE_H_
#define INFER_TESTS_MODELS_MODEL_CASE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "infer/port.h"
#include "infer/tensor.h"

namespace infer::test {

// A folder with a model, its inputs, the expected outputs and a case.json that lists them.
struct ModelCase {
  struct Entry {
    PortName port;
    Tensor tensor;
  };

  std::string model_path;
  std::vector<Entry> inputs;
  std::vector<Entry> outputs;
};

absl::StatusOr<ModelCase> ReadModelCase(const std::string& folder);

}  // namespace infer::test

#endif  // INFER_TESTS_MODELS_MODEL_CASE_H_
