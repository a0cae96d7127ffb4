#ifndef INFER_CLI_COMMANDS_H_
#define INFER_CLI_COMMANDS_H_

#include "absl/status/status.h"
#include "cli/arguments.h"

// Each prints its result to standard output.

namespace infer::cli {

absl::Status RunCommand(const Arguments& arguments);
absl::Status BenchCommand(const Arguments& arguments);
absl::Status ProfileCommand(const Arguments& arguments);
absl::Status GenerateCommand(const Arguments& arguments);
absl::Status InfoCommand(const Arguments& arguments);

}  // namespace infer::cli

#endif  // INFER_CLI_COMMANDS_H_
