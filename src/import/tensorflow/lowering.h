#ifndef INFER_SRC_IMPORT_TENSORFLOW_LOWERING_H_
#define INFER_SRC_IMPORT_TENSORFLOW_LOWERING_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/expr.h"
#include "import/onnx/einsum.h"
#include "import/onnx/idioms.h"
#include "ops/movement.h"
#include "ops/resize.h"
#include "ops/window.h"

// TensorFlow's operations as IR expressions, for the GraphDef and Keras translators alike. Images
// are channels-last. Errors stick in the builder.

namespace infer::tf {

using onnx::And, onnx::AsSize, onnx::DimsOf, onnx::Einsum, onnx::Equal, onnx::FindNonZero,
    onnx::Iota;
using onnx::JoinDims, onnx::kToTheEnd, onnx::Less, onnx::LessOrEqual, onnx::Max, onnx::Min;
using onnx::Mod, onnx::Not, onnx::PadAxis, onnx::Pick, onnx::ReduceOver, onnx::ReshapeTo;
using onnx::Reverse, onnx::Where;

// For lists of names that spaces separate.
std::vector<std::string_view> WordsOf(std::string_view names);
bool IsOneOf(std::string_view name, std::string_view names);

ValueIds IdsOf(const Exprs& values);
// Exactly `count` values, which after an error stand for nothing.
Exprs ExprsOf(Builder& builder, const ValueIds& ids, size_t count);

// Fails the builder, and gives a value that may still be used in expressions.
Expr Refuse(Builder& builder, const absl::Status& error);
// These two fail the builder, and give 0 or nothing, unless the answer is known at load.
int RankOf(Expr x);
Ints ConstantInts(Expr x, std::string_view what);
// Any integers, as an i64 vector.
Expr IndexVector(Expr x);

Expr Relu(Expr x);
Expr Rsqrt(Expr x);
Expr Softmax(Expr x, int64_t axis, bool log = false);

// A per-channel scale and shift. Gamma and beta may be left out.
Expr BatchNorm(Expr x, Expr mean, Expr variance, Expr gamma, Expr beta, double epsilon);

// No-ops unless `channels_first`. The tensor has `spatial` axes besides batch and channels.
Expr ToChannelsLast(Expr x, int spatial, bool channels_first);
Expr FromChannelsLast(Expr x, int spatial, bool channels_first);

// These take the window's size from the kernel, which is [window..., in / groups, out] here,
Expr Convolve(Expr x, Expr kernel, op::Window window);
// [window..., in, multiplier] here,
Expr ConvolveDepthwise(Expr x, Expr kernel, op::Window window);
// and [window..., out, in] here. The result's spatial axes have `size`, an i64 vector.
Expr ConvolveTransposed(Expr x, Expr kernel, op::Window window, Expr size);

Expr ResizeImage(Expr x, Expr size, op::Interpolation interpolation, bool align_corners,
                 bool half_pixel_centers);
// `pads` is [axes, 2], for the axes from `first_axis` on. `value` may be left out.
Expr Pad(Expr x, Expr pads, op::PadMode mode = op::PadMode::kConstant, Expr value = {},
         int64_t first_axis = 0);
Expr Stack(const Exprs& parts, int64_t axis);
Exprs Unstack(Expr x, int64_t axis, int64_t count);
Exprs SplitEvenly(Expr x, int64_t axis, int64_t count);
Expr FilledLike(Expr x, ElementType type, double value);
// "Any" or "all", along the axes that an integer vector lists.
Expr ReduceBools(bool any, Expr x, Expr axes, bool keep_dims);
Expr DepthToSpace(Expr x, int64_t block);
Expr SpaceToDepth(Expr x, int64_t block);

// One entry of a Python subscript.
struct Subscript {
  enum class Kind : uint8_t { kRange, kIndex, kNewAxis, kEllipsis };
  Kind kind = Kind::kRange;
  // i64 vectors of one element. Either may be left out of a range.
  Expr begin;
  Expr end;
  int64_t step = 1;
};
Expr Subscripted(Expr x, const std::vector<Subscript>& subscripts);

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_LOWERING_H_
