#ifndef INFER_CLI_DISPLAY_H_
#define INFER_CLI_DISPLAY_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "infer/port.h"
#include "infer/profile.h"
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

// The steps that run on reference kernels, which are slow, each by its last node and its kernel.
std::vector<std::string> ReferenceSteps(const Profile& profile);

}  // namespace infer::cli

#endif  // INFER_CLI_DISPLAY_H_
