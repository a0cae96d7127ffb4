#include "tests/support/terms.h"

#include <algorithm>
#include <cmath>
#include <variant>

#include "base/elements.h"
#include "base/errors.h"
#include "graph/expr.h"
#include "kernels/lowered_ops.h"
#include "ops/convolution/convolution.h"
#include "ops/convolution/pooling.h"
#include "ops/product/matmul.h"
#include "ops/product/quantized.h"
#include "ops/reduction/normalization.h"
#include "plan/evaluate.h"
#include "runtime/model_data.h"

namespace infer::test {
namespace {

Expr SizeOfEach(Expr x) { return Unary(op::UnaryKind::kAbs, x); }
Expr RootOf(Expr x) { return Unary(op::UnaryKind::kSqrt, x); }
Expr LargerOf(Expr a, Expr b) { return Binary(op::BinaryKind::kMax, a, b); }

// One node's arithmetic. Every operand is a constant, so each expression folds as it is written.
class NodeTerms {
 public:
  // An operand with no terms is exact.
  NodeTerms(std::span<const Reckoned> operands, Sums sums) : sums_(sums) {
    for (const auto& [value, terms] : operands) {
      values_.push_back(value ? Constant(value) : Expr());
      terms_.push_back(terms                            ? Constant(terms)
                       : value && IsFloat(value.type()) ? SizeOfEach(Real(values_.back()))
                                                        : values_.back());
    }
  }

  absl::StatusOr<Tensor> Value(const Op& op) { return TensorOf(Emit(builder_, op, values_)); }

  absl::StatusOr<Tensor> Terms(const Op& op, const Tensor& result) {
    const Expr y = Real(Constant(result));
    return TensorOf(LargerOf(Inherited(op, y), SizeOfEach(y)));
  }

 private:
  Expr Constant(const Tensor& value) { return {builder_, builder_.Constant(value)}; }
  static Expr Real(Expr x) { return Cast(x, ElementType::kF32); }

  absl::StatusOr<Tensor> TensorOf(Expr x) const {
    INFER_RETURN_IF_ERROR(builder_.status());
    if (!x.fact().value) return Internal("a node did not fold");
    return x.fact().value;
  }

  Expr Inherited(const Op& op, Expr y) {
    // Both sides round alike, so a value on a grid is exact.
    if (op.As<op::Quantize>() != nullptr || op.As<op::Dequantize>() != nullptr) return y;
    if (const auto linear = lowered::LowPrecisionLinear(op))
      return Inherited(OpOf(linear->product), y);
    if (const auto* matmul = op.As<op::MatMul>())
      return OfProduct(op::MatMul{matmul->transpose_a, matmul->transpose_b});
    if (const auto* conv = op.As<op::Conv>()) return OfConv(*conv);
    if (op.As<op::ConvTranspose>() != nullptr) return OfProduct(op);
    if (const auto* binary = op.As<op::Binary>()) return OfBinary(binary->kind, y);
    if (const auto* unary = op.As<op::Unary>()) return OfUnary(unary->function.kind, y);
    if (const auto* norm = op.As<op::LayerNorm>()) return OfLayerNorm(*norm);
    if (const auto* softmax = op.As<op::Softmax>()) {
      const Expr shift = terms_[0] + Reduce(op::ReduceKind::kMax, terms_[0], {softmax->axis}, true);
      return softmax->log ? shift : shift * y;
    }
    if (const auto* reduce = op.As<op::Reduce>(); reduce && reduce->kind == op::ReduceKind::kMin) {
      op::Reduce largest = *reduce;
      largest.kind = op::ReduceKind::kMax;
      return Emit(builder_, largest, terms_);
    }
    // The rest move, pick or average their operands, and so their terms too.
    return Emit(builder_, op, terms_);
  }

  // The bias and the residual are terms like the others.
  Expr OfProduct(const Op& product) {
    Exprs squares = terms_;
    for (Expr& size : squares) size = size ? size * size : size;
    return RootOf(Emit(builder_, product, squares));
  }

  Expr OfConv(const op::Conv& conv) {
    const Expr terms = OfProduct(op::Conv{conv.window, conv.groups});
    if (sums_ == Sums::kDirect || conv.groups > 1 || std::ranges::max(conv.window.size) == 1)
      return terms;
    Ints spatial;
    for (int axis = 1; axis <= conv.window.size.rank(); ++axis) spatial.push_back(axis);
    return Expand(Reduce(op::ReduceKind::kMax, terms, spatial, true), ShapeOf(terms));
  }

  Expr OfUnary(op::UnaryKind kind, Expr y) const {
    if (kind == op::UnaryKind::kSqrt) return terms_[0] / (y * 2);
    if (kind == op::UnaryKind::kExp) return terms_[0] * y;
    return terms_[0];  // An activation's slope is at most about 1.
  }

  Expr OfBinary(op::BinaryKind kind, Expr y) const {
    using enum op::BinaryKind;
    const Expr a = terms_[0];
    const Expr b = terms_[1];
    if (kind == kDiv) return LargerOf(a, b * SizeOfEach(y)) / SizeOfEach(values_[1]);
    if (kind != kMul && kind != kPRelu) return LargerOf(a, b);
    // The small part is for two factors that are both zero, but for their errors.
    const Expr product =
        LargerOf(a * (SizeOfEach(values_[1]) + b * 1e-3), b * SizeOfEach(values_[0]));
    return kind == kMul ? product : LargerOf(a, product);
  }

  // The mean is subtracted from each element, so its terms are the element's too.
  Expr OfLayerNorm(const op::LayerNorm& norm) const {
    const int rank = values_[0].fact().rank();
    Ints axes;
    for (int64_t axis = (norm.axis + rank) % rank; axis < rank; ++axis) axes.push_back(axis);
    const auto mean = [&](Expr x) { return Reduce(op::ReduceKind::kMean, x, axes, true); };
    Expr x = Real(values_[0]);
    Expr terms = terms_[0];
    if (norm.subtract_mean) {
      x = x - mean(x);
      terms = LargerOf(terms, mean(terms));
    }
    const Expr deviation = RootOf(mean(x * x) + norm.epsilon);
    terms = LargerOf(terms, mean(terms) * SizeOfEach(x) / deviation) / deviation;
    if (terms_.size() > 1 && terms_[1]) terms = terms * terms_[1];
    return terms_.size() > 2 && terms_[2] ? LargerOf(terms, terms_[2]) : terms;
  }

  BuildContext context_ = FoldingContext({}, Folding::kEverything);
  Builder builder_{context_};
  Exprs values_;
  Exprs terms_;
  Sums sums_;
};

bool AddsTerms(const Op& op) {
  if (const auto* pool = op.As<op::Pool>()) return pool->kind != op::PoolKind::kMax;
  if (const auto* reduce = op.As<op::Reduce>())
    return reduce->kind == op::ReduceKind::kSum || reduce->kind == op::ReduceKind::kMean;
  return op.As<op::MatMul>() != nullptr || op.As<op::Conv>() != nullptr ||
         op.As<op::ConvTranspose>() != nullptr || lowered::LowPrecisionLinear(op) ||
         op.As<op::LayerNorm>() != nullptr;
}

}  // namespace

absl::StatusOr<Tensor> TermsOf(const Op& op, std::span<const Tensor> operands, const Tensor& result,
                               Sums sums) {
  if (!AddsTerms(op)) return Tensor();
  std::vector<Reckoned> exact;
  for (const Tensor& operand : operands) exact.push_back({operand});
  return NodeTerms(exact, sums).Terms(op, result);
}

absl::StatusOr<std::vector<Reckoned>> Reckon(const Graph& graph, const std::vector<Tensor>& inputs,
                                             Sums sums) {
  std::vector<Reckoned> values;
  for (const Fact& fact : graph.values) values.push_back({fact.value});
  for (size_t i = 0; i < inputs.size(); ++i) values[graph.inputs[i]].value = inputs[i];
  for (const Node& node : graph.nodes) {
    std::vector<Reckoned> operands;
    for (const ValueId id : node.inputs)
      operands.push_back(id == kNoValue ? Reckoned() : values[id]);
    NodeTerms terms(operands, sums);
    Reckoned& result = values[node.outputs[0]];
    INFER_ASSIGN_OR_RETURN(result.value, terms.Value(node.op));
    INFER_ASSIGN_OR_RETURN(result.terms, terms.Terms(node.op, result.value));
  }
  std::vector<Reckoned> outputs;
  for (const ValueId id : graph.outputs) {
    Reckoned& output = outputs.emplace_back(values[id]);
    if (output.terms) continue;
    // An input, or a constant that was folded.
    INFER_ASSIGN_OR_RETURN(output.terms,
                           NodeTerms({&output, 1}, sums).Terms(op::Unary(), output.value));
  }
  return outputs;
}

absl::StatusOr<std::vector<Reckoned>> Reckon(const Model& model, const std::vector<Tensor>& inputs,
                                             Sums sums) {
  const Program& program = ModelData::Of(model).program;
  if (program.stages.size() != 1 || program.stages[0].inputs != program.inputs ||
      program.stages[0].outputs != program.outputs) {
    return Internal("the model is not one segment with the same ports");
  }
  Graph graph = program.stages[0].graph;
  for (Fact& fact : graph.values) {
    if (!fact.is_constant()) continue;
    INFER_ASSIGN_OR_RETURN(const auto plain, ModelData::Of(model).store->Plain(fact));
    fact = Fact::Of(*plain);
  }
  return Reckon(graph, inputs, sums);
}

}  // namespace infer::test
