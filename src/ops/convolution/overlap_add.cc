#include "ops/convolution/overlap_add.h"

#include <algorithm>

#include "base/elements.h"
#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {

absl::StatusOr<OverlapAdd::Axes> OverlapAdd::Resolve(Facts in) const {
  // So that no extent overflows.
  constexpr int64_t kLargest = int64_t{1} << 30;
  const Ints image = IntsOf(in[1].value);
  const Ints block = IntsOf(in[2].value);
  for (const Ints* list : {&strides, &dilations, &pads_begin, &pads_end}) {
    if (!list->empty() && list->size() != image.size())
      return Invalid("the list ", *list, " does not suit an image of ", image);
  }
  Axes axes;
  for (int i = 0; i < image.rank(); ++i) {
    const auto entry = [i](const Ints& list, int64_t usual) {
      return list.empty() ? usual : list[i];
    };
    WindowAxis axis = {image[i],
                       0,
                       block[i],
                       entry(strides, 1),
                       entry(dilations, 1),
                       entry(pads_begin, 0),
                       entry(pads_end, 0)};
    const auto [least, most] =
        std::minmax({axis.in, axis.size, axis.pad_begin, axis.pad_end, axis.stride, axis.dilation});
    if (least < 0 || most > kLargest || std::min({axis.size, axis.stride, axis.dilation}) < 1 ||
        axis.extent() > axis.in + axis.pad_begin + axis.pad_end) {
      return Invalid("blocks of ", block, " cannot slide so over an image of ", image);
    }
    axis.out = (axis.in + axis.pad_begin + axis.pad_end - axis.extent()) / axis.stride + 1;
    axes.push_back(axis);
  }
  return axes;
}

Inferred OverlapAdd::Infer(Facts in) const {
  const Fact& x = in[0];
  INFER_RETURN_IF_ERROR(CheckRank(x, 3, "the blocks"));
  INFER_ASSIGN_OR_RETURN(const int64_t image_rank, IntListLength(in[1], "the image's shape"));
  INFER_ASSIGN_OR_RETURN(const int64_t block_rank, IntListLength(in[2], "a block's shape"));
  if (image_rank == 0 || !MayEqual(image_rank, block_rank))
    return Invalid("an image of ", image_rank, " axes cannot take blocks of ", block_rank);
  if (image_rank == kUnknownDim) return One(Fact::Unranked(x.type));
  Fact result = Fact::OfRank(x.type, 2 + image_rank);
  result.shape[0] = x.dim(0);
  if (!in[1].value || !in[2].value) return One(result);

  INFER_ASSIGN_OR_RETURN(const Axes axes, Resolve(in));
  Ints grid;
  for (int i = 0; i < std::ssize(axes); ++i) {
    result.shape[2 + i] = axes[i].in;
    grid.push_back(axes[i].out);
  }
  INFER_ASSIGN_OR_RETURN(const int64_t taps, CheckedCount(IntsOf(in[2].value)));
  INFER_ASSIGN_OR_RETURN(const int64_t places, CheckedCount(grid));
  if (!MayEqual(x.dim(2), places) || (x.dim(1) != kUnknownDim && x.dim(1) % taps != 0))
    return Invalid(x.shape, " does not hold blocks of ", taps, " values at ", places, " places");
  if (x.dim(1) != kUnknownDim) result.shape[1] = x.dim(1) / taps;
  return One(result);
}

}  // namespace infer::op
