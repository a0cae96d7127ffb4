// Where the model.weights.h5 of a .keras file keeps each weight.

#include <algorithm>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "base/errors.h"
#include "import/keras/inert.h"
#include "import/keras/weight_keys.h"

namespace infer::keras {
namespace {

// Keras's own rule, by which Conv2D gives "conv2d" and ReLU "re_lu".
std::string SnakeCase(std::string_view name) {
  std::string out;
  for (size_t i = 0; i < name.size(); ++i) {
    const bool starts_word = i + 1 < name.size() && absl::ascii_islower(name[i + 1]);
    if (i > 0 && absl::ascii_isupper(name[i]) &&
        (starts_word || absl::ascii_islower(name[i - 1]))) {
      out += '_';
    }
    out += absl::ascii_tolower(name[i]);
  }
  return out;
}

// This one class is exported under another name than its own.
std::string GroupNameOf(const Layer& layer) {
  return SnakeCase(layer.kind == Layer::Kind::kOp        ? ""
                   : layer.type == "GroupQueryAttention" ? "GroupedQueryAttention"
                                                         : (*layer.entry)["class_name"].text());
}

// A path here starts each of its parts with a slash, so the model's own is empty.
class ArchiveLocator {
 public:
  ArchiveLocator(const Hdf5File& file, bool keras3, Budget& budget)
      : file_(file), keras3_(keras3), budget_(budget) {}

  absl::Status Run(Layer& model) {
    INFER_RETURN_IF_ERROR(Index("", 0));
    NoteRepeats(model);
    Locate(model, "");
    for (const auto& [path, key] : datasets_) {
      if (claimed_.contains(path)) continue;
      std::string_view owner = path;
      while (!owners_.contains(owner)) owner = owner.substr(0, owner.rfind('/'));
      owners_.find(owner)->second->strays.push_back(key);
    }
    return absl::OkStatus();
  }

 private:
  // Keras 2 on Windows joins the parts of a path with backslashes, into the name of one group.
  absl::Status Index(const std::string& key, int depth) {
    constexpr int kLevelsPerNesting = 2;
    INFER_RETURN_IF_ERROR(budget_.CheckNesting(depth / kLevelsPerNesting));
    INFER_RETURN_IF_ERROR(budget_.ChargeNodes(1));
    INFER_RETURN_IF_ERROR(budget_.ChargeBytes(2 * key.size()));
    const std::string path = absl::StrReplaceAll(key, {{"\\", "/"}});
    if (IsInertPath(path)) return absl::OkStatus();
    if (depth > 0 && !file_.IsGroup(key)) {
      datasets_[path] = key;
      return absl::OkStatus();
    }
    std::string_view above = path;
    while (!above.empty() && groups_.emplace(above).second)
      above = above.substr(0, above.rfind('/'));
    INFER_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                           file_.Children(depth > 0 ? key : "/"));
    for (const std::string& name : names)
      INFER_RETURN_IF_ERROR(Index(Cat(key, "/", name), depth + 1));
    return absl::OkStatus();
  }

  // A layer that several models share is saved only where it first appears.
  void NoteRepeats(const Layer& model) {
    for (const Layer& layer : model.children) {
      if (!namesakes_.try_emplace({layer.type, layer.name}).second) repeats_.insert(&layer);
      NoteRepeats(layer);
    }
  }

  // The path of the earlier layer that this one is. Layers that are not the same may have one name.
  std::optional<std::string> SharedPath(const Layer& layer) {
    const auto& earlier = namesakes_[{layer.type, layer.name}];
    if (earlier.size() == 1) return earlier[0];
    const Json& id = (*layer.entry)["shared_object_id"];
    const auto found = shared_paths_.find(id.integer());
    return id.is_number() && found != shared_paths_.end() ? std::optional(found->second)
                                                          : std::nullopt;
  }

  void Locate(Layer& layer, std::string path) {
    std::erase_if(layer.weights,
                  [](const Weight& weight) { return weight.files == Weight::Files::kLegacy; });
    if (path.empty() || groups_.contains(path)) {
      if (owners_.try_emplace(path, &layer).second) {
        namesakes_[{layer.type, layer.name}].push_back(path);
        const Json& id = (*layer.entry)["shared_object_id"];
        if (id.is_number()) shared_paths_.try_emplace(id.integer(), path);
      }
    } else {
      path = SharedPath(layer).value_or(path);
    }
    if (layer.is_model()) {
      const std::string list = FirstPresent(path, {"layers", "_layer_checkpoint_dependencies"});
      LocateList(layer, groups_.contains(list) ? list : path + "/layers");
    } else if (layer.type == "StackedRNNCells") {
      LocateList(layer, path + "/cells");
    } else {
      for (Layer& child : layer.children) {
        const std::string role(child.role);
        Locate(child, FirstPresent(path, {role, role == "forward_layer" ? "layer" : role}));
      }
    }
    if (layer.is_lookup()) layer.assets = "assets" + path;
    std::map<std::string, int> counts;
    for (Weight& weight : layer.weights) {
      const std::string group = PartPath(path, weight.part);
      const std::string name = layer.is_lookup() ? weight.name : Cat(counts[group]++);
      const auto found = datasets_.find(Cat(group, "/vars/", name));
      if (found == datasets_.end()) continue;
      weight.key = found->second;
      claimed_.insert(found->first);
    }
  }

  // The groups in a list are named for their class, and all but the first of each have a number.
  void LocateList(Layer& owner, const std::string& list) {
    std::map<std::string, std::vector<Layer*>> classes;
    for (Layer& child : owner.children) classes[GroupNameOf(child)].push_back(&child);
    std::map<const Layer*, std::string> paths;
    for (const auto& [name, layers] : classes) {
      const std::string first = Cat(list, "/", name);
      const std::vector<std::optional<int64_t>> numbers = NumbersOf(layers, first);
      for (size_t i = 0; i < layers.size(); ++i) {
        paths[layers[i]] = numbers[i] == 0 ? first : Cat(first, "_", numbers[i].value_or(-1));
      }
    }
    for (Layer& child : owner.children) {
      if (child.kind != Layer::Kind::kOp) Locate(child, paths[&child]);
    }
  }

  // Keras 3 counts every layer. Keras 2 passes over shared ones since 2.14, and before that counts
  // each layer with weights twice, so there the groups that exist are taken in their order.
  std::vector<std::optional<int64_t>> NumbersOf(const std::vector<Layer*>& layers,
                                                const std::string& first) const {
    std::vector<std::optional<int64_t>> numbers(layers.size());
    if (keras3_) {
      for (int64_t i = 0; i < std::ssize(layers); ++i) numbers[i] = i;
      return numbers;
    }
    std::vector<int64_t> saved;
    for (int64_t i = 0; i < 2 * std::ssize(layers); ++i) {
      if (groups_.contains(i == 0 ? first : Cat(first, "_", i))) saved.push_back(i);
    }
    // From the fewest layers that may have been left out to the most.
    for (const int doubt : {0, 1, 2}) {
      const auto has_group = [&](const Layer* layer) {
        if (doubt == 0 || !repeats_.contains(layer)) return true;
        return doubt == 1 && !layer->entry->has("shared_object_id");
      };
      if (std::ranges::count_if(layers, has_group) != std::ssize(saved)) continue;
      for (size_t i = 0, next = 0; i < layers.size(); ++i) {
        if (has_group(layers[i])) numbers[i] = saved[next++];
      }
      break;
    }
    return numbers;
  }

  std::string PartPath(const std::string& path, const std::string& part) const {
    if (part.empty()) return path;
    if (part == "cell") return path + "/cell";
    const std::string dense = part == "attention_output" ? "output_dense" : part + "_dense";
    return FirstPresent(path, {dense, "_" + dense});
  }

  std::string FirstPresent(const std::string& path, const std::array<std::string, 2>& names) const {
    return Cat(path, "/", groups_.contains(Cat(path, "/", names[0])) ? names[0] : names[1]);
  }

  const Hdf5File& file_;
  bool keras3_;
  Budget& budget_;
  std::set<std::string, std::less<>> groups_;
  std::map<std::string, std::string> datasets_;  // From a path to the file's spelling of it.
  std::set<std::string> claimed_;
  std::map<std::string, Layer*, std::less<>> owners_;
  // The paths of the layers of each class and name.
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> namesakes_;
  std::set<const Layer*> repeats_;
  std::map<int64_t, std::string> shared_paths_;
};

}  // namespace

absl::Status LocateArchiveWeights(Layer& model, const Hdf5File& file, bool keras3, Budget& budget) {
  return ArchiveLocator(file, keras3, budget).Run(model);
}

}  // namespace infer::keras
