#ifndef INFER_SRC_IMPORT_ONNX_OPS_SITE_H_
#define INFER_SRC_IMPORT_ONNX_OPS_SITE_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/expr.h"
#include "import/kit/read_record.h"
#include "import/onnx/proto.h"
#include "import/onnx/scope.h"

namespace infer::onnx {

// One node while it is translated. Errors stick in the builder, and what is returned after one is
// harmless: a missing value in that builder, a default, an empty list. So a translation needs to
// check `ok()` only before it divides, indexes or loops by what it was given.
//
// Each accessor notes the attribute or operand that it gives. A translation therefore asks for all
// that its op defines, even where the node's other attributes make one of them moot.
class Site {
 public:
  Site(Scope& scope, const NodeProto& node, Values inputs);

  Scope& scope() const { return scope_; }
  Builder& builder() const { return scope_.builder(); }
  int64_t opset() const { return opset_; }
  // For an op whose meaning changed in `opset` although it is spelled as before. ONNX forbids a
  // function's opset and the model's to differ on that, and ONNX Runtime then takes the model's.
  bool HasMeaningBefore(int64_t opset) const;
  bool ok() const { return builder().ok(); }
  Expr Fail(const absl::Status& error) const;
  Expr Emit(const Op& op, const Exprs& operands) const;

  std::string_view op_type() const { return node_.op_type; }
  // The first output of an op of the default domain, as `opset` has it, with this node's
  // attributes.
  Expr TranslateAs(std::string_view op_type, int64_t opset, Values inputs) const {
    return TranslateAllAs(op_type, opset, std::move(inputs)).front();
  }
  Exprs TranslateAllAs(std::string_view op_type, int64_t opset, Values inputs) const;

  int input_count() const { return static_cast<int>(inputs_.size()); }
  Expr In(int index) const;
  Expr Optional(int index) const;
  // From `first` on; never empty.
  Exprs AllIn(int first = 0) const;
  const Exprs& SequenceIn(int index) const;
  Value AnyIn(int index) const;
  // For a list that was an attribute before opset `moved` and is an input since. May be missing.
  Expr IntsOrInput(std::string_view name, int index, int64_t moved) const;

  // These refuse the node unless the answer is known at load.
  int64_t KnownDim(Expr x, int64_t axis) const;
  // An axis of x, counted from the front.
  int AxisOf(Expr x, int64_t axis) const;

  // Does not count as reading it.
  bool Has(std::string_view name) const { return Find(name) != nullptr; }
  // Without a default, the attribute is required.
  int64_t Int(std::string_view name, std::optional<int64_t> usual = {}) const;
  int64_t Positive(std::string_view name, std::optional<int64_t> usual = {}) const;
  // Small enough to count with; the op that takes it checks it against the rank.
  int64_t Axis(std::string_view name, std::optional<int64_t> usual = {}) const;
  // Refuses any other value.
  void ExpectUsual(std::string_view name, int64_t usual) const;
  bool Flag(std::string_view name, bool usual = false) const;
  float Float(std::string_view name, std::optional<float> usual = {}) const;
  std::string_view String(std::string_view name, std::optional<std::string_view> usual = {}) const;
  // A missing or zero attribute gives `usual`.
  ElementType Type(std::string_view name, std::optional<ElementType> usual = {}) const;
  Expr TensorAttribute(std::string_view name) const;
  const GraphProto& Body(std::string_view name) const;
  // Empty if missing.
  Ints IntList(std::string_view name) const;
  std::vector<float> FloatList(std::string_view name) const;
  Names StringList(std::string_view name) const;

  // The position of a string attribute among `choices`, as an enum in that order.
  template <typename Enum = int>
  Enum Choice(std::string_view name, std::initializer_list<std::string_view> choices,
              Enum usual = {}) const {
    return static_cast<Enum>(ChoiceIndex(name, choices, static_cast<int>(usual)));
  }

  int output_count() const { return static_cast<int>(node_.outputs.size()); }
  bool Wants(int index) const { return index < output_count() && !node_.outputs[index].empty(); }

  // A translation returns its first output and sets the others. These return that first one.
  Expr Set(int index, const Value& value);
  Expr SetAll(const Exprs& outputs);
  Expr SetAll(const Values& outputs);
  bool IsSet(int index) const { return index < std::ssize(outputs_) && outputs_[index]; }
  // Refuses the node if it names an output that was not set.
  Values Finish(Expr first);
  // Refuses the node if it has an attribute or operand that was not read.
  void CheckAllRead() const;

 private:
  const AttributeProto* Find(std::string_view name) const;
  // An empty attribute if it is missing or of another kind.
  const AttributeProto& Get(std::string_view name, AttributeProto::Kind kind, bool required) const;
  int ChoiceIndex(std::string_view name, std::initializer_list<std::string_view> choices,
                  int usual) const;

  Scope& scope_;
  const NodeProto& node_;
  int64_t opset_;
  Values inputs_;
  bool is_as_written_ = true;  // Or else made by TranslateAs.
  mutable ReadRecord record_;
  std::vector<std::optional<Value>> outputs_;
};

}  // namespace infer::onnx

#endif  // INFER_SRC_IMPORT_ONNX_OPS_SITE_H_
