#include "import/keras/evaluator.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "import/keras/input_layer.h"
#include "import/kit/idioms.h"
#include "import/kit/name_list.h"

namespace infer::keras {
namespace {

const LayerRule* FindLayerRule(const Layer& layer) {
  if (layer.kind == Layer::Kind::kOp) return FindInlineOp(layer.type);
  static const auto rules = [] {
    std::map<std::string_view, const LayerRule*> all;
    for (const auto& family :
         {CoreRules(), DenseRules(), MergingRules(), WrapperRules(), ImageRules(),
          NormalizationRules(), RecurrentRules(), AttentionRules(), ActivationRules(),
          LocallyConnectedRules(), PreprocessingRules(), TokenRules()}) {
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

// Keras 3 records training=True for its image layers, whose default that is, and predict() then
// overrides it. For these other layers it is the user's wish.
bool TrainingMatters(const LayerCall& call) {
  if (!call.layer().children.empty()) return call.type() != "Pipeline";
  const std::string& type = call.type();
  if (type == "BatchNormalization") return call.Flag("trainable", true);
  if (type.starts_with("Random")) return !call.translation().keras3;
  return type.find("Dropout") != type.npos || call.Number("dropout", 0) > 0 ||
         call.Number("recurrent_dropout", 0) > 0 || IsOneOf(type, "GaussianNoise StochasticDepth");
}

// A model that was built with a list of inputs may be called with a dictionary of their names.
size_t OperandFor(const Topology::Terminal& input, size_t position, const Argument& given) {
  const Json& named = (*given.json)[input.name];
  if (given.is_tensor || named.is_null() || given.Tensors().size() != given.items.size())
    return position;
  return &named - given.json->items().data();
}

Values ApplyModel(const LayerCall& call) {
  const absl::StatusOr<Topology> topology = Topology::Of(call.layer());
  if (!topology.ok()) return {{call.Refuse(topology.status())}};
  if (call.input_count() != topology->inputs().size()) {
    return {{call.Refuse(
        Invalid("it takes ", topology->inputs().size(), " inputs, not ", call.input_count()))}};
  }
  const Argument given = call.ArgumentAt(0, "inputs");
  KnownValues known;
  for (size_t i = 0; i < topology->inputs().size(); ++i) {
    const Topology::Terminal& input = topology->inputs()[i];
    const Value value = call.input(OperandFor(input, i, given));
    if (value.object != 0) call.translation().changed_masks[value.object] = value.mask;
    const Layer& first = *topology->calls()[input.tensor.call].layer;
    known[input.tensor] = first.type == "InputLayer" ? Conformed(value, first) : value;
  }
  return Evaluate(call, *topology, std::move(known), TensorsOf(topology->outputs()));
}

// Where there is nothing to do, Keras hands on the very tensor, with its mask.
Values ApplyRule(const LayerCall& call, const LayerRule& rule) {
  Values results = rule.many != nullptr ? rule.many(call) : Values{{rule.one(call)}};
  const bool keeps = rule.mask == LayerRule::kKeepsMask;
  const bool casts =
      IsOneOf(call.type(), "ops.Cast ops.ConvertToTensor tf.cast tf.convert_to_tensor");
  if (!keeps && (!casts || call.input_count() == 0 || results.empty())) return results;
  const Value input = call.input();
  if (results[0].x.id() == input.x.id()) return {input};
  if (keeps) results[0].mask = call.handed_mask();
  return results;
}

// Whether a layer may change its state, or the mask of a tensor that others read.
bool OrderMatters(const Call& call, const Translation& translation) {
  if (call.layer->keeps_state) return true;
  const auto mask = call.keywords.find("mask");
  const bool masked = mask != call.keywords.end() && !mask->second.Tensors().empty();
  return (call.layer->takes_masks && translation.Since(3, 8)) || (masked && call.layer->is_model());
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
  if (b.ok()) results = rule != nullptr ? ApplyRule(call, *rule) : ApplyModel(call);
  if (b.ok() && rule != nullptr) call.RefuseUnread();
  for (Value& result : results) result = call.Narrowed(result);
  if (results.empty()) results = {{call.Refuse(Invalid("it has no result"))}};
  return results;
}

Values Evaluate(const LayerCall& model, const Topology& topology, KnownValues known,
                const std::vector<TensorRef>& wanted) {
  Translation& translation = model.translation();
  Builder& b = translation.builder;
  // ParseLayer and Topology read these.
  for (const std::string_view name : {"layers", "input_layers", "output_layers"})
    model.Option(name);
  model.Option("build_input_shape");
  model.RefuseUnread();
  const auto numbered = [&](Value value) {
    if (value.object == 0) value.object = ++translation.objects;
    return value;
  };
  std::set<TensorRef> given;
  for (auto& [tensor, value] : known) {
    given.insert(tensor);
    value = numbered(value);
  }
  absl::StatusOr<std::vector<int>> order = topology.Schedule(wanted, given);
  b.Fail(order.status());
  const auto order_matters = [&](int index) {
    return OrderMatters(topology.calls()[index], translation);
  };
  if (order.ok() && std::ranges::any_of(*order, order_matters)) order = topology.ByDepth(*order);
  const Sources outer = b.sources();
  for (const Topology::Terminal& input : topology.inputs()) {
    const Layer& layer = *topology.calls()[input.tensor.call].layer;
    if (layer.type != "InputLayer") continue;
    b.SetSource(Cat(layer.type, " '", layer.name, "'"));
    b.Fail(CheckInputOptions(layer));
  }
  for (size_t step = 0; b.ok() && step < order->size(); ++step) {
    const int index = (*order)[step];
    const Call& call = topology.calls()[index];
    b.SetSource(Cat(call.layer->type, " '", call.layer->name, "'"));
    if (call.is_input) b.Fail(Invalid("it is not among its model's inputs"));
    const Values results = Apply(LayerCall(translation, call, known));
    if (results.size() > 1 && model.layer().kind == Layer::Kind::kSequential) {
      b.Fail(Unsupported("several results in a Sequential model; use a Functional one"));
    }
    for (int i = 0; i < std::ssize(results); ++i)
      known.try_emplace({index, i}, numbered(results[i]));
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
