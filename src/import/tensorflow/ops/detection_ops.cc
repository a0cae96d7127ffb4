// The versions of NonMaxSuppression.

#include "base/elements.h"
#include "import/kit/known_ints.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/reduction/selection.h"

namespace infer::tf {
namespace {

struct Selected {
  Expr indices;  // Of the boxes that are kept, the best first.
  Expr scores;
  Expr count;
};

Selected SelectHard(Expr boxes, Expr scores, Expr most, Expr overlap, Expr least) {
  Builder& b = boxes.builder();
  const Exprs found =
      EmitAll(b, op::NonMaxSuppression{},
              {Unsqueeze(boxes, {0}), Unsqueeze(scores, {0, 1}), most, overlap, least}, 2);
  const Expr chosen = Pick(Slice(found[0], 0, IntsConstant(b, {0}), found[1]), 1, 2);
  return {chosen, Gather(scores, chosen), found[1]};
}

// `operands` are those of SuppressBoxes, but for one image and one class.
Selected SelectInTurn(const op::SuppressBoxes& suppress, Exprs operands) {
  Builder& b = operands[0].builder();
  const ElementType type = operands[1].type();
  for (const int i : {0, 1, 3, 4, 5}) operands[i] = AsF32(operands[i]);
  if (!suppress.given_overlaps) operands[0] = Unsqueeze(operands[0], {0, 2});
  operands[1] = Unsqueeze(operands[1], {0, 1});
  const Exprs found = EmitAll(b, suppress, operands, 2);
  const Expr count = SumOver(AsI64(Less(-1, found[0])), {0, 2});
  const auto first = [&](Expr all) {
    return Slice(Squeeze(all, {0, 1}), 0, IntsConstant(b, {0}), count);
  };
  return {first(found[0]), Cast(first(found[1]), type), count};
}

Exprs ImportNonMaxSuppression(const NodeCall& c) {
  const int version = c.op() == "NonMaxSuppression" ? 1 : c.op().back() - '0';
  const Expr most = IndexVector(c[2]);
  const Expr overlap = version > 1 ? c[3] : ScalarLike(c[0], c.Real("iou_threshold", 0.5F));
  const Expr least = version > 2 ? Cast(c[4], c[1].type()) : LowestLike(c[1]);
  const Tensor sigma = version == 5 ? c[5].fact().value : Tensor();
  const bool is_hard = version < 5 || (sigma.size() == 1 && RealAt(sigma, 0) == 0);
  const Selected selected = is_hard ? SelectHard(c[0], c[1], most, overlap, least)
                                    : SelectInTurn({}, {c[0], c[1], most, overlap, least, c[5]});
  Exprs results = {AsI32(selected.indices)};
  if (version == 5) results.push_back(selected.scores);
  if (c.Flag("pad_to_max_output_size")) {
    for (Expr& result : results)
      result = ReshapeKnowing(PadAxis(result, 0, 0, most - selected.count), most);
  }
  results.push_back(AsI32(Squeeze(selected.count, {0})));
  return results;
}

Expr ImportWithOverlaps(const NodeCall& c) {
  return AsI32(
      SelectInTurn({.given_overlaps = true}, {c[0], c[1], c[2], c[3], c[4], ScalarLike(c[3], 0)})
          .indices);
}

// Each class by itself, and then the best of them all. No size depends on the data.
Exprs ImportCombined(const NodeCall& c) {
  Builder& b = c.builder();
  const Expr boxes = c[0];
  const Exprs found =
      EmitAll(b, op::SuppressBoxes{},
              {boxes, Transpose(c[1], {0, 2, 1}), c[2], c[4], c[5], ScalarLike(c[4], 0)}, 2);
  const Expr classes = DimOf(c[1], 2);
  const Expr count =
      c.Flag("pad_per_class") ? Min(AsSize(c[3]), AsSize(c[2]) * classes) : AsSize(c[3]);

  // With spare places, in case there are fewer than are asked for.
  const auto lined_up = [&](Expr x) { return PadAxis(FlattenAt(x, 1), 1, 0, count); };
  const Expr positions = lined_up(found[0] + 1);
  const Expr ranked = Where(Less(0, positions), lined_up(found[1]), -kInfinity);
  const Exprs best = EmitAll(b, op::TopK{}, {ranked, count}, 2);
  const Expr position = Emit(b, op::GatherElements{1}, {positions, best[1]});
  const Expr valid = Less(0, position);
  const Expr label = Where(valid, best[1] / Max(DimOf(found[0], 2), 1), 0);

  const Expr sets = DimOf(boxes, 2);
  const Expr all_boxes =
      PadAxis(ReshapeDims(boxes, {DimOf(boxes, 0), CountOf(boxes, 1, 3), 4}), 1, 1, 0);
  const Expr rows = Where(valid, (position - 1) * sets + Mod(label, sets) + 1, 0);
  Expr chosen = Emit(b, op::GatherNd{1}, {all_boxes, Unsqueeze(rows, {2})});
  if (c.Flag("clip_boxes", true)) chosen = Max(Min(chosen, 1), 0);
  return {chosen, Where(valid, best[0], 0), AsF32(label), SumOver(AsI32(valid), {1})};
}

constexpr OpRule kDetectionRules[] = {
    {"CombinedNonMaxSuppression", ImportCombined},
    {"NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 "
     "NonMaxSuppressionV5",
     ImportNonMaxSuppression},
    {"NonMaxSuppressionWithOverlaps", ImportWithOverlaps},
};

}  // namespace

std::span<const OpRule> DetectionRules() { return kDetectionRules; }

}  // namespace infer::tf
