#include "infer/model.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "base/strings.h"
#include "graph/control_flow.h"
#include "ops/reduction/forest.h"
#include "ops/text/lookup.h"
#include "passes/pipeline.h"
#include "plan/compact_weights.h"
#include "plan/evaluate.h"
#include "plan/pack_weights.h"
#include "platform/file_log.h"
#include "platform/slow_call.h"
#include "runtime/decoder_ports.h"
#include "runtime/model_data.h"
#include "runtime/ports.h"
#include "runtime/share_weights.h"

namespace infer {
namespace {

size_t BytesHeldBy(const Tensor& tensor) {
  return IsString(tensor.type()) ? BlockBytes(tensor.values<std::string_view>()) : tensor.bytes();
}

size_t WeightBytes(const Graph& graph, std::unordered_set<const void*>& seen) {
  size_t bytes = 0;
  for (const Fact& fact : graph.values) {
    if (fact.value && seen.insert(fact.value.data()).second) bytes += BytesHeldBy(fact.value);
  }
  for (const Node& node : graph.nodes) {
    if (const auto* forest = node.op.As<op::Forest>())
      bytes += std::span(forest->trees->nodes).size_bytes() +
               std::span(forest->trees->votes).size_bytes();
    if (const auto* lookup = node.op.As<op::Lookup>();
        lookup != nullptr && seen.insert(lookup->index.get()).second)
      bytes += BytesHeldBy(lookup->index->keys());
    if (const auto* loop = node.op.As<op::Loop>()) bytes += WeightBytes(*loop->body, seen);
    if (const auto* choice = node.op.As<op::If>()) {
      for (const op::Branch& branch : choice->branches)
        bytes += branch.graph ? WeightBytes(*branch.graph, seen) : 0;
    }
  }
  return bytes;
}

// What the rules infer comes first. What the file declares fills the gaps.
void Refine(PortInfo& port, const Fact& fact) {
  port.type = fact.type;
  if (!fact.ranked) return;
  if (!port.shape || port.shape->rank() != fact.rank()) {
    port.shape = fact.shape;
    port.dim_names.clear();
  }
  for (int axis = 0; axis < fact.rank(); ++axis) {
    if (fact.shape[axis] == kUnknownDim) continue;
    (*port.shape)[axis] = fact.shape[axis];
    if (axis < std::ssize(port.dim_names)) port.dim_names[axis].clear();
  }
}

void AddVariables(const std::vector<SavedVariable>& variables, ModelData& data) {
  std::vector<PortInfo> ports;
  for (const auto& [name, value] : variables) {
    ports.push_back({name, value.type(), value.shape()});
    data.saved_values.push_back(value);
    data.weight_bytes += value.bytes();
    const std::hash<std::string_view> hash;
    data.fingerprints.push_back(hash(Cat(name, value.type(), value.shape())) ^
                                hash({static_cast<const char*>(value.data()), value.bytes()}));
  }
  const auto with_variables = [&](std::span<const PortInfo> own) {
    std::vector all(own.begin(), own.end());
    all.insert(all.end(), ports.begin(), ports.end());
    return all;
  };
  data.all_inputs = with_variables(data.inputs.all());
  data.all_outputs = with_variables(data.outputs.all());
  data.variables = PortList(std::move(ports));
}

template <typename Import>
absl::StatusOr<Model> LoadWith(const LoadOptions& options, Import import) {
  return SlowCall(options.limits, [&]() -> absl::StatusOr<Model> {
    const FileLog log;
    BuildContext context = FoldingContext(options.limits, Folding::kKeepQuantized);
    context.folds_strings = true;
    INFER_ASSIGN_OR_RETURN(ImportedModel imported, import(context));
    if (options.ignore_dim_names) {
      for (PortInfo& input : imported.inputs) input.dim_names.clear();
    }
    auto data = std::make_shared<ModelData>();
    data->files = log.paths();
    return ModelData::Make(std::move(imported), context, std::move(data),
                           options.share_weights_with);
  });
}

absl::StatusOr<int> IndexOf(const PortList& ports, Port port, std::string_view kind) {
  const int index = ports.Find(port);
  if (index >= 0) return index;
  return Guarded([&] { return NoSuchPort(ports.all(), port, kind); });
}

// With the imported graph optimised.
void Complete(ImportedModel imported, const Limits& limits, ModelData& data) {
  const Graph& graph = imported.graph;
  for (size_t i = 0; i < imported.inputs.size(); ++i)
    Refine(imported.inputs[i], graph.values[graph.inputs[i]]);
  for (size_t i = 0; i < imported.outputs.size(); ++i)
    Refine(imported.outputs[i], graph.values[graph.outputs[i]]);
  data.inputs = PortList(std::move(imported.inputs));
  data.outputs = PortList(std::move(imported.outputs));
  data.metadata = std::move(imported.metadata);
  data.limits = limits;
  std::unordered_set<const void*> seen;
  data.weight_bytes = data.store->bytes() + WeightBytes(graph, seen);
  AddVariables(imported.variables, data);
  data.program = SplitIntoStages(graph);
}

}  // namespace

absl::StatusOr<Model> ModelData::Make(ImportedModel imported, BuildContext& context,
                                      std::shared_ptr<ModelData> data,
                                      std::span<const Model* const> share_weights_with) {
  const Limits& limits = context.budget.limits();
  Graph& graph = imported.graph;
  INFER_RETURN_IF_ERROR(StoreCompactWeights(graph, *data->store, limits));
  INFER_ASSIGN_OR_RETURN(graph, OptimizeAtLoad(std::move(graph), context));
  // A decoder reads all its weights for each single row.
  INFER_RETURN_IF_ERROR(PackWeights(graph, *data->store, limits,
                                    /*narrows=*/HasCache(imported.inputs, imported.outputs)));
  INFER_RETURN_IF_ERROR(ShareWeights(graph, *data->store, share_weights_with));
  Complete(std::move(imported), limits, *data);
  return Model(std::move(data));
}

absl::StatusOr<Model> ModelData::Derive(ImportedModel imported, BuildContext& context) const {
  auto data = std::make_shared<ModelData>(ModelData{.files = files, .store = store});
  INFER_ASSIGN_OR_RETURN(imported.graph, OptimizeAtLoad(std::move(imported.graph), context));
  Complete(std::move(imported), limits, *data);
  return Model(std::move(data));
}

absl::StatusOr<Model> Model::Load(const std::string& path, const LoadOptions& options) {
  return LoadWith(options,
                  [&](BuildContext& context) { return ImportPath(path, options, context); });
}

absl::StatusOr<Model> Model::FromBytes(std::span<const std::byte> bytes,
                                       const LoadOptions& options) {
  return LoadWith(options,
                  [&](BuildContext& context) { return ImportBytes(bytes, options, context); });
}

absl::StatusOr<ModelSummary> Model::Summarize(const std::string& path, const LoadOptions& options) {
  return SlowCall(options.limits, [&] { return SummarizePath(path, options); });
}

std::span<const PortInfo> Model::inputs() const { return data_->inputs.all(); }
std::span<const PortInfo> Model::outputs() const { return data_->outputs.all(); }
std::span<const PortInfo> Model::variables() const { return data_->variables.all(); }
std::span<const std::string> Model::files() const { return data_->files; }
const Metadata& Model::metadata() const { return data_->metadata; }
size_t Model::weight_bytes() const { return data_->weight_bytes; }
absl::StatusOr<int> Model::InputIndex(Port input) const {
  return IndexOf(data_->inputs, input, "input");
}
absl::StatusOr<int> Model::OutputIndex(Port output) const {
  return IndexOf(data_->outputs, output, "output");
}

absl::StatusOr<int> Model::VariableIndex(Port variable) const {
  return IndexOf(data_->variables, variable, "variable");
}

}  // namespace infer
