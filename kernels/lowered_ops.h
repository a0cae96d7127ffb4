#ifndef INFER_KERNELS_LOWERED_OPS_H_
#define INFER_KERNELS_LOWERED_OPS_H_

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "ops/checks.h"
#include "ops/fields.h"
#include "ops/product/attention.h"
#include "ops/product/quantized.h"
#include "ops/sampling/resize.h"

// Ops that say how to compute, and so are in no model's graph. A plan puts them in its own copy.

namespace infer {
struct NetworkCode;
}  // namespace infer

namespace infer::lowered {

// A batch of matrices that lies somewhere in a dense operand, in elements.
struct MatrixView {
  Dims shape;
  Dims strides;  // 0 along an axis of size 1.
  Dim offset;
  INFER_FIELDS(shape, strides, offset)
};

// (q, k, v, mask?, lengths?): an op::Attention whose operands are read through views of one rank,
// which saves the copies that would split them into heads. Views broadcast along the batch axes,
// and the mask's rows too. With `lengths`, only that many rows are computed for each item of the
// first batch axis. k and v may be f16.
//
// Where arithmetic may be reordered, keys that lie outside all those that the mask shows need not
// be read.
struct StridedAttention {
  static constexpr std::string_view kName = "StridedAttention";
  static constexpr Arity kArity = {3, 5};
  MatrixView q;     // [batch..., rows, depth]
  MatrixView k;     // [batch..., depth, keys]
  MatrixView v;     // [batch..., keys, width]
  MatrixView mask;  // [batch..., rows, keys]
  float scale = 1;
  bool nan_to_zero = false;
  bool bf16 = false;  // Both products round their operands to bf16, where the CPU can.
  Dims product;       // [batch..., rows, width]
  Ints perm;          // Transposes the product into the result, and keeps the last axis.
  std::optional<op::AttentionGrids> grids;
  float cap = 0;
  int64_t group = 1;  // So many neighbours along the last batch axis share an entry of k and v.
  INFER_FIELDS(q, k, v, mask, scale, nan_to_zero, bf16, product, perm, grids, cap, group)
  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (operands...): for each sequence of a padded batch, as i64, the rows up to the last that is read.
// The first operand is an f32 mask of attention, [batch, ..., rows]. Each other is one too, or is a
// bool [batch, rows, ...] that is true where a value goes unread.
struct LiveLengths {
  static constexpr std::string_view kName = "LiveLengths";
  static constexpr Arity kArity = {1, Arity::kMany};
  int64_t least = 0;
  INFER_FIELDS(least)
  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const { return {{in[0].dims()[0]}}; }
};

// (the op's operands..., lengths): an op that treats each row of a padded batch apart. Rows past
// their sequence's length may be left as they were.
struct OnLiveRows {
  static constexpr std::string_view kName = "OnLiveRows";
  static constexpr int kLengths = 8;
  static constexpr Arity kArity = {1, kLengths + 1};
  Op op;
  INFER_FIELDS(op)
  Inferred Infer(Facts in) const { return op.Infer({OwnOperands(in)}); }
  OpenShapes InferOpen(Facts in) const;
  static absl::InlinedVector<const Fact*, kLengths> OwnOperands(Facts in);
};

// (x, weights, bias?, residual?): a Conv or a MatMul by constant f32 weights that rounds both sides
// to bf16 and sums in f32. x and the residual may be bf16 already.
struct Bf16Linear {
  static constexpr std::string_view kName = "Bf16Linear";
  static constexpr Arity kArity = {2, 4};
  op::LinearProduct product;  // With no activation.
  op::Activation activation;
  ElementType to = ElementType::kF32;  // Or bf16.
  INFER_FIELDS(product, activation, to)
  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (x): the elements of a view of x, in its order. It stands for a run of ops that only move them.
struct Move {
  static constexpr std::string_view kName = "Move";
  static constexpr Arity kArity = {1};
  MatrixView view;
  Shape shape;  // Of the result.
  INFER_FIELDS(view, shape)
  Inferred Infer(Facts in) const;
};

// (x): a Resize of two neighbouring axes of a view of x, which is f32 or u8. The result is f32.
struct ViewResize {
  static constexpr std::string_view kName = "ViewResize";
  static constexpr Arity kArity = {1};
  op::Resize resize;
  std::array<op::ResizeAxis, 2> axes;
  MatrixView view;
  INFER_FIELDS(resize, axes, view)
  Inferred Infer(Facts in) const;
};

// (a, b): the clamped sum of two quantised tensors of one shape, on a third grid.
struct GridSum {
  static constexpr std::string_view kName = "GridSum";
  static constexpr Arity kArity = {2};

  op::Grid a;
  op::Grid b;
  op::Grid result;
  op::Activation clamp;  // Or the identity.
  INFER_FIELDS(a, b, result, clamp)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const { return {in[0].dims()}; }
};

// (x, factors): a quantised x times f32 factors, on another grid. There is one for each channel, or
// for each channel of each entry of the first axis.
struct GridScale {
  static constexpr std::string_view kName = "GridScale";
  static constexpr Arity kArity = {2};

  op::Grid x;
  op::Grid result;
  INFER_FIELDS(x, result)

  Inferred Infer(Facts in) const { return op::One(in[0].Like(result.type)); }
  OpenShapes InferOpen(Facts in) const { return {in[0].dims()}; }
};

// (x): the mean of each channel of each quantised image, as f32 [batch, channels].
struct GridMean {
  static constexpr std::string_view kName = "GridMean";
  static constexpr Arity kArity = {1};

  op::Grid x;
  INFER_FIELDS(x)

  Inferred Infer(Facts in) const {
    return op::One(Fact::Of(ElementType::kF32, {in[0].dim(0), in[0].dim(3)}));
  }
  OpenShapes InferOpen(Facts in) const { return {Dims{in[0].dims()[0], in[0].dims()[3]}}; }
};

// (operands...): element-wise ops whose results all have one shape. The last gives the result.
struct ElementProgram {
  static constexpr std::string_view kName = "ElementProgram";
  static constexpr Arity kArity = {1, 8};
  static constexpr int kMostInstructions = 24;
  struct Instruction {
    Op op;  // A Unary, Binary, Select or Cast.
    // Counted through the program's operands, and then the instructions' results.
    Ints operands;
    ElementType type = ElementType::kF32;  // Of its result.
    INFER_FIELDS(op, operands, type)
  };
  std::vector<Instruction> code;
  INFER_FIELDS(code)
  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (history, rows): their Concat, along an axis that has only 1s before it. The result may be given
// the memory that starts with the history, which is then not copied.
struct Append {
  static constexpr std::string_view kName = "Append";
  static constexpr Arity kArity = {2};
  int64_t axis = 0;  // Not negative.
  INFER_FIELDS(axis)
  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (operands...): small f32 layers that all have `rows` rows, and that pass a few at a time to each
// other. It holds its weights.
struct SmallNetwork {
  static constexpr std::string_view kName = "SmallNetwork";
  static constexpr Arity kArity = {0, Arity::kMany};
  static constexpr bool kImpure = true;  // Its code has no text to compare.
  std::shared_ptr<const NetworkCode> code;
  Dim rows;
  std::vector<Dims> results;
  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts /*in*/) const { return {results.begin(), results.end()}; }
};

// One kernel serves a QuantizedLinear and a Bf16Linear, and tells them by their weights' type. This
// gives the attributes of either in the terms of the first, and nothing for any other op.
std::optional<op::QuantizedLinear> LowPrecisionLinear(const Op& op);

}  // namespace infer::lowered

#endif  // INFER_KERNELS_LOWERED_OPS_H_
