#ifndef INFER_SRC_IMPORT_TFLITE_FRAME_H_
#define INFER_SRC_IMPORT_TFLITE_FRAME_H_

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/expr.h"
#include "import/kit/tensorflow_ops.h"
#include "import/tflite/flat_file.h"
#include "import/tflite/survey.h"
#include "infer/load_options.h"
#include "ops/text/lookup.h"

namespace infer::tflite {

// A tensor as the file types it, so a quantised one is its integers. Or it is a handle.
struct Value {
  Expr expr;
  std::string handle;  // The name of a variable or a table.
};
using Values = std::vector<Value>;

// What the variables and state tensors hold, by name. Each may belong to a builder further out.
using Memory = std::map<std::string, Expr>;

// What every subgraph of one load is translated with.
struct Environment {
  struct Table {
    std::shared_ptr<const op::KeyIndex> index;
    Tensor values;
  };

  const FlatFile& file;
  const LoadOptions& options;
  const TensorFlowOps& tensorflow;
  const Survey& survey;
  std::map<const fb::Tensor*, std::string> state_names;
  std::map<std::string, Table> tables;
  std::map<const fb::Tensor*, Tensor> constants;
  bool initializes = false;
  uint64_t ops_met = 0;
};

// One call of a subgraph. Errors stick in the builder.
class Frame {
 public:
  Frame(Environment& environment, int64_t subgraph, Builder& builder, Memory& memory,
        int depth = 0);

  // Such a tensor is not computed.
  void Give(int64_t tensor, const Value& value);
  Values Run(const Ints& outputs);
  // Runs another subgraph, in this frame's builder or in one within it.
  Values Call(int64_t subgraph, const Values& arguments, Builder& builder, Memory& memory) const;

  Environment& environment() const { return environment_; }
  Builder& builder() const { return builder_; }
  Memory& memory() const { return memory_; }
  const fb::Tensor& tensor(int64_t index) const { return *graph_.tensors()->Get(index); }
  int tensor_count() const { return SizeOf(graph_.tensors()); }
  Value ValueOf(int64_t tensor);
  // Null for a tensor that no operator gave.
  const fb::Operator* ProducerOf(int64_t tensor) const;

 private:
  Environment& environment_;
  const int64_t index_;
  const fb::Subgraph& graph_;
  Builder& builder_;
  Memory& memory_;
  const int depth_;
  std::unordered_map<int64_t, Value> values_;
  std::unordered_map<int64_t, const fb::Operator*> producers_;
};

}  // namespace infer::tflite

#endif  // INFER_SRC_IMPORT_TFLITE_FRAME_H_
