#include "graph/folding.h"

#include <limits>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "graph/widen_halves.h"
#include "ops/elementwise/elementwise.h"
#include "ops/movement/movement.h"
#include "ops/product/block_codes.h"
#include "ops/product/quantized.h"

namespace infer {
namespace {

// A result may outgrow its operands by this factor, as padded weights do, plus a fixed amount that
// is enough for masks and anchors. Repeats of the first operand do not count.
constexpr double kGrowth = 1.5;
constexpr int64_t kFreeElements = 1 << 18;
// The reference kernels do this much in about a tenth of a second.
constexpr double kMostFlops = 1e8;

absl::StatusOr<std::vector<Tensor>> FoldedValues(const Op& op, Facts in, Facts out,
                                                 BuildContext& context) {
  std::vector<Tensor> results;
  const auto* transpose = op.As<op::Transpose>();
  if (transpose != nullptr && KeepsOrder(in[0].shape, transpose->PermFor(in[0].rank()))) {
    INFER_ASSIGN_OR_RETURN(results.emplace_back(), in[0].value.Reshaped(out[0].shape));
    return results;
  }
  if (context.folding == Folding::kEverything) {
    return context.evaluator(op, in, out, std::numeric_limits<double>::infinity(), context.budget);
  }
  if (context.folding == Folding::kKeepQuantized && op.As<op::Dequantize>() != nullptr &&
      in[0].rank() >= 2) {
    return results;
  }

  if (context.folding == Folding::kKeepQuantized && WidensWeights(op, in)) return results;
  double elements_in = 0;
  for (int i = 0; i < in.size(); ++i) {
    if (in.has(i) && (i == 0 || !in.has(0) || in[i].value.data() != in[0].value.data()))
      elements_in += static_cast<double>(in[i].count());
  }
  double elements_out = 0;
  for (int i = 0; i < out.size(); ++i) elements_out += static_cast<double>(out[i].count());
  if (elements_out > kGrowth * elements_in + kFreeElements && !WidensWeights(op, in))
    return results;
  INFER_ASSIGN_OR_RETURN(results,
                         context.evaluator(op, in, out, kMostFlops + elements_in, context.budget));
  if (!results.empty() && NeedsWidening(op, in, results[0])) results.clear();
  return results;
}

}  // namespace

bool WidensWeights(const Op& op, Facts in) {
  // Smaller ones may be needed at load, and take little room anyway.
  constexpr int64_t kFewest = 1024;
  if (op.As<op::BlockDequantize>() != nullptr) return true;
  const auto* cast = op.As<op::Cast>();
  return cast != nullptr && cast->to == ElementType::kF32 && IsFloat(in[0].type) &&
         SizeOf(in[0].type) == 2 && in[0].rank() >= 2 && in[0].count() >= kFewest;
}

absl::Status Fold(const Op& op, Facts in, std::vector<Fact>& out, BuildContext& context) {
  if (context.evaluator == nullptr || op.impure()) return absl::OkStatus();
  for (int i = 0; i < in.size(); ++i) {
    if (in.has(i) && !in[i].value) return absl::OkStatus();
  }
  absl::InlinedVector<const Fact*, 4> results;
  for (const Fact& fact : out) {
    if (fact.value || !fact.is_static()) return absl::OkStatus();
    if (IsString(fact.type) && !context.folds_strings) return absl::OkStatus();
    results.push_back(&fact);
  }
  INFER_ASSIGN_OR_RETURN(std::vector<Tensor> values, FoldedValues(op, in, Facts(results), context));
  for (size_t i = 0; i < values.size(); ++i) out[i].value = std::move(values[i]);
  return absl::OkStatus();
}

}  // namespace infer
