#include "import/keras/ops/encodings.h"

#include <algorithm>
#include <bit>

#include "base/permutation.h"
#include "import/kit/idioms.h"
#include "ops/movement/indexing.h"

namespace infer::keras {

Expr OneHot(Expr indices, Expr depth, int64_t axis) {
  const Expr raised = Unsqueeze(Cast(indices, ElementType::kI64), {axis});
  return Equal(raised, AlongAxis(Iota(depth), raised, axis));
}

Expr CategoryTotals(Expr indices, Expr weights, Expr depth) {
  Builder& b = indices.builder();
  const Expr ids = Cast(indices, ElementType::kI64);
  // One more place takes those that are out of range.
  const Expr zeros = Fill(ScalarLike(weights, 0), {DimsOf(ids, 0, -1), depth + 1});
  const Expr totals = Emit(b, op::ScatterElements{-1, op::ScatterMode::kAdd},
                           {zeros, Max(Min(ids, depth), -1), Expand(weights, ShapeOf(ids))});
  return Slice(totals, -1, 0, -1);
}

Expr PlacesIn(const Ints& tokens, Expr x) {
  Builder& b = x.builder();
  if (tokens.empty()) return FilledLike(x, ElementType::kI64, -1);
  Ints order = IdentityPermutation(tokens.rank());
  std::ranges::sort(order, {}, [&](int64_t place) { return tokens[place]; });
  const Expr sorted = IntsConstant(b, Permuted(tokens, order));
  // A binary search for the last token that is not above x.
  Expr found = IntConstant(b, 0);
  for (size_t step = std::bit_floor(tokens.size()); step > 0; step /= 2) {
    const Expr next = Min(found + static_cast<double>(step), tokens.rank() - 1);
    found = Select(LessOrEqual(Gather(sorted, next), x), next, found);
  }
  return Where(Equal(Gather(sorted, found), x), Gather(IntsConstant(b, order), found), -1);
}

Expr Bucketized(Expr x, Expr boundaries) {
  const Expr passed = Not(Less(Unsqueeze(x, {-1}), boundaries));
  return Cast(Reduce(op::ReduceKind::kSum, Cast(passed, ElementType::kI32), {-1}, false),
              ElementType::kI64);
}

}  // namespace infer::keras
