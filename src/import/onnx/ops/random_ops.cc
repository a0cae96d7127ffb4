// Ops that draw random numbers.

#include <bit>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/elementwise/random.h"
#include "ops/reduction/normalization.h"
#include "ops/reduction/reduction.h"

namespace infer::onnx {
namespace {

// A node without a seed gets one of its own, so that a model's results repeat.
Expr Draw(const Site& site, Expr shape, ElementType type, bool normal, std::optional<float> seed) {
  const uint64_t number =
      seed ? std::bit_cast<uint32_t>(*seed) : ~site.scope().load().unseeded_ops++;
  return site.Emit(op::Random{type, normal, number}, {shape});
}

Expr Draw(const Site& site, Expr shape, ElementType type, bool normal = false) {
  return Draw(site, shape, type, normal,
              site.Has("seed") ? std::optional(site.Float("seed")) : std::nullopt);
}

template <bool kNormal>
Expr ImportRandom(Site& site) {
  const Expr like = site.op_type().ends_with("Like") ? site.In(0) : Expr(site.builder(), kNoValue);
  const Expr shape = like ? ShapeOf(like) : IntsConstant(site.builder(), site.IntList("shape"));
  const Expr drawn = Draw(site, shape, site.Type("dtype", like.type()), kNormal);
  if (kNormal) return drawn * site.Float("scale", 1) + site.Float("mean", 0);
  const double low = site.Float("low", 0);
  return drawn * (site.Float("high", 1) - low) + low;
}

Expr ImportBernoulli(Site& site) {
  const Expr chance = Widen(site.In(0));
  return Cast(Less(Draw(site, ShapeOf(chance), chance.type()), chance),
              site.Type("dtype", site.In(0).type()));
}

// Each sample is the number of classes whose cumulative probability a uniform draw passes.
Expr ImportMultinomial(Site& site) {
  Builder& builder = site.builder();
  const Expr chances = site.Emit(op::Softmax{}, {Cast(site.In(0), ElementType::kF64)});
  const Expr below = Unsqueeze(site.Emit(op::CumSum{}, {chances, IntConstant(builder, 1)}), {1});
  const Expr shape = JoinDims(builder, {DimOf(chances, 0), site.Positive("sample_size", 1), 1});
  const Expr drawn = Draw(site, shape, ElementType::kF64) * Slice(below, 2, -1, kToTheEnd);
  return Reduce(op::ReduceKind::kSum,
                Cast(LessOrEqual(below, drawn), site.Type("dtype", ElementType::kI32)), {2}, false);
}

Expr ImportDropout(Site& site) {
  Builder& builder = site.builder();
  const Expr x = site.In(0);
  const Expr given_ratio = site.Optional(1);
  const Expr training = site.Optional(2);
  std::optional<float> seed;
  if (site.Has("seed")) seed = static_cast<float>(site.Int("seed"));
  const Tensor known = training.fact().value;
  if (!training || (known && known.size() == 1 && IntegerAt(known, 0) == 0)) {
    const ElementType mask = site.opset() < 10 ? x.type() : ElementType::kBool;
    if (site.Wants(1)) site.Set(1, Expand(ScalarConstant(builder, mask, 1), ShapeOf(x)));
    return x;
  }
  const Expr given = given_ratio ? given_ratio : ScalarLike(x, 0.5);
  const Expr ratio = Where(training, Cast(given, Widen(x).type()), 0);
  const Expr kept = LessOrEqual(ratio, Draw(site, ShapeOf(x), ratio.type(), false, seed));
  site.Set(1, kept);
  return Cast(Widen(x) * Cast(kept, ratio.type()) / (ratio * -1 + 1), x.type());
}

constexpr OpEntry kRandomOps[] = {
    {"Bernoulli", ImportBernoulli},
    {"Dropout", ImportDropout},
    {"Multinomial", ImportMultinomial},
    {"RandomNormal", ImportRandom<true>},
    {"RandomNormalLike", ImportRandom<true>},
    {"RandomUniform", ImportRandom<false>},
    {"RandomUniformLike", ImportRandom<false>},
};

}  // namespace

OpEntries RandomOps() { return kRandomOps; }

}  // namespace infer::onnx
