#ifndef INFER_SRC_OPS_MOVEMENT_MOVEMENT_H_
#define INFER_SRC_OPS_MOVEMENT_MOVEMENT_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "ops/op.h"

namespace infer::op {

// (x). Axis i of the result is axis perm[i] of x; an empty `perm` reverses the axes.
struct Transpose {
  static constexpr std::string_view kName = "Transpose";
  static constexpr Arity kArity = {1};
  static constexpr bool kTakesStrings = true;

  Ints perm;
  INFER_FIELDS(perm)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
  Ints PermFor(int rank) const;
};

// (x...). Here and in every op, a negative axis counts from the end.
struct Concat {
  static constexpr std::string_view kName = "Concat";
  static constexpr Arity kArity = {1, Arity::kMany};
  static constexpr bool kTakesStrings = true;

  int64_t axis = 0;
  INFER_FIELDS(axis)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// The elements start, start + step, ... of one axis.
template <typename Int>
struct SliceAxisOf {
  Int start;
  Int step;
  Int count;
};
using SliceAxis = SliceAxisOf<int64_t>;
using SliceAxes = absl::InlinedVector<SliceAxis, kInlineRank>;

// (x, starts, ends, axes?, steps?), with ONNX's clamping and negative values.
struct Slice {
  static constexpr std::string_view kName = "Slice";
  static constexpr Arity kArity = {3, 5};
  static constexpr uint32_t kShapeOperands = 0b11110;
  static constexpr bool kTakesStrings = true;

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
  // One entry for each axis of x, for operands that gave a static shape.
  static SliceAxes Resolve(Facts in);
  // The same for a sized x and known lists.
  static absl::InlinedVector<SliceAxisOf<Dim>, kInlineRank> ResolveOpen(Facts in);
};

enum class PadMode : uint8_t { kConstant, kReflect, kSymmetric, kEdge, kWrap };

// (x, pads, value?, axes?). `pads` lists all the beginnings, then all the ends; negative ones crop.
struct Pad {
  static constexpr std::string_view kName = "Pad";
  static constexpr Arity kArity = {2, 4};
  static constexpr uint32_t kShapeOperands = 0b1010;
  static constexpr bool kTakesStrings = true;

  PadMode mode = PadMode::kConstant;
  INFER_FIELDS(mode)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
  using Amounts = absl::InlinedVector<int64_t, 2 * kInlineRank>;
  // 2 * rank entries, for a ranked x and constant pads and axes.
  static Amounts Resolve(Facts in);
};

// (x, shape), broadcast against each other.
struct Expand {
  static constexpr std::string_view kName = "Expand";
  static constexpr Arity kArity = {2};
  static constexpr uint32_t kShapeOperands = 0b10;
  static constexpr bool kTakesStrings = true;

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (x, repeats).
struct Tile {
  static constexpr std::string_view kName = "Tile";
  static constexpr Arity kArity = {2};
  static constexpr uint32_t kShapeOperands = 0b10;
  static constexpr bool kTakesStrings = true;

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (start, limit, delta), each one element of the result's type.
struct Range {
  static constexpr std::string_view kName = "Range";
  static constexpr Arity kArity = {3};
  static constexpr uint32_t kShapeOperands = 0b111;

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_MOVEMENT_MOVEMENT_H_
