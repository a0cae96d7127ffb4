#ifndef INFER_SRC_IMPORT_TENSORFLOW_OPS_NODE_CALL_H_
#define INFER_SRC_IMPORT_TENSORFLOW_OPS_NODE_CALL_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/kit/read_record.h"
#include "import/tensorflow/translator.h"

namespace infer::tf {

// A node while it is translated. Each accessor notes what it reads. What the node lacks, or holds
// the wrong kind of, fails the builder.
class NodeCall {
 public:
  NodeCall(const Translator& translator, int node);

  const Translator& translator() const { return *translator_; }
  Builder& builder() const { return translator_->builder(); }
  Scope& scope() const { return translator_->scope(); }
  const FlatNode& node() const { return *node_; }
  std::string_view op() const { return node_->op; }
  bool OpHas(std::string_view part) const { return op().find(part) != std::string_view::npos; }
  Expr Fail(const absl::Status& error) const { return {builder(), builder().Fail(error)}; }

  int size() const { return static_cast<int>(node_->inputs.size()); }
  // A variable comes as its present value here, and as its handle from the next. The ops that
  // only pass a tensor on take that, since in TensorFlow they share the variable's buffer.
  Expr operator[](int input) const;
  Expr Handle(int input) const;

  // An input that must be strings that are known at load.
  std::vector<std::string> ConstantStrings(int input, std::string_view what) const;
  std::string ConstantString(int input, std::string_view what) const;
  // The inputs [begin, end), of which there is at least one.
  Exprs Inputs(int begin, int end) const;
  // The same, for a list whose length the attribute N repeats.
  Exprs List(int begin, int end) const;
  // An input that must be a single integer that is known at load.
  int64_t ConstantInt(int input, std::string_view what) const;
  int64_t AxisOperand(int input) const;
  // For an input that cannot change this node's results.
  void Skip(int input) const { record_.ReadOperand(input); }
  // The node that computes an input, past Identities, unless the caller feeds it.
  std::optional<NodeCall> Producer(int input) const;

  // Without `usual`, the node must have the attribute.
  int64_t Int(std::string_view name, std::optional<int64_t> usual = {}) const;
  int64_t Axis(std::string_view name, std::optional<int64_t> usual = {}) const;
  bool Flag(std::string_view name, bool usual = false) const;
  float Real(std::string_view name, std::optional<float> usual = {}) const;
  std::string_view Text(std::string_view name, std::optional<std::string_view> usual = {}) const;
  // One of the words in `choices`, of which the first is the default.
  std::string_view Choice(std::string_view name, std::string_view choices) const;
  ElementType Type(std::string_view name, std::optional<DataType> usual = {}) const;
  std::vector<ElementType> Types(std::string_view name) const;

  // An empty Attr if the node has none of that name.
  const Attr& One(std::string_view name, AttrKind kind) const { return Read(name, kind, false); }
  const Attr& ListOf(std::string_view name, AttrKind kind) const { return Read(name, kind, true); }
  Ints IntList(std::string_view name) const { return ListOf(name, AttrKind::kInt).ints; }

  // Checks the attributes that restate a type, and then that nothing is left unread.
  void Finish(const Exprs& results, bool takes_complex) const;

 private:
  const Attr& Read(std::string_view name, AttrKind kind, bool is_list) const;
  void Require(std::string_view name) const;

  const Translator* translator_;
  const FlatNode* node_;
  mutable ReadRecord record_;
};

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_OPS_NODE_CALL_H_
