// The ops of the domain com.microsoft that ONNX Runtime's quantiser writes.

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/quantized_ops.h"

namespace infer::onnx {
namespace {

// Each input is three: integers, a scale and a zero point. The result's scale and zero point
// follow.
template <int kInputs>
Expr ImportQLinear(Site& site) {
  if (site.Flag("channels_last")) return site.Fail(Unsupported("channels_last is not supported"));
  Values reals;
  for (int i = 0; i < kInputs; ++i) reals.emplace_back(DequantizeInput(site, 3 * i));
  const Expr y = site.TranslateAs(site.op_type().substr(std::string_view("QLinear").size()), reals);
  return QuantizeAsInputs(site, y, 3 * kInputs, site.In(0).type());
}

Expr ImportQLinearConcat(Site& site) {
  Values reals;
  for (int i = 2; i < site.input_count(); i += 3) reals.emplace_back(DequantizeInput(site, i));
  return QuantizeAsInputs(site, site.TranslateAs("Concat", reals), 0, site.In(2).type());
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

Expr ImportAsStandard(Site& site) {
  return site.TranslateAs(site.op_type(), {site.AnyIn(0), site.AnyIn(1), site.AnyIn(2)});
}

constexpr OpEntry kContribOps[] = {
    {"DequantizeLinear", ImportAsStandard}, {"QGemm", ImportQGemm},
    {"QLinearAdd", ImportQLinear<2>},       {"QLinearAveragePool", ImportQLinear<1>},
    {"QLinearConcat", ImportQLinearConcat}, {"QLinearGlobalAveragePool", ImportQLinear<1>},
    {"QLinearLeakyRelu", ImportQLinear<1>}, {"QLinearMul", ImportQLinear<2>},
    {"QLinearSigmoid", ImportQLinear<1>},   {"QLinearSoftmax", ImportQLinear<1>},
    {"QLinearWhere", ImportQLinearWhere},   {"QuantizeLinear", ImportAsStandard},
};

}  // namespace

OpEntries ContribOps() { return kContribOps; }

}  // namespace infer::onnx
