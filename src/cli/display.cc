#include "cli/display.h"

#include <cstdio>

#include "absl/strings/str_format.h"
#include "base/errors.h"
#include "base/printable.h"
#include "infer/system_info.h"
#include "nlohmann/json.hpp"

namespace infer::cli {
namespace {

// Three digits, in the smallest unit that holds them. Each unit is 1000 of the one before.
std::string InUnits(double value, std::initializer_list<const char*> units) {
  const char* const* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  return absl::StrFormat("%.3g %s", value, *unit);
}

}  // namespace

std::string ShowSeconds(double seconds) { return InUnits(seconds * 1e9, {"ns", "us", "ms", "s"}); }

std::string ShowBytes(size_t bytes) {
  return InUnits(static_cast<double>(bytes), {"B", "kB", "MB", "GB"});
}

std::string ShowPort(const PortInfo& port) {
  std::string text = Cat(Printable(port.name), " ", port.type);
  if (!port.shape) return text + " of any rank";
  text += '[';
  for (size_t axis = 0; axis < port.shape->size(); ++axis) {
    const int64_t dim = (*port.shape)[axis];
    const bool named = axis < port.dim_names.size() && !port.dim_names[axis].empty();
    const std::string unknown = named ? Printable(port.dim_names[axis]) : "?";
    text += Cat(axis > 0 ? "," : "", dim == kUnknownDim ? unknown : Cat(dim));
  }
  return text + ']';
}

void PrintRow(std::string_view label, std::string_view value) {
  absl::PrintF("%-16s %s\n", std::string(label), Printable(value));
}

void PrintJson(const Json& json) {
  // A model's names need not be UTF-8, and may hold control characters past ASCII.
  std::puts(json.dump(2, ' ', true, Json::error_handler_t::replace).c_str());
}

void WarnIfUnoptimized() {
  if (GetSystemInfo().optimized) return;
  std::fputs("infer: this build is not optimised, so its times mean little\n", stderr);
}

std::vector<std::string> ReferenceSteps(const Profile& profile) {
  std::vector<std::string> steps;
  for (const StepProfile& step : profile.steps) {
    if (step.backend == Backend::kReference)
      steps.push_back(step.nodes.empty() ? step.kernel
                                         : Cat(step.nodes.back(), " (", step.kernel, ")"));
  }
  return steps;
}

}  // namespace infer::cli
