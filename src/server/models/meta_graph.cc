#include "server/models/meta_graph.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "base/errors.h"
#include "base/whole_file.h"
#include "infer/model.h"

namespace infer::server {

absl::StatusOr<tensorflow::serving::SignatureDefMap> ReadSignatureDefs(
    const std::string& path, std::vector<std::string>& tags) {
  INFER_ASSIGN_OR_RETURN(const std::string bytes, ReadWholeFile(path));
  tensorflow::SavedModel file;
  if (!file.ParseFromString(bytes) || file.meta_graphs().empty()) {
    // The library tells better what is wrong with a file.
    INFER_RETURN_IF_ERROR(Model::Summarize(path, {.formats = {"saved_model"}}).status());
    return Invalid(path, " is cut short or damaged");
  }
  const std::set wanted =
      tags.empty() ? std::set<std::string>{"serve"} : std::set(tags.begin(), tags.end());
  auto graph =
      std::find_if(file.meta_graphs().begin(), file.meta_graphs().end(), [&](const auto& some) {
        return std::set(some.meta_info_def().tags().begin(), some.meta_info_def().tags().end()) ==
               wanted;
      });
  if (graph == file.meta_graphs().end()) {
    if (!tags.empty())
      return NotFound(path, " has no graph with just the tags ", absl::StrJoin(tags, ","));
    graph = file.meta_graphs().begin();
  }
  tags.assign(graph->meta_info_def().tags().begin(), graph->meta_info_def().tags().end());
  tensorflow::serving::SignatureDefMap definitions;
  *definitions.mutable_signature_def() = graph->signature_def();
  return definitions;
}

}  // namespace infer::server
