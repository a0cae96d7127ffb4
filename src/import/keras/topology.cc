#include "import/keras/topology.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "base/errors.h"
#include "import/kit/need_order.h"
#include "import/kit/reader.h"

namespace infer::keras {
namespace {

// [layer, call, output], perhaps with keyword arguments after them.
bool IsPlainReference(const Json& value) {
  return value.is_array() && value.size() >= 3 && value.at(0).is_string() &&
         value.at(1).is_number();
}

// Keras 2 repeats a call's keyword arguments in each of its references.
const Json& KeywordsIn(const Json& value) {
  if (IsPlainReference(value)) return value.at(3);
  return value.size() > 0 ? KeywordsIn(value.at(0)) : Json::Null();
}

}  // namespace

class FunctionalParser {
 public:
  FunctionalParser(const Layer& model, Topology& topology) : model_(model), topology_(topology) {}

  absl::Status Parse() {
    for (const Layer& layer : model_.children) {
      const Json& nodes = (*layer.entry)["inbound_nodes"];
      const bool is_input = layer.type == "InputLayer";
      const int64_t count = is_input ? 1 : std::ssize(nodes);
      layers_[layer.name] = {&layer, std::ssize(topology_.calls_), count};
      topology_.calls_.insert(topology_.calls_.end(), count, {&layer, is_input});
    }
    for (const Layer& layer : model_.children) NoteReferences((*layer.entry)["inbound_nodes"]);
    NoteReferences(model_.config()["output_layers"]);
    int64_t next = 0;
    for (const Layer& layer : model_.children) {
      if (layer.type == "InputLayer") {
        ++next;
        continue;
      }
      for (const Json& node : (*layer.entry)["inbound_nodes"].items()) {
        ParseCall(node, topology_.calls_[next++]);
      }
    }
    AddTerminals(model_.config()["input_layers"], "", topology_.inputs_);
    AddTerminals(model_.config()["output_layers"], "", topology_.outputs_);
    return status_;
  }

 private:
  struct Calls {
    const Layer* layer;
    int64_t first;
    int64_t count;
    bool refers_to_zero = false;
  };

  void NoteReferences(const Json& value) {
    if (IsPlainReference(value) && value.at(1).integer() == 0) {
      const auto found = layers_.find(value.at(0).text());
      if (found != layers_.end()) found->second.refers_to_zero = true;
    }
    for (const Json& item : value.items()) NoteReferences(item);
  }

  // A nested model's own construction may count as its call 0. Keras 3 counts so only in a model's
  // list of outputs. Keras 2 does throughout, but not for every Sequential.
  static int64_t FirstNumber(const Calls& calls, bool in_arguments) {
    if (!calls.layer->is_model()) return 0;
    if (!(*calls.layer->entry)["inbound_nodes"].at(0).has("args"))
      return calls.refers_to_zero ? 0 : 1;
    return !in_arguments && calls.layer->kind == Layer::Kind::kFunctional ? 1 : 0;
  }

  TensorRef Resolve(const Json& reference, bool in_arguments) {
    const std::string& name = reference.at(0).text();
    const int64_t number = reference.at(1).integer();
    const int64_t output = reference.at(2).integer();
    const auto found = layers_.find(name);
    if (found != layers_.end() && number >= 0 && output >= 0 && output <= INT16_MAX) {
      const int64_t call = number - FirstNumber(found->second, in_arguments);
      if (call >= 0 && call < found->second.count) {
        return {static_cast<int>(found->second.first + call), static_cast<int>(output)};
      }
    }
    status_.Update(Invalid("model '", model_.name, "' reads call ", number, " of layer '", name,
                           "', which it does not have"));
    return {};
  }

  Argument ParseArgument(const Json& wrapped) {
    const Json& value = Unwrapped(wrapped);
    if (value["class_name"].text() == "__keras_tensor__") {
      return {.json = &value,
              .is_tensor = true,
              .tensor = Resolve(value["config"]["keras_history"], true)};
    }
    if (IsPlainReference(value)) {
      if (value.at(0).text() == "_CONSTANT_VALUE") {
        return ParseArgument(value.at(2));
      }
      return {.is_tensor = true, .tensor = Resolve(value, true)};
    }
    Argument argument = {.json = &value, .written = &wrapped};
    for (const Json& item : value.items()) argument.items.push_back(ParseArgument(item));
    return argument;
  }

  void ParseCall(const Json& node, Call& call) {
    const bool modern = node.has("args");
    if (modern) {
      call.positional = ParseArgument(node["args"]).items;
    } else {
      // Keras 2 puts a lone tensor in a list, except for an op, to which that would mean a list.
      const bool single =
          node.is_array() && node.size() == 1 && !call.layer->type.starts_with("tf.");
      call.positional = {ParseArgument(single ? node.at(0) : node)};
    }
    for (const Json& value : (modern ? node["kwargs"] : KeywordsIn(node)).items()) {
      call.keywords[value.key()] = ParseArgument(value);
    }
  }

  void AddTerminals(const Json& wrapped, const std::string& key,
                    std::vector<Topology::Terminal>& terminals) {
    const Json& value = Unwrapped(wrapped);
    if (!IsPlainReference(value)) {
      for (const Json& item : value.items()) {
        AddTerminals(item, value.is_object() ? item.key() : key, terminals);
      }
      return;
    }
    const std::string& base = key.empty() ? value.at(0).text() : key;
    const int earlier = names_[{&terminals, base}]++;
    terminals.push_back({earlier == 0 ? base : Cat(base, ":", earlier), Resolve(value, false)});
  }

  const Layer& model_;
  Topology& topology_;
  std::map<std::string, Calls> layers_;
  std::map<std::pair<const void*, std::string>, int> names_;  // How often each list has each.
  absl::Status status_;
};

std::vector<TensorRef> Argument::Tensors() const {
  if (is_tensor) return {tensor};
  std::vector<TensorRef> all;
  for (const Argument& item : items) std::ranges::copy(item.Tensors(), std::back_inserter(all));
  return all;
}

std::vector<TensorRef> Call::Tensors() const {
  Argument all = {.items = positional};
  for (const auto& [name, argument] : keywords) all.items.push_back(argument);
  return all.Tensors();
}

absl::StatusOr<Topology> Topology::Of(const Layer& model) {
  if (model.children.empty()) return Invalid("model '", model.name, "' has no layers");
  Topology topology;
  if (model.kind == Layer::Kind::kFunctional) {
    INFER_RETURN_IF_ERROR(FunctionalParser(model, topology).Parse());
    return topology;
  }
  // Without an InputLayer, the first layer says what the input is.
  const Layer& first = model.children.front();
  topology.calls_ = {{&first, true}};
  topology.inputs_ = {{first.type == "InputLayer" ? first.name : first.name + "_input"}};
  for (const Layer& layer : model.children) {
    if (layer.type == "InputLayer") continue;
    const TensorRef previous = {static_cast<int>(topology.calls_.size() - 1)};
    topology.calls_.push_back({&layer, false, {{.is_tensor = true, .tensor = previous}}});
  }
  topology.outputs_ = {
      {model.children.back().name, {static_cast<int>(topology.calls_.size() - 1)}}};
  return topology;
}

absl::StatusOr<TensorRef> Topology::Find(const std::string& name) const {
  for (const auto* terminals : {&inputs_, &outputs_}) {
    const auto found = std::ranges::find(*terminals, name, &Terminal::name);
    if (found != terminals->end()) return found->tensor;
  }
  std::string layer = name;
  int output = 0;
  const size_t colon = name.rfind(':');
  if (colon != std::string::npos && absl::SimpleAtoi(name.substr(colon + 1), &output)) {
    layer.resize(colon);
  }
  std::vector<std::string> names;
  std::vector<TensorRef> matches;
  for (int i = 0; i < std::ssize(calls_); ++i) {
    if (calls_[i].is_input && calls_[i].layer->type != "InputLayer") continue;
    names.push_back(calls_[i].layer->name);
    if (names.back() == layer && output >= 0) matches.push_back({i, output});
  }
  if (matches.size() == 1) return matches[0];
  if (!matches.empty()) return Invalid("layer '", layer, "' is shared, so it has no one result");
  return NotFound("the model has no layer '", name, "'; it has ", QuotedList(names));
}

absl::StatusOr<std::vector<int>> Topology::Schedule(const std::vector<TensorRef>& wanted,
                                                    const std::set<TensorRef>& given) const {
  const auto calls_of = [&](const std::vector<TensorRef>& tensors, std::vector<int>& calls) {
    for (const TensorRef tensor : tensors) {
      if (!given.contains(tensor)) calls.push_back(tensor.call);
    }
  };
  std::vector<int> roots;
  calls_of(wanted, roots);
  const NeedOrder order = OrderByNeed(calls_.size(), roots, [&](int index) {
    std::vector<int> sources;
    calls_of(calls_[index].Tensors(), sources);
    return sources;
  });
  if (order.ring) return Invalid("layer '", calls_[*order.ring].layer->name, "' depends on itself");
  return order.nodes;
}

std::vector<int> Topology::ByDepth(const std::vector<int>& schedule) const {
  std::vector<int> depths(calls_.size(), -1);
  std::map<const Layer*, int> layer_depths;
  std::vector<int> met;  // Calls of one depth run in the order in which they are met here.
  const auto deepen = [&](int call, int depth) {
    if (depths[call] < 0) met.push_back(call);
    depths[call] = std::max(depths[call], depth);
  };
  for (auto call = schedule.rbegin(); call != schedule.rend(); ++call) {
    int& shared = layer_depths[calls_[*call].layer];
    deepen(*call, shared);
    shared = depths[*call];
    for (const TensorRef source : calls_[*call].Tensors()) deepen(source.call, shared + 1);
  }
  const std::set<int> needed(schedule.begin(), schedule.end());
  std::erase_if(met, [&](int call) { return !needed.contains(call); });
  std::ranges::stable_sort(met, std::greater<>(), [&](int call) { return depths[call]; });
  return met;
}

}  // namespace infer::keras
