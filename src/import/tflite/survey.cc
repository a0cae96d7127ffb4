#include "import/tflite/survey.h"

#include <algorithm>

#include "base/errors.h"
#include "import/tflite/ops/op_table.h"
#include "import/tflite/options.h"

namespace infer::tflite {
namespace {

class Surveyor {
 public:
  Surveyor(const FlatFile& file, const LoadOptions& options, const TensorFlowOps& tensorflow)
      : file_(file), options_(options), tensorflow_(tensorflow) {}

  // Backwards, since an operator comes after those that it reads.
  absl::Status Visit(int64_t index, const Ints& outputs, const std::set<int64_t>& given,
                     bool initializes, int depth) {
    const fb::Subgraph& graph = file_.subgraph(index);
    std::set<int64_t> wanted(outputs.begin(), outputs.end());
    std::set<int64_t> assigned;
    std::vector<const fb::Operator*> needed;
    for (int i = SizeOf(graph.operators()) - 1; i >= 0; --i) {
      const fb::Operator& op = *graph.operators()->Get(i);
      const std::string name = file_.NameOf(op);
      const Ints inputs = ListOf(op.inputs());
      const Ints results = ListOf(op.outputs());
      INFER_ASSIGN_OR_RETURN(const Ints callees, CalleesOf(op));
      const bool is_wanted = std::ranges::any_of(
          results, [&](int64_t id) { return wanted.contains(id) && !given.contains(id); });
      const bool writes =
          name == "ASSIGN_VARIABLE" || name == "HASHTABLE_IMPORT" || name == "CALL_ONCE";
      INFER_ASSIGN_OR_RETURN(const bool calls_writer, AnyAssigns(callees, depth + 1));
      if (!is_wanted && !writes && !calls_writer) continue;

      needed.push_back(&op);
      survey.census.Add(name,
                        results.empty() ? "" : TextOf(graph.tensors()->Get(results[0])->name()),
                        IsSupported(file_, op, options_, tensorflow_));
      if (name == "ASSIGN_VARIABLE" && !inputs.empty()) {
        survey.stateful.insert(index);
        if (!initializes) assigned.insert(inputs[0]);
      } else if (name == "VAR_HANDLE" && !results.empty() && assigned.erase(results[0]) > 0) {
        INFER_ASSIGN_OR_RETURN(const std::string variable, ResourceNameOf(file_, op));
        survey.assigned.insert(variable);
      }
      for (const int64_t id : inputs) {
        if (id < 0 || given.contains(id)) continue;
        wanted.insert(id);
        if (!graph.tensors()->Get(id)->is_variable()) continue;
        survey.state_tensors.insert(graph.tensors()->Get(id));
        survey.stateful.insert(index);
      }
      for (const int64_t callee : callees) {
        if (!survey.operators.contains(callee)) {
          INFER_RETURN_IF_ERROR(Visit(callee, ListOf(file_.subgraph(callee).outputs()), {},
                                      initializes || name == "CALL_ONCE", depth + 1));
        }
        if (name == "CALL_ONCE")
          survey.initializers.insert(callee);
        else if (survey.stateful.contains(callee))
          survey.stateful.insert(index);
      }
    }
    survey.assigns_unknown |= !assigned.empty();
    survey.operators[index].assign(needed.rbegin(), needed.rend());
    return absl::OkStatus();
  }

  Survey survey;

 private:
  absl::StatusOr<Ints> CalleesOf(const fb::Operator& op) const {
    const OpRule* rule = FindRule(file_, op);
    Ints callees;
    if (rule == nullptr || rule->layout.fields.find("_graph") == std::string_view::npos)
      return callees;
    INFER_ASSIGN_OR_RETURN(const Options options, ReadOptions(file_, op, rule->layout));
    for (const auto& [name, value] : options) {
      if (name.ends_with("_graph")) callees.push_back(std::get<int64_t>(value));
      if (name.ends_with("_graphs")) callees = std::get<Ints>(value);
    }
    for (const int64_t callee : callees) {
      if (callee < 0 || callee >= file_.subgraph_count())
        return Invalid("the file is damaged: ", file_.NameOf(op), " calls subgraph ", callee,
                       " of ", file_.subgraph_count());
    }
    return callees;
  }

  // A subgraph that calls itself passes the limit on nesting here.
  absl::StatusOr<bool> AnyAssigns(const Ints& graphs, int depth) {
    bool any = false;
    for (const int64_t index : graphs) {
      INFER_RETURN_IF_ERROR(Budget(options_.limits).CheckNesting(depth));
      if (!assigns_.contains(index)) {
        bool assigns = false;
        for (int i = 0; i < SizeOf(file_.subgraph(index).operators()); ++i) {
          const fb::Operator& op = *file_.subgraph(index).operators()->Get(i);
          INFER_ASSIGN_OR_RETURN(const Ints callees, CalleesOf(op));
          INFER_ASSIGN_OR_RETURN(const bool inner, AnyAssigns(callees, depth + 1));
          assigns |= inner || file_.NameOf(op) == "ASSIGN_VARIABLE";
        }
        assigns_[index] = assigns;
      }
      any |= assigns_[index];
    }
    return any;
  }

  const FlatFile& file_;
  const LoadOptions& options_;
  const TensorFlowOps& tensorflow_;
  std::map<int64_t, bool> assigns_;
};

}  // namespace

absl::StatusOr<Survey> Survey::Of(const FlatFile& file, const LoadOptions& options,
                                  const TensorFlowOps& tensorflow, int subgraph,
                                  const Ints& outputs, const std::set<int64_t>& given) {
  Surveyor surveyor(file, options, tensorflow);
  INFER_RETURN_IF_ERROR(surveyor.Visit(subgraph, outputs, given, false, 0));
  return std::move(surveyor.survey);
}

absl::StatusOr<std::string> ResourceNameOf(const FlatFile& file, const fb::Operator& op) {
  const OpRule* rule = FindRule(file, op);
  if (rule == nullptr) return Invalid("it makes no variable or table");
  INFER_ASSIGN_OR_RETURN(Options options, ReadOptions(file, op, rule->layout));
  if (options.contains("table")) return Cat("table ", std::get<int64_t>(options["table"]));
  const std::string& container = std::get<std::string>(options["container"]);
  return Cat(container, container.empty() ? "" : "/", std::get<std::string>(options["name"]));
}

}  // namespace infer::tflite
