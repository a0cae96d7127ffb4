// The ops of the domain com.microsoft that ONNX Runtime's quantiser writes.

#include <algorithm>

#include "import/kit/idioms.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/quantized_ops.h"
#include "import/onnx/ops/window_ops.h"

namespace infer::onnx {
namespace {

// These ops have one version, whichever opset of the default domain the model imports.
constexpr int64_t kContribOpset = 13;

// The default domain's op on reals, which has the name of this one without "QLinear".
Expr AsRealOp(const Site& site, const Values& reals, int64_t opset = kContribOpset) {
  return site.TranslateAs(site.op_type().substr(std::string_view("QLinear").size()), opset, reals);
}

// Each input is three: integers, a scale and a zero point. The result's scale and zero point
// follow.
template <int kInputs>
Expr ImportQLinear(Site& site) {
  Values reals;
  for (int i = 0; i < kInputs; ++i) reals.emplace_back(DequantizeInput(site, 3 * i));
  return QuantizeAsInputs(site, AsRealOp(site, reals), 3 * kInputs, site.In(0).type());
}

// Applies a function of channels-first images to x, in the node's own layout.
template <typename Function>
Expr InLayout(const Site& site, Expr x, Function function) {
  if (!site.Flag("channels_last")) return function(x);
  const int rank = RankOf(x);
  return ChannelsLast(function(ChannelsFirst(x, rank)), rank);
}

Expr ImportQLinearPool(Site& site) {
  // Unlike AveragePool, it counts what ceil_mode adds along with the pads.
  const bool whole = site.op_type() == "QLinearAveragePool" && site.Flag("count_include_pad");
  const Expr y = InLayout(site, DequantizeInput(site, 0), [&](Expr x) {
    return whole ? AverageWholeWindows(site, x) : AsRealOp(site, {x});
  });
  return QuantizeAsInputs(site, y, 3, site.In(0).type());
}

Expr ImportQLinearSoftmax(Site& site) {
  // The opset decides only what an axis means: the default is the last in all of them.
  const int64_t opset = std::clamp(site.Int("opset", site.opset()), kOldestOpset, kNewestOpset);
  const Expr y =
      AsRealOp(site, {DequantizeInput(site, 0)}, site.Has("axis") ? opset : kContribOpset);
  return QuantizeAsInputs(site, y, 3, site.In(0).type());
}

Expr ImportQLinearConcat(Site& site) {
  Values reals;
  for (int i = 2; i < site.input_count(); i += 3) reals.emplace_back(DequantizeInput(site, i));
  return QuantizeAsInputs(site, AsRealOp(site, reals), 0, site.In(2).type());
}

Expr ImportQLinearWhere(Site& site) {
  const Expr y = Select(site.In(0), DequantizeInput(site, 1), DequantizeInput(site, 4));
  return QuantizeAsInputs(site, y, 7, site.In(1).type());
}

Expr ImportQGemm(Site& site) {
  const bool transposed = site.Flag("transB");
  Expr y = MatMul(DequantizeInput(site, 0), DequantizeInput(site, 3, transposed ? 0 : 1),
                  site.Flag("transA"), transposed);
  if (site.Optional(6)) y = y + Cast(site.In(6), ElementType::kF32) * (site.In(1) * site.In(4));
  if (const float alpha = site.Float("alpha", 1); alpha != 1) y = y * alpha;
  return site.Optional(7) ? QuantizeAsInputs(site, y, 7, site.In(0).type()) : y;
}

template <int kInputs>
Expr ImportAsStandard(Site& site) {
  return InLayout(site, site.In(0), [&](Expr x) {
    Values inputs = {x};
    for (int i = 1; i < std::min(site.input_count(), kInputs); ++i) inputs.push_back(site.AnyIn(i));
    return site.TranslateAs(site.op_type(), kContribOpset, inputs);
  });
}

constexpr OpEntry kContribOps[] = {
    {"DequantizeLinear", ImportAsStandard<3>},
    {"QGemm", ImportQGemm},
    {"QLinearAdd", ImportQLinear<2>},
    {"QLinearAveragePool", ImportQLinearPool},
    {"QLinearConcat", ImportQLinearConcat},
    {"QLinearConv", ImportAsStandard<9>},
    {"QLinearGlobalAveragePool", ImportQLinearPool},
    {"QLinearLeakyRelu", ImportQLinear<1>},
    {"QLinearMul", ImportQLinear<2>},
    {"QLinearReduceMean", ImportQLinear<1>},
    {"QLinearSigmoid", ImportQLinear<1>},
    {"QLinearSoftmax", ImportQLinearSoftmax},
    {"QLinearWhere", ImportQLinearWhere},
    {"QuantizeLinear", ImportAsStandard<3>},
};

}  // namespace

OpEntries ContribOps() { return kContribOps; }

}  // namespace infer::onnx
