// Runs models for driver.py, so that thousands of them cost one process start. Every number on
// standard input and output is a native int64, and every list or string follows its length.
//
//   kLoadBytes or kLoadPath, backend, string   gives a status
//   kRun, tensors                              gives a status and, if it is OK, tensors
//   kCut, inputs' names, outputs' names        gives a status, and applies to the next load
//   kNames                                     gives a status, the inputs' names and the outputs'
//   kVariables                                 gives a status, their names and their tensors
//
// A status is a code and a message. A tensor is a type, dimensions and then its bytes, or each of
// its strings.

#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "infer/infer.h"

namespace {

enum Request : uint8_t { kLoadBytes, kLoadPath, kRun, kNames, kCut, kVariables };

int64_t ReadNumber() {
  int64_t number = 0;
  std::cin.read(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

std::string ReadString() {
  std::string text(ReadNumber(), '\0');
  std::cin.read(text.data(), std::ssize(text));
  return text;
}

void WriteNumber(int64_t number) {
  std::cout.write(reinterpret_cast<const char*>(&number), sizeof number);
}

void WriteString(std::string_view text) {
  WriteNumber(std::ssize(text));
  std::cout << text;
}

void WriteStatus(const absl::Status& status) {
  WriteNumber(status.raw_code());
  WriteString(std::string(status.message()));
}

void WriteTensor(const infer::TensorView& tensor) {
  WriteNumber(static_cast<int64_t>(tensor.type));
  WriteNumber(std::ssize(tensor.shape));
  for (const int64_t dim : tensor.shape) WriteNumber(dim);
  if (tensor.type != infer::ElementType::kString)
    return WriteString({static_cast<const char*>(tensor.data), tensor.size * SizeOf(tensor.type)});
  for (const std::string_view text :
       std::span(static_cast<const std::string_view*>(tensor.data), tensor.size))
    WriteString(text);
}

absl::StatusOr<infer::Session> Load(bool is_path, const infer::LoadOptions& options) {
  const auto backend = static_cast<infer::Backend>(ReadNumber());
  const std::string text = ReadString();
  const absl::StatusOr<infer::Model> model =
      is_path ? infer::Model::Load(text, options) : infer::Model::FromBytes(text, options);
  if (!model.ok()) return model.status();
  return infer::Session::Create(*model, {.backend = backend});
}

void Run(infer::Session& session) {
  absl::Status status;
  for (int64_t i = 0, count = ReadNumber(); i < count; ++i) {
    const auto type = static_cast<infer::ElementType>(ReadNumber());
    infer::Shape shape = infer::Shape::Filled(ReadNumber(), 0);
    int64_t size = 1;
    for (int64_t& dim : shape) size *= dim = ReadNumber();
    if (type == infer::ElementType::kString) {
      std::vector<std::string> strings(size);
      for (std::string& text : strings) text = ReadString();
      status.Update(session.Feed(i, strings, shape));
      continue;
    }
    const std::string bytes = ReadString();
    status.Update(session.FeedRaw(i, type, bytes.data(), bytes.size() / SizeOf(type), &shape));
  }
  if (status.ok()) status = session.Run();
  WriteStatus(status);
  if (!status.ok()) return;
  WriteNumber(std::ssize(session.model().outputs()));
  for (size_t i = 0; i < session.model().outputs().size(); ++i)
    WriteTensor(session.OutputView(i).value());
}

void WriteVariables(const infer::Session& session) {
  WriteStatus(absl::OkStatus());
  WriteNumber(std::ssize(session.model().variables()));
  for (const infer::PortInfo& variable : session.model().variables()) {
    WriteString(variable.name);
    WriteTensor(session.Variable(variable.name).value());
  }
}

void WriteNames(const infer::Model& model) {
  WriteStatus(absl::OkStatus());
  for (const auto& ports : {model.inputs(), model.outputs()}) {
    WriteNumber(std::ssize(ports));
    for (const infer::PortInfo& port : ports) WriteString(port.name);
  }
}

}  // namespace

int main() {
  std::ios::sync_with_stdio(false);
  absl::StatusOr<infer::Session> session;
  infer::LoadOptions options;
  for (int64_t request = ReadNumber(); std::cin; request = ReadNumber()) {
    if (request == kRun) {
      Run(session.value());
    } else if (request == kNames) {
      WriteNames(session.value().model());
    } else if (request == kVariables) {
      WriteVariables(session.value());
    } else if (request == kCut) {
      for (std::vector<std::string>* names : {&options.inputs, &options.outputs}) {
        for (int64_t count = ReadNumber(); count > 0; --count) names->push_back(ReadString());
      }
      WriteStatus(absl::OkStatus());
    } else {
      session = Load(request == kLoadPath, std::exchange(options, {}));
      WriteStatus(session.status());
    }
    std::cout.flush();
  }
}
