// Matrix products.

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/einsum.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/checks.h"
#include "ops/movement/indexing.h"
#include "ops/movement/movement.h"
#include "ops/product/algebra.h"
#include "ops/product/block_codes.h"
#include "ops/product/matmul.h"

namespace infer::onnx {
namespace {

Expr ImportGemm(Site& site) {
  const Expr a = site.In(0);
  const Expr b = site.In(1);
  const float alpha = site.Float("alpha", 1);
  const float beta = site.Float("beta", 1);
  const op::MatMul product = {site.Flag("transA"), site.Flag("transB")};
  const Expr addend = site.Optional(2);
  const Expr c = beta == 0 ? Expr() : addend;
  site.Fail(op::CheckRank(b.fact(), 2, "the right side"));

  const int64_t columns = b.fact().dim(product.transpose_b ? 0 : 1);
  const bool is_bias = c.fact().rank() == 1 && columns != kUnknownDim && c.fact().dim(0) == columns;
  if (alpha == 1 && beta == 1 && is_bias) return site.Emit(product, {a, b, c});
  // An integer product is scaled exactly, and truncated once.
  const bool scales = alpha != 1 || beta != 1;
  const auto scaled = [&](Expr x, float factor) {
    if (scales && !IsFloat(x.type())) x = Cast(x, ElementType::kF64);
    return factor == 1 ? x : x * factor;
  };
  const Expr y = scaled(site.Emit(product, {Widen(a), Widen(b)}), alpha);
  return Cast(c ? y + scaled(Widen(c), beta) : y, a.type());
}

// Every row goes through every group's matrix: gathering a matrix for each row would take far more
// memory.
Expr ImportGroupedMatMul(Site& site) {
  const Expr groups = site.In(2);
  Expr all = Transpose(MatMul(Widen(site.In(0)), Widen(site.In(1)), false, site.Flag("transB")),
                       {1, 0, 2});
  if (site.Optional(3)) all = all + Widen(site.In(3));
  return Cast(site.Emit(op::GatherNd{1}, {all, Unsqueeze(groups, {2})}), site.In(0).type());
}

// Weights that stay as codes have their blocks along the rows, so a product reads them transposed.
Expr ImportMatMul(Site& site) {
  const Builder& builder = site.builder();
  const Node* turn = builder.producer(site.In(1).id());
  const auto* transpose = turn != nullptr ? turn->op.As<op::Transpose>() : nullptr;
  const Node* source = transpose != nullptr && transpose->perm == Ints{1, 0}
                           ? builder.producer(turn->inputs[0])
                           : nullptr;
  if (source == nullptr || source->op.As<op::BlockDequantize>() == nullptr)
    return MatMul(site.In(0), site.In(1));
  return MatMul(site.In(0), {site.builder(), turn->inputs[0]}, false, true);
}

Expr ImportEinsum(Site& site) { return Einsum(std::string(site.String("equation")), site.AllIn()); }

constexpr OpEntry kMatMulOps[] = {
    {"Det", [](Site& site) { return site.Emit(op::Determinant{}, {site.In(0)}); }},
    {"Einsum", ImportEinsum},
    {"Gemm", ImportGemm},
    {"GroupedMatMul", ImportGroupedMatMul},
    {"MatMul", ImportMatMul},
};

}  // namespace

OpEntries MatMulOps() { return kMatMulOps; }

}  // namespace infer::onnx
