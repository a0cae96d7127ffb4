// The ops that sort, search or choose elements by their values.

#include <algorithm>
#include <bit>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/known_ints.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/elementwise/bit_cast.h"
#include "ops/reduction/selection.h"
#include "ops/text/lookup.h"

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

// For each element of a vector, the position of the first that equals it. A NaN equals none.
Expr FirstsOf(Expr x) {
  Builder& b = x.builder();
  if (!IsFloat(x.type())) return Emit(b, op::FirstEqual{}, {IsString(x.type()) ? x : AsI64(x)});
  const Expr bits = Emit(b, op::BitCast{ElementType::kI64}, {Where(Not(Equal(x, 0)), AsF64(x), 0)});
  return Select(Equal(x, x), Emit(b, op::FirstEqual{}, {bits}), Iota(DimOf(x, 0)));
}

// In the order in which they first occur.
Exprs ImportUnique(const NodeCall& c) {
  Builder& b = c.builder();
  const Expr x = c[0];
  if (c.op().ends_with("V2") && c[1].fact().dim(0) != 0 && RankOf(x) != 1) {
    return {c.Fail(Unsupported("unique slices along an axis of ", x.fact().shape))};
  }
  c.Skip(1);
  const Expr places = Iota(DimOf(x, 0));
  const auto rank_among = [&](Expr flags) {
    return Emit(b, op::CumSum{}, {AsI64(flags), IntConstant(b, 0)}) - 1;
  };
  const Expr firsts = FirstsOf(x);
  const Expr is_first = Equal(firsts, places);
  const Expr chosen = TruePlaces(is_first);
  const Expr counts = ScatterRows(op::ScatterMode::kAdd, places * 0, firsts, places * 0 + 1);
  const ElementType type = c.Type("out_idx", kDtInt32);
  return {Gather(x, chosen), Cast(Gather(rank_among(is_first), firsts), type),
          Cast(Gather(counts, chosen), type)};
}

Exprs ImportListDiff(const NodeCall& c) {
  const Expr others = DimOf(c[1], 0);
  const Expr firsts = FirstsOf(Concat({c[1], c[0]}, 0));
  const Expr kept = TruePlaces(Not(Less(Slice(firsts, 0, others, DimOf(firsts, 0)), others)));
  return {Gather(c[0], kept), Cast(kept, c.Type("out_idx", kDtInt32))};
}

constexpr OpRule kSearchRules[] = {
    {"Bucketize", ImportBucketize},
    {"InTopK InTopKV2", ImportInTopK},
    {"ListDiff", ImportListDiff},
    {"LowerBound UpperBound", ImportBound},

    {"NthElement", ImportNthElement},
    {"TopK TopKV2", ImportTopK},
    {"Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2", ImportUnique},
    {"Where", [](const NodeCall& c) { return FindNonZero(c[0]); }},
};

}  // namespace

std::span<const OpRule> SearchRules() { return kSearchRules; }

}  // namespace infer::tf
