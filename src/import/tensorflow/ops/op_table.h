#ifndef INFER_SRC_IMPORT_TENSORFLOW_OPS_OP_TABLE_H_
#define INFER_SRC_IMPORT_TENSORFLOW_OPS_OP_TABLE_H_

#include <span>
#include <string>
#include <string_view>

#include "import/tensorflow/ops/node_call.h"

namespace infer::tf {

// How to translate the ops with these names, which spaces separate.
struct OpRule {
  using One = Expr (*)(const NodeCall& call);
  using Many = Exprs (*)(const NodeCall& call);

  constexpr OpRule(std::string_view names, One one) : names(names), one(one) {}
  constexpr OpRule(std::string_view names, Many many) : names(names), many(many) {}

  std::string_view names;
  One one = nullptr;
  Many many = nullptr;
};

std::span<const OpRule> ArrayRules();
std::span<const OpRule> AudioRules();
std::span<const OpRule> BesselRules();
std::span<const OpRule> ColourRules();
std::span<const OpRule> ControlRules();
std::span<const OpRule> ConvolutionRules();
std::span<const OpRule> CrossRules();
std::span<const OpRule> DecodingRules();
std::span<const OpRule> DetectionRules();
std::span<const OpRule> ExampleRules();
std::span<const OpRule> GradientRules();
std::span<const OpRule> ImageRules();
std::span<const OpRule> IndexRules();
std::span<const OpRule> ListRules();
std::span<const OpRule> MathRules();
std::span<const OpRule> MatrixRules();
std::span<const OpRule> NetworkRules();
std::span<const OpRule> QuantizeRules();
std::span<const OpRule> ReductionRules();
std::span<const OpRule> RaggedRules();
std::span<const OpRule> RandomRules();
std::span<const OpRule> ResourceRules();
std::span<const OpRule> SearchRules();
std::span<const OpRule> SparseRules();
std::span<const OpRule> StringRules();
std::span<const OpRule> TensorArrayRules();

// The ops that make or take complex64, and the others' rules for it where those differ.
std::span<const OpRule> ComplexRules();
std::span<const OpRule> ComplexArithmeticRules();

// The rule for all of the optimisers' Apply ops, or null for any other op.
const OpRule* FindOptimizerRule(std::string_view op);

bool IsSupported(const FlatNode& node, const LoadOptions& options);
// The op's name, with its type where that is what makes it unsupported.
std::string CensusName(const FlatNode& node);

// For a node that is supported, and no Switch, Merge or Exit.
Exprs TranslateOp(const NodeCall& call);

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_OPS_OP_TABLE_H_
