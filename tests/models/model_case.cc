#include "tests/models/model_case.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/elements.h"
#include "base/errors.h"
#include "cli/npy.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

// A null name stands for the entry's position.
absl::StatusOr<std::vector<ModelCase::Entry>> ReadEntries(const nlohmann::json& list,
                                                          const std::string& folder) {
  std::vector<ModelCase::Entry> entries;
  for (const nlohmann::json& entry : list) {
    const nlohmann::json& name = entry.at("name");
    INFER_ASSIGN_OR_RETURN(const Tensor tensor,
                           cli::ReadNpy(Cat(folder, "/", entry.at("file").get<std::string>())));
    entries.push_back(
        {name.is_null() ? PortName(entries.size()) : PortName(name.get<std::string>()), tensor});
  }
  return entries;
}

}  // namespace

testing::AssertionResult ModelCase::IsRight(const TensorView& actual,
                                            const Tensor& expected) const {
  if (!IsFloat(expected.type())) return Close(actual, expected.view(), 0, {std::floor(tolerance)});
  double largest = 0;
  for (const double value : ValuesOf(expected.view())) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return Close(actual, expected.view(), 0, {tolerance * largest + 1e-6});
}

absl::StatusOr<std::vector<std::string>> FindModelCases(const std::string& folder) {
  if (!std::filesystem::exists(folder)) return absl::NotFoundError(Cat("there is no ", folder));
  if (std::filesystem::exists(folder + "/case.json")) return std::vector{folder};
  std::vector<std::string> cases;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.is_directory()) cases.push_back(entry.path());
  }
  if (cases.empty()) return Invalid(folder, " has no cases");
  std::ranges::sort(cases);
  return cases;
}

absl::StatusOr<ModelCase> ReadModelCase(const std::string& folder) {
  const nlohmann::json json = nlohmann::json::parse(std::ifstream(folder + "/case.json"), nullptr,
                                                    /*allow_exceptions=*/false);
  if (!json.is_object()) return Invalid(folder, " has no readable case.json");
  ModelCase result = {Cat(folder, "/", json.at("model").get<std::string>())};
  const auto flags = json.value("flags", std::vector<std::string>());
  for (size_t i = 0; i < flags.size(); i += 2) {
    if (i + 1 == flags.size() || (flags[i] != "--signature" && flags[i] != "--repeat"))
      return Unsupported(folder, " needs flags that this test cannot pass");
    if (flags[i] == "--signature") result.signature = flags[i + 1];
    if (flags[i] == "--repeat") result.repeat = std::stoll(flags[i + 1]);
  }
  INFER_ASSIGN_OR_RETURN(result.inputs, ReadEntries(json.at("inputs"), folder));
  INFER_ASSIGN_OR_RETURN(result.outputs, ReadEntries(json.at("outputs"), folder));
  if (result.outputs.empty()) return Invalid(folder, " expects no output");
  result.tolerance = json.value("tolerance", result.tolerance);
  return result;
}

}  // namespace infer::test
