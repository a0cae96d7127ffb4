#ifndef INFER_TESTS_IMPORT_TENSORFLOW_ANSWERS_H_
#define INFER_TESTS_IMPORT_TENSORFLOW_ANSWERS_H_

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "infer/model.h"

namespace infer::test {

// Whether the model loaded, and gives these outputs for these inputs, both in order.
testing::AssertionResult Gives(const absl::StatusOr<Model>& model,
                               const std::vector<Tensor>& inputs,
                               const std::vector<Tensor>& outputs);

// "a b -> y", or the error.
std::string PortsOf(const absl::StatusOr<Model>& model);

// "Add*2 !FFT", where "!" marks what is unsupported.
std::string OpsOf(const ModelSummary& summary);

// The bytes of these values, as a file holds them.
template <typename T>
std::string BytesOf(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

}  // namespace infer::test

#endif  // INFER_TESTS_IMPORT_TENSORFLOW_ANSWERS_H_
