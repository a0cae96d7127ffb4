#include "infer/graph_builder.h"

#include <algorithm>
#include <string>
#include <unordered_set>

#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "base/strings.h"
#include "graph/expr.h"
#include "ops/convolution/convolution.h"
#include "ops/convolution/pooling.h"
#include "ops/elementwise/random.h"
#include "ops/movement/movement.h"
#include "ops/product/matmul.h"
#include "ops/reduction/normalization.h"
#include "plan/evaluate.h"
#include "platform/slow_call.h"
#include "runtime/inline_model.h"
#include "runtime/model_data.h"

namespace infer {

using op::BinaryKind;
using op::ReduceKind;
using op::UnaryKind;
using Value = GraphBuilder::Value;
using Operand = GraphBuilder::Operand;

// Only a model that is called has subgraphs.
constexpr Limits kFlat = {.max_nesting = 0};

// The graph so far, behind a GraphBuilder and its values.
class GraphDraft {
 public:
  using Handle = std::shared_ptr<GraphDraft>;

  explicit GraphDraft(const Limits& limits) : context_(FoldingContext(limits)) {}

  // One call of the public API: `body` gives an Expr, and runs only if all is well so far.
  template <typename Body>
  static Value Step(const Handle& draft, std::string_view call, const Body& body,
                    const Limits& depth = kFlat) {
    Value result;
    result.draft_ = draft;
    if (draft == nullptr || draft->spent_ || !draft->builder_.ok()) return result;
    draft->builder_.Fail(SlowCall(depth, [&] {
      draft->builder_.SetSource(Cat(call, " (call ", ++draft->calls_, ")"));
      result.id_ = body(*draft).id();
      return absl::OkStatus();
    }));
    return result;
  }

  // The same for a `body` that gives Exprs.
  template <typename Body>
  static GraphBuilder::Values Steps(const Handle& draft, std::string_view call, const Body& body) {
    GraphBuilder::Values results;
    const auto keep_all = [&](GraphDraft& d) {
      for (const Expr result : body(d)) {
        Value& value = results.all_.emplace_back();
        value.draft_ = draft;
        value.id_ = result.id();
      }
      if (!d.builder_.ok()) results.all_.clear();
      return Expr(d.builder_, results.size() > 0 ? results[0].id_ : kNoValue);
    };
    static_cast<Value&>(results) =
        Step(draft, call, keep_all, draft != nullptr ? draft->context_.budget.limits() : kFlat);
    results.missing_.draft_ = draft;
    return results;
  }

  static Handle Of(const Operand& a, const Operand& b) {
    return a.value_.draft_ != nullptr ? a.value_.draft_ : b.value_.draft_;
  }

  Builder& builder() { return builder_; }
  Expr Fail(const absl::Status& error) { return {builder_, builder_.Fail(error)}; }

  Expr operator[](const Value& value) {
    if (value.draft_.get() == this) {
      if (value.id_ == kNoValue) return Fail(Invalid("a Value is past the end of its Values"));
      return {builder_, value.id_};
    }
    return Fail(Invalid(value.draft_ == nullptr ? "a Value was never assigned"
                                                : "a Value belongs to another GraphBuilder"));
  }
  Expr operator[](const std::optional<Value>& value) { return value ? (*this)[*value] : Expr(); }

  Exprs Call(const Model& model, const std::vector<Value>& inputs) {
    Exprs operands;
    for (const Value& input : inputs) operands.push_back((*this)[input]);
    return InlineModel(ModelData::Of(model), operands, builder_, *data_->store);
  }

  Exprs AddOp(std::string_view name, const std::vector<Value>& inputs, const Attributes& attributes,
              int outputs) {
    Exprs operands;
    for (const Value& input : inputs)
      operands.push_back(input.draft_ != nullptr ? (*this)[input] : Expr());
    if (!builder_.ok()) return {};
    return ImportOnnxOp(name, operands, attributes, outputs, calls_, builder_);
  }

  absl::Status status() const {
    return spent_ ? NotReady("Build was called before on this builder") : builder_.status();
  }
  const Limits& limits() const { return context_.budget.limits(); }

  Expr Beside(const Operand& operand, const Operand& other) {
    if (!operand.number_) return (*this)[operand.value_];
    return Number(*operand.number_, other.number_ ? ElementType::kF32 : other.value_.type());
  }

  Expr Number(double number, ElementType type) {
    if (IsString(type)) return Fail(Invalid("the number ", number, " cannot stand for a string"));
    return ScalarConstant(builder_, type, number);
  }

  Expr AddInput(std::string_view name, const Shape& shape, ElementType type) {
    if (std::ranges::any_of(shape, [](int64_t dim) { return dim < kUnknownDim; })) {
      return Fail(Invalid("input '", name, "' has a negative dimension in ", shape));
    }
    if (!input_names_.emplace(name).second) return Fail(Invalid("two inputs are named ", name));
    model_.inputs.push_back({std::string(name), type, shape});
    return {builder_, builder_.Input(Fact::Of(type, shape))};
  }

  Expr AddOutput(std::string_view name, Expr value) {
    if (!output_names_.emplace(name).second) return Fail(Invalid("two outputs are named ", name));
    model_.outputs.push_back({std::string(name), value.type()});
    outputs_.push_back(value.id());
    return value;
  }

  absl::StatusOr<Model> Build() {
    const absl::Status so_far = status();
    spent_ = true;
    INFER_RETURN_IF_ERROR(so_far);
    INFER_ASSIGN_OR_RETURN(model_.graph, builder_.Finish(outputs_));
    if (outputs_.empty()) return Invalid("the graph has no output: call Output before Build");
    return ModelData::Make(std::move(model_), context_, std::move(data_));
  }

  Fact FactOf(ValueId id) const {
    return spent_ ? Fact::Unranked(ElementType::kF32) : builder_.fact(id);
  }

 private:
  BuildContext context_;
  Builder builder_{context_};
  ImportedModel model_;
  std::shared_ptr<ModelData> data_ = std::make_shared<ModelData>();
  ValueIds outputs_;
  std::unordered_set<std::string> input_names_;
  std::unordered_set<std::string> output_names_;
  int64_t calls_ = 0;
  bool spent_ = false;
};

namespace {

using Handle = GraphDraft::Handle;
using Sliding = GraphBuilder::Sliding;

Value Map(const Handle& draft, const char* call, const Value& x, op::Activation function) {
  return GraphDraft::Step(draft, call, [&](GraphDraft& d) {
    return Unary(function.kind, d[x], function.alpha, function.beta);
  });
}

Value Combine(const Handle& draft, const char* call, BinaryKind kind, const Operand& a,
              const Operand& b) {
  return GraphDraft::Step(
      draft, call, [&](GraphDraft& d) { return Binary(kind, d.Beside(a, b), d.Beside(b, a)); });
}

Value Fold(const Handle& draft, const char* call, ReduceKind kind, const Value& x,
           const Shape& axes, bool keep_dims) {
  return GraphDraft::Step(draft, call, [&](GraphDraft& d) {
    return axes.empty() ? Emit(d.builder(), op::Reduce{kind, keep_dims}, {d[x]})
                        : Reduce(kind, d[x], axes, keep_dims);
  });
}

Value Draw(const Handle& draft, const char* call, const op::Random& random, const Shape& shape) {
  return GraphDraft::Step(draft, call, [&](GraphDraft& d) {
    return Emit(d.builder(), random, {IntsConstant(d.builder(), shape)});
  });
}

op::Window WindowOf(const Shape& size, const Sliding& sliding) {
  return {size,
          sliding.strides,
          sliding.dilations,
          sliding.pads_begin,
          sliding.pads_end,
          sliding.same_padding ? op::Padding::kSameUpper : op::Padding::kExplicit};
}

// Emits an op that takes and gives channels last, for data of `rank` in the caller's layout.
Expr Slide(GraphDraft& d, const Op& op, Exprs operands, int rank, const Sliding& sliding) {
  if (sliding.same_padding && !(sliding.pads_begin.empty() && sliding.pads_end.empty())) {
    return d.Fail(Invalid("give either same_padding or the pads, not both"));
  }
  if (sliding.layout == GraphBuilder::Layout::kChannelsLast) return Emit(d.builder(), op, operands);
  operands[0] = Transpose(operands[0], ChannelsLastPermutation(rank));
  return Transpose(Emit(d.builder(), op, operands), ChannelsFirstPermutation(rank));
}

Value Pool(const Handle& draft, const char* call, op::PoolKind kind, const Value& x,
           const Shape& window, const Sliding& sliding) {
  return GraphDraft::Step(draft, call, [&](GraphDraft& d) {
    return Slide(d, op::Pool{kind, WindowOf(window, sliding)}, {d[x]}, window.rank() + 2, sliding);
  });
}

}  // namespace

ElementType Value::type() const {
  return draft_ != nullptr ? draft_->FactOf(id_).type : ElementType::kF32;
}

std::optional<Shape> Value::shape() const {
  if (draft_ == nullptr) return std::nullopt;
  Fact fact = draft_->FactOf(id_);
  return fact.ranked ? std::optional(std::move(fact.shape)) : std::nullopt;
}

GraphBuilder::GraphBuilder(const Limits& limits) {
  // Without a draft every call does nothing, and Build says why.
  Guarded([&] {
    draft_ = std::make_shared<GraphDraft>(limits);
    return absl::OkStatus();
  }).IgnoreError();
}

absl::Status GraphBuilder::status() const {
  return Guarded([&] {
    return draft_ != nullptr ? draft_->status()
                             : NotReady("the builder was moved from, or memory ran out");
  });
}

absl::StatusOr<Model> GraphBuilder::Build() {
  if (draft_ == nullptr) return status();
  return SlowCall(draft_->limits(), [&] { return draft_->Build(); });
}

GraphBuilder::Values GraphBuilder::Call(const Model& model, const std::vector<Value>& inputs) {
  return GraphDraft::Steps(draft_, "Call", [&](GraphDraft& d) { return d.Call(model, inputs); });
}

GraphBuilder::Values GraphBuilder::Op(std::string_view name, const std::vector<Value>& inputs,
                                      const Attributes& attributes, int outputs) {
  return GraphDraft::Steps(
      draft_, name, [&](GraphDraft& d) { return d.AddOp(name, inputs, attributes, outputs); });
}

Value GraphBuilder::Input(std::string_view name, const Shape& shape, ElementType type) {
  return GraphDraft::Step(draft_, "Input",
                          [&](GraphDraft& d) { return d.AddInput(name, shape, type); });
}

void GraphBuilder::Output(std::string_view name, const Value& value) {
  GraphDraft::Step(draft_, "Output", [&](GraphDraft& d) { return d.AddOutput(name, d[value]); });
}

Value GraphBuilder::Constant(const TensorView& tensor) {
  return GraphDraft::Step(draft_, "Constant", [&](GraphDraft& d) {
    const absl::Status charged =
        d.builder().budget().ChargeBytes(tensor.size * SizeOf(tensor.type));
    if (!charged.ok()) return d.Fail(charged);
    const absl::StatusOr<Tensor> copy = Tensor::Copy(tensor);
    if (copy.ok() && IsString(tensor.type)) {
      d.builder().Fail(d.builder().budget().ChargeBytes(
          BlockBytes(StringsAt(copy->data(), copy->size())) - copy->bytes()));
    }
    return Expr(d.builder(), d.builder().Constant(copy));
  });
}

Value GraphBuilder::Scalar(double number, ElementType type) {
  return GraphDraft::Step(draft_, "Scalar", [&](GraphDraft& d) { return d.Number(number, type); });
}

Value GraphBuilder::RandomUniform(const Shape& shape, uint64_t seed) {
  return Draw(draft_, "RandomUniform", {.seed = seed}, shape);
}
Value GraphBuilder::RandomNormal(const Shape& shape, uint64_t seed) {
  return Draw(draft_, "RandomNormal", {.normal = true, .seed = seed}, shape);
}

Value operator+(const Operand& a, const Operand& b) {
  return Combine(GraphDraft::Of(a, b), "Add", BinaryKind::kAdd, a, b);
}
Value operator-(const Operand& a, const Operand& b) {
  return Combine(GraphDraft::Of(a, b), "Subtract", BinaryKind::kSub, a, b);
}
Value operator*(const Operand& a, const Operand& b) {
  return Combine(GraphDraft::Of(a, b), "Multiply", BinaryKind::kMul, a, b);
}
Value operator/(const Operand& a, const Operand& b) {
  return Combine(GraphDraft::Of(a, b), "Divide", BinaryKind::kDiv, a, b);
}
Value operator-(const Value& x) {
  return Map(GraphDraft::Of(x, x), "Negate", x, {UnaryKind::kNeg});
}

Value GraphBuilder::Min(const Operand& a, const Operand& b) {
  return Combine(draft_, "Min", BinaryKind::kMin, a, b);
}
Value GraphBuilder::Max(const Operand& a, const Operand& b) {
  return Combine(draft_, "Max", BinaryKind::kMax, a, b);
}
Value GraphBuilder::Pow(const Operand& base, const Operand& exponent) {
  return Combine(draft_, "Pow", BinaryKind::kPow, base, exponent);
}
Value GraphBuilder::Equal(const Operand& a, const Operand& b) {
  return Combine(draft_, "Equal", BinaryKind::kEqual, a, b);
}
Value GraphBuilder::Less(const Operand& a, const Operand& b) {
  return Combine(draft_, "Less", BinaryKind::kLess, a, b);
}
Value GraphBuilder::LessOrEqual(const Operand& a, const Operand& b) {
  return Combine(draft_, "LessOrEqual", BinaryKind::kLessOrEqual, a, b);
}
Value GraphBuilder::And(const Value& a, const Value& b) {
  return Combine(draft_, "And", BinaryKind::kAnd, a, b);
}
Value GraphBuilder::Or(const Value& a, const Value& b) {
  return Combine(draft_, "Or", BinaryKind::kOr, a, b);
}
Value GraphBuilder::Not(const Value& x) { return Map(draft_, "Not", x, {UnaryKind::kNot}); }

Value GraphBuilder::Select(const Value& condition, const Operand& if_true,
                           const Operand& if_false) {
  return GraphDraft::Step(draft_, "Select", [&](GraphDraft& d) {
    return infer::Select(d[condition], d.Beside(if_true, if_false), d.Beside(if_false, if_true));
  });
}

Value GraphBuilder::Relu(const Value& x) { return Map(draft_, "Relu", x, op::Activation::Relu()); }
Value GraphBuilder::Clamp(const Value& x, float low, float high) {
  return Map(draft_, "Clamp", x, {UnaryKind::kClamp, low, high});
}
Value GraphBuilder::LeakyRelu(const Value& x, float slope) {
  return Map(draft_, "LeakyRelu", x, {UnaryKind::kLeakyRelu, slope});
}
Value GraphBuilder::Elu(const Value& x, float alpha) {
  return Map(draft_, "Elu", x, {UnaryKind::kElu, alpha});
}
Value GraphBuilder::Silu(const Value& x) { return Map(draft_, "Silu", x, {UnaryKind::kSilu, 1}); }
Value GraphBuilder::Gelu(const Value& x) { return Map(draft_, "Gelu", x, {UnaryKind::kGelu}); }
Value GraphBuilder::Sigmoid(const Value& x) {
  return Map(draft_, "Sigmoid", x, {UnaryKind::kSigmoid});
}
Value GraphBuilder::Softplus(const Value& x) {
  return Map(draft_, "Softplus", x, {UnaryKind::kSoftplus});
}
Value GraphBuilder::Tanh(const Value& x) { return Map(draft_, "Tanh", x, {UnaryKind::kTanh}); }
Value GraphBuilder::Exp(const Value& x) { return Map(draft_, "Exp", x, {UnaryKind::kExp}); }
Value GraphBuilder::Log(const Value& x) { return Map(draft_, "Log", x, {UnaryKind::kLog}); }
Value GraphBuilder::Sqrt(const Value& x) { return Map(draft_, "Sqrt", x, {UnaryKind::kSqrt}); }
Value GraphBuilder::Abs(const Value& x) { return Map(draft_, "Abs", x, {UnaryKind::kAbs}); }
Value GraphBuilder::Sin(const Value& x) { return Map(draft_, "Sin", x, {UnaryKind::kSin}); }
Value GraphBuilder::Cos(const Value& x) { return Map(draft_, "Cos", x, {UnaryKind::kCos}); }

Value GraphBuilder::Softmax(const Value& x, int64_t axis) {
  return GraphDraft::Step(draft_, "Softmax", [&](GraphDraft& d) {
    return Emit(d.builder(), op::Softmax{axis}, {d[x]});
  });
}

Value GraphBuilder::MatMul(const Value& a, const Value& b, bool transpose_a, bool transpose_b) {
  return GraphDraft::Step(draft_, "MatMul", [&](GraphDraft& d) {
    return infer::MatMul(d[a], d[b], transpose_a, transpose_b);
  });
}

Value GraphBuilder::Dense(const Value& x, const Value& weights, const std::optional<Value>& bias) {
  return GraphDraft::Step(draft_, "Dense", [&](GraphDraft& d) {
    return Emit(d.builder(), op::MatMul{}, {d[x], d[weights], d[bias]});
  });
}

Value GraphBuilder::Conv(const Value& x, const Value& weights, const std::optional<Value>& bias,
                         const Sliding& sliding, int64_t groups) {
  return GraphDraft::Step(draft_, "Conv", [&](GraphDraft& d) {
    Expr kernel = d[weights];
    const int rank = kernel.fact().rank();
    if (!kernel.fact().is_static() || rank < 3) {
      return d.Fail(
          Invalid("the weights need a known shape of rank 3 to 5, not ", ToString(kernel.fact())));
    }
    if (sliding.layout == Layout::kChannelsLast) {
      Ints order = {rank - 1, rank - 2};
      for (int axis = 0; axis < rank - 2; ++axis) order.push_back(axis);
      kernel = infer::Transpose(kernel, order);
    }
    Shape size;
    for (int axis = 2; axis < rank; ++axis) size.push_back(kernel.fact().dim(axis));
    return Slide(d, op::Conv{WindowOf(size, sliding), groups}, {d[x], kernel, d[bias]}, rank,
                 sliding);
  });
}

Value GraphBuilder::MaxPool(const Value& x, const Shape& window, const Sliding& sliding) {
  return Pool(draft_, "MaxPool", op::PoolKind::kMax, x, window, sliding);
}
Value GraphBuilder::AveragePool(const Value& x, const Shape& window, const Sliding& sliding) {
  return Pool(draft_, "AveragePool", op::PoolKind::kAverage, x, window, sliding);
}

Value GraphBuilder::ReduceSum(const Value& x, const Shape& axes, bool keep_dims) {
  return Fold(draft_, "ReduceSum", ReduceKind::kSum, x, axes, keep_dims);
}
Value GraphBuilder::ReduceMean(const Value& x, const Shape& axes, bool keep_dims) {
  return Fold(draft_, "ReduceMean", ReduceKind::kMean, x, axes, keep_dims);
}
Value GraphBuilder::ReduceMax(const Value& x, const Shape& axes, bool keep_dims) {
  return Fold(draft_, "ReduceMax", ReduceKind::kMax, x, axes, keep_dims);
}
Value GraphBuilder::ReduceMin(const Value& x, const Shape& axes, bool keep_dims) {
  return Fold(draft_, "ReduceMin", ReduceKind::kMin, x, axes, keep_dims);
}
Value GraphBuilder::ArgMax(const Value& x, int64_t axis) {
  return GraphDraft::Step(draft_, "ArgMax", [&](GraphDraft& d) {
    return Emit(d.builder(), op::ArgReduce{axis}, {d[x]});
  });
}

Value GraphBuilder::Reshape(const Value& x, const Shape& shape) {
  return GraphDraft::Step(draft_, "Reshape",
                          [&](GraphDraft& d) { return infer::Reshape(d[x], shape); });
}

Value GraphBuilder::Transpose(const Value& x, const Shape& permutation) {
  return GraphDraft::Step(draft_, "Transpose",
                          [&](GraphDraft& d) { return infer::Transpose(d[x], permutation); });
}

Value GraphBuilder::Concat(const std::vector<Value>& parts, int64_t axis) {
  return GraphDraft::Step(draft_, "Concat", [&](GraphDraft& d) {
    Exprs operands;
    for (const Value& part : parts) operands.push_back(d[part]);
    return Emit(d.builder(), op::Concat{axis}, operands);
  });
}

Value GraphBuilder::Slice(const Value& x, int64_t axis, int64_t start, int64_t end, int64_t step) {
  return GraphDraft::Step(
      draft_, "Slice", [&](GraphDraft& d) { return infer::Slice(d[x], axis, start, end, step); });
}

Value GraphBuilder::Gather(const Value& x, const Value& indices, int64_t axis) {
  return GraphDraft::Step(draft_, "Gather",
                          [&](GraphDraft& d) { return infer::Gather(d[x], d[indices], axis); });
}

Value GraphBuilder::Cast(const Value& x, ElementType type) {
  return GraphDraft::Step(draft_, "Cast", [&](GraphDraft& d) { return infer::Cast(d[x], type); });
}

}  // namespace infer
