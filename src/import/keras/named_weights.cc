// Finds weights by the names of their variables, which end in those of their layers.

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "absl/strings/str_split.h"
#include "base/errors.h"
#include "import/keras/weight_keys.h"

namespace infer::keras {
namespace {

// Enough for a layer whose own name has slashes, and keeps the work linear in the file's size.
constexpr size_t kMostParts = 8;
constexpr size_t kMostScopes = 12;
constexpr size_t kLongestScope = 512;

class NameMatcher {
 public:
  explicit NameMatcher(const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      std::vector<std::string> parts = absl::StrSplit(name, '/');
      parts.back() = parts.back().substr(0, parts.back().find(':'));
      Index(parts, name);
      // An RNN's cell has a scope of its own, with a number that the configuration does not hold.
      if (parts.size() > 2 && parts[parts.size() - 2].find("_cell") != std::string::npos) {
        parts.erase(parts.end() - 2);
        Index(parts, name);
      }
    }
  }

  // `scopes` are what may stand before the name of one of its weights, the likeliest first.
  void Match(Layer& layer, const std::vector<std::string>& scopes) {
    std::erase_if(layer.weights,
                  [](const Weight& weight) { return weight.files == Weight::Files::kArchive; });
    for (Weight& weight : layer.weights) {
      const bool in_part = !weight.part.empty() && weight.part != "cell";
      weight.key = Find(scopes, in_part ? Cat(weight.part, "/", weight.name) : weight.name);
      // Keras 3 calls a depthwise kernel "kernel".
      if (weight.key.empty() && layer.type.starts_with("Depthwise") && weight.name != "bias") {
        weight.key = Find(scopes, "kernel");
      }
      // Keras 2 gives these no name, and no scope.
      if (weight.key.empty() && layer.is_lookup()) weight.key = Find({""}, "Variable");
      taken_.insert(weight.key);
    }
    std::erase_if(layer.weights, [](const Weight& weight) { return weight.is_absent(); });
    for (Layer& child : layer.children) Match(child, ScopesOf(child, layer, scopes));
  }

  bool taken(const std::string& name) const { return taken_.contains(name); }

 private:
  struct Ending {
    const std::string* name;
    bool ambiguous = false;
    bool whole = false;  // It is all of the name, which settles any doubt.
  };

  void Index(const std::vector<std::string>& parts, const std::string& name) {
    std::string text;
    for (size_t i = 1; i <= std::min(kMostParts, parts.size()); ++i) {
      text = i == 1 ? parts.back() : Cat(parts[parts.size() - i], "/", text);
      Ending& ending = endings_.try_emplace(text, Ending{&name}).first->second;
      if (i == parts.size() && !ending.whole) {
        ending = {.name = &name, .whole = true};
      } else if (ending.name != &name && (i == parts.size() || !ending.whole)) {
        ending.ambiguous = true;
      }
    }
  }

  std::string Find(const std::vector<std::string>& scopes, const std::string& name) const {
    for (const std::string& scope : scopes) {
      const auto found = endings_.find(scope.empty() ? name : Cat(scope, "/", name));
      if (found != endings_.end() && !found->second.ambiguous) return *found->second.name;
    }
    return "";
  }

  static std::vector<std::string> ScopesOf(const Layer& child, const Layer& parent,
                                           const std::vector<std::string>& outer) {
    std::vector<std::string> own = {child.name};
    if (parent.type == "Bidirectional") {
      const std::string direction = child.role == "forward_layer" ? "forward_" : "backward_";
      if (parent.children[0].name == parent.children[1].name) own.clear();
      own.push_back(direction + child.name);
    }
    std::vector<std::string> scopes;
    for (const std::string& name : own) {
      for (const std::string& scope : outer) {
        if (scope.size() <= kLongestScope) scopes.push_back(Cat(scope, "/", name));
      }
    }
    // Keras 2 builds a wrapper's layer in the wrapper's scope.
    if (!parent.is_model() && parent.type != "Bidirectional" && child.role != "activation") {
      scopes.insert(scopes.end(), outer.begin(), outer.end());
    }
    scopes.resize(std::min(scopes.size(), kMostScopes));
    scopes.insert(scopes.end(), own.begin(), own.end());
    return scopes;
  }

  std::map<std::string, Ending> endings_;
  std::set<std::string> taken_;
};

}  // namespace

std::vector<std::string> MatchWeightNames(Layer& layer, const std::vector<std::string>& names) {
  NameMatcher matcher(names);
  std::vector<std::string> scopes = {layer.name};
  if (layer.children.empty()) scopes.emplace_back();
  matcher.Match(layer, scopes);
  std::vector<std::string> left = names;
  std::erase_if(left, [&](const std::string& name) { return matcher.taken(name); });
  return left;
}

void LocateNamedWeights(Layer& model, const std::vector<std::string>& names) {
  // A name that is left belongs to the layer that it mentions, which may have been cut off.
  std::map<std::string_view, Layer*> owners;
  for (Layer& layer : model.children) owners[layer.name] = &layer;
  for (const std::string& name : MatchWeightNames(model, names)) {
    Layer* owner = &model;
    const std::vector<std::string> parts = absl::StrSplit(name, '/');
    for (const std::string& part : parts) {
      if (const auto found = owners.find(part); found != owners.end()) owner = found->second;
    }
    owner->strays.push_back(name);
  }
}

}  // namespace infer::keras
