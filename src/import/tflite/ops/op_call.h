#ifndef INFER_SRC_IMPORT_TFLITE_OPS_OP_CALL_H_
#define INFER_SRC_IMPORT_TFLITE_OPS_OP_CALL_H_

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "graph/expr.h"
#include "import/kit/read_record.h"
#include "import/tflite/frame.h"
#include "import/tflite/options.h"
#include "import/tflite/quantization.h"

namespace infer::tflite {

// An operator while it is translated. Each accessor notes what it reads. What the operator lacks
// fails the builder.
class OpCall {
 public:
  OpCall(Frame& frame, const fb::Operator& op, const OptionsLayout& layout);
  OpCall(const OpCall&) = delete;

  Frame& frame() const { return frame_; }
  Builder& builder() const { return frame_.builder(); }
  const fb::Operator& op() const { return op_; }
  const std::string& name() const { return name_; }
  Expr Fail(const absl::Status& error) const { return {builder(), builder().Fail(error)}; }

  int size() const { return inputs_.rank(); }
  int result_count() const { return outputs_.rank(); }
  bool Has(int input) const { return input < size() && inputs_[input] >= 0; }
  // Null if there is none.
  const fb::Tensor* Declared(int input) const {
    return Has(input) ? &frame_.tensor(inputs_[input]) : nullptr;
  }
  const fb::Tensor* DeclaredResult(int output = 0) const {
    return output < result_count() ? &frame_.tensor(outputs_[output]) : nullptr;
  }
  ElementType ResultType(int output = 0) const;
  const fb::Operator* Producer(int input) const {
    return Has(input) ? frame_.ProducerOf(inputs_[input]) : nullptr;
  }
  Grid GridOf(const fb::Tensor* tensor, bool even_if_wide = false) const;

  // A quantised operand comes as its reals here, and as its integers from the next.
  Expr operator[](int input) const;
  Expr Raw(int input) const;
  Value Whole(int input) const;
  Values From(int first) const;
  std::string Handle(int input) const;
  // Reals. Weights with a scale for each channel have their axes in that order.
  Expr Weights(int input, const Ints& order = {}) const;
  // Reals, or left out. Its scale is the product of two other operands' if they are named.
  Expr Bias(int input, int x = -1, int weights = -1) const;
  // Whether it multiplies reals by weights that are integers with one scale to a channel.
  bool IsHybrid(int weights) const;
  bool HasBlocks(int weights) const;
  // The operand is a tensor that lasts between runs.
  void SetState(int input, Expr reals) const;

  int64_t Int(std::string_view option, std::optional<int64_t> usual = {}) const;
  bool Flag(std::string_view option) const { return Int(option, 0) != 0; }
  float Real(std::string_view option, std::optional<float> usual = {}) const;
  Ints IntList(std::string_view option) const;
  std::string Text(std::string_view option) const;
  // Those that are not yet read.
  Options TakeOptions() const;
  // Applies the option "activation".
  Expr Activate(Expr x) const;
  op::Activation Activation() const;

  Exprs AsTensorFlow(std::string_view name, const Exprs& operands, Options attributes = {}) const;

  // Gives each result its declared type, and checks that nothing is left unread.
  Values Finish(Values results) const;

 private:
  const TensorFlowOp::Attribute* Find(std::string_view option) const;
  template <typename T>
  T Get(std::string_view option, const std::optional<T>& usual, std::string_view wanted) const;

  Frame& frame_;
  const fb::Operator& op_;
  const std::string name_;
  const Ints inputs_;
  const Ints outputs_;
  Options options_;
  mutable std::set<std::string_view> read_;
  mutable ReadRecord record_;
};

}  // namespace infer::tflite

#endif  // INFER_SRC_IMPORT_TFLITE_OPS_OP_CALL_H_
