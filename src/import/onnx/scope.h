#ifndef INFER_SRC_IMPORT_ONNX_SCOPE_H_
#define INFER_SRC_IMPORT_ONNX_SCOPE_H_

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "graph/expr.h"
#include "import/onnx/proto.h"
#include "import/onnx/tensor_reader.h"
#include "import/onnx/value.h"
#include "infer/load_options.h"

namespace infer::onnx {

// What all the scopes of one load share.
struct Load {
  const ModelProto& model;
  const LoadOptions& options;
  TensorReader& tensors;
  uint64_t unseeded_ops = 0;
};

// The names of one graph, subgraph or function call. Errors stick in the builder.
class Scope {
 public:
  // For the model's graph.
  Scope(Load& load, Builder& builder);
  // For a subgraph. `builder` is the parent's, or is nested directly in it.
  Scope(Scope& parent, Builder& builder);

  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  // Translates what `outputs` need of `graph`, with `values` for the names `given`.
  Values Translate(const GraphProto& graph, const Names& given, const Values& values,
                   const Names& outputs);
  // The same, from the graph's own inputs to its own outputs.
  Values Translate(const GraphProto& graph, const Values& inputs);

  // Holds nothing for "".
  Value Find(std::string_view name);
  // The attribute itself, or the one that it refers to in a function's caller, or null.
  const AttributeProto* Resolve(const AttributeProto& attribute) const;

  Load& load() const { return load_; }
  Builder& builder() const { return builder_; }
  int64_t opset() const { return opset_; }

 private:
  Values TranslateNode(const NodeProto& node);
  Values Inline(const NodeProto& call, const FunctionProto& function, Values arguments);

  Load& load_;
  Builder& builder_;
  Scope* parent_ = nullptr;
  int depth_ = 0;
  int64_t opset_;
  const GraphProto* graph_ = nullptr;
  const ByName<const AttributeProto*>* call_attributes_ = nullptr;
  ByName<Value> values_;
};

}  // namespace infer::onnx

#endif  // INFER_SRC_IMPORT_ONNX_SCOPE_H_
