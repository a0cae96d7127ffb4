// Where an .h5 file keeps each weight.

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "base/errors.h"
#include "import/keras/weight_keys.h"

namespace infer::keras {
namespace {

// Keras splits a long list over `name0`, `name1` and so on.
absl::StatusOr<std::vector<std::string>> SplitAttribute(const Hdf5File& file,
                                                        const std::string& group,
                                                        const std::string& name) {
  absl::StatusOr<std::vector<std::string>> whole = file.Strings(group, name);
  if (!absl::IsNotFound(whole.status())) return whole;
  std::vector<std::string> all;
  for (int i = 0;; ++i) {
    absl::StatusOr<std::vector<std::string>> part = file.Strings(group, Cat(name, i));
    if (absl::IsNotFound(part.status())) return all;
    INFER_RETURN_IF_ERROR(part.status());
    all.insert(all.end(), part->begin(), part->end());
  }
}

struct Slot {
  const Layer* layer;
  Weight* weight;
};
using Slots = std::vector<Slot>;

Slots Joined(Slots first, const Slots& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The three lists that Keras makes of a layer's weights and those of the layers inside it.
struct WeightLists {
  Slots trainable;
  Slots frozen;
  Slots all;
};

enum class Lineage : uint8_t { kMultiBackend, kTfKeras, kKeras3 };

WeightLists ListsOf(Layer& layer, Lineage lineage, bool outermost) {
  WeightLists lists;
  for (Weight& weight : layer.weights) {
    (weight.trainable ? lists.trainable : lists.frozen).push_back({&layer, &weight});
  }
  lists.all = Joined(lists.trainable, lists.frozen);
  const bool frozen = !layer.Enabled("trainable");
  if (frozen) lists = {.frozen = lists.all, .all = lists.all};
  for (Layer& child : layer.children) {
    const WeightLists inner = ListsOf(child, lineage, false);
    lists = {Joined(std::move(lists.trainable), inner.trainable),
             Joined(std::move(lists.frozen), inner.frozen),
             Joined(std::move(lists.all), inner.all)};
  }
  // In Keras 3 each variable has a flag of its own, which only the layer that is asked overrules.
  if (lineage == Lineage::kKeras3) {
    return frozen && outermost ? WeightLists{.frozen = lists.all} : lists;
  }
  if (frozen && (layer.is_model() || lineage == Lineage::kTfKeras)) {
    lists.frozen = layer.is_model() ? Joined(lists.trainable, lists.frozen) : lists.all;
    lists.trainable.clear();
  }
  if (!layer.is_model()) lists.all = Joined(lists.trainable, lists.frozen);
  return lists;
}

// The "kernel" in "dense/kernel:0".
std::string_view LastPart(std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  return name.substr(0, name.find(':'));
}

// For variables whose names do not tell their layer, as when it was renamed after it was built.
bool MatchPositions(const Slots& slots, const std::vector<std::string>& names) {
  std::set<std::string_view> known;
  for (const Slot& slot : slots) known.insert(slot.weight->name);
  // A layer that the inner models share is listed once.
  const bool shares = names.size() < slots.size();
  std::map<std::string, std::string> keys;
  size_t next = 0;
  for (const auto& [layer, weight] : slots) {
    std::string& key =
        keys[Cat(layer->type, "/", layer->name, "/", weight->part, "/", weight->name)];
    if (key.empty() || !shares) {
      if (next == names.size()) return false;
      key = names[next++];
    }
    const std::string_view saved = LastPart(key);
    const bool depthwise = weight->name == "depthwise_kernel" && saved == "kernel";
    if (saved != weight->name && known.contains(saved) && !depthwise) return false;
    weight->key = key;
  }
  return next == names.size();
}

void LocateInGroup(Layer& layer, const std::string& group, const std::vector<std::string>& names,
                   Lineage lineage) {
  const std::vector<std::string> left = MatchWeightNames(layer, names);
  const WeightLists lists = ListsOf(layer, lineage, true);
  const Slots slots = Joined(lists.trainable, lists.frozen);
  const auto named = [](const Slot& slot) { return !slot.weight->key.empty(); };
  // Names are trusted only if they all match: Keras 2 may have moved each to the next number.
  const bool all_named = std::ranges::all_of(slots, named);
  if ((!all_named || !left.empty()) && !MatchPositions(slots, names)) {
    for (const Slot& slot : slots) slot.weight->key.clear();
    MatchWeightNames(layer, names);
    for (const std::string& name : left) layer.strays.push_back(Cat(group, "/", name));
  }
  for (const Slot& slot : slots) {
    if (named(slot)) slot.weight->key.insert(0, group + "/");
  }
}

bool HasWeights(const Layer& layer) {
  const auto certain = [](const Weight& weight) { return weight.files != Weight::Files::kSome; };
  return std::ranges::any_of(layer.weights, certain) ||
         std::ranges::any_of(layer.children, HasWeights);
}

bool HasConvolution(const Layer& layer) {
  return layer.type.starts_with("Conv") || std::ranges::any_of(layer.children, HasConvolution);
}

}  // namespace

absl::Status LocateLegacyWeights(Layer& model, const Hdf5File& file, std::string_view version,
                                 Budget& budget) {
  const absl::StatusOr<std::vector<std::string>> backend = file.Strings("/", "backend");
  if (backend.ok() && *backend == std::vector<std::string>{"theano"} && HasConvolution(model)) {
    return Unsupported("the file is from the Theano back end, which flips convolutions' kernels");
  }
  Lineage lineage = version.starts_with("3.") ? Lineage::kKeras3 : Lineage::kTfKeras;
  for (const std::string_view old : {"2.0.", "2.1.", "2.2.", "2.3."}) {
    if (version.starts_with(old) && !version.ends_with("-tf")) lineage = Lineage::kMultiBackend;
  }
  const std::string top = "model_weights";
  if (!file.IsGroup(top)) return absl::OkStatus();
  INFER_ASSIGN_OR_RETURN(std::vector<std::string> groups, SplitAttribute(file, top, "layer_names"));
  if (groups.empty()) {
    INFER_ASSIGN_OR_RETURN(groups, file.Children(top));
  }
  groups.emplace_back("top_level_model_weights");

  // The groups that have weights, in the order of their layers.
  std::vector<std::pair<std::string, std::vector<std::string>>> saved;
  std::set<std::string> seen;
  for (const std::string& group : groups) {
    if (!seen.insert(group).second || !file.IsGroup(Cat(top, "/", group))) continue;
    INFER_ASSIGN_OR_RETURN(std::vector<std::string> names,
                           SplitAttribute(file, Cat(top, "/", group), "weight_names"));
    // Each key repeats the name of its group.
    INFER_RETURN_IF_ERROR(budget.ChargeBytes(names.size() * group.size()));
    if (!names.empty()) saved.emplace_back(group, std::move(names));
  }
  std::map<std::string_view, Layer*> by_name;
  std::vector<Layer*> weighted;
  for (Layer& layer : model.children) {
    by_name[layer.name] = &layer;
    if (HasWeights(layer)) weighted.push_back(&layer);
  }
  // Keras's loader goes by position alone, so a configuration whose names were edited still loads.
  const bool renamed =
      weighted.size() == saved.size() && std::ranges::any_of(weighted, [&](const Layer* layer) {
        return !seen.contains(layer->name);
      });
  for (size_t i = 0; i < saved.size(); ++i) {
    auto& [name, names] = saved[i];
    const std::string group = Cat(top, "/", name);
    if (Layer* layer = renamed ? weighted[i] : by_name[name]) {
      LocateInGroup(*layer, group, names, lineage);
    } else {
      for (const std::string& weight : names) model.strays.push_back(Cat(group, "/", weight));
    }
  }
  return absl::OkStatus();
}

}  // namespace infer::keras
