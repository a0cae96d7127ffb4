#include "ops/convolution/convolution.h"

#include <algorithm>

#include "base/errors.h"
#include "ops/checks.h"
#include "ops/convolution/window_rule.h"

namespace infer::op {
namespace {

// Both kinds of weights are [a multiple of groups, any, window...].
absl::Status CheckWeights(Facts in, const Window& window, int64_t groups) {
  INFER_RETURN_IF_ERROR(CheckNumeric(in[0], "the input"));
  Fact expected = Fact::OfRank(in[0].type, 2);
  AppendDims(expected.shape, window.size, 0, window.size.rank());
  INFER_RETURN_IF_ERROR(CheckOptional(in, 1, expected, "the weights"));
  if (groups < 1 || groups > kMaxElements || (in[1].dim(0) > 0 && in[1].dim(0) % groups != 0)) {
    return Invalid("the weights ", ToString(in[1]), " cannot be cut into ", groups, " groups");
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> InAllGroups(int64_t channels, int64_t groups) {
  if (channels == kUnknownDim) return channels;
  return CheckedMul(channels, groups);
}

absl::Status CheckChannels(const Fact& x, int64_t expected) {
  if (MayEqual(x.dim(-1), expected)) return absl::OkStatus();
  return Invalid("the input has ", x.dim(-1), " channels, but the weights take ", expected);
}

WindowAxis TransposedAxis(const ConvTranspose& op, int index, int64_t in) {
  WindowAxis axis = GivenAxis(op.window, index, in);
  const int64_t full = (in - 1) * axis.stride + axis.extent() +
                       (op.output_padding.empty() ? 0 : op.output_padding[index]);
  if (op.output_size.empty() && op.window.padding == Padding::kExplicit) {
    axis.out = full - axis.pad_begin - axis.pad_end;
    return axis;
  }
  axis.out = op.output_size.empty() ? in * axis.stride : op.output_size[index];
  // A result larger than the windows reach grows at the end.
  const int64_t crop = std::max<int64_t>(full - axis.out, 0);
  axis.pad_begin = op.window.padding == Padding::kSameUpper ? crop / 2 : crop - crop / 2;
  axis.pad_end = full - axis.out - axis.pad_begin;
  return axis;
}

absl::Status CheckSizes(const Ints& sizes, int axes, std::string_view what) {
  const bool in_range =
      std::ranges::all_of(sizes, [](int64_t size) { return size >= 0 && size <= kMaxElements; });
  if (in_range && (sizes.empty() || sizes.rank() == axes)) return absl::OkStatus();
  return Invalid(what, " must be ", axes, " sizes, not ", sizes);
}

}  // namespace

Inferred Conv::Infer(Facts in) const {
  const Fact& x = in[0];
  INFER_RETURN_IF_ERROR(CheckWindow(window, x));
  INFER_RETURN_IF_ERROR(CheckWeights(in, window, groups));
  INFER_ASSIGN_OR_RETURN(const int64_t channels, InAllGroups(in[1].dim(1), groups));
  INFER_RETURN_IF_ERROR(CheckChannels(x, channels));
  INFER_ASSIGN_OR_RETURN(const Fact result, SlideWindow(window, x, in[1].dim(0)));
  INFER_RETURN_IF_ERROR(CheckOptional(in, 2, Fact::Of(x.type, {result.dim(-1)}), "the bias"));
  INFER_RETURN_IF_ERROR(CheckOptional(in, 3, result, "the residual"));
  return One(result);
}

OpenShapes Conv::InferOpen(Facts in) const {
  PinShapes(in, {1, 2});
  const Dims x = in[0].dims();
  x.back().Pin();
  const Dims result = SlideOpenWindow(window, x, in[1].dims()[0]);
  AssumeShape(in, 3, result);
  return {result};
}

Inferred ConvTranspose::Infer(Facts in) const {
  const Fact& x = in[0];
  const int axes = window.size.rank();
  INFER_RETURN_IF_ERROR(CheckWindow(window, x, /*negative_pads=*/true));
  INFER_RETURN_IF_ERROR(CheckWeights(in, window, groups));
  INFER_RETURN_IF_ERROR(CheckChannels(x, in[1].dim(0)));
  INFER_RETURN_IF_ERROR(CheckSizes(output_padding, axes, "the output padding"));
  INFER_RETURN_IF_ERROR(CheckSizes(output_size, axes, "the output size"));
  Fact result = Fact::OfRank(x.type, axes + 2);
  result.shape.front() = x.dim(0);
  INFER_ASSIGN_OR_RETURN(result.shape.back(), InAllGroups(in[1].dim(1), groups));
  for (int i = 0; i < axes; ++i) {
    const int64_t dim = x.dim(i + 1);
    if (!output_size.empty()) result.shape[i + 1] = output_size[i];
    if (dim == kUnknownDim) continue;
    INFER_RETURN_IF_ERROR(CheckedCount(Shape{dim, GivenAxis(window, i, dim).stride}).status());
    result.shape[i + 1] = TransposedAxis(*this, i, dim).out;
    if (result.shape[i + 1] < 0) {
      return Invalid("the pads leave ", result.shape[i + 1], " elements on spatial axis ", i);
    }
  }
  INFER_RETURN_IF_ERROR(CheckOptional(in, 2, Fact::Of(x.type, {result.dim(-1)}), "the bias"));
  return One(result);
}

OpenShapes ConvTranspose::InferOpen(Facts in) const {
  PinShapes(in, {1, 2});
  Dims result = in[0].dims();
  result.back().Pin();
  result.back() = in[1].dims()[1] * groups;
  for (int i = 0; i < window.size.rank(); ++i) {
    // Each input adds one stride, unless the size is given.
    const WindowAxis first = TransposedAxis(*this, i, 0);
    const Dim spread = result[i + 1] * first.stride;
    Assume(spread <= kMaxElements);
    result[i + 1] = output_size.empty() ? spread + first.out : first.out;
  }
  return {result};
}

WindowAxes ConvTranspose::Resolve(const Shape& input) const {
  WindowAxes axes;
  const int count = window.size.rank();
  for (int i = 0; i < count; ++i) axes[3 - count + i] = TransposedAxis(*this, i, input[i + 1]);
  return axes;
}

}  // namespace infer::op
