#include "tests/kernels/vendor_duties.h"

#include <algorithm>
#include <functional>
#include <variant>

#include "base/elements.h"
#include "kernels/lowered_ops.h"
#include "ops/convolution/convolution.h"
#include "ops/convolution/pooling.h"
#include "ops/product/matmul.h"
#include "ops/product/quantized.h"

namespace infer::test {
namespace {

bool HasConstantWeights(const KernelCase& node) {
  const uint32_t needed = node.operands.size() > 2 && node.operands[2] ? 0b110 : 0b010;
  return (node.constants & needed) == needed;
}

bool AreZeros(const Ints& values) { return std::ranges::none_of(values, std::identity()); }

}  // namespace

bool ConstantDense(Backend /*vendor*/, const KernelCase& node) {
  const auto* matmul = node.op.As<op::MatMul>();
  return matmul != nullptr && !matmul->transpose_a && node.operands[1].shape().rank() == 2 &&
         HasConstantWeights(node);
}

bool OrdinaryConv(Backend vendor, const KernelCase& node) {
  const auto* conv = node.op.As<op::Conv>();
  if (conv == nullptr || !HasConstantWeights(node)) return false;
  if (vendor == Backend::kXnnpack && conv->window.size.rank() > 2) return false;
  const bool residual = node.operands.size() > 3 && node.operands[3];
  if (vendor == Backend::kOneDnn && conv->groups > 1 && residual) return false;
  return std::ranges::all_of(op::Resolve(conv->window, node.operands[0].shape()),
                             [](const op::WindowAxis& axis) {
                               return std::max(axis.pad_begin, axis.pad_end) < axis.extent();
                             });
}

bool OrdinaryPool(Backend vendor, const KernelCase& node) {
  const op::Pool& pool = *node.op.As<op::Pool>();
  const bool xnnpack = vendor == Backend::kXnnpack;
  for (const op::WindowAxis& axis : op::Resolve(pool.window, node.operands[0].shape())) {
    const int64_t end = (axis.out - 1) * axis.stride + axis.extent() - axis.pad_begin;
    if (axis.extent() > axis.size || end > axis.in + axis.pad_end) return false;
    if (xnnpack && axis.stride > axis.size) return false;
  }
  const int64_t values = Count(pool.window.size);
  return !xnnpack || (values > 1 && (pool.kind == op::PoolKind::kAverage ||
                                     (pool.kind == op::PoolKind::kMax && values <= 9)));
}

bool OrdinaryLowPrecisionProduct(Backend vendor, const KernelCase& node) {
  const op::QuantizedLinear linear = *lowered::LowPrecisionLinear(node.op);
  if (vendor != Backend::kOneDnn || linear.to == ElementType::kI32) return false;
  const auto* conv = std::get_if<op::Conv>(&linear.product);
  if (conv == nullptr || conv->groups > 1 ||
      !OrdinaryConv(vendor, {*conv, node.operands, node.constants}))
    return false;
  if (node.operands[1].type() == ElementType::kF32)
    return AreZeros(conv->window.pads_begin) && AreZeros(conv->window.pads_end);
  const Tensor& zeros = node.operands[op::QuantizedLinear::kWeightZeros];
  return zeros.type() == ElementType::kI8 && AreZeros(IntsOf(zeros));
}

bool Elu(Backend vendor, const KernelCase& node) {
  return vendor == Backend::kXnnpack &&
         node.op.As<op::Unary>()->function.kind == op::UnaryKind::kElu;
}

}  // namespace infer::test
