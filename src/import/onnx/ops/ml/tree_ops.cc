// The tree ensembles of ONNX-ML.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/ml/scores.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/reduction/forest.h"

namespace infer::onnx {
namespace {

// As TreeEnsemble numbers them, and then a leaf.
enum class Branching : uint8_t {
  kAtMost,
  kBelow,
  kAtLeast,
  kAbove,
  kEqual,
  kUnequal,
  kMember,
  kLeaf
};

struct Split {
  Branching mode;
  int64_t feature;
  std::span<const double> values;  // One, unless it tests for members.
  int64_t if_true;
  int64_t if_false;
  bool nan_is_true;
};

// Collects trees whose nodes are numbered from 0. All tests become comparisons of order.
class Planter {
 public:
  Planter(const Site& site, int64_t nodes, int64_t targets) : site_(site) {
    trees_.targets = targets;
    site.Fail(site.builder().budget().ChargeBytes(nodes * sizeof(Node)));
    trees_.nodes.resize(site.ok() ? nodes : 0);
  }

  void AddRoot(int64_t node) { trees_.roots.push_back(Index(node)); }
  int64_t tree_count() const { return std::ssize(trees_.roots); }

  // A leaf's votes come one after another.
  void AddVote(int64_t leaf, int64_t target, double weight) {
    int32_t* range = trees_.nodes[leaf].children;
    if (range[0] == range[1]) range[0] = Index(std::ssize(trees_.votes));
    trees_.votes.push_back({Index(target), weight});
    range[1] = Index(std::ssize(trees_.votes));
  }

  void SetSplit(int64_t node, const Split& split) {
    using enum Branching;
    const int32_t feature = Index(split.feature);
    if (feature < 0 ||
        std::ranges::any_of(split.values, [](double value) { return std::isnan(value); }))
      site_.Fail(Invalid("a node's feature or threshold is out of range"));
    if (!site_.ok()) return;
    trees_.features = std::max<int64_t>(trees_.features, int64_t{feature} + 1);
    const bool swaps = split.mode == kAtLeast || split.mode == kAbove || split.mode == kUnequal;
    const int32_t first = Index(swaps ? split.if_false : split.if_true);
    const int32_t second = Index(swaps ? split.if_true : split.if_false);
    const bool nan_first = (split.nan_is_true || split.mode == kUnequal) != swaps;
    if (split.mode <= kAbove) {
      trees_.nodes[node] = {feature,
                            {first, second},
                            split.mode == kBelow || split.mode == kAtLeast,
                            nan_first,
                            split.values[0]};
      return;
    }
    // In rising order: below a member is none, and up to it is one.
    std::vector<double> members(split.values.begin(), split.values.end());
    std::ranges::sort(members, std::greater<>());
    Node test = {feature, {second, second}};
    int32_t rest = second;
    for (const double member : members) {
      trees_.nodes.push_back({feature, {first, rest}, false, nan_first, member});
      test = {feature, {second, Index(std::ssize(trees_.nodes) - 1)}, true, false, member};
      rest = Index(std::ssize(trees_.nodes));
      trees_.nodes.push_back(test);
    }
    trees_.nodes[node] = test;
  }

  Expr Emit(Expr x, op::Tally tally) && {
    if (site_.ok()) site_.Fail(trees_.Check());
    if (!site_.ok()) return {site_.builder(), kNoValue};
    return site_.Emit(op::Forest{std::make_shared<const op::Trees>(std::move(trees_)), tally}, {x});
  }

 private:
  using Node = op::Trees::Node;

  // The check refuses -1.
  static int32_t Index(int64_t index) {
    return std::in_range<int32_t>(index) ? static_cast<int32_t>(index) : -1;
  }

  const Site& site_;
  op::Trees trees_;
};

// An attribute with an entry for each node or vote.
template <typename List>
List Column(const Site& site, std::string_view name, List list, size_t size) {
  if (list.size() != size)
    site.Fail(Invalid("the attribute '", name, "' has ", list.size(), " entries, not ", size));
  list.resize(size);
  return list;
}

Ints IntColumn(const Site& site, const std::string& name, size_t size) {
  return Column(site, name, site.IntList(name), size);
}

Ints NanColumn(const Site& site, size_t size) {
  const std::string name = "nodes_missing_value_tracks_true";
  return site.IntList(name).empty() ? Ints::Filled(size, 0) : IntColumn(site, name, size);
}

// The trees of a regressor or a classifier, whose votes are in attributes that start with `prefix`.
// With `merges`, all the votes are for one target.
Planter PlantListed(const Site& site, const std::string& prefix, int64_t targets, bool merges) {
  RealsOf(site, "nodes_hitrates");  // Only a hint for speed.
  const Ints tree_ids = site.IntList("nodes_treeids");
  const size_t count = tree_ids.size();
  const Ints node_ids = IntColumn(site, "nodes_nodeids", count);
  const Ints features = IntColumn(site, "nodes_featureids", count);
  const Ints children[] = {IntColumn(site, "nodes_truenodeids", count),
                           IntColumn(site, "nodes_falsenodeids", count)};
  const Ints nans = NanColumn(site, count);
  const Names modes = Column(site, "nodes_modes", site.StringList("nodes_modes"), count);
  const std::vector<double> values =
      Column(site, "nodes_values", RealsOf(site, "nodes_values"), count);
  Planter planter(site, std::ssize(tree_ids), targets);
  // Sorted by tree and node.
  std::vector<std::array<int64_t, 3>> places;
  std::set<int64_t> trees;
  for (int64_t i = 0; i < std::ssize(tree_ids); ++i) {
    places.push_back({tree_ids[i], node_ids[i], i});
    if (trees.insert(tree_ids[i]).second) planter.AddRoot(i);
  }
  std::ranges::sort(places);
  const auto find = [&](int64_t tree, int64_t node) -> int64_t {
    const auto place = std::ranges::lower_bound(places, std::array<int64_t, 3>{tree, node, 0});
    return place != places.end() && (*place)[0] == tree && (*place)[1] == node ? (*place)[2] : -1;
  };
  constexpr std::string_view kModes[] = {"BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE", "BRANCH_GT",
                                         "BRANCH_EQ",  "BRANCH_NEQ", "",           "LEAF"};
  for (int64_t i = 0; site.ok() && i < std::ssize(tree_ids); ++i) {
    const auto mode = static_cast<Branching>(std::ranges::find(kModes, modes[i]) - kModes);
    if (mode > Branching::kLeaf || modes[i].empty())
      site.Fail(Invalid("there is no mode '", modes[i], "'"));
    if (find(tree_ids[i], node_ids[i]) != i)
      site.Fail(Invalid("tree ", tree_ids[i], " has two nodes ", node_ids[i]));
    if (mode >= Branching::kLeaf) continue;
    planter.SetSplit(i, {mode,
                         features[i],
                         {&values[i], 1},
                         find(tree_ids[i], children[0][i]),
                         find(tree_ids[i], children[1][i]),
                         nans[i] != 0});
  }
  const std::vector<double> weights = RealsOf(site, prefix + "_weights");
  const Ints vote_trees = IntColumn(site, prefix + "_treeids", weights.size());
  const Ints vote_nodes = IntColumn(site, prefix + "_nodeids", weights.size());
  const Ints vote_targets = IntColumn(site, prefix + "_ids", weights.size());
  std::vector<std::pair<int64_t, size_t>> votes;  // By leaf.
  votes.reserve(weights.size());
  for (size_t i = 0; i < weights.size(); ++i)
    votes.emplace_back(find(vote_trees[i], vote_nodes[i]), i);
  std::ranges::sort(votes);
  // As in ONNX Runtime, a regressor of one target takes only a leaf's first vote. scikit-learn's
  // converter repeats it for each class.
  if (targets == 1 && !merges)
    votes.erase(std::ranges::unique(votes, {}, &std::pair<int64_t, size_t>::first).begin(),
                votes.end());
  for (const auto& [leaf, i] : votes) {
    if (leaf < 0) site.Fail(Invalid("tree ", vote_trees[i], " has no node ", vote_nodes[i]));
    // Old converters gave weights to branches too.
    if (site.ok() && modes[leaf] == "LEAF")
      planter.AddVote(leaf, merges ? 0 : vote_targets[i], weights[i]);
  }
  return planter;
}

// `function` counts average, sum, minimum and maximum.
Expr Aggregate(Planter planter, Expr x, int64_t function) {
  const auto trees = static_cast<double>(planter.tree_count());
  const Expr y = std::move(planter).Emit(x, function == 2   ? op::Tally::kMin
                                            : function == 3 ? op::Tally::kMax
                                                            : op::Tally::kSum);
  return function == 0 ? y / trees : y;
}

Expr PlusBase(const Site& site, Expr scores, const std::vector<double>& base) {
  return Cast(base.empty() ? scores : scores + TableOf(site, base, scores.type()),
              ElementType::kF32);
}

Expr ImportTreeRegressor(Site& site) {
  const int function = site.Choice("aggregate_function", {"AVERAGE", "SUM", "MIN", "MAX"}, 1);
  const Expr y = Aggregate(PlantListed(site, "target", site.Positive("n_targets"), false),
                           RowsIn(site, true), function);
  return Transformed(PlusBase(site, y, RealsOf(site, "base_values")), PostTransformOf(site));
}

Expr ImportTreeClassifier(Site& site) {
  const Classes classes(site, "classlabels_int64s");
  const PostTransform transform = PostTransformOf(site);
  const Ints voted = site.IntList("class_ids");
  std::vector<double> base = RealsOf(site, "base_values");
  // For two classes, converters give only the second's score, under either number.
  const bool one_score =
      classes.count() == 2 && !voted.empty() && std::ranges::count(voted, voted[0]) == voted.rank();
  if (one_score && base.size() == 2) {
    if (base[0] != base[1])
      return site.Fail(Unsupported("one score with two base values is not supported"));
    base.pop_back();
  }
  const Expr scores =
      PlusBase(site,
               Aggregate(PlantListed(site, "class", one_score ? 1 : classes.count(), one_score),
                         RowsIn(site, true), 1),
               base);
  const bool is_probability = transform != PostTransform::kLogistic &&
                              std::ranges::all_of(RealsOf(site, "class_weights"),
                                                  [](double weight) { return weight >= 0; });
  const Expr columns = one_score ? BothClasses(scores, is_probability) : scores;
  site.Set(1, Transformed(columns, transform));
  if (one_score && transform != PostTransform::kLogistic && transform != PostTransform::kNone)
    return site.Fail(Unsupported("this post_transform of one score is not supported"));
  return site.Set(0, classes.Best(columns));
}

Expr ImportTreeEnsemble(Site& site) {
  const auto reals = [&](std::string_view name) {
    std::vector<double> values;
    const Tensor tensor = site.Has(name) ? site.TensorAttribute(name).fact().value : Tensor();
    for (int64_t i = 0; tensor && i < Count(tensor.shape()); ++i)
      values.push_back(RealAt(tensor, i));
    return values;
  };
  reals("nodes_hitrates");
  const Ints features = site.IntList("nodes_featureids");
  const size_t count = features.size();
  const std::vector<double> splits = Column(site, "nodes_splits", reals("nodes_splits"), count);
  const std::vector<double> modes = Column(site, "nodes_modes", reals("nodes_modes"), count);
  const std::vector<double> members = reals("membership_values");
  const std::vector<double> weights = reals("leaf_weights");
  const Ints targets = IntColumn(site, "leaf_targetids", weights.size());
  const Ints children[] = {IntColumn(site, "nodes_truenodeids", count),
                           IntColumn(site, "nodes_falsenodeids", count)};
  const Ints are_leaves[] = {IntColumn(site, "nodes_trueleafs", count),
                             IntColumn(site, "nodes_falseleafs", count)};
  const Ints nans = NanColumn(site, count);
  // The leaves follow the branches.
  Planter planter(site, features.rank() + std::ssize(weights), site.Positive("n_targets"));
  const auto within = [](int64_t index, int64_t first, int64_t size) {
    return index >= 0 && index < size ? first + index : -1;
  };
  for (const int64_t root : site.IntList("tree_roots"))
    planter.AddRoot(within(root, 0, features.rank()));
  for (int64_t i = 0; site.ok() && i < std::ssize(weights); ++i)
    planter.AddVote(features.rank() + i, targets[i], weights[i]);
  auto next = members.begin();
  for (int64_t i = 0; site.ok() && i < features.rank(); ++i) {
    if (!(modes[i] >= 0 && modes[i] <= static_cast<int>(Branching::kMember)))
      return site.Fail(Invalid("there is no mode ", modes[i]));
    const auto child = [&](int side) {
      return are_leaves[side][i] != 0
                 ? within(children[side][i], features.rank(), std::ssize(weights))
                 : within(children[side][i], 0, features.rank());
    };
    Split split = {static_cast<Branching>(static_cast<int>(modes[i])),
                   features[i],
                   {&splits[i], 1},
                   child(0),
                   child(1),
                   nans[i] != 0};
    if (split.mode == Branching::kMember) {
      const auto end =
          std::find_if(next, members.end(), [](double value) { return std::isnan(value); });
      split.values = {next, end};
      next = end == members.end() ? end : end + 1;
    }
    planter.SetSplit(i, split);
  }
  const int64_t function = site.Int("aggregate_function", 1);
  const int64_t transform = site.Int("post_transform", 0);
  if (function < 0 || function > 3 || transform < 0 || transform > 4)
    return site.Fail(Invalid("there is no such aggregate_function or post_transform"));
  const Expr y = Aggregate(std::move(planter), RowsIn(site, true), function);
  return Cast(Transformed(y, static_cast<PostTransform>(transform)), site.In(0).type());
}

constexpr OpEntry kMlTreeOps[] = {
    {"TreeEnsemble", ImportTreeEnsemble},
    {"TreeEnsembleClassifier", ImportTreeClassifier},
    {"TreeEnsembleRegressor", ImportTreeRegressor},
};

}  // namespace

OpEntries MlTreeOps() { return kMlTreeOps; }

}  // namespace infer::onnx
