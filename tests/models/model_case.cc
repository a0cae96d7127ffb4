#include "tests/models/model_case.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "cli/npy.h"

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

absl::StatusOr<ModelCase> ReadModelCase(const std::string& folder) {
  const nlohmann::json json = nlohmann::json::parse(std::ifstream(folder + "/case.json"));
  ModelCase result = {Cat(folder, "/", json.at("model").get<std::string>())};
  INFER_ASSIGN_OR_RETURN(result.inputs, ReadEntries(json.at("inputs"), folder));
  INFER_ASSIGN_OR_RETURN(result.outputs, ReadEntries(json.at("outputs"), folder));
  return result;
}

}  // namespace infer::test
