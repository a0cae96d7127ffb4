#ifndef INFER_TESTS_MODELS_MODEL_CASE_H_
#define INFER_TESTS_MODELS_MODEL_CASE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gtest/gtest.h"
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
  double tolerance = 1e-4;
  // What the command's flags say.
  std::string signature;
  int64_t repeat = 1;

  // The cases' own rule: no real is further off than `tolerance` times the largest expected
  // magnitude, plus 1e-6. Integers are exact, unless a tolerance of 1 or more counts their steps.
  testing::AssertionResult IsRight(const TensorView& actual, const Tensor& expected) const;
};

// The cases under `folder`, or itself if it is one. NotFound if there is no such folder, and
// another error if it has no case.
absl::StatusOr<std::vector<std::string>> FindModelCases(const std::string& folder);

absl::StatusOr<ModelCase> ReadModelCase(const std::string& folder);

}  // namespace infer::test

#endif  // INFER_TESTS_MODELS_MODEL_CASE_H_
