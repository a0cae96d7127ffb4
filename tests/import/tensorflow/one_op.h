#ifndef INFER_TESTS_IMPORT_TENSORFLOW_ONE_OP_H_
#define INFER_TESTS_IMPORT_TENSORFLOW_ONE_OP_H_

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "infer/model.h"
#include "tests/import/tensorflow/graph_writer.h"

namespace infer::test {

Tensor I32(const Shape& shape, const std::vector<double>& values);
TfNode ConstOf(const std::string& name, const Tensor& value);
// With every dimension open.
TfNode InputFor(const std::string& name, const Tensor& value);

// A graph of the node "y". Its first operand is the input, and the others are constants.
struct OneOp {
  absl::StatusOr<Model> Load(size_t outputs = 1) const;
  testing::AssertionResult Gives(const std::vector<Tensor>& outputs) const;
  // The error of its load or its Run.
  std::string Failure() const { return Gives({operands[0]}).message(); }

  std::string op;
  std::vector<Tensor> operands;
  TfAttrs attrs;
  std::string functions;
};

}  // namespace infer::test

#endif  // INFER_TESTS_IMPORT_TENSORFLOW_ONE_OP_H_
