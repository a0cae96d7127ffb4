// Ops that combine the elements along axes.

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/product/algebra.h"
#include "ops/reduction/reduction.h"

namespace infer::onnx {
namespace {

using op::ReduceKind;

// Reduces x over the node's axes. They moved from an attribute to an input, in ReduceSum first.
Expr ReduceAs(const Site& site, ReduceKind kind, Expr x, bool keep_dims = false) {
  const Expr axes = site.IntsOrInput("axes", 1, site.Has("axes") ? kToTheEnd : 0);
  const bool empty_is_all = !site.Flag("noop_with_empty_axes");
  keep_dims |= site.Flag("keepdims", true);
  if (!axes && !empty_is_all) return x;
  return site.Emit(op::Reduce{kind, keep_dims, empty_is_all}, {x, axes});
}

template <ReduceKind kKind>
Expr ImportReduce(Site& site) {
  return ReduceAs(site, kKind, site.In(0));
}

Expr AsReal(Expr x) { return IsFloat(x.type()) ? Widen(x) : Cast(x, ElementType::kF64); }

Expr SumOfSquares(const Site& site, Expr x) { return ReduceAs(site, ReduceKind::kSum, x * x); }

Expr ImportReduceL1(Site& site) {
  return ReduceAs(site, ReduceKind::kSum, Unary(op::UnaryKind::kAbs, site.In(0)));
}

Expr ImportReduceL2(Site& site) {
  const Expr x = site.In(0);
  return Cast(Unary(op::UnaryKind::kSqrt, SumOfSquares(site, AsReal(x))), x.type());
}

Expr ImportReduceLogSum(Site& site) {
  const Expr x = site.In(0);
  return Cast(Unary(op::UnaryKind::kLog, ReduceAs(site, ReduceKind::kSum, AsReal(x))), x.type());
}

Expr ImportReduceLogSumExp(Site& site) {
  const Expr x = AsReal(site.In(0));
  const Expr largest = ReduceAs(site, ReduceKind::kMax, x, /*keep_dims=*/true);
  const Expr shift = Where(Less(Unary(op::UnaryKind::kAbs, largest), kInfinity), largest, 0);
  const Expr sum = ReduceAs(site, ReduceKind::kSum, Unary(op::UnaryKind::kExp, x - shift));
  return Cast(Unary(op::UnaryKind::kLog, sum) + ReduceAs(site, ReduceKind::kMax, shift),
              site.In(0).type());
}

template <bool kLargest>
Expr ImportArgReduce(Site& site) {
  return site.Emit(op::ArgReduce{site.Int("axis", 0), kLargest, site.Flag("keepdims", true),
                                 site.Flag("select_last_index")},
                   {site.In(0)});
}

Expr ImportCumSum(Site& site) {
  return site.Emit(op::CumSum{site.Flag("exclusive"), site.Flag("reverse")}, site.AllIn());
}

Expr ImportCumProd(Site& site) {
  return site.Emit(
      op::Accumulate{op::Accumulation::kProduct, site.Flag("exclusive"), site.Flag("reverse")},
      site.AllIn());
}

Expr ImportLogCumSumExp(Site& site) {
  return site.Emit(op::Accumulate{op::Accumulation::kLogSumExp},
                   {site.In(0), IntConstant(site.builder(), site.Int("axis", 0))});
}

constexpr OpEntry kReductionOps[] = {
    {"ArgMax", ImportArgReduce<true>},
    {"ArgMin", ImportArgReduce<false>},
    {"CumProd", ImportCumProd},
    {"CumSum", ImportCumSum},
    {"LogCumSumExp", ImportLogCumSumExp},
    {"ReduceL1", ImportReduceL1},
    {"ReduceL2", ImportReduceL2},
    {"ReduceLogSum", ImportReduceLogSum},
    {"ReduceLogSumExp", ImportReduceLogSumExp},
    {"ReduceMax", ImportReduce<ReduceKind::kMax>},
    {"ReduceMean", ImportReduce<ReduceKind::kMean>},
    {"ReduceMin", ImportReduce<ReduceKind::kMin>},
    {"ReduceProd", ImportReduce<ReduceKind::kProduct>},
    {"ReduceSum", ImportReduce<ReduceKind::kSum>},
    {"ReduceSumSquare",
     [](Site& site) { return Cast(SumOfSquares(site, Widen(site.In(0))), site.In(0).type()); }},
};

}  // namespace

OpEntries ReductionOps() { return kReductionOps; }

}  // namespace infer::onnx
