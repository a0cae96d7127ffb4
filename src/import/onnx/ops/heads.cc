#include "import/onnx/ops/heads.h"

#include "import/kit/idioms.h"
#include "ops/movement/reshape.h"

namespace infer::onnx {

using op::UnaryKind;

Expr SplitHeads(Expr x, int64_t heads) {
  const Expr size = DimOf(x, 2) / static_cast<double>(heads);
  return Emit(x.builder(), op::Reshape{.zero_keeps_dim = true},
              {x, JoinDims(x.builder(), {0, 0, heads, size})});
}

Expr MergeHeads(Expr x) {
  return Emit(x.builder(), op::Reshape{.zero_keeps_dim = true},
              {x, JoinDims(x.builder(), {0, 0, CountOf(x, 2)})});
}

Expr SwapTokensAndHeads(Expr x) { return Transpose(x, {0, 2, 1, 3}); }

Expr ScaleByHeadSize(const Site& site, Expr x, Expr query) {
  if (site.Float("scale", 0) != 0) return x * site.Float("scale");
  const Expr size = Cast(AsScalar(DimOf(query, -1)), ElementType::kF64);
  return x * Cast(Unary(UnaryKind::kReciprocal, Unary(UnaryKind::kSqrt, size)), x.type());
}

}  // namespace infer::onnx
