#ifndef INFER_TESTS_IMPORT_TFLITE_JSON_MODEL_H_
#define INFER_TESTS_IMPORT_TFLITE_JSON_MODEL_H_

// Writes small TFLite files. The field names are those of src/import/tflite/tflite.fbs.
#include <cstdint>
#include <string>
#include <vector>

#include "infer/model.h"

namespace infer::test {

// A FlatBuffer whose root is that table. Options are tables of the ints f0, f1 and so on.
std::string FlatBufferOf(const std::string& json, const char* root = "Model",
                         const char* identifier = "TFL3");

std::string JsonListOf(const std::string& bytes);

// One subgraph. Tensors are numbered as they are added, and named "t0", "t1" and so on.
struct LiteModel {
  // Each gives the tensor's number.
  int Add(const std::string& fields = "");
  int Input(const std::string& fields);
  int Constant(const std::string& fields, const std::string& bytes);
  // Gives its first result, which is a plain f32 tensor unless they are given.
  int Op(int code, const std::vector<int>& operands, const std::string& fields = "",
         std::vector<int> results = {});
  int Custom(const std::string& name, const std::vector<int>& operands, const std::string& options,
             std::vector<int> results = {});

  std::string Bytes(const std::vector<int>& outputs) const;
  absl::StatusOr<Model> Load(const std::vector<int>& outputs,
                             const LoadOptions& options = {}) const {
    return Model::FromBytes(Bytes(outputs), options);
  }

  std::vector<std::string> tensors;
  std::vector<int> inputs;
  std::vector<std::string> operators;
  std::vector<std::string> codes;
  std::vector<std::string> buffers = {"{}"};
  std::string more;  // Of the model's fields.
};

}  // namespace infer::test

#endif  // INFER_TESTS_IMPORT_TFLITE_JSON_MODEL_H_
