#include "import/kit/subscript.h"

#include <algorithm>
#include <limits>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "ops/movement/movement.h"

namespace infer {
namespace {

constexpr int64_t kFirst = std::numeric_limits<int64_t>::min();

// Going backwards from before the first element, Python takes nothing, but Slice starts at the
// first. Ending there too leaves it nothing.
Expr BackwardEnd(Expr begin, Expr end, Expr dim) {
  const Tensor known = begin.fact().value;
  if (known && known.size() == 1 && IntegerAt(known, 0) >= -1) return end;
  return Where(LessOrEqual(dim * -1, begin), end, 0);
}

}  // namespace

Expr Subscripted(Expr x, const std::vector<Subscript>& subscripts) {
  using Kind = Subscript::Kind;
  Builder& b = x.builder();
  if (std::ranges::count(subscripts, Kind::kEllipsis, &Subscript::kind) > 1) {
    return Refuse(b, Invalid("a subscript has two ellipses"));
  }
  Exprs begins;
  Exprs ends;
  Ints axes;
  Ints steps;
  Ints dropped;
  Ints added;
  // After an ellipsis both count from the end, so the rank need not be known.
  int64_t in = 0;
  int64_t out = 0;
  for (size_t i = 0; i < subscripts.size(); ++i) {
    const auto& [kind, begin, end, step] = subscripts[i];
    if (kind == Kind::kEllipsis) {
      in = out = 0;
      for (size_t j = i + 1; j < subscripts.size(); ++j) {
        in -= subscripts[j].kind != Kind::kNewAxis ? 1 : 0;
        out -= subscripts[j].kind != Kind::kIndex ? 1 : 0;
      }
    } else if (kind == Kind::kNewAxis) {
      added.push_back(out++);
    } else if (kind == Kind::kIndex) {
      const Expr is_last = Binary(op::BinaryKind::kEqual, begin, IntConstant(b, -1));
      begins.push_back(begin);
      ends.push_back(Select(is_last, IntConstant(b, kToTheEnd), begin + 1));
      steps.push_back(1);
      axes.push_back(in);
      dropped.push_back(in++);
    } else {
      if (begin || end || step != 1) {
        begins.push_back(begin ? begin : IntsConstant(b, {step > 0 ? 0 : -1}));
        ends.push_back(end ? end : IntsConstant(b, {step > 0 ? kToTheEnd : kFirst}));
        if (begin && step < 0) ends.back() = BackwardEnd(begin, ends.back(), DimOf(x, in));
        steps.push_back(step);
        axes.push_back(in);
      }
      ++in;
      ++out;
    }
  }
  if (!axes.empty()) {
    x = Emit(
        b, op::Slice{},
        {x, Concat(begins, 0), Concat(ends, 0), IntsConstant(b, axes), IntsConstant(b, steps)});
  }
  return Unsqueeze(Squeeze(x, dropped), added);
}

}  // namespace infer
