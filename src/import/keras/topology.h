#ifndef INFER_SRC_IMPORT_KERAS_TOPOLOGY_H_
#define INFER_SRC_IMPORT_KERAS_TOPOLOGY_H_

#include <compare>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "import/keras/layer.h"

namespace infer::keras {

// One result of one call of a layer.
struct TensorRef {
  int call = 0;
  int output = 0;

  auto operator<=>(const TensorRef&) const = default;
};

// What a layer is called with: a tensor, a list or dictionary of more arguments, or a plain value.
struct Argument {
  const Json* json = &Json::Null();
  bool is_tensor = false;
  TensorRef tensor;
  std::vector<Argument> items;
  // As the file has it: `json` still in its wrapper, which gives an array's dtype.
  const Json* written = &Json::Null();
  std::string_view name;  // For messages.

  // Left out, or None.
  bool empty() const { return !is_tensor && items.empty() && json->is_null(); }
  // All the tensors in it, in order.
  std::vector<TensorRef> Tensors() const;
};

// A shared layer has several.
struct Call {
  const Layer* layer = nullptr;
  bool is_input = false;
  std::vector<Argument> positional;
  std::map<std::string, Argument, std::less<>> keywords;

  std::vector<TensorRef> Tensors() const;
};

// How the layers of one Sequential or Functional model are connected. It points into the model.
class Topology {
 public:
  struct Terminal {
    std::string name;
    TensorRef tensor;
  };

  static absl::StatusOr<Topology> Of(const Layer& model);

  const std::vector<Call>& calls() const { return calls_; }
  const std::vector<Terminal>& inputs() const { return inputs_; }
  const std::vector<Terminal>& outputs() const { return outputs_; }

  // One of the model's own names, or a layer's: "dense", or "lstm:1" for its second result.
  absl::StatusOr<TensorRef> Find(const std::string& name) const;

  // The calls that `wanted` needs once `given` is known, each after those that it reads.
  absl::StatusOr<std::vector<int>> Schedule(const std::vector<TensorRef>& wanted,
                                            const std::set<TensorRef>& given) const;

  // Such a schedule as Keras itself would run it: the calls furthest from the outputs first.
  std::vector<int> ByDepth(const std::vector<int>& schedule) const;

 private:
  friend class FunctionalParser;

  std::vector<Call> calls_;
  std::vector<Terminal> inputs_;
  std::vector<Terminal> outputs_;
};

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_TOPOLOGY_H_
