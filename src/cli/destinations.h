#ifndef INFER_SRC_CLI_DESTINATIONS_H_
#define INFER_SRC_CLI_DESTINATIONS_H_

#include <span>
#include <string>

#include "absl/status/status.h"
#include "cli/arguments.h"

namespace infer::cli {

// Refuses arguments that would write over one of the model's files, or twice to one file, under
// whatever names. An output may replace an input, as state does; a trace or a tuning cache may not.
absl::Status CheckDestinations(const Arguments& arguments,
                               std::span<const std::string> model_files);

}  // namespace infer::cli

#endif  // INFER_SRC_CLI_DESTINATIONS_H_
