#include "import/keras/ops/categories.h"

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/encodings.h"
#include "import/kit/name_list.h"

namespace infer::keras {

Expr EncodedCategories(const LayerCall& c, std::string_view mode, Expr ids, Expr depth,
                       ElementType type, Expr weights) {
  if (c.Flag("sparse")) return c.Refuse(Unsupported("a sparse result"));
  if (RankOf(ids) == 0) ids = Unsqueeze(ids, {0});
  const int rank = RankOf(ids);
  if (mode == "one_hot") {
    const bool column = ids.fact().dim(-1) == 1 && (rank > 1 || !c.translation().keras3);
    return Cast(OneHot(column ? Squeeze(ids, {-1}) : ids, depth, -1), type);
  }
  if (!IsOneOf(mode, "binary count multi_hot")) {
    return c.Refuse(Unsupported("the output_mode '", mode, "'"));
  }
  weights =
      Expand(weights ? Cast(weights, type) : ScalarConstant(c.builder(), type, 1), ShapeOf(ids));
  if (rank > 2) {
    // Keras 3 counts along the axis after the batch.
    ids = ChannelsLast(ids, rank);
    weights = ChannelsLast(weights, rank);
  }
  const Expr totals = CategoryTotals(ids, weights, depth);
  return mode == "count" ? totals : Min(totals, 1);
}

Expr EncodedCategories(const LayerCall& c, Expr ids, Expr depth, Expr weights) {
  const ElementType declared = c.DeclaredType(ElementType::kF32);
  return EncodedCategories(c, c.Text("output_mode"), ids, depth,
                           IsFloat(declared) ? c.real_type() : declared, weights);
}

Value InVariableType(const LayerCall& c, Expr encoded) {
  const Json& policy = c.Option("dtype");
  const bool mixed = policy["config"]["name"].Or(policy).text().starts_with("mixed_");
  return {encoded, {}, c.translation().keras3 && mixed ? encoded : Expr()};
}

}  // namespace infer::keras
