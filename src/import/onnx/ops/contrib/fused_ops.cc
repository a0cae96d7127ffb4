// The ops of com.microsoft that ONNX Runtime's optimisers make of several others, taken apart
// again.
#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>
#include <vector>

#include "base/errors.h"
#include "base/permutation.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/normalization_ops.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/reduction/normalization.h"

namespace infer::onnx {
namespace {

using op::UnaryKind;

Expr Plus(Expr x, Expr addend) { return addend ? x + addend : x; }

Expr Activate(const Site& site, Expr x, const std::vector<float>& given) {
  const std::string_view name = site.String("activation", "");
  const auto at = [&](size_t index, float usual) {
    return index < given.size() && !std::isnan(given[index]) ? given[index] : usual;
  };
  if (name.empty()) return x;
  if (name == "Relu") return Relu(x);
  if (name == "Tanh") return Unary(UnaryKind::kTanh, x);
  if (name == "Sigmoid") return Unary(UnaryKind::kSigmoid, x);
  if (name == "Softplus") return Unary(UnaryKind::kSoftplus, x);
  if (name == "ScaledTanh") return Unary(UnaryKind::kTanh, x * at(1, 1)) * at(0, 1);
  if (name == "Softsign") return x / (Unary(UnaryKind::kAbs, x) + 1);
  if (name == "LeakyRelu") return Unary(UnaryKind::kLeakyRelu, x, at(0, 0.01F));
  if (name == "Elu") return Unary(UnaryKind::kElu, x, at(0, 1));
  if (name == "Selu") return Unary(UnaryKind::kElu, x, at(0, 1.67326319F)) * at(2, 1.05070102F);
  if (name == "ThresholdedRelu") return Where(Less(at(0, 1), x), x, 0);
  if (name == "HardSigmoid") return Unary(UnaryKind::kHardSigmoid, x, at(0, 0.2F), at(1, 0.5F));
  if (name == "HardSwish") return Unary(UnaryKind::kHardSwish, x, 1.0F / 6, 0.5F);
  if (name == "Clip" && given.size() == 2) return Unary(UnaryKind::kClamp, x, given[0], given[1]);
  return site.Fail(Unsupported("the activation '", name, "' is not supported"));
}

Expr ImportFusedConv(Site& site) {
  const Expr y =
      site.TranslateAs("Conv", kContribOpset, {site.In(0), site.In(1), site.Optional(2)});
  return Activate(site, Plus(y, site.Optional(3)), site.FloatList("activation_params"));
}

Expr ImportNhwcConv(Site& site) {
  const int rank = RankOf(site.In(1));
  return ChannelsLast(site.TranslateAs("Conv", kContribOpset,
                                       {ChannelsFirst(site.In(0), rank),
                                        ChannelsFirst(site.In(1), rank), site.Optional(2)}),
                      rank);
}

Expr ImportFusedGemm(Site& site) {
  std::vector<float> parameters;
  for (const char* name : {"activation_alpha", "activation_beta", "activation_gamma"})
    parameters.push_back(site.Float(name, std::numeric_limits<float>::quiet_NaN()));
  return Activate(
      site, site.TranslateAs("Gemm", kContribOpset, {site.In(0), site.In(1), site.Optional(2)}),
      parameters);
}

Expr ImportFusedMatMul(Site& site) {
  // Its first axis is then the last but one.
  const auto batched = [&](int index, std::string_view name) {
    if (!site.Flag(name) || RankOf(site.In(index)) < 3) return site.In(index);
    Ints perm = IdentityPermutation(RankOf(site.In(index)));
    std::rotate(perm.begin(), perm.begin() + 1, perm.end() - 1);
    return Transpose(site.In(index), perm);
  };
  const Expr a = batched(0, "transBatchA");
  const Expr b = batched(1, "transBatchB");
  return MatMul(a, b, site.Flag("transA") && a.fact().rank() != 1,
                site.Flag("transB") && b.fact().rank() != 1) *
         site.Float("alpha", 1);
}

Expr ImportBiasSplitGelu(Site& site) {
  const Exprs halves = SplitEvenly(site.In(0) + site.In(1), -1, 2);
  if (!site.ok()) return {};
  return halves[0] * Unary(UnaryKind::kGelu, halves[1]);
}

Expr NormalizeRows(const Site& site, Expr x, Expr scale, Expr bias, bool subtract_mean) {
  const auto typed = [&](Expr vector) { return vector ? Cast(vector, x.type()) : vector; };
  return site.Emit(op::LayerNorm{-1, site.Float("epsilon", 1e-12F), subtract_mean},
                   {x, typed(scale), typed(bias)});
}

template <bool kSubtractMean>
Expr ImportSkipNorm(Site& site) {
  // In this order a product before it takes both.
  const Expr sum = Plus(site.In(0), site.Optional(kSubtractMean ? 4 : 3)) + site.In(1);
  site.Set(3, sum);
  if (site.Wants(1) || site.Wants(2)) {
    const Statistics statistics =
        StatisticsOf(Widen(sum), -1, site.Float("epsilon", 1e-12F), kSubtractMean);
    site.Set(1, statistics.mean);
    site.Set(2, statistics.inverse_deviation);
  }
  return NormalizeRows(site, sum, site.In(2), kSubtractMean ? site.Optional(3) : Expr(),
                       kSubtractMean);
}

// `real(index, x)` gives the values of x, which is part of that input.
template <typename Real>
Expr Embed(Site& site, Expr positions, Real real) {
  const Expr ids = site.In(0);
  const auto rows = [&](int table, Expr indices) {
    return real(table, Gather(site.In(table), indices));
  };
  Expr sum = rows(2, ids) + rows(3, positions ? positions : Iota(DimOf(ids, 1)));
  if (site.Optional(1) || site.Optional(4)) sum = sum + rows(4, site.In(1));
  const Expr mask = site.Optional(7) ? Cast(Equal(site.In(7), 1), ElementType::kI32)
                                     : FilledLike(ids, ElementType::kI32, 0);
  site.Set(1, Reduce(op::ReduceKind::kSum, mask, {1}, false));
  site.Set(2, sum);
  return NormalizeRows(site, sum, real(5, site.In(5)), real(6, site.In(6)), true);
}

Expr ImportEmbed(Site& site) {
  site.Int("mask_index_type", 0);  // It only says whether the second output is wanted.
  return Embed(site, site.Optional(8), [](int /*index*/, Expr x) { return x; });
}

Expr ImportQuantizedEmbed(Site& site) {
  return Embed(site, {}, [&](int index, Expr x) {
    return site.TranslateAs("DequantizeLinear", kContribOpset,
                            {x, site.In(index + 6), site.In(index + 11)});
  });
}

Expr ImportGroupNorm(Site& site) {
  const bool last = site.Flag("channels_last", true);
  const auto by_channel = [&](Expr x) { return last ? x : ChannelsLast(x, 4); };
  Expr x = by_channel(site.In(0));
  if (site.op_type() == "SkipGroupNorm") {
    const Expr skip =
        RankOf(site.In(3)) == 2 ? Unsqueeze(site.In(3), {1, 2}) : by_channel(site.In(3));
    x = Plus(x + skip, site.Optional(4));
    site.Set(1, last ? x : ChannelsFirst(x, 4));
  }
  const Expr planes = ChannelsFirst(x, 4);
  const Expr groups = ReshapeTo(planes, {DimOf(x, 0), site.Positive("groups"), -1});
  const Expr normal = Reshape(site.Emit(op::LayerNorm{-1, site.Float("epsilon", 1e-5F)}, {groups}),
                              ShapeOf(planes));
  Expr y = ChannelsLast(normal, 4) * Cast(site.In(1), x.type()) + Cast(site.In(2), x.type());
  if (site.Flag("activation")) y = Unary(UnaryKind::kSilu, y, 1);
  return last ? y : ChannelsFirst(y, 4);
}

Expr ImportDistances(Site& site) {
  const Expr differences = Unsqueeze(site.In(0), {1}) - site.In(1);
  const Expr squares = Reduce(op::ReduceKind::kSum, differences * differences, {2}, false);
  return site.Choice("metric", {"sqeuclidean", "euclidean"}) == 0
             ? squares
             : Unary(UnaryKind::kSqrt, squares);
}

// An op that ONNX has since taken up.
template <int64_t kOpset>
Expr ImportAdopted(Site& site) {
  Values inputs;
  for (int i = 0; i < site.input_count(); ++i) inputs.push_back(site.AnyIn(i));
  return site.SetAll(site.TranslateAllAs(site.op_type(), kOpset, inputs));
}

constexpr OpEntry kContribFusedOps[] = {
    {"BiasAdd", [](Site& site) { return site.In(0) + site.In(1) + site.In(2); }},
    {"BiasGelu", [](Site& site) { return Unary(UnaryKind::kGelu, site.In(0) + site.In(1)); }},
    {"BiasSplitGelu", ImportBiasSplitGelu},
    {"CDist", ImportDistances},
    {"CausalConvWithState",
     [](Site& site) {
       site.ExpectUsual("ndim", 1);
       return ImportAdopted<kNewestOpset>(site);
     }},
    {"EmbedLayerNormalization", ImportEmbed},
    {"FastGelu",
     [](Site& site) { return Unary(UnaryKind::kGeluTanh, Plus(site.In(0), site.Optional(1))); }},
    {"FusedConv", ImportFusedConv},
    {"FusedGemm", ImportFusedGemm},
    {"FusedMatMul", ImportFusedMatMul},
    {"GatherND", ImportAdopted<11>},
    {"Gelu", [](Site& site) { return Unary(UnaryKind::kGelu, site.In(0)); }},
    {"GemmFastGelu",
     [](Site& site) {
       return Unary(UnaryKind::kGeluTanh, Plus(MatMul(site.In(0), site.In(1)), site.Optional(2)));
     }},
    {"GridSample", ImportAdopted<16>},
    {"GroupNorm", ImportGroupNorm},
    {"LinearAttention", ImportAdopted<kNewestOpset>},
    {"NhwcConv", ImportNhwcConv},
    {"QEmbedLayerNormalization", ImportQuantizedEmbed},
    {"QuickGelu",
     [](Site& site) { return Unary(UnaryKind::kSilu, site.In(0), site.Float("alpha", 1.702F)); }},
    {"SkipGroupNorm", ImportGroupNorm},
    {"SkipLayerNormalization", ImportSkipNorm<true>},
    {"SkipSimplifiedLayerNormalization", ImportSkipNorm<false>},
    {"TransposeMatMul", ImportFusedMatMul},
    {"Trilu", ImportAdopted<14>},
};

}  // namespace

OpEntries ContribFusedOps() { return kContribFusedOps; }

}  // namespace infer::onnx
