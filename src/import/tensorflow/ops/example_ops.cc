// Parsing tf.train.Example and SequenceExample.

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/known_ints.h"
#include "import/kit/strings.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/text/examples.h"

namespace infer::tf {
namespace {

using Keys = std::vector<std::string>;

// The features that a node asks for. Each list of types has an entry for each key of its kind.
struct Wanted {
  Keys sparse;
  Keys dense;
  Keys ragged;
  std::vector<ElementType> sparse_types;
  std::vector<ElementType> dense_types;
  std::vector<ElementType> ragged_types;
  std::vector<ElementType> split_types;
  std::vector<PartialShape> dense_shapes;
};

// One scalar gives results with no axis for the batch. Anything else must be a vector.
class ExampleParser {
 public:
  ExampleParser(const NodeCall& c, Wanted wanted, bool lists)
      : c_(c),
        wanted_(std::move(wanted)),
        is_single_(c[0].fact().ranked && c[0].fact().rank() == 0) {
    const Wanted& w = wanted_;
    const auto is_known = [](const PartialShape& shape) { return shape.has_value(); };
    if (w.sparse_types.size() != w.sparse.size() || w.dense_types.size() != w.dense.size() ||
        w.dense_shapes.size() != w.dense.size() || w.ragged_types.size() != w.ragged.size() ||
        w.split_types.size() != w.ragged.size() || !std::ranges::all_of(w.dense_shapes, is_known))
      c.Fail(Invalid("its keys, types and shapes do not agree"));
    const Expr examples = is_single_ ? Unsqueeze(c[0], {0}) : Reshape(c[0], DimOf(c[0], 0));
    for (const Keys* keys : {&w.sparse, &w.dense, &w.ragged})
      keys_.insert(keys_.end(), keys->begin(), keys->end());
    std::ranges::sort(keys_);
    keys_.erase(std::ranges::unique(keys_).begin(), keys_.end());
    if (!keys_.empty())
      found_ = EmitAll(c.builder(), op::FindFeatures{keys_, lists}, {examples},
                       keys_.size() * (lists ? 2 : 1));
  }

  // In the order of ParseExampleV2's results. The defaults are the node's operands from there on.
  Exprs Features(int first_default) {
    if (!c_.builder().ok()) return {};
    for (size_t i = 0; i < wanted_.sparse.size(); ++i) {
      const Ragged values = ValuesOf(FeaturesOf(wanted_.sparse[i]), wanted_.sparse_types[i]);
      AddSparse(values.Coordinates(), values.values, values.DenseShape());
    }
    for (size_t i = 0; i < wanted_.dense.size(); ++i)
      groups_[3].push_back(WithoutBatch(Dense(i, c_[first_default + static_cast<int>(i)])));
    for (size_t i = 0; i < wanted_.ragged.size(); ++i) {
      const Ragged values = ValuesOf(FeaturesOf(wanted_.ragged[i]), wanted_.ragged_types[i]);
      groups_[4].push_back(values.values);
      groups_[5].push_back(Cast(values.rows.starts, wanted_.split_types[i]));
    }
    return Results();
  }

  // In the order of the second half of ParseSequenceExampleV2's.
  Exprs Lists(Expr may_be_missing) {
    Builder& b = c_.builder();
    if (!b.ok()) return {};
    for (size_t i = 0; i < wanted_.sparse.size(); ++i) {
      const Ragged steps = StepsOf(wanted_.sparse[i]);
      const Ragged values = ValuesOf(steps.values, wanted_.sparse_types[i]);
      const Expr ids = values.rows.Ids();
      AddSparse(
          Concat({Gather(steps.Coordinates(), ids), Unsqueeze(values.rows.Places(ids), {1})}, 1),
          values.values, Concat({steps.DenseShape(), values.rows.longest()}, 0));
    }
    for (size_t i = 0; i < wanted_.dense.size(); ++i) {
      const std::string& key = wanted_.dense[i];
      const Shape& shape = *wanted_.dense_shapes[i];
      const Ragged steps = StepsOf(key);
      const Expr zero = ScalarConstant(b, wanted_.dense_types[i], 0);
      const Expr rows = Emit(b, op::DenseFeature{key, CountIn(shape)},
                             {steps.values, Expand(zero, IntsConstant(b, {0}))});
      const Expr width = steps.rows.longest();
      const Expr dense = ReshapeDims(Ragged{rows, steps.rows}.Padded(width, zero),
                                     {DimOf(steps.rows.counts, 0), width, IntsConstant(b, shape)});
      const Expr is_there = Either(found_[keys_.size() + PlaceOf(key)],
                                   Pick(may_be_missing, 0, static_cast<int64_t>(i)));
      groups_[3].push_back(
          WithoutBatch(Require(is_there, dense, Cat("the feature list '", key, "' is missing"))));
      groups_[4].push_back(WithoutBatch(steps.rows.counts));
    }
    for (size_t i = 0; i < wanted_.ragged.size(); ++i) {
      const Ragged steps = StepsOf(wanted_.ragged[i]);
      const Ragged values = ValuesOf(steps.values, wanted_.ragged_types[i]);
      groups_[5].push_back(values.values);
      groups_[6].push_back(Cast(steps.rows.starts, wanted_.split_types[i]));
      groups_[7].push_back(Cast(values.rows.starts, wanted_.split_types[i]));
    }
    return Results();
  }

 private:
  size_t PlaceOf(const std::string& key) const {
    return std::ranges::lower_bound(keys_, key) - keys_.begin();
  }
  Expr FeaturesOf(const std::string& key) const { return found_[PlaceOf(key)]; }
  Ragged StepsOf(const std::string& key) const {
    return PartsOf(FeaturesOf(key), op::text::FeatureSteps());
  }
  static Ragged ValuesOf(Expr features, ElementType type) {
    return PartsOf(features, op::text::FeatureValues{type});
  }
  Expr WithoutBatch(Expr x) const { return is_single_ ? Squeeze(x, {0}) : x; }

  int64_t CountIn(const Shape& shape) const {
    const absl::StatusOr<int64_t> count = CheckedCount(shape);
    c_.Fail(count.status());
    return count.value_or(1);
  }

  void AddSparse(Expr coordinates, Expr values, Expr shape) {
    groups_[0].push_back(is_single_ ? Slice(coordinates, 1, 1, kToTheEnd) : coordinates);
    groups_[1].push_back(values);
    groups_[2].push_back(is_single_ ? Slice(shape, 0, 1, kToTheEnd) : shape);
  }

  // With an open first dimension, the default is one value that pads the shorter examples.
  Expr Dense(size_t index, Expr usual) const {
    Builder& b = c_.builder();
    const std::string& key = wanted_.dense[index];
    const Shape& shape = *wanted_.dense_shapes[index];
    const Expr features = FeaturesOf(key);
    if (usual.type() != wanted_.dense_types[index])
      return c_.Fail(Invalid("the default of '", key, "' has another type"));
    if (shape.empty() || shape[0] != kUnknownDim)
      return ReshapeDims(Emit(b, op::DenseFeature{key, CountIn(shape)}, {features, usual}),
                         {DimOf(features, 0), IntsConstant(b, shape)});
    const Shape block = std::span(shape).subspan(1);
    const Expr stride = IntsConstant(b, {std::max<int64_t>(CountIn(block), 1)});
    const Ragged values = ValuesOf(features, usual.type());
    Expr padded = values.Padded(values.rows.longest(), AsScalar(usual));
    if (CountIn(block) > 1)
      padded = Require(Equal(Mod(values.rows.counts, stride), 0), padded,
                       Cat("feature '", key, "' does not fill blocks of ", block));
    return ReshapeDims(
        padded, {DimOf(features, 0), values.rows.longest() / stride, IntsConstant(b, block)});
  }

  Exprs Results() const {
    Exprs results;
    for (const Exprs& group : groups_) results.insert(results.end(), group.begin(), group.end());
    return results;
  }

  const NodeCall& c_;
  Wanted wanted_;
  bool is_single_;
  Keys keys_;
  Exprs found_;
  Exprs groups_[8];  // One for each list among the node's results.
};

// The attributes that say the same as the number of keys.
void SkipCounts(const NodeCall& c) {
  for (const auto& [name, attr] : c.node().def->attrs) {
    if (name.starts_with('N') || name == "num_sparse") c.Int(name);
  }
}

Exprs ImportParseExample(const NodeCall& c) {
  SkipCounts(c);
  Wanted wanted = {.sparse_types = c.Types("sparse_types"),
                   .dense_types = c.Types("Tdense"),
                   .ragged_types = c.Types("ragged_value_types"),
                   .split_types = c.Types("ragged_split_types"),
                   .dense_shapes = c.ListOf("dense_shapes", AttrKind::kShape).shapes};
  int next = 1;
  if (c.op() == "ParseSingleExample") {
    wanted.sparse = c.ListOf("sparse_keys", AttrKind::kText).texts;
    wanted.dense = c.ListOf("dense_keys", AttrKind::kText).texts;
  } else if (c.Skip(next++); c.op() == "ParseExample") {  // That operand has names for messages.
    for (size_t i = 0; i < wanted.sparse_types.size(); ++i)
      wanted.sparse.push_back(c.ConstantString(next++, "a key"));
    for (size_t i = 0; i < wanted.dense_types.size(); ++i)
      wanted.dense.push_back(c.ConstantString(next++, "a key"));
  } else {
    for (Keys* keys : {&wanted.sparse, &wanted.dense, &wanted.ragged})
      *keys = c.ConstantStrings(next++, "the keys");
  }
  return ExampleParser(c, std::move(wanted), false).Features(next);
}

// The three versions have their keys in attributes, in an operand each, or in an operand for each
// kind.
Exprs ImportParseSequenceExample(const NodeCall& c) {
  SkipCounts(c);
  const bool is_latest = c.OpHas("V2");
  const bool is_single = c.OpHas("Single");
  c.Skip(is_single ? c.size() - 1 : 1);  // Names for messages.
  int next = 2;
  const auto keys = [&](const std::string& name, size_t count) {
    if (is_latest) return c.ConstantStrings(next++, "the keys");
    Keys found = c.ListOf(name, AttrKind::kText).texts;
    while (is_single && found.size() < count) found.push_back(c.ConstantString(next++, "a key"));
    return found;
  };
  const auto wanted = [&](const std::string& part, std::string_view dense_types) {
    Wanted w = {.sparse_types = c.Types(part + "_sparse_types"),
                .dense_types = c.Types(dense_types),
                .ragged_types = c.Types(part + "_ragged_value_types"),
                .split_types = c.Types(part + "_ragged_split_types"),
                .dense_shapes = c.ListOf(part + "_dense_shapes", AttrKind::kShape).shapes};
    w.sparse = keys(part + "_sparse_keys", w.sparse_types.size());
    w.dense = keys(part + "_dense_keys", w.dense_types.size());
    if (is_latest) w.ragged = keys("", 0);
    return w;
  };
  const Wanted context = wanted("context", "Tcontext_dense");
  const Wanted lists = wanted("feature_list", "feature_list_dense_types");

  Expr may_be_missing;
  if (is_latest) {
    may_be_missing = c[next++];
  } else {
    const Keys optional = is_single ? c.ConstantStrings(1, "the keys")
                                    : keys("feature_list_dense_missing_assumed_empty", 0);
    Ints flags;
    for (const std::string& key : lists.dense) flags.push_back(std::ranges::count(optional, key));
    may_be_missing = Cast(IntsConstant(c.builder(), flags), ElementType::kBool);
  }
  Exprs results = ExampleParser(c, context, false).Features(next);
  for (const Expr list : ExampleParser(c, lists, true).Lists(may_be_missing))
    results.push_back(list);
  return results;
}

constexpr OpRule kExampleRules[] = {
    {"ParseExample ParseExampleV2 ParseSingleExample", ImportParseExample},
    {"ParseSequenceExample ParseSequenceExampleV2 ParseSingleSequenceExample",
     ImportParseSequenceExample},
};

}  // namespace

std::span<const OpRule> ExampleRules() { return kExampleRules; }

}  // namespace infer::tf
