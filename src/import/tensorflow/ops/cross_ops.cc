// Crosses of features: in each row, every choice of one value from each column.

#include <string>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/strings.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"

namespace infer::tf {
namespace {

// The operands are lists: ragged values and starts, the three parts of sparse tensors, and dense
// ones. `order` has R, S or D for each column.
std::vector<Ragged> ColumnsToCross(const NodeCall& c, std::string_view order, int ragged,
                                   int sparse) {
  int next_ragged = 0;
  int next_sparse = 2 * ragged;
  int next_dense = 2 * ragged + 3 * sparse;
  std::vector<Ragged> columns;
  for (const char kind : order) {
    if (kind == 'R' && next_ragged < ragged) {
      const int i = next_ragged++;
      columns.push_back({c[i], Rows::OfStarts(c[ragged + i])});
    } else if (kind == 'S' && next_sparse < 2 * ragged + sparse) {
      const int i = next_sparse++;
      columns.push_back(
          {c[sparse + i], Rows::OfIds(Pick(c[i], 1, 0), Slice(c[2 * sparse + i], 0, 0, 1))});
    } else {
      const Expr x = kind == 'D'
                         ? c[next_dense++]
                         : c.Fail(Invalid("the order '", order, "' does not fit its inputs"));
      columns.push_back(
          {ReshapeTo(x, {CountOf(x)}), Rows::OfCounts(Expand(DimOf(x, 1), DimOf(x, 0)))});
    }
    if (!c.builder().ok()) break;
  }
  if (columns.empty()) c.Fail(Invalid("it has nothing to cross"));
  return columns;
}

// The last column changes fastest.
Ragged Crossed(const NodeCall& c, const std::vector<Ragged>& columns) {
  Builder& b = c.builder();
  Expr counts = columns[0].rows.counts * 0 + 1;
  for (const Ragged& column : columns) counts = counts * column.rows.counts;
  const Rows rows = Rows::OfCounts(counts);
  const Expr ids = rows.Ids();
  Expr rest = rows.Places(ids);
  const bool hashed = c.Flag("hashed_output");
  Exprs parts(columns.size());
  for (size_t i = columns.size(); i-- > 0;) {
    Expr values = columns[i].values;
    if (hashed) {
      values = FingerprintsOf(values);
    } else if (!IsString(values.type())) {
      values = AsDecimal(values);
    }
    const Expr choices = Gather(columns[i].rows.counts, ids);
    parts[i] = Gather(values, Gather(columns[i].rows.starts, ids) + Mod(rest, choices));
    rest = rest / choices;
  }

  // These follow from `hashed_output`.
  for (const std::string_view name : {"out_type", "out_values_type", "internal_type"})
    c.One(name, AttrKind::kType);
  const int64_t buckets = c.Int("num_buckets", 0);
  const int64_t key = c.Int("hash_key", 0);
  if (!hashed) {
    const std::string separator =
        c.OpHas("V2") ? c.ConstantString(c.size() - 1, "the separator") : "_X_";
    return {MapStrings(op::text::Join{separator}, parts), rows};
  }
  return {CrossToBuckets(b, parts, key, buckets > 0 ? buckets : kToTheEnd), rows};
}

Exprs ImportSparseCross(const NodeCall& c) {
  c.Int("N", 0);
  const size_t sparse = c.Types("sparse_types").size();
  const std::string order =
      std::string(sparse, 'S') + std::string(c.Types("dense_types").size(), 'D');
  const std::vector<Ragged> columns = ColumnsToCross(c, order, 0, static_cast<int>(sparse));
  if (!c.builder().ok()) return {};
  const Ragged crosses = Crossed(c, columns);
  return {crosses.Coordinates(), crosses.values, crosses.DenseShape()};
}

Exprs ImportRaggedCross(const NodeCall& c) {
  c.Int("Nsparse", 0);
  for (const std::string_view name : {"ragged_splits_types", "dense_types"}) c.Types(name);
  const auto count = [&](std::string_view name) { return static_cast<int>(c.Types(name).size()); };
  const std::vector<Ragged> columns = ColumnsToCross(
      c, c.Text("input_order"), count("ragged_values_types"), count("sparse_values_types"));
  if (!c.builder().ok()) return {};
  const Ragged crosses = Crossed(c, columns);
  return {crosses.values, Cast(crosses.rows.starts, c.Type("out_row_splits_type"))};
}

constexpr OpRule kCrossRules[] = {
    {"RaggedCross", ImportRaggedCross},
    {"SparseCross SparseCrossV2", ImportSparseCross},
};

}  // namespace

std::span<const OpRule> CrossRules() { return kCrossRules; }

}  // namespace infer::tf
