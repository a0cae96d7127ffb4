#include "import/kit/reader.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"

namespace infer {

absl::StatusOr<std::string> ReadWhole(const File& file, const Budget& budget) {
  INFER_RETURN_IF_ERROR(budget.CheckBytes(file.size()));
  return file.ReadString(0, file.size());
}

PortInfo PortOf(std::string name, const Fact& fact) {
  PortInfo port = {.name = std::move(name), .type = fact.type};
  if (fact.ranked) port.shape = fact.shape;
  return port;
}

absl::StatusOr<ImportedModel> FinishModel(Builder& builder, std::vector<PortInfo> inputs,
                                          size_t kept, const std::vector<std::string>& output_names,
                                          const Exprs& outputs) {
  INFER_RETURN_IF_ERROR(builder.status());
  if (outputs.empty())
    return Invalid("the model has no outputs; name some in LoadOptions::outputs");
  ImportedModel model;
  ValueIds ids;
  for (size_t i = 0; i < outputs.size(); ++i) {
    ids.push_back(outputs[i].id());
    model.outputs.push_back(PortOf(output_names[i], outputs[i].fact()));
  }
  INFER_ASSIGN_OR_RETURN(model.graph, builder.Finish(ids));
  const std::vector<int> uses = model.graph.CountUses();
  const ValueIds all = std::exchange(model.graph.inputs, {});
  for (size_t i = 0; i < all.size(); ++i) {
    if (i >= kept && uses[all[i]] == 0) continue;
    model.graph.inputs.push_back(all[i]);
    model.inputs.push_back(std::move(inputs[i]));
  }
  RemoveUnused(model.graph);
  return model;
}

std::string QuotedList(const std::vector<std::string>& names) {
  constexpr size_t kShown = 10;
  std::string list = names.empty() ? "none" : "";
  for (size_t i = 0; i < std::min(names.size(), kShown); ++i) {
    list += Cat(i > 0 ? ", '" : "'", names[i], "'");
  }
  return names.size() > kShown ? Cat(list, " and ", names.size() - kShown, " more") : list;
}

}  // namespace infer
