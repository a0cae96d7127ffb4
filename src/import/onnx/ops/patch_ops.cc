// Ops that read or write an image patch by patch, at computed positions.

#include <span>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/loops.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "import/onnx/ops/window_ops.h"
#include "ops/checks.h"
#include "ops/convolution/overlap_add.h"
#include "ops/convolution/window_rule.h"
#include "ops/movement/indexing.h"
#include "ops/movement/movement.h"
#include "ops/sampling/sampling.h"

namespace infer::onnx {
namespace {

Expr OuterSum(Expr rows, Expr columns) {
  const Expr table = Unsqueeze(rows, {1}) + columns;
  return ReshapeTo(table, {CountOf(table)});
}

Expr ImportCol2Im(Site& site) {
  const Ints pads = site.IntList("pads");
  const size_t axes = pads.size() / 2;
  const op::OverlapAdd op = {site.IntList("strides"), site.IntList("dilations"),
                             std::span(pads).first(axes), std::span(pads).subspan(axes)};
  return site.Emit(op, {site.In(0), site.In(1), site.In(2)});
}

// Samples every tap of every output, then takes one matrix product for each group.
Expr ImportDeformConv(Site& site) {
  const Expr x = Widen(site.In(0));
  const Expr weights = Widen(site.In(1));
  const Expr given = Widen(site.In(2));
  const op::Window window = PaddedWindowOf(site, weights);
  site.Fail(op::CheckWindow(window, x.fact()));
  if (!site.ok()) return {};
  const int axes = window.size.rank();
  const int64_t groups = site.Positive("group", 1);
  const int64_t offset_groups = site.Positive("offset_group", 1);
  const int64_t taps = Count(window.size);
  const Expr batch = DimOf(x, 0);
  const Expr images = batch * static_cast<double>(offset_groups);
  const Expr channels = DimOf(x, 1) / static_cast<double>(offset_groups);
  const Expr pixels = CountOf(given, 2);

  const Expr offsets = ReshapeTo(given, {images, taps, axes, pixels});
  const auto coordinates_in = [](Expr of, int axis) {
    return Mod(Iota(CountOf(of, 2)) / CountOf(of, axis + 3), DimOf(of, axis + 2));
  };
  Exprs grid;
  for (int i = axes - 1; i >= 0; --i) {
    const op::WindowAxis axis = op::GivenAxis(window, i, 0);
    const Expr base = OuterSum(coordinates_in(weights, i) * static_cast<double>(axis.dilation),
                               coordinates_in(given, i) * static_cast<double>(axis.stride)) -
                      static_cast<double>(axis.pad_begin);
    // In double, so that scaling to [-1, 1] and back leaves a whole position whole.
    const Expr position =
        Cast(base, ElementType::kF64) + Cast(FlattenAt(Pick(offsets, 2, i), 1), ElementType::kF64);
    grid.push_back(
        Unsqueeze((position * 2 + 1) / Cast(DimOf(x, i + 2), ElementType::kF64) - 1, {2}));
  }
  const Expr points = Concat(grid, 2);
  const Expr ones = IntsConstant(site.builder(), Ints::Filled(axes - 1, 1));
  const Expr sampled = site.Emit(
      op::GridSample{}, {ChannelsLast(ReshapeTo(x, {images, channels, DimsOf(x, 2)}), axes + 2),
                         ReshapeTo(points, {DimsOf(points, 0, 2), ones, axes})});
  Expr columns = Transpose(ReshapeTo(sampled, {images, taps, pixels, channels}), {0, 3, 1, 2});
  if (site.Optional(4)) columns = columns * ReshapeTo(Widen(site.In(4)), {images, 1, taps, pixels});

  const Expr depth = CountOf(weights, 1);
  const Expr filters = DimOf(weights, 0);
  const Expr product =
      MatMul(ReshapeTo(weights, {groups, filters / static_cast<double>(groups), depth}),
             ReshapeTo(columns, {batch, groups, depth, pixels}));
  const Expr y = ReshapeTo(product, {batch, filters, DimsOf(given, 2)});
  return Cast(site.Optional(3) ? y + AlongAxis(Widen(site.In(3)), y, 1) : y, site.In(0).type());
}

// Which of `length` pixels belong to each of the `bins` from `first` to `last`.
Expr BinMembers(Expr first, Expr last, int64_t bins, Expr length) {
  const Expr width = Max(last - first + 1, 1) / static_cast<double>(bins);
  const Expr bin = Unsqueeze(Cast(Iota(IntConstant(first.builder(), bins)), first.type()), {1});
  const Expr pixel = Cast(Iota(length), first.type()) - first;
  return And(LessOrEqual(Unary(op::UnaryKind::kFloor, bin * width), pixel),
             Less(pixel, Unary(op::UnaryKind::kCeil, (bin + 1) * width)));
}

Expr ImportMaxRoiPool(Site& site) {
  const Expr x = site.In(0);
  const Expr boxes = Widen(site.In(1));
  const Ints size = site.IntList("pooled_shape");
  site.Fail(op::CheckRank(x.fact(), 4, "the input"));
  if (size.rank() != 2 || size[0] < 1 || size[1] < 1) {
    return site.Fail(Invalid("the pooled shape must be a height and a width, not ", size));
  }
  // Halves round away from zero.
  const Expr scaled = boxes * site.Float("spatial_scale", 1);
  const Expr corners = Unary(op::UnaryKind::kFloor, Unary(op::UnaryKind::kAbs, scaled) + 0.5) *
                       Unary(op::UnaryKind::kSign, scaled);
  const auto step = [&](const Trip& trip) {
    const Expr box = Gather(trip.Outer(corners), trip.index);
    const Expr index = Cast(Pick(Gather(trip.Outer(boxes), trip.index), 0, 0), ElementType::kI64);
    Expr pooled = Gather(trip.Outer(x), index);
    // Pools the last axis and swaps it with the other, first the width and then the height.
    for (const int axis : {0, 1}) {
      const Expr members = BinMembers(Pick(box, 0, 1 + axis), Pick(box, 0, 3 + axis),
                                      size[1 - axis], DimOf(pooled, 2));
      const Expr best = Reduce(op::ReduceKind::kMax,
                               Where(members, Unsqueeze(pooled, {2}), -kInfinity), {3}, false);
      pooled =
          Transpose(Where(Reduce(op::ReduceKind::kMax, members, {1}, false), best, 0), {0, 2, 1});
    }
    return Exprs{trip.condition, pooled};
  };
  const Expr stack = BuildLoop(site.builder(), AsScalar(DimOf(boxes, 0)), {}, {}, 1, step)[0];
  return ReshapeTo(stack, {DimOf(boxes, 0), DimOf(x, 1), size[0], size[1]});
}

constexpr OpEntry kPatchOps[] = {
    {"Col2Im", ImportCol2Im}, {"DeformConv", ImportDeformConv}, {"MaxRoiPool", ImportMaxRoiPool}};

}  // namespace

OpEntries PatchOps() { return kPatchOps; }

}  // namespace infer::onnx
