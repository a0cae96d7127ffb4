#ifndef INFER_CLI_DISPLAY_H_
#define INFER_CLI_DISPLAY_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "infer/port.h"
#include "nlohmann/json_fwd.hpp"

namespace infer::cli {

using Json = nlohmann::ordered_json;

std::string ShowSeconds(double seconds);     // "12.3 ms".
std::string ShowBytes(size_t bytes);         // "97.5 MB".
std::string ShowPort(const PortInfo& port);  // "x f32[batch,3]".

// A label in a column of its own, and its value.
void PrintRow(std::string_view label, std::string_view value);
void PrintJson(const Json& json);

// Writes to standard error if the library's times mean nothing.
void WarnIfUnoptimized();

}  // namespace infer::cli

#endif  // INFER_CLI_DISPLAY_H_
