#include "cli/destinations.h"

#include <vector>

#include "base/errors.h"
#include "base/replace_file.h"

namespace infer::cli {

absl::Status CheckDestinations(const Arguments& arguments,
                               std::span<const std::string> model_files) {
  struct Use {
    const char* role;
    std::string path;
  };
  std::vector<Use> taken;
  for (const std::string& path : model_files) taken.push_back({"a file of the model", path});
  const auto claim = [&](const char* flag, const std::string& path) {
    if (path.empty() || IsStream(path)) return absl::OkStatus();
    for (const Use& use : taken) {
      if (!IsSameFile(path, use.path)) continue;
      return Invalid(flag, " would overwrite '", path, "', which is ", use.role);
    }
    taken.push_back({"written to already", path});
    return absl::OkStatus();
  };
  for (const NamedFile& file : arguments.outputs)
    INFER_RETURN_IF_ERROR(claim("--output", file.path));
  for (const NamedFile& file : arguments.inputs) taken.push_back({"an input", file.path});
  for (const NamedFile& file : arguments.constants) taken.push_back({"a constant", file.path});
  INFER_RETURN_IF_ERROR(claim("--trace", arguments.trace));
  return claim("--tuning-cache", arguments.session.tuning_cache);
}

}  // namespace infer::cli
