// Random numbers. The stateless ops, which Keras 3's dropout is made of, give TensorFlow's own.

#include <array>
#include <cmath>
#include <numbers>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/known_ints.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/elementwise/bit_cast.h"
#include "ops/elementwise/random.h"
#include "ops/reduction/selection.h"

namespace infer::tf {
namespace {

// They have TensorFlow's distributions, but a series of their own.
Expr ImportRandom(const NodeCall& c) {
  const auto first = static_cast<uint64_t>(c.Int("seed", 0));
  const auto second = static_cast<uint64_t>(c.Int("seed2", 0));
  const uint64_t seed = first != 0 || second != 0 ? first * 0x9e3779b97f4a7c15 + second
                                                  : ~c.translator().environment().unseeded_ops++;
  const auto draw = [&](ElementType type, bool normal) {
    const Expr shape = IndexVector(c[0]);
    return Emit(c.builder(), op::Random{type, normal, seed}, {shape});
  };
  if (c.op() == "RandomUniformInt") {
    const Expr span = Cast(c[2], ElementType::kF64) - Cast(c[1], ElementType::kF64);
    return Min(c[1] + Cast(draw(ElementType::kF64, false) * span, c[1].type()), c[2] - 1);
  }
  if (c.op() != "TruncatedNormal") return draw(c.Type("dtype"), c.op() != "RandomUniform");
  const double tail = std::erfc(std::numbers::sqrt2) / 2;  // Beyond two deviations.
  return Cast(InverseNormal(draw(ElementType::kF64, false) * (1 - 2 * tail) + tail),
              c.Type("dtype"));
}

// Words of 32 bits are held in u64, where their products fit.
constexpr double kWordMask = 0xffffffff;
Expr AsU64(Expr x) { return Cast(x, ElementType::kU64); }
Expr LowWord(Expr x) { return And(x, ScalarLike(x, kWordMask)); }
Expr HighWord(Expr x) { return Binary(op::BinaryKind::kShiftRight, x, ScalarLike(x, 32)); }
Expr BothWords(Expr low, Expr high) { return low + high * 0x1p32; }

// Philox-4x32-10, for a key and the two halves of a counter.
std::array<Expr, 4> Philox(Expr key, Expr low, Expr high) {
  const auto mixed = [](Expr a, Expr b, Expr round_key) {
    return Binary(op::BinaryKind::kXor, Binary(op::BinaryKind::kXor, a, b), round_key);
  };
  std::array<Expr, 4> words = {LowWord(low), HighWord(low), LowWord(high), HighWord(high)};
  for (int round = 0; round < 10; ++round) {
    const Expr first = words[0] * 0xd2511f53;
    const Expr second = words[2] * 0xcd9e8d57;
    words = {mixed(HighWord(second), words[1], LowWord(key + round * double{0x9e3779b9})),
             LowWord(second),
             mixed(HighWord(first), words[3], LowWord(HighWord(key) + round * double{0xbb67ae85})),
             LowWord(first)};
  }
  return words;
}

// The key [1] and the counter [2] that a seed of two integers stands for.
Exprs ScrambledSeed(Expr seed) {
  const Expr wide = AsU64(AsI64(seed));
  const Expr key(seed.builder(),
                 seed.builder().Constant(Tensor::Scalar(uint64_t{0x02461e293ec8f720})));
  const std::array<Expr, 4> words = Philox(key, Slice(wide, 0, 0, 1), Slice(wide, 0, 1, 2));
  return {BothWords(words[0], words[1]), PadAxis(BothWords(words[2], words[3]), 0, 1, 0)};
}

// The counter's two halves, that many steps on.
std::array<Expr, 2> Advanced(Expr counter, Expr steps) {
  const Expr low = Slice(counter, 0, 0, 1) + steps;
  return {low, Slice(counter, 0, 1, 2) + AsU64(Less(low, steps))};
}

void CheckPhilox(const NodeCall& c, int input) {
  constexpr int64_t kThreeFry = 2;  // The others are Philox, and the choice of it.
  if (c.ConstantInt(input, "the algorithm") == kThreeFry)
    c.Fail(Unsupported("the ThreeFry algorithm"));
}

// Reals on [0, 1), each from the low bits of a word, or of two.
Expr UniformFrom(Expr words, ElementType type) {
  const int bits = type == ElementType::kF64   ? 52
                   : type == ElementType::kF32 ? 23
                   : type == ElementType::kF16 ? 10
                                               : 7;
  if (type == ElementType::kF64)
    words = BothWords(Slice(words, 0, 1, kToTheEnd, 2), Slice(words, 0, 0, kToTheEnd, 2));
  const Expr whole = And(words, ScalarLike(words, std::ldexp(1, bits) - 1));
  return Cast(whole, type == ElementType::kF64 ? type : ElementType::kF32) * std::ldexp(1, -bits);
}

// By Box and Muller.
Expr NormalFrom(Expr uniform) {
  const Expr radius =
      Sqrt(Unary(op::UnaryKind::kLog, Max(Slice(uniform, 0, 0, kToTheEnd, 2), 1e-7)) * -2);
  const Expr angle = Slice(uniform, 0, 1, kToTheEnd, 2) * (2 * std::numbers::pi);
  const Expr pairs = Stack(
      {Unary(op::UnaryKind::kSin, angle) * radius, Unary(op::UnaryKind::kCos, angle) * radius}, 1);
  return ReshapeTo(pairs, {CountOf(pairs)});
}

// The words of the blocks that lie those many steps on, in turn.
Expr WordsAt(const Exprs& state, Expr steps) {
  const auto [low, high] = Advanced(state[1], AsU64(IndexVector(steps)));
  const std::array<Expr, 4> blocks = Philox(state[0], low, high);
  const Expr words = Stack({blocks.begin(), blocks.end()}, 1);
  return ReshapeTo(words, {CountOf(words)});
}

// Each block's worth of results has a stretch of the series, and takes its first numbers that lie
// within two deviations. Sixteen of them are too few once in 10^14 times.
Expr TruncatedFrom(const Exprs& state, Expr count, ElementType type) {
  Builder& b = count.builder();
  constexpr int64_t kCandidates = 16;
  const int64_t in_block = type == ElementType::kF64 ? 2 : 4;
  const Expr groups = (count + IntConstant(b, in_block - 1)) / IntConstant(b, in_block);
  const Expr steps = Unsqueeze(Iota(groups) * IntConstant(b, 64 * in_block), {1}) +
                     Iota(IntConstant(b, kCandidates / in_block));
  const Expr normal =
      ReshapeTo(NormalFrom(UniformFrom(WordsAt(state, steps), type)), {groups, kCandidates});
  const Expr ranks = Where(Less(AbsOf(normal), 2), Iota(IntConstant(b, kCandidates)), kCandidates);
  const Expr chosen =
      EmitAll(b, op::TopK{.largest = false}, {ranks, IntsConstant(b, {in_block})}, 2)[1];
  const Expr results = Emit(b, op::GatherElements{1}, {normal, chosen});
  return ReshapeTo(results, {CountOf(results)});
}

Expr ImportStateless(const NodeCall& c) {
  const bool has_key = c.op().ends_with("V2");
  if (has_key) CheckPhilox(c, 3);
  const Exprs state = has_key ? c.Inputs(1, 3) : ScrambledSeed(c[1]);
  const ElementType type = c.Type("dtype", kDtFloat);
  const bool is_wide = SizeOf(type) == 8;
  const Expr shape = IndexVector(c[0]);
  const Expr count = ProductOf(shape);
  const ElementType real = is_wide ? type : ElementType::kF32;
  Expr draws = WordsAt(state, Iota((count * (is_wide ? 2 : 1) + 3) / 4));
  if (c.OpHas("Truncated")) {
    draws = TruncatedFrom(state, count, real);
  } else if (c.OpHas("Normal")) {
    draws = NormalFrom(UniformFrom(draws, real));
  } else if (IsFloat(type)) {
    draws = UniformFrom(draws, type);
  } else if (is_wide) {
    draws = BothWords(Slice(draws, 0, 0, kToTheEnd, 2), Slice(draws, 0, 1, kToTheEnd, 2));
  }
  if (c.OpHas("UniformInt")) {
    const Expr least = AsU64(AsI64(c[c.size() - 2]));
    draws = least + Mod(draws, AsU64(AsI64(c[c.size() - 1])) - least);
  }
  return ReshapeKnowing(Cast(Slice(draws, 0, IntsConstant(c.builder(), {0}), count), type), shape);
}

// A tf.random.Generator's variable has the counter and then the key.
Expr ImportReadAndSkip(const NodeCall& c) {
  CheckPhilox(c, 1);
  const Expr state = c[0];
  const auto [low, high] = Advanced(AsU64(state), AsU64(c[2]) * 256);
  c.scope().Write(c.Handle(0), Concat({AsI64(low), AsI64(high), Slice(state, 0, 2, kToTheEnd)}, 0));
  return Slice(state, 0, 0, 3);
}

Expr PhiloxId(const NodeCall& c) { return ScalarConstant(c.builder(), ElementType::kI32, 1); }

constexpr OpRule kRandomRules[] = {
    {"RandomStandardNormal RandomUniform RandomUniformInt TruncatedNormal", ImportRandom},
    {"RngReadAndSkip", ImportReadAndSkip},
    {"StatelessRandomGetAlg", PhiloxId},
    {"StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg",
     [](const NodeCall& c) {
       Exprs state = ScrambledSeed(c[0]);
       state.push_back(PhiloxId(c));
       return state;
     }},
    {"StatelessRandomNormal StatelessRandomNormalV2 StatelessRandomUniform "
     "StatelessRandomUniformV2 StatelessRandomUniformFullInt StatelessRandomUniformFullIntV2 "
     "StatelessRandomUniformInt StatelessRandomUniformIntV2 StatelessTruncatedNormal "
     "StatelessTruncatedNormalV2",
     ImportStateless},
};

}  // namespace

std::span<const OpRule> RandomRules() { return kRandomRules; }

}  // namespace infer::tf
