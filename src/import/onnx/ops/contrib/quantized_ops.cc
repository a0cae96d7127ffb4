// The ops of the domain com.microsoft that ONNX Runtime's quantiser writes.

#include <algorithm>

#include "base/elements.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/quantized_ops.h"
#include "import/onnx/ops/window_ops.h"

namespace infer::onnx {
namespace {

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

Expr PlusBias(Expr y, Expr bias) { return bias ? y + bias : y; }

Expr ImportMatMulIntegerToFloat(Site& site) {
  const Expr y = ScaledProduct(site, {site.In(0), site.In(2), site.Optional(4)},
                               {site.In(1), site.In(3), site.Optional(5)});
  return PlusBias(Cast(y, site.In(2).type()), site.Optional(6));
}

Expr ImportDynamicQuantizeMatMul(Site& site) {
  const Exprs a = site.TranslateAllAs("DynamicQuantizeLinear", kContribOpset, {site.In(0)});
  if (!site.ok()) return {};
  return PlusBias(
      ScaledProduct(site, {a[0], a[1], a[2]}, {site.In(1), site.In(2), site.Optional(3)}),
      site.Optional(4));
}

// Only the weights are integers here: the cell computes in f32, which is the more exact.
Expr ImportDynamicQuantizeLstm(Site& site) {
  const auto weights = [&](int index, int scale) {
    const auto by_column = [&](Expr parameter) {
      return Cast(ReshapeTo(parameter, {DimOf(parameter, 0), -1, 1}), ElementType::kF32);
    };
    const Expr integers = Cast(Transpose(site.In(index), {0, 2, 1}), ElementType::kF32);
    return (integers - by_column(site.In(scale + 1))) * by_column(site.In(scale));
  };
  Values inputs = {site.In(0), weights(1, 8), weights(2, 10)};
  for (int i = 3; i < 8; ++i) inputs.emplace_back(site.Optional(i));
  return site.SetAll(site.TranslateAllAs("LSTM", kContribOpset, inputs));
}

Expr ImportNhwcMaxPool(Site& site) {
  const int rank = RankOf(site.In(0));
  return ChannelsLast(site.TranslateAs("MaxPool", kContribOpset, {ChannelsFirst(site.In(0), rank)}),
                      rank);
}

constexpr OpEntry kContribQuantizedOps[] = {
    {"DequantizeLinear", ImportAsStandard<3>},
    {"DynamicQuantizeLSTM", ImportDynamicQuantizeLstm},
    {"DynamicQuantizeMatMul", ImportDynamicQuantizeMatMul},
    {"MatMulInteger16",
     [](Site& site) {
       const bool is_unsigned = IsUnsigned(site.In(0).type()) && IsUnsigned(site.In(1).type());
       const ElementType type = is_unsigned ? ElementType::kU32 : ElementType::kI32;
       return MatMul(Cast(site.In(0), type), Cast(site.In(1), type));
     }},
    {"MatMulIntegerToFloat", ImportMatMulIntegerToFloat},
    {"NhwcMaxPool", ImportNhwcMaxPool},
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

OpEntries ContribQuantizedOps() { return kContribQuantizedOps; }

}  // namespace infer::onnx
