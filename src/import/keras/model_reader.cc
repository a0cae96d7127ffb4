#include "import/keras/model_reader.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/errors.h"
#include "import/keras/evaluator.h"
#include "import/keras/input_layer.h"

namespace infer::keras {
namespace {

using Terminals = std::vector<Topology::Terminal>;

absl::Status RefusalOfLayers(const OpCensus& census) {
  bool has_code = false;
  for (const ModelSummary::OpCount& layer : census.Counts()) {
    if (layer.supported) continue;
    has_code |= layer.name == "Lambda" || layer.name.starts_with("custom ");
  }
  if (census.UnsupportedList().empty()) return absl::OkStatus();
  return Unsupported(
      "unsupported layers: ", census.UnsupportedList(), ". ",
      has_code ? "A Lambda or a custom layer is Python code, which is never run. " : "",
      ExportAdvice(), ". Or cut them off with LoadOptions (inputs, outputs)");
}

class ModelReader final : public Reader {
 public:
  explicit ModelReader(StoredModel model) : model_(std::move(model)) {}

  absl::Status Connect() {
    INFER_ASSIGN_OR_RETURN(topology_, Topology::Of(model_.root));
    return absl::OkStatus();
  }

  absl::StatusOr<ImportedModel> Import(const LoadOptions& options, BuildContext& context) override {
    INFER_ASSIGN_OR_RETURN(const Cut cut, CutOf(options));
    INFER_RETURN_IF_ERROR(RefusalOfLayers(cut.census));
    Builder builder(context);
    KnownValues known;
    for (const auto& [tensor, value] : cut.constants) {
      known[tensor] = {{builder, builder.Constant(value)}};
    }
    std::vector<PortInfo> ports;
    for (const Topology::Terminal& input : cut.inputs) {
      INFER_ASSIGN_OR_RETURN(const Fact fact, FactOf(input.tensor, context));
      ports.push_back(PortOf(input.name, fact));
      known[input.tensor] = {{builder, builder.Input(fact)}};
    }
    std::vector<std::string> names;
    for (const Topology::Terminal& output : cut.outputs) names.push_back(output.name);
    const auto [outputs, variables] = Translate(builder, std::move(known), TensorsOf(cut.outputs));
    return FinishModel(builder, std::move(ports), cut.inputs.size(), names, outputs, variables);
  }

  absl::StatusOr<ModelSummary> Summarize(const LoadOptions& options) override {
    INFER_ASSIGN_OR_RETURN(const Cut cut, CutOf(options));
    ModelSummary::Signature signature = {.name = model_.root.name};
    for (const Topology::Terminal& input : topology_.inputs()) {
      const absl::StatusOr<Fact> fact = DeclaredInput(LayerOf(input.tensor), model_.root);
      signature.inputs.push_back(fact.ok() ? Cat(input.name, ": ", ToString(*fact)) : input.name);
    }
    for (const Topology::Terminal& output : topology_.outputs()) {
      signature.outputs.push_back(output.name);
    }
    return ModelSummary{model_.format, {signature}, cut.census.Counts()};
  }

 private:
  // The part of the model that the options ask for.
  struct Cut {
    Terminals inputs;
    Terminals outputs;
    std::map<TensorRef, Tensor> constants;
    OpCensus census;
  };

  struct Translated {
    Exprs outputs;
    std::vector<ChangingVariable> variables;
  };

  const Layer& LayerOf(TensorRef tensor) const { return *topology_.calls()[tensor.call].layer; }

  absl::StatusOr<Terminals> FindAll(const std::vector<std::string>& names) const {
    Terminals terminals;
    for (const std::string& name : names) {
      INFER_ASSIGN_OR_RETURN(const TensorRef tensor, topology_.Find(name));
      terminals.push_back({name, tensor});
    }
    return terminals;
  }

  absl::StatusOr<Cut> CutOf(const LoadOptions& options) const {
    if (!options.signature.empty() && options.signature != "serving_default") {
      return NotFound("a Keras model has no signatures, so none named '", options.signature, "'");
    }
    Cut cut;
    INFER_ASSIGN_OR_RETURN(cut.inputs, FindAll(options.inputs));
    INFER_ASSIGN_OR_RETURN(cut.outputs, FindAll(options.outputs));
    if (cut.outputs.empty()) cut.outputs = topology_.outputs();
    std::set<TensorRef> given;
    for (const auto& [name, value] : options.constants) {
      INFER_ASSIGN_OR_RETURN(const TensorRef tensor, topology_.Find(name));
      cut.constants[tensor] = value;
      given.insert(tensor);
    }
    for (const Topology::Terminal& input : cut.inputs) {
      if (given.insert(input.tensor).second) continue;
      return Invalid("'", input.name, "' is named twice among the inputs and constants");
    }
    INFER_ASSIGN_OR_RETURN(const std::vector<int> calls,
                           topology_.Schedule(TensorsOf(cut.outputs), given));
    const bool whole = given.empty() && options.outputs.empty();
    const std::set<int> needed(calls.begin(), calls.end());
    for (const Topology::Terminal& input : topology_.inputs()) {
      if (whole || needed.contains(input.tensor.call)) cut.inputs.push_back(input);
    }
    INFER_RETURN_IF_ERROR(CountLayers(topology_, calls, cut.census));
    return cut;
  }

  Translated Translate(Builder& builder, KnownValues known,
                       const std::vector<TensorRef>& wanted) const {
    Translation translation = {builder, model_.read_weight, model_.texts,
                               model_.version.starts_with("3.")};
    if (model_.version.size() > 2) {
      std::from_chars(&model_.version[2], std::to_address(model_.version.end()), translation.minor);
    }
    const Call whole = {&model_.root};
    const KnownValues nothing;
    const LayerCall model(translation, whole, nothing);
    Translated results;
    for (const Value& value : Evaluate(model, topology_, std::move(known), wanted)) {
      results.outputs.push_back(value.x);
    }
    for (const auto& [layer, states] : translation.states) {
      results.variables.insert(results.variables.end(), states.begin(), states.end());
    }
    return results;
  }

  // An inner tensor gets its shape from the layers before it, if they can be translated.
  absl::StatusOr<Fact> FactOf(TensorRef tensor, BuildContext context) const {
    if (topology_.calls()[tensor.call].is_input) return DeclaredInput(LayerOf(tensor), model_.root);
    Builder scratch(context);
    KnownValues known;
    for (const TensorRef input : TensorsOf(topology_.inputs())) {
      const absl::StatusOr<Fact> fact = DeclaredInput(LayerOf(input), model_.root);
      if (fact.ok()) known[input] = {{scratch, scratch.Input(*fact)}};
    }
    const Expr value = Translate(scratch, std::move(known), {tensor}).outputs[0];
    return scratch.ok() ? value.fact().Like() : RecordedFact(tensor);
  }

  // Keras 3 notes the type and shape of each argument.
  Fact RecordedFact(TensorRef tensor) const {
    for (const Call& call : topology_.calls()) {
      for (const Argument& argument : call.positional) {
        if (!argument.is_tensor || argument.tensor != tensor) continue;
        const Json& noted = (*argument.json)["config"];
        const Json& shape = noted["shape"].Or((*call.layer->entry)["build_config"]["input_shape"]);
        if (shape.is_null()) continue;
        return Fact::Of(TypeIn(noted["dtype"]).value_or(ElementType::kF32), IntsIn(shape));
      }
    }
    return Fact::Unranked(ElementType::kF32);
  }

  StoredModel model_;
  Topology topology_;
};

}  // namespace

OpenedReader MakeModelReader(StoredModel model) {
  auto reader = std::make_unique<ModelReader>(std::move(model));
  INFER_RETURN_IF_ERROR(reader->Connect());
  return reader;
}

}  // namespace infer::keras
