#include "import/keras/weight_keys.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "base/errors.h"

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

void ForgetKeys(Layer& layer) {
  for (Weight& weight : layer.weights) weight.key.clear();
}

class ArchiveLocator {
 public:
  explicit ArchiveLocator(const Hdf5File& file) : file_(file) {}

  void Locate(Layer& layer, std::string path) {
    if (layer.weights.empty() && layer.children.empty()) return;
    // A layer that two models share is saved only where it first appears.
    const std::string& first =
        first_paths_.try_emplace({layer.type, layer.name}, path).first->second;
    if (!path.empty() && !file_.Has(path)) path = first;
    if (layer.is_model()) {
      LocateLayers(layer, path);
    } else if (layer.children.size() == 2) {
      Locate(layer.children[0], FirstPresent(path, {"forward_layer", "layer"}));
      Locate(layer.children[1], path + "/backward_layer");
    } else if (layer.children.size() == 1) {
      Locate(layer.children[0], path + "/layer");
    }
    std::map<std::string, int> counts;
    for (Weight& weight : layer.weights) {
      const std::string group = PartPath(path, weight.part) + "/vars/";
      weight.key = Cat(group, counts[group]++);
    }
    for (const auto& [group, count] : counts) {
      if (file_.Has(Cat(group, count)) || !file_.Has(Cat(group, count - 1))) ForgetKeys(layer);
    }
  }

 private:
  void LocateLayers(Layer& model, const std::string& path) {
    const std::string list = FirstPresent(path, {"layers", "_layer_checkpoint_dependencies"});
    std::map<std::string, int> seen;
    for (Layer& child : model.children) {
      if (child.kind == Layer::Kind::kOp) continue;
      // This one class is exported under another name than its own.
      const std::string name =
          SnakeCase(child.type == "GroupQueryAttention" ? "GroupedQueryAttention" : child.type);
      const int earlier = seen[name]++;
      Locate(child, earlier == 0 ? Cat(list, "/", name) : Cat(list, "/", name, "_", earlier));
    }
  }

  std::string PartPath(const std::string& path, const std::string& part) const {
    if (part.empty()) return path;
    if (part == "cell") return path + "/cell";
    const std::string dense = part == "attention_output" ? "output_dense" : part + "_dense";
    return FirstPresent(path, {dense, "_" + dense});
  }

  std::string FirstPresent(const std::string& path, const std::array<std::string, 2>& names) const {
    return Cat(path, "/", file_.Has(Cat(path, "/", names[0])) ? names[0] : names[1]);
  }

  const Hdf5File& file_;
  std::map<std::pair<std::string, std::string>, std::string> first_paths_;
};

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

// A layer's weights and those of the layers inside it: the trainable ones, then the others.
std::array<std::vector<Weight*>, 2> InLegacyOrder(Layer& layer) {
  std::array<std::vector<Weight*>, 2> lists;
  for (Weight& weight : layer.weights) lists[weight.trainable ? 0 : 1].push_back(&weight);
  for (Layer& child : layer.children) {
    const std::array<std::vector<Weight*>, 2> inner = InLegacyOrder(child);
    for (const int i : {0, 1}) lists[i].insert(lists[i].end(), inner[i].begin(), inner[i].end());
  }
  // A model passes its flag on to its layers, and not every version of Keras saves its own.
  if (!layer.is_model() && !layer.Enabled("trainable")) {
    lists[1].insert(lists[1].begin(), lists[0].begin(), lists[0].end());
    lists[0].clear();
  }
  return lists;
}

// From each ending of a weight's name, such as "dense/kernel", to the names that have it.
using Endings = std::map<std::string, std::set<std::string>>;

void LocateByName(Layer& layer, const std::vector<std::string>& prefixes, const Endings& endings) {
  for (Weight& weight : layer.weights) {
    const bool in_part = !weight.part.empty() && weight.part != "cell";
    // Keras 3 calls a depthwise kernel "kernel".
    for (const std::string& name : {weight.name, weight.name.substr(weight.name.find('_') + 1)}) {
      for (const std::string& prefix : prefixes) {
        const std::string ending = Cat(prefix, "/", in_part ? weight.part + "/" : "", name);
        const auto found = endings.find(ending);
        if (found == endings.end() || !weight.key.empty()) continue;
        if (found->second.size() == 1) weight.key = *found->second.begin();
        if (found->second.contains(ending)) weight.key = ending;
      }
      if (!layer.type.starts_with("Depthwise")) break;
    }
  }
  for (size_t i = 0; i < layer.children.size(); ++i) {
    Layer& child = layer.children[i];
    std::vector<std::string> inner = {Cat(layer.name, "/", child.name), child.name};
    if (layer.type == "TimeDistributed") inner.push_back(layer.name);
    if (layer.type == "Bidirectional") {
      std::string_view base = layer.children[0].name;
      if (base.starts_with("forward_")) base.remove_prefix(8);
      inner = {Cat(layer.name, i == 0 ? "/forward_" : "/backward_", base)};
      if (layer.children[0].name != layer.children[1].name) {
        inner.push_back(Cat(layer.name, "/", child.name));
      }
    }
    LocateByName(child, inner, endings);
  }
}

}  // namespace

void LocateArchiveWeights(Layer& model, const Hdf5File& file) {
  ArchiveLocator(file).Locate(model, "");
}

absl::Status LocateLegacyWeights(Layer& model, const Hdf5File& file) {
  for (Layer& layer : model.children) {
    auto [weights, fixed] = InLegacyOrder(layer);
    weights.insert(weights.end(), fixed.begin(), fixed.end());
    const std::string group = "model_weights/" + layer.name;
    if (weights.empty() || !file.Has(group)) continue;
    INFER_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                           SplitAttribute(file, group, "weight_names"));
    if (names.size() != weights.size()) continue;
    for (size_t i = 0; i < names.size(); ++i) weights[i]->key = Cat(group, "/", names[i]);
  }
  return absl::OkStatus();
}

void LocateNamedWeights(Layer& model, const std::vector<std::string>& names) {
  // Enough for a layer whose own name has slashes, and keeps the index linear in the file's size.
  constexpr int kMostParts = 8;
  Endings endings;
  for (const std::string& name : names) {
    std::vector<std::string> parts = absl::StrSplit(name, '/');
    // An RNN's cell has a scope of its own, with a number that the configuration does not hold.
    if (parts.size() > 2 && parts[parts.size() - 2].find("_cell") != std::string::npos) {
      parts.erase(parts.end() - 2);
    }
    std::string ending = parts.back();
    for (int i = 2; i <= std::min<int64_t>(kMostParts, std::ssize(parts)); ++i) {
      ending = Cat(parts[parts.size() - i], "/", ending);
      endings[ending].insert(name);
    }
  }
  LocateByName(model, {}, endings);
}

}  // namespace infer::keras
