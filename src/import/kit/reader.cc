#include "import/kit/reader.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "ops/checks.h"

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
                                          const Exprs& outputs,
                                          const std::vector<ChangingVariable>& variables) {
  INFER_RETURN_IF_ERROR(builder.status());
  if (outputs.empty())
    return Invalid("the model has no outputs; name some in LoadOptions::outputs");
  ImportedModel model;
  ValueIds ids;
  for (size_t i = 0; i < outputs.size(); ++i) {
    ids.push_back(outputs[i].id());
    model.outputs.push_back(PortOf(output_names[i], outputs[i].fact()));
  }
  std::vector<size_t> places;  // Of the variables among the builder's inputs.
  std::set<std::string> names;
  for (const auto& [saved, before, after] : variables) {
    if (IsString(saved.value.type()))
      return Unsupported("the model changes '", saved.name, "', a variable of strings");
    if (after.type() != saved.value.type() ||
        !op::CheckShape(after.fact(), saved.value.shape(), "").ok()) {
      return Unsupported("the model changes the variable '", saved.name, "' from ",
                         ToString(before.fact()), " to ", ToString(after.fact()));
    }
    const ValueIds& all = builder.graph().inputs;
    places.push_back(std::ranges::find(all, before.id()) - all.begin());
    ids.push_back(after.id());
    std::string& name = model.variables.emplace_back(saved).name;
    for (size_t copy = names.size(); !names.insert(name).second; ++copy)
      name = Cat(saved.name, "_", copy);
  }
  INFER_ASSIGN_OR_RETURN(model.graph, builder.Finish(ids));

  const std::vector<int> uses = model.graph.CountUses();
  ValueIds all = std::exchange(model.graph.inputs, {});
  ValueIds state;
  for (const size_t place : places) state.push_back(std::exchange(all[place], kNoValue));
  all.erase(std::ranges::remove(all, kNoValue).begin(), all.end());
  for (size_t i = 0; i < all.size(); ++i) {
    if (i >= kept && uses[all[i]] == 0) continue;
    model.graph.inputs.push_back(all[i]);
    model.inputs.push_back(std::move(inputs[i]));
  }
  model.graph.inputs.insert(model.graph.inputs.end(), state.begin(), state.end());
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
