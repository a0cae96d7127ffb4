#ifndef INFER_CLI_ARGUMENTS_H_
#define INFER_CLI_ARGUMENTS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "infer/session_options.h"
#include "infer/shape.h"

namespace infer::cli {

enum class Command : uint8_t { kRun, kBench, kProfile, kGenerate, kInfo, kHelp, kVersion };

struct NamedFile {
  std::string name;  // Empty for one that goes by position.
  std::string path;
};

struct NamedShape {
  std::string name;  // Likewise.
  Shape shape;
};

struct Arguments {
  Command command = Command::kHelp;
  std::string model;
  std::vector<NamedFile> inputs;
  std::vector<NamedFile> outputs;
  std::vector<NamedFile> constants;
  std::vector<NamedShape> shapes;
  std::vector<NamedShape> max_shapes;
  std::string signature;
  std::string trace;
  double seconds = 2;
  int64_t repeat = 1;
  std::vector<int64_t> tokens;
  std::vector<int64_t> stop;
  int64_t count = 0;
  bool json = false;
  SessionOptions session;
};

// An error means a wrong call. It uses getopt, so call it once in a process.
absl::StatusOr<Arguments> ParseArguments(int argc, char** argv);

std::string_view HelpText();

}  // namespace infer::cli

#endif  // INFER_CLI_ARGUMENTS_H_
