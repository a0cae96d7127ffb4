#ifndef INFER_TESTS_IMPORT_TENSORFLOW_OP_ANSWERS_H_
#define INFER_TESTS_IMPORT_TENSORFLOW_OP_ANSWERS_H_

#include <string>
#include <vector>

#include "infer/tensor.h"
#include "tests/import/tensorflow/graph_writer.h"

namespace infer::test {

// What one node gives in TensorFlow.
struct OpAnswer {
  std::string op;
  std::vector<Tensor> operands;  // The first is the model's input, and the others are constants.
  TfAttrs attrs;
  std::vector<Tensor> results;  // None if the Run fails.
};

// It passes over those that need a library which this build lacks.
void ExpectAnswers(const std::vector<OpAnswer>& answers);

Tensor OneText(const std::string& text);
Tensor TextList(const Strings& texts);
Tensor FromHex(const std::string& digits);  // One string.

std::string TextsAttr(const Strings& texts);
std::string TypesAttr(const std::vector<int>& types);
std::string ShapesAttr(const std::vector<Shape>& shapes);

}  // namespace infer::test

#endif  // INFER_TESTS_IMPORT_TENSORFLOW_OP_ANSWERS_H_
