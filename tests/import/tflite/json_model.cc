#include "tests/import/tflite/json_model.h"

#include <flatbuffers/idl.h>
#include <gtest/gtest.h>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/errors.h"
#include "base/whole_file.h"

namespace infer::test {
namespace {

template <typename T>
std::string Bracketed(const std::vector<T>& items) {
  return Cat("[", absl::StrJoin(items, ","), "]");
}

}  // namespace

std::string FlatBufferOf(const std::string& json, const char* root, const char* identifier) {
  std::string slots;
  for (int i = 0; i < 9; ++i) slots += Cat("f", i, ": int;");
  const std::string schema = absl::StrReplaceAll(
      ReadWholeFile(INFER_SCHEMA).value(),
      {{"table AnyTable {}", Cat("table AnyTable {", slots, "}")},
       {"root_type Model;", Cat("root_type ", root, "; file_identifier \"", identifier, "\";")}});
  flatbuffers::Parser parser;
  EXPECT_TRUE(parser.Parse(schema.c_str()) && parser.Parse(json.c_str())) << parser.error_ << json;
  return {reinterpret_cast<const char*>(parser.builder_.GetCurrentBufferPointer()),
          parser.builder_.GetSize()};
}

std::string JsonListOf(const std::string& bytes) {
  std::vector<int> numbers;
  for (const unsigned char byte : bytes) numbers.push_back(byte);
  return Bracketed(numbers);
}

int LiteModel::Add(const std::string& fields) {
  tensors.push_back(Cat("{name: 't", tensors.size(), "', ", fields, "}"));
  return static_cast<int>(tensors.size()) - 1;
}

int LiteModel::Input(const std::string& fields) { return inputs.emplace_back(Add(fields)); }

int LiteModel::Constant(const std::string& fields, const std::string& bytes) {
  buffers.push_back(Cat("{data: ", JsonListOf(bytes), "}"));
  return Add(Cat("buffer: ", buffers.size() - 1, ", ", fields));
}

int LiteModel::Op(int code, const std::vector<int>& operands, const std::string& fields,
                  std::vector<int> results) {
  if (results.empty()) results = {Add()};
  operators.push_back(Cat("{code_index: ", codes.size(), ", inputs: ", Bracketed(operands),
                          ", outputs: ", Bracketed(results), ", ", fields, "}"));
  codes.push_back(Cat("{code: ", code, "}"));
  return results[0];
}

int LiteModel::Custom(const std::string& name, const std::vector<int>& operands,
                      const std::string& options, std::vector<int> results) {
  const int result = Op(32, operands, "custom_options: " + JsonListOf(options), std::move(results));
  codes.back() = Cat("{short_code: 32, version: 2, custom_name: '", name, "'}");
  return result;
}

std::string LiteModel::Bytes(const std::vector<int>& outputs) const {
  return FlatBufferOf(Cat(
      "{version: 3, codes: ", Bracketed(codes), ", buffers: ", Bracketed(buffers),
      ", subgraphs: [{tensors: ", Bracketed(tensors), ", inputs: ", Bracketed(inputs),
      ", outputs: ", Bracketed(outputs), ", operators: ", Bracketed(operators), "}], ", more, "}"));
}

}  // namespace infer::test
