#ifndef INFER_SRC_IMPORT_TENSORFLOW_OPS_OP_TABLE_H_
#define INFER_SRC_IMPORT_TENSORFLOW_OPS_OP_TABLE_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "import/kit/idioms.h"
#include "import/tensorflow/translator.h"

namespace infer::tf {

// A node while it is translated. What it lacks fails the builder.
class NodeCall {
 public:
  NodeCall(const Translator& translator, int node)
      : translator_(&translator), node_(&translator.graph()[node]) {}

  const Translator& translator() const { return *translator_; }
  Builder& builder() const { return translator_->builder(); }
  const FlatNode& node() const { return *node_; }
  const NodeDef* operator->() const { return node_->def; }

  int size() const { return static_cast<int>(node_->inputs.size()); }
  Expr operator[](int input) const;
  // The inputs [begin, end), of which there is at least one.
  Exprs Inputs(int begin, int end) const;
  // An input that must be a single integer that is known at load.
  int64_t ConstantInt(int input, std::string_view what) const;
  // The node that computes an input, past Identities, unless the caller feeds it.
  std::optional<NodeCall> Producer(int input) const;

  bool Flag(std::string_view attr, bool usual = false) const {
    return node_->def->Int(attr, usual ? 1 : 0) != 0;
  }
  ElementType Type(std::string_view attr, DataType usual = kDtUnknown) const;

 private:
  const Translator* translator_;
  const FlatNode* node_;
};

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

std::span<const OpRule> MathRules();
std::span<const OpRule> ArrayRules();
std::span<const OpRule> NetworkRules();
std::span<const OpRule> ControlRules();

bool IsSupported(const FlatNode& node, const LoadOptions& options);
bool WritesVariable(const FlatNode& node);
// The op's name, with its type where that is what makes it unsupported.
std::string CensusName(const FlatNode& node);

// For a node that is supported, and no Switch or Merge.
Exprs TranslateOp(const NodeCall& call);

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_OPS_OP_TABLE_H_
