// Convolutions and pools, which the IR has with channels last.

#include "import/onnx/ops/window_ops.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/convolution/convolution.h"
#include "ops/convolution/pooling.h"
#include "ops/convolution/window_rule.h"
#include "ops/movement/indexing.h"
#include "ops/movement/movement.h"

namespace infer::onnx {
namespace {

Expr ImportConvTranspose(Site& site) {
  op::ConvTranspose conv = {WindowOf(site, site.In(1)), site.Int("group", 1),
                            site.IntList("output_padding"), site.IntList("output_shape")};
  const int rank = conv.window.size.rank() + 2;
  // Some exporters list the batch and the channels too.
  if (conv.output_size.rank() == rank) {
    conv.output_size.erase(conv.output_size.begin(), conv.output_size.begin() + 2);
  }
  return ChannelsFirst(
      site.Emit(conv, {ChannelsLast(site.In(0), rank), site.In(1), site.Optional(2)}), rank);
}

Exprs PoolChannelsFirst(const op::Pool& pool, Expr x) {
  const int rank = pool.window.size.rank() + 2;
  Exprs results = EmitAll(x.builder(), pool, {ChannelsLast(x, rank)}, pool.with_indices ? 2 : 1);
  for (Expr& result : results) result = ChannelsFirst(result, rank);
  return results;
}

op::Window PoolWindowOf(const Site& site) {
  op::Window window = WindowOf(site);
  window.ceil_mode = site.Flag("ceil_mode") && window.padding == op::Padding::kExplicit;
  return window;
}

Expr ImportAveragePool(Site& site) {
  using enum op::PoolKind;
  const op::Pool pool = {site.Flag("count_include_pad") ? kAverageWithPad : kAverage,
                         PoolWindowOf(site)};
  return PoolChannelsFirst(pool, site.In(0))[0];
}

Expr ImportMaxPool(Site& site) {
  const Expr x = site.In(0);
  const op::Pool pool = {op::PoolKind::kMax, PoolWindowOf(site), site.Wants(1)};
  const Exprs results = PoolChannelsFirst(pool, x);
  const bool by_column = site.Flag("storage_order");
  if (!pool.with_indices) return results[0];

  // ONNX counts through the whole tensor, and may count the spatial axes from the first.
  Expr position = results[1];
  if (by_column) {
    Expr rest = position;
    position = ScalarLike(rest, 0);
    for (int axis = pool.window.size.rank() + 1; axis >= 2; --axis) {
      position = position * DimOf(x, axis) + Mod(rest, DimOf(x, axis));
      rest = rest / DimOf(x, axis);
    }
  }
  const Expr planes = ReshapeTo(Iota(CountOf(x, 0, 2)), {DimsOf(x, 0, 2), DimsOf(x, 2) * 0 + 1});
  site.Set(1, planes * CountOf(x, 2) + position);
  return results[0];
}

// The smallest input that the window pools to x's shape.
Expr UnpooledShape(const op::Window& window, Expr x) {
  const auto list = [&](const Ints& values, int64_t usual) {
    return IntsConstant(x.builder(), values.empty() ? Ints{usual} : values);
  };
  const Expr extent = (list(window.size, 1) - 1) * list(window.dilations, 1) + 1;
  const Expr spatial = (DimsOf(x, 2) - 1) * list(window.strides, 1) + extent -
                       list(window.pads_begin, 0) - list(window.pads_end, 0);
  return Concat({DimsOf(x, 0, 2), spatial}, 0);
}

Expr ImportMaxUnpool(Site& site) {
  const Expr x = site.In(0);
  const op::Window window = PaddedWindowOf(site);
  const Expr shape = site.Optional(2) ? site.In(2) : UnpooledShape(window, x);
  const Expr zeros = Expand(ScalarLike(x, 0), Reduce(op::ReduceKind::kProduct, shape, {0}, true));
  const Exprs operands = {zeros, ReshapeTo(site.In(1), {CountOf(x)}), ReshapeTo(x, {CountOf(x)})};
  return Reshape(site.Emit(op::ScatterElements{}, operands), shape);
}

// The p-norm of the sums that `sum` takes.
template <typename Sum>
Expr PoolNorm(const Site& site, Sum sum) {
  const Expr x = Widen(site.In(0));
  const auto p = static_cast<double>(site.Positive("p", 2));
  const auto power = [](Expr base, double exponent) {
    if (exponent == 0.5) return Unary(op::UnaryKind::kSqrt, base);
    return Binary(op::BinaryKind::kPow, base, ScalarLike(base, exponent));
  };
  return Cast(power(sum(power(Unary(op::UnaryKind::kAbs, x), p)), 1 / p), site.In(0).type());
}

Expr ImportLpPool(Site& site) {
  return PoolNorm(site, [&](Expr x) {
    const Expr mean = AverageWholeWindows(site, x);
    return site.ok() ? mean * static_cast<double>(Count(site.IntList("kernel_shape"))) : mean;
  });
}

Expr PoolGlobally(op::ReduceKind kind, Expr x) { return ReduceOver(kind, x, AxesFrom(x, 2), true); }

constexpr OpEntry kWindowOps[] = {
    {"AveragePool", ImportAveragePool},
    {"Conv", [](Site& site) { return ConvolveAs(site, site.In(0), site.In(1), site.Optional(2)); }},
    {"ConvTranspose", ImportConvTranspose},
    {"GlobalAveragePool",
     [](Site& site) { return PoolGlobally(op::ReduceKind::kMean, site.In(0)); }},
    {"GlobalLpPool",
     [](Site& site) {
       return PoolNorm(site, [](Expr x) { return PoolGlobally(op::ReduceKind::kSum, x); });
     }},
    {"GlobalMaxPool", [](Site& site) { return PoolGlobally(op::ReduceKind::kMax, site.In(0)); }},
    {"LpPool", ImportLpPool},
    {"MaxPool", ImportMaxPool},
    {"MaxUnpool", ImportMaxUnpool},
};

}  // namespace

op::Window PaddedWindowOf(const Site& site, Expr weights) {
  op::Window window = {site.IntList("kernel_shape"), site.IntList("strides"),
                       site.IntList("dilations")};
  if (window.size.empty() && weights) {
    for (int axis = 2; axis < RankOf(weights); ++axis) {
      window.size.push_back(site.KnownDim(weights, axis));
    }
  }
  const Ints pads = site.IntList("pads");
  if (pads.size() % 2 != 0) site.Fail(Invalid("the pads ", pads, " do not come in pairs"));
  window.pads_begin.assign(pads.begin(), pads.begin() + pads.rank() / 2);
  window.pads_end.assign(pads.begin() + pads.rank() / 2, pads.end());
  return window;
}

op::Window WindowOf(const Site& site, Expr weights) {
  constexpr int kValid = 3;
  op::Window window = PaddedWindowOf(site, weights);
  const int mode = site.Choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"});
  if (mode == 0) return window;
  // Old exporters list pads beside it, which it overrides.
  window.pads_begin = window.pads_end = {};
  if (mode != kValid) window.padding = static_cast<op::Padding>(mode);
  return window;
}

Expr ConvolveAs(const Site& site, Expr x, Expr weights, Expr bias) {
  const op::Conv conv = {WindowOf(site, weights), site.Int("group", 1)};
  const int rank = conv.window.size.rank() + 2;
  return ChannelsFirst(site.Emit(conv, {ChannelsLast(x, rank), weights, bias}), rank);
}

Expr AverageWholeWindows(const Site& site, Expr x) {
  const op::Pool given = {op::PoolKind::kAverageWithPad, PoolWindowOf(site)};
  const Expr mean = PoolChannelsFirst(given, x)[0];
  if (!site.ok() || !given.window.ceil_mode) return mean;
  // With enough padding every window is whole.
  op::Pool whole = given;
  whole.window.ceil_mode = false;
  whole.window.pads_end.resize(given.window.size.size());
  for (int i = 0; i < given.window.size.rank(); ++i) {
    whole.window.pads_end[i] += op::GivenAxis(given.window, i, 0).stride - 1;
  }
  return site.Emit(op::Slice{}, {PoolChannelsFirst(whole, x)[0], ShapeOf(mean) * 0, ShapeOf(mean)});
}

OpEntries WindowOps() { return kWindowOps; }

}  // namespace infer::onnx
