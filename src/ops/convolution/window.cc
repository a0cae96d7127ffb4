#include "ops/convolution/window.h"

#include <algorithm>

#include "base/errors.h"
#include "ops/checks.h"
#include "ops/convolution/window_rule.h"

namespace infer::op {
namespace {

constexpr int64_t kLargestAttribute = 1 << 30;

absl::Status CheckList(const Ints& list, int axes, int64_t least, std::string_view what) {
  if (!list.empty() && list.rank() != axes) {
    return Invalid("a window over ", axes, " axes has ", list.rank(), " ", what);
  }
  for (const int64_t value : list) {
    if (value < least || value > kLargestAttribute) {
      return Invalid("a window's ", what, " must be from ", least, " to ", kLargestAttribute,
                     ", not ", value);
    }
  }
  return absl::OkStatus();
}

// A stream's empty block leaves a window one step short, and gives an empty result. So does an
// empty input. For a picture, being too small is an error.
int64_t LeastRoom(const Window& window, int index, bool is_empty) {
  const auto wide_axes = std::ranges::count_if(window.size, [](int64_t size) { return size > 1; });
  const bool is_stream = wide_axes == 1 && window.size[index] > 1;
  return is_stream || is_empty ? -GivenAxis(window, index, 0).stride : 0;
}

// `out` is negative if the window does not fit.
WindowAxis ResolveAxis(const Window& window, int index, int64_t in) {
  WindowAxis axis = GivenAxis(window, index, in);
  if (window.padding != Padding::kExplicit) {
    axis.out = CeilDiv(in, axis.stride);
    const int64_t total = std::max<int64_t>((axis.out - 1) * axis.stride + axis.extent() - in, 0);
    axis.pad_begin = window.padding == Padding::kSameUpper ? total / 2 : total - total / 2;
    axis.pad_end = total - axis.pad_begin;
    return axis;
  }
  const int64_t room =
      in + axis.pad_begin + axis.pad_end - axis.extent() + (window.ceil_mode ? axis.stride - 1 : 0);
  if (room < 0) {
    axis.out = room < LeastRoom(window, index, in == 0) ? -1 : 0;
    return axis;
  }
  axis.out = room / axis.stride + 1;
  if (window.ceil_mode && (axis.out - 1) * axis.stride >= in + axis.pad_begin) --axis.out;
  return axis;
}

}  // namespace

absl::Status CheckWindow(const Window& window, const Fact& x, bool negative_pads) {
  const int axes = window.size.rank();
  if (axes < 1) return Invalid("a window needs a size");
  if (axes > 3) return Unsupported("a window over ", axes, " axes; the most is 3");
  const int64_t least_pad = negative_pads ? -kLargestAttribute : 0;
  INFER_RETURN_IF_ERROR(CheckList(window.size, axes, 1, "sizes"));
  INFER_RETURN_IF_ERROR(CheckList(window.strides, axes, 1, "strides"));
  INFER_RETURN_IF_ERROR(CheckList(window.dilations, axes, 1, "dilations"));
  INFER_RETURN_IF_ERROR(CheckList(window.pads_begin, axes, least_pad, "pads"));
  INFER_RETURN_IF_ERROR(CheckList(window.pads_end, axes, least_pad, "pads"));
  INFER_RETURN_IF_ERROR(CheckedCount(window.size).status());
  return CheckRank(x, axes + 2, "the window's input");
}

WindowAxis GivenAxis(const Window& window, int axis, int64_t in) {
  const auto entry = [axis](const Ints& list, int64_t usual) {
    return list.empty() ? usual : list[axis];
  };
  return {.in = in,
          .size = window.size[axis],
          .stride = entry(window.strides, 1),
          .dilation = entry(window.dilations, 1),
          .pad_begin = entry(window.pads_begin, 0),
          .pad_end = entry(window.pads_end, 0)};
}

absl::StatusOr<Fact> SlideWindow(const Window& window, const Fact& x, int64_t channels) {
  Fact result = Fact::OfRank(x.type, window.size.rank() + 2);
  result.shape.front() = x.dim(0);
  result.shape.back() = channels;
  Shape padded = {std::max<int64_t>(x.dim(0), 1), std::max<int64_t>(x.dim(-1), 1)};
  for (int i = 0; i < window.size.rank(); ++i) {
    if (x.dim(i + 1) == kUnknownDim) continue;
    const WindowAxis axis = ResolveAxis(window, i, x.dim(i + 1));
    padded.push_back(axis.in + axis.pad_begin + axis.pad_end);
    if (axis.out < 0) {
      return Invalid("a window that spans ", axis.extent(), " does not fit in spatial axis ", i,
                     ", which has ", padded.back(), " elements with its padding");
    }
    result.shape[i + 1] = axis.out;
  }
  // A kernel may lay out the padded input.
  INFER_RETURN_IF_ERROR(CheckedCount(padded).status());
  return result;
}

Dims SlideOpenWindow(const Window& window, const Dims& x, const Dim& channels) {
  Dims result = x;
  result.back() = channels;
  Dim padded_count = std::max<Dim>(x.front(), 1) * std::max<Dim>(x.back(), 1);
  for (int i = 0; i < window.size.rank(); ++i) {
    const WindowAxis axis = GivenAxis(window, i, 0);
    const Dim& in = x[i + 1];
    Dim& out = result[i + 1];
    if (window.padding != Padding::kExplicit) {
      out = (in + (axis.stride - 1)) / axis.stride;
      padded_count *= in + axis.extent();
      continue;
    }
    padded_count *= in + (axis.pad_begin + axis.pad_end);
    const Dim room = in + (axis.pad_begin + axis.pad_end - axis.extent() +
                           (window.ceil_mode ? axis.stride - 1 : 0));
    if (room < 0) {
      Assume(room >= LeastRoom(window, i, in == 0));
      out = 0;
      continue;
    }
    out = room / axis.stride + 1;
    if (window.ceil_mode && (out - 1) * axis.stride >= in + axis.pad_begin) out += -1;
  }
  // Near the limit, the rule for exact shapes decides.
  if (padded_count > kMaxElements) x.Pin();
  return result;
}

WindowAxes Resolve(const Window& window, const Shape& input) {
  WindowAxes axes;
  const int count = window.size.rank();
  for (int i = 0; i < count; ++i) axes[3 - count + i] = ResolveAxis(window, i, input[i + 1]);
  return axes;
}

}  // namespace infer::op
