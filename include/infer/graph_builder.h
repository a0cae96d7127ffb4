#ifndef INFER_GRAPH_BUILDER_H_
#define INFER_GRAPH_BUILDER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "infer/custom_op.h"
#include "infer/element_type.h"
#include "infer/export.h"
#include "infer/limits.h"
#include "infer/model.h"
#include "infer/shape.h"
#include "infer/tensor.h"

namespace infer {

class GraphDraft;

// Writes a model in code. It goes through the same passes and kernels as one from a file.
//
//   GraphBuilder g;
//   GraphBuilder::Value x = g.Input("x", {kUnknownDim, 300});
//   g.Output("y", g.Softmax(g.Dense(x, g.Constant(weights, {300, 20})) * 0.5));
//   absl::StatusOr<Model> model = g.Build();
//
// The first error sticks: later calls do nothing, and Build reports it. Element-wise operands
// broadcast as in NumPy and must be of one type. A negative axis counts from the end. One thread at
// a time may use a builder and its values.
class INFER_API GraphBuilder {
 public:
  class Operand;

  // A tensor of the graph. It is cheap to copy, and only its own builder takes it.
  class INFER_API Value {
   public:
    Value() = default;  // To be assigned later; using it is an error.

    // What is known before the model runs. The shape is absent after an error.
    ElementType type() const;
    std::optional<Shape> shape() const;

    friend INFER_API Value operator+(const Operand& a, const Operand& b);
    friend INFER_API Value operator-(const Operand& a, const Operand& b);
    friend INFER_API Value operator*(const Operand& a, const Operand& b);
    friend INFER_API Value operator/(const Operand& a, const Operand& b);
    friend INFER_API Value operator-(const Value& x);

   private:
    friend class GraphDraft;
    std::shared_ptr<GraphDraft> draft_;
    int32_t id_ = -1;
  };

  // The results of a Call or an Op. As a Value, it is the first of them.
  class Values : public Value {
   public:
    // There are none after an error. Using one that is past the end is an error.
    size_t size() const { return all_.size(); }
    const Value& operator[](size_t index) const { return index < size() ? all_[index] : missing_; }
    std::vector<Value>::const_iterator begin() const { return all_.begin(); }
    std::vector<Value>::const_iterator end() const { return all_.end(); }
    operator std::vector<Value>() const { return all_; }

   private:
    friend class GraphDraft;
    std::vector<Value> all_;
    Value missing_;
  };

  // A Value, or a number that takes the other operand's type (f32 beside another number).
  class Operand {
   public:
    Operand(Value value) : value_(std::move(value)) {}
    Operand(double number) : number_(number) {}

   private:
    friend class GraphDraft;
    Value value_;
    std::optional<double> number_;
  };

  enum class Layout : uint8_t {
    kChannelsFirst,  // Data [batch, channels, spatial...], weights [out, in / groups, window...].
    kChannelsLast,   // Data [batch, spatial..., channels], weights [window..., in / groups, out].
  };

  // How a convolution or a pool slides. Each list has one entry for each of the one to three
  // spatial axes, or is empty for 1s (0s for padding).
  struct Sliding {
    Layout layout = Layout::kChannelsFirst;
    Shape strides;
    Shape dilations;
    Shape pads_begin;
    Shape pads_end;
    // Instead of the two lists: pads to ceil(size / stride) outputs, the odd element at the end.
    bool same_padding = false;
  };

  explicit GraphBuilder(const Limits& limits = {});
  GraphBuilder(GraphBuilder&&) = default;
  GraphBuilder& operator=(GraphBuilder&&) = default;

  // A dimension may be kUnknownDim. Inputs and outputs are numbered in the order of these calls.
  Value Input(std::string_view name, const Shape& shape, ElementType type = ElementType::kF32);
  void Output(std::string_view name, const Value& value);

  // Makes the model and spends the builder.
  absl::StatusOr<Model> Build();
  // The first error so far.
  absl::Status status() const;

  // A model as a part of the graph, fused with what is around it. It gives the model's outputs, and
  // shares its weights. Each input must be known to have the dimensions that the model fixes.
  Values Call(const Model& model, const std::vector<Value>& inputs);

  // Any ONNX op that has no subgraph, as the newest opset defines it. Those of another domain are
  // named as in "com.microsoft.Gelu". An optional input is left out with `{}`. Optional outputs
  // that cost more, such as MaxPool's indices, come only with a number of `outputs`.
  //
  //   GraphBuilder::Values best = g.Op("TopK", {scores, k}, {{"axis", -1}});
  Values Op(std::string_view name, const std::vector<Value>& inputs,
            const Attributes& attributes = {}, int outputs = 0);

  // The elements are copied.
  Value Constant(const TensorView& tensor);
  Value Constant(const Tensor& tensor) { return Constant(tensor.view()); }
  template <ElementRange R>
  Value Constant(const R& values, const Shape& shape) {
    return Constant(
        TensorView{ElementTypeOf<RangeElement<R>>(), shape, std::data(values), std::size(values)});
  }
  Value Scalar(double number, ElementType type = ElementType::kF32);

  // f32 on [0, 1), or standard normal. Each Run continues the sequence, and every session starts it
  // anew from the seed.
  Value RandomUniform(const Shape& shape, uint64_t seed);
  Value RandomNormal(const Shape& shape, uint64_t seed);

  // Values also have +, -, * and /.
  Value Min(const Operand& a, const Operand& b);
  Value Max(const Operand& a, const Operand& b);
  Value Pow(const Operand& base, const Operand& exponent);

  // These give bool.
  Value Equal(const Operand& a, const Operand& b);
  Value Less(const Operand& a, const Operand& b);
  Value LessOrEqual(const Operand& a, const Operand& b);
  Value Greater(const Operand& a, const Operand& b) { return Less(b, a); }
  Value GreaterOrEqual(const Operand& a, const Operand& b) { return LessOrEqual(b, a); }
  Value And(const Value& a, const Value& b);
  Value Or(const Value& a, const Value& b);
  Value Not(const Value& x);
  Value Select(const Value& condition, const Operand& if_true, const Operand& if_false);

  Value Relu(const Value& x);
  Value Clamp(const Value& x, float low, float high);
  Value LeakyRelu(const Value& x, float slope = 0.01F);
  Value Elu(const Value& x, float alpha = 1);
  Value Gelu(const Value& x);
  Value Silu(const Value& x);
  Value Sigmoid(const Value& x);
  Value Softplus(const Value& x);
  Value Tanh(const Value& x);
  Value Exp(const Value& x);
  Value Log(const Value& x);
  Value Sqrt(const Value& x);
  Value Abs(const Value& x);
  Value Sin(const Value& x);
  Value Cos(const Value& x);
  Value Softmax(const Value& x, int64_t axis = -1);

  // NumPy's matmul. A transposition swaps that operand's last two axes, and costs no copy.
  Value MatMul(const Value& a, const Value& b, bool transpose_a = false, bool transpose_b = false);
  // x [..., in], weights [in, out], bias [out].
  Value Dense(const Value& x, const Value& weights, const std::optional<Value>& bias = {});

  // The weights' shape must be known. The bias is [out].
  Value Conv(const Value& x, const Value& weights, const std::optional<Value>& bias,
             const Sliding& sliding, int64_t groups = 1);
  // Padding counts in neither.
  Value MaxPool(const Value& x, const Shape& window, const Sliding& sliding);
  Value AveragePool(const Value& x, const Shape& window, const Sliding& sliding);

  // No axes means all of them.
  Value ReduceSum(const Value& x, const Shape& axes = {}, bool keep_dims = false);
  Value ReduceMean(const Value& x, const Shape& axes = {}, bool keep_dims = false);
  Value ReduceMax(const Value& x, const Shape& axes = {}, bool keep_dims = false);
  Value ReduceMin(const Value& x, const Shape& axes = {}, bool keep_dims = false);
  Value ArgMax(const Value& x, int64_t axis = -1);  // i64, without that axis.

  // One dimension may be kUnknownDim, and is worked out from the size.
  Value Reshape(const Value& x, const Shape& shape);
  // Axis i of the result is axis permutation[i] of x. An empty one reverses the axes.
  Value Transpose(const Value& x, const Shape& permutation = {});
  Value Concat(const std::vector<Value>& parts, int64_t axis);
  // As Python's start:end:step along one axis.
  Value Slice(const Value& x, int64_t axis, int64_t start, int64_t end, int64_t step = 1);
  // As NumPy's take. An index out of range fails the Run.
  Value Gather(const Value& x, const Value& indices, int64_t axis = 0);
  Value Cast(const Value& x, ElementType type);

 private:
  std::shared_ptr<GraphDraft> draft_;  // Shared with the values, so that none can dangle.
};

}  // namespace infer

#endif  // INFER_GRAPH_BUILDER_H_
