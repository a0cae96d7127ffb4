#include "import/keras/evaluator.h"

#include <utility>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/name_list.h"

namespace infer::keras {
namespace {

const LayerRule* FindLayerRule(const Layer& layer) {
  if (layer.kind == Layer::Kind::kOp) return FindInlineOp(layer.type);
  static const auto rules = [] {
    std::map<std::string_view, const LayerRule*> all;
    for (const auto& family :
         {CoreRules(), ImageRules(), NormalizationRules(), RecurrentRules(), AttentionRules(),
          ActivationRules(), LocallyConnectedRules(), PreprocessingRules()}) {
      for (const LayerRule& rule : family) {
        for (const std::string_view name : WordsOf(rule.names)) all[name] = &rule;
      }
    }
    return all;
  }();
  const auto found = rules.find(layer.type);
  return layer.kind == Layer::Kind::kLayer && found != rules.end() ? found->second : nullptr;
}

absl::Status CountLayer(const Layer& layer, OpCensus& census) {
  if (layer.is_model()) {
    INFER_ASSIGN_OR_RETURN(const Topology topology, Topology::Of(layer));
    INFER_ASSIGN_OR_RETURN(const std::vector<int> calls,
                           topology.Schedule(TensorsOf(topology.outputs()), {}));
    return CountLayers(topology, calls, census);
  }
  census.Add(layer.kind == Layer::Kind::kCustom ? "custom " + layer.type : layer.type, layer.name,
             FindLayerRule(layer) != nullptr);
  for (const Layer& child : layer.children) INFER_RETURN_IF_ERROR(CountLayer(child, census));
  return absl::OkStatus();
}

void DropMasks(const Call& call, KnownValues& known) {
  const auto drop = [&](const Argument& argument) {
    for (const TensorRef tensor : argument.Tensors()) {
      if (const auto found = known.find(tensor); found != known.end()) found->second.mask = {};
    }
  };
  for (const Argument& argument : call.positional) drop(argument);
  for (const auto& [name, argument] : call.keywords) drop(argument);
}

// Keras 3 records training=True for its image layers, whose default that is, and predict() then
// overrides it. For these other layers it is the user's wish.
bool TrainingMatters(const LayerCall& call) {
  if (!call.layer().children.empty()) return true;
  const std::string& type = call.type();
  if (type.starts_with("Random")) return !call.translation().keras3;
  return type.find("Dropout") != type.npos || call.Number("dropout", 0) > 0 ||
         call.Number("recurrent_dropout", 0) > 0 ||
         IsOneOf(type, "BatchNormalization GaussianNoise SpectralNormalization StochasticDepth");
}

Values ApplyModel(const LayerCall& call) {
  const absl::StatusOr<Topology> topology = Topology::Of(call.layer());
  if (!topology.ok()) return {{call.Refuse(topology.status())}};
  KnownValues known;
  for (size_t i = 0; i < topology->inputs().size(); ++i) {
    known[topology->inputs()[i].tensor] = call.input(i);
  }
  return Evaluate(call.translation(), *topology, std::move(known), TensorsOf(topology->outputs()));
}

}  // namespace

absl::Status CountLayers(const Topology& topology, const std::vector<int>& calls,
                         OpCensus& census) {
  std::set<const Layer*> seen;
  for (const int index : calls) {
    const Call& call = topology.calls()[index];
    if (call.is_input || !seen.insert(call.layer).second) continue;
    INFER_RETURN_IF_ERROR(CountLayer(*call.layer, census));
  }
  return absl::OkStatus();
}

Values Apply(const LayerCall& call) {
  Builder& b = call.builder();
  b.Fail(b.budget().ChargeNodes(1 + std::ssize(call.layer().children)));
  if (call.Flag("training") && TrainingMatters(call)) {
    b.Fail(Unsupported("it is called with training=True; save the model for inference"));
  }
  const LayerRule* rule = FindLayerRule(call.layer());
  if (rule == nullptr && !call.layer().is_model()) b.Fail(Unsupported("the layer ", call.type()));
  Values results;
  if (b.ok() && rule != nullptr && rule->one != nullptr) {
    results = {{rule->one(call), rule->mask == LayerRule::kKeepsMask ? call.input().mask : Expr()}};
  } else if (b.ok()) {
    results = rule != nullptr ? rule->many(call) : ApplyModel(call);
  }
  if (b.ok() && rule != nullptr) call.RefuseUnread();
  for (Value& result : results) result = call.Narrowed(result);
  if (results.empty()) results = {{call.Refuse(Invalid("it has no result"))}};
  return results;
}

Values Evaluate(Translation& translation, const Topology& topology, KnownValues known,
                const std::vector<TensorRef>& wanted) {
  Builder& b = translation.builder;
  const Sources outer = b.sources();
  std::set<TensorRef> given;
  for (const auto& [tensor, value] : known) given.insert(tensor);
  const absl::StatusOr<std::vector<int>> order = topology.Schedule(wanted, given);
  b.Fail(order.status());
  for (size_t step = 0; b.ok() && step < order->size(); ++step) {
    const int index = (*order)[step];
    const Call& call = topology.calls()[index];
    b.SetSource(Cat(call.layer->type, " '", call.layer->name, "'"));
    if (call.is_input) b.Fail(Invalid("it is not among its model's inputs"));
    const Values results = Apply(LayerCall(translation, call, known));
    for (int i = 0; i < std::ssize(results); ++i) known.try_emplace({index, i}, results[i]);
    if (translation.Since(3, 8) && call.layer->type == "MultiHeadAttention") DropMasks(call, known);
  }
  b.SetSources(outer);
  Values values;
  for (const TensorRef tensor : wanted) {
    const auto found = known.find(tensor);
    values.push_back(
        found != known.end()
            ? found->second
            : Value{Refuse(b, Invalid("layer '", topology.calls()[tensor.call].layer->name,
                                      "' has no result ", tensor.output))});
  }
  return values;
}

std::vector<TensorRef> TensorsOf(const std::vector<Topology::Terminal>& terminals) {
  std::vector<TensorRef> tensors;
  tensors.reserve(terminals.size());
  for (const Topology::Terminal& terminal : terminals) tensors.push_back(terminal.tensor);
  return tensors;
}

}  // namespace infer::keras
