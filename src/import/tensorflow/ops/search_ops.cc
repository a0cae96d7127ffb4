// The ops that sort, search or choose elements by their values.

#include <algorithm>
#include <bit>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/known_ints.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/reduction/selection.h"

namespace infer::tf {
namespace {

Exprs ImportTopK(const NodeCall& c) {
  const Expr k = c.op() == "TopKV2" ? IndexVector(c[1]) : IntsConstant(c.builder(), {c.Int("k")});
  const Exprs found = EmitAll(c.builder(), op::TopK{}, {c[0], k}, 2);
  return {found[0], Cast(found[1], c.Type("index_type", kDtInt32))};
}

Expr ImportNthElement(const NodeCall& c) {
  const op::TopK first = {.largest = c.Flag("reverse")};
  return Pick(EmitAll(c.builder(), first, {c[0], AsSize(c[1]) + 1}, 2)[0], -1, -1);
}

// Ties are all in. A row with a score that is not finite, or a target out of range, is not.
Expr ImportInTopK(const NodeCall& c) {
  Builder& b = c.builder();
  const Expr scores = c[0];
  const Expr k = c.op() == "InTopKV2" ? AsI64(c[2]) : IntConstant(b, c.Int("k"));
  const Expr targets = Unsqueeze(AsI64(c[1]), {1});
  const Expr valid = IsBelow(targets, DimOf(scores, 1));
  const Expr own = Emit(b, op::GatherElements{1}, {scores, Where(valid, targets, 0)});
  const Expr better = Reduce(op::ReduceKind::kSum, AsI64(Less(own, scores)), {1}, true);
  const Expr finite =
      ReduceBools(false, Less(AbsOf(scores), kInfinity), IntsConstant(b, {1}), true);
  return Squeeze(And(And(valid, finite), Less(better, k)), {1});
}

// How many elements of each row of `sorted` come before each value, by a binary search.
Expr PlacesAmong(Expr sorted, Expr values, bool after_equals) {
  const int64_t known = sorted.fact().dim(1);
  const Expr length = DimOf(sorted, 1);
  // The spare element in front lets a count serve as an index.
  const Expr padded = PadAxis(sorted, 1, 1, 0);
  Expr count = Filled(length, 0, ShapeOf(values));
  const int bits =
      known == kUnknownDim ? 31 : static_cast<int>(std::bit_width(static_cast<uint64_t>(known)));
  for (int bit = bits - 1; bit >= 0; --bit) {
    const Expr further = Min(count + static_cast<double>(int64_t{1} << bit), length);
    const Expr last = Emit(values.builder(), op::GatherElements{1}, {padded, further});
    count = Select(after_equals ? Not(Less(values, last)) : Less(last, values), further, count);
  }
  return ReshapeKnowing(count, ShapeOf(values));
}

Expr ImportBound(const NodeCall& c) {
  return Cast(PlacesAmong(c[0], c[1], c.op() == "UpperBound"), c.Type("out_type", kDtInt32));
}

Expr ImportBucketize(const NodeCall& c) {
  Builder& b = c.builder();
  const std::vector<float>& edges = c.ListOf("boundaries", AttrKind::kReal).reals;
  const Expr x = c[0].type() == ElementType::kF64 ? c[0] : AsF32(c[0]);
  const Expr sorted(b, b.Constant(Tensor::Copy(edges, {1, edges.size()})));
  const Expr places = PlacesAmong(Cast(sorted, x.type()), ReshapeTo(x, {1, CountOf(x)}), true);
  return AsI32(ReshapeKnowing(places, ShapeOf(x)));
}

Expr TruePlaces(Expr flags) { return Squeeze(FindNonZero(flags), {1}); }

// In the order in which they first occur.
Exprs ImportUnique(const NodeCall& c) {
  Builder& b = c.builder();
  const Expr x = c[0];
  if (c.op().ends_with("V2") && c[1].fact().dim(0) != 0 && RankOf(x) != 1) {
    return {c.Fail(Unsupported("unique slices along an axis of ", x.fact().shape))};
  }
  c.Skip(1);
  const Expr length = DimOf(x, 0);
  const Exprs sorted = EmitAll(b, op::TopK{.largest = false}, {x, length}, 2);
  const Expr places = Iota(length);
  const Expr starts_run =
      Either(Equal(places, 0), Not(Equal(sorted[0], Gather(sorted[0], places - 1))));
  const auto rank_among = [&](Expr flags) {
    return Emit(b, op::CumSum{}, {AsI64(flags), IntConstant(b, 0)}) - 1;
  };
  // Equals stay in order, so a run starts with the first of them.
  const Expr runs = rank_among(starts_run);
  const Expr first_of_run =
      ScatterRows(op::ScatterMode::kMin, places * 0 + length, runs, sorted[1]);
  const Expr firsts =
      ScatterRows(op::ScatterMode::kAssign, places, sorted[1], Gather(first_of_run, runs));
  const Expr is_first = Equal(firsts, places);
  const Expr chosen = TruePlaces(is_first);
  const Expr counts = ScatterRows(op::ScatterMode::kAdd, places * 0, firsts, places * 0 + 1);
  const ElementType type = c.Type("out_idx", kDtInt32);
  return {Gather(x, chosen), Cast(Gather(rank_among(is_first), firsts), type),
          Cast(Gather(counts, chosen), type)};
}

Exprs ImportListDiff(const NodeCall& c) {
  const Expr x = Unsqueeze(c[0], {0});
  const Expr others = Unsqueeze(
      EmitAll(c.builder(), op::TopK{.largest = false}, {c[1], DimOf(c[1], 0)}, 2)[0], {0});
  const Expr places = PlacesAmong(others, x, false);
  const Expr nearest = Emit(c.builder(), op::GatherElements{1}, {PadAxis(others, 1, 0, 1), places});
  const Expr kept =
      TruePlaces(Squeeze(Not(And(Less(places, DimOf(others, 1)), Equal(nearest, x))), {0}));
  return {Gather(c[0], kept), Cast(kept, c.Type("out_idx", kDtInt32))};
}

Exprs ImportNonMaxSuppression(const NodeCall& c) {
  Builder& b = c.builder();
  const int version = c.op() == "NonMaxSuppression" ? 1 : c.op().back() - '0';
  if (version == 5) {
    const Tensor sigma = c[5].fact().value;
    if (!sigma || sigma.size() != 1 || RealAt(sigma, 0) != 0) b.Fail(Unsupported("soft NMS"));
  }
  const Expr most = IndexVector(c[2]);
  const Expr overlap = version > 1 ? c[3] : ScalarLike(c[0], c.Real("iou_threshold", 0.5F));
  const Expr least = version > 2 ? Cast(c[4], c[1].type()) : LowestLike(c[1]);
  const Exprs found =
      EmitAll(b, op::NonMaxSuppression{},
              {Unsqueeze(c[0], {0}), Unsqueeze(c[1], {0, 1}), most, overlap, least}, 2);
  const Expr chosen = Pick(Slice(found[0], 0, IntsConstant(b, {0}), found[1]), 1, 2);
  Exprs results = {AsI32(chosen)};
  if (version == 5) results.push_back(Gather(c[1], chosen));
  if (c.Flag("pad_to_max_output_size")) {
    for (Expr& result : results) result = PadAxis(result, 0, 0, most - found[1]);
  }
  results.push_back(AsI32(Squeeze(found[1], {0})));
  return results;
}

constexpr OpRule kSearchRules[] = {
    {"Bucketize", ImportBucketize},
    {"InTopK InTopKV2", ImportInTopK},
    {"ListDiff", ImportListDiff},
    {"LowerBound UpperBound", ImportBound},
    {"NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 "
     "NonMaxSuppressionV5",
     ImportNonMaxSuppression},
    {"NthElement", ImportNthElement},
    {"TopK TopKV2", ImportTopK},
    {"Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2", ImportUnique},
    {"Where", [](const NodeCall& c) { return FindNonZero(c[0]); }},
};

}  // namespace

std::span<const OpRule> SearchRules() { return kSearchRules; }

}  // namespace infer::tf
