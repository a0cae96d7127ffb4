// StableHLO's ops, which the converter of PyTorch and JAX leaves where no builtin fits.

#include <algorithm>

#include "base/errors.h"
#include "import/kit/elementwise.h"
#include "import/kit/idioms.h"
#include "import/kit/known_ints.h"
#include "import/tflite/ops/op_table.h"

namespace infer::tflite {
namespace {

// With `gaps[axis]` copies of `value` between each two elements.
Expr Dilated(Expr x, const Ints& gaps, Expr value) {
  Builder& b = x.builder();
  if (gaps.rank() != RankOf(x) || std::ranges::any_of(gaps, [](int64_t gap) { return gap < 0; }))
    return Refuse(b, Invalid("the gaps ", gaps, " do not suit ", ToString(x.fact())));
  for (int axis = 0; axis < gaps.rank(); ++axis) {
    if (gaps[axis] == 0) continue;
    const Expr spaced =
        Pad(Unsqueeze(x, {axis + 1}), Reshape(IntsConstant(b, {0, gaps[axis]}), {1, 2}),
            op::PadMode::kConstant, value, axis + 1);
    x = Slice(ReshapeDims(spaced, {DimsOf(x, 0, axis), CountOf(spaced, axis, axis + 2),
                                   DimsOf(x, axis + 1)}),
              axis, 0, -gaps[axis]);
  }
  return x;
}

Expr ImportStableHloPad(const OpCall& c) {
  const Expr value = AsScalar(c.Raw(1));
  const Expr pads = Stack(
      {IntsConstant(c.builder(), c.IntList("low")), IntsConstant(c.builder(), c.IntList("high"))},
      1);
  return Pad(Dilated(c.Raw(0), c.IntList("gaps"), value), pads, op::PadMode::kConstant, value);
}

// What the op's body does with an old and a new element. It has none if it gives the new one.
std::optional<op::BinaryKind> CombinerOf(const OpCall& c) {
  Builder trial = c.builder().Nested();
  const Fact element = Fact::Of(c[0].type(), {});
  const ValueIds given = {trial.Input(element), trial.Input(element)};
  Memory memory;
  const Values results = c.frame().Call(
      c.Int("body_graph"), {{Expr(trial, given[0])}, {Expr(trial, given[1])}}, trial, memory);
  c.Fail(trial.status());
  const ValueId result = results.size() == 1 ? results[0].expr.id() : kNoValue;
  if (result == given[1]) return std::nullopt;
  const Node* node = result == kNoValue ? nullptr : trial.producer(result);
  const auto* binary = node == nullptr ? nullptr : node->op.As<op::Binary>();
  using enum op::BinaryKind;
  if (binary != nullptr && std::ranges::is_permutation(node->inputs, given) &&
      std::ranges::count(std::array{kAdd, kMul, kMin, kMax, kAnd, kOr}, binary->kind) > 0)
    return binary->kind;
  c.Fail(Unsupported("its body is no sum, product, minimum or maximum"));
  return std::nullopt;
}

// `first`, and then the other axes in order.
Ints StartingWith(Ints first, int rank) {
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(first, axis) == 0) first.push_back(axis);
  }
  return first;
}

// Each index names one entry along the scattered axes, and its update covers all the others.
Expr ImportScatter(const OpCall& c) {
  using enum op::BinaryKind;
  const std::optional<op::BinaryKind> kind = CombinerOf(c);
  const Ints scattered = c.IntList("scattered_axes");
  const Ints window = c.IntList("window_axes");
  const Expr x = c[0];
  Expr indices = c.Raw(1);
  const int64_t vector_axis = c.Int("index_axis");
  if (vector_axis == RankOf(indices)) indices = Unsqueeze(indices, {-1});
  c.Fail(c.builder().budget().CheckRank(std::max(scattered.rank(), window.rank())));
  if (!c.builder().ok()) return c.Fail(absl::OkStatus());
  if (!std::ranges::is_permutation(scattered, c.IntList("inserted_axes")) ||
      vector_axis != RankOf(indices) - 1 || (kind && kind != kAdd && kind != kMin && kind != kMax))
    return c.Fail(
        Unsupported("only a scatter that assigns, adds or bounds whole slices is supported"));
  const Ints order = StartingWith(scattered, RankOf(x));
  Ints update_order = StartingWith(window, RankOf(c[2]));
  std::rotate(update_order.begin(), update_order.begin() + window.rank(), update_order.end());
  const char* name = !kind          ? "TensorScatterUpdate"
                     : kind == kAdd ? "TensorScatterAdd"
                     : kind == kMin ? "TensorScatterMin"
                                    : "TensorScatterMax";
  const Expr y =
      c.AsTensorFlow(name, {Transpose(x, order), indices, Transpose(c[2], update_order)})[0];
  Ints back;
  for (int axis = 0; axis < order.rank(); ++axis)
    back.push_back(std::ranges::find(order, axis) - order.begin());
  return Transpose(y, back);
}

// One axis at a time, from the slice that each tap sees.
Expr ImportReduceWindow(const OpCall& c) {
  Builder& b = c.builder();
  const std::optional<op::BinaryKind> kind = CombinerOf(c);
  const int rank = RankOf(c[0]);
  const auto list = [&](const char* name, int64_t usual, int count) {
    const Ints given = c.IntList(name);
    constexpr int64_t kMost = 1 << 24;
    if (given.empty()) return Ints::Filled(count, usual);
    if (given.rank() != count || std::ranges::max(given) > kMost ||
        std::ranges::min(given) < (usual > 0 ? 1 : -kMost))
      c.Fail(Invalid("its ", name, " cannot be ", given));
    return given;
  };
  const Ints size = list("size", 1, rank);
  const Ints strides = list("strides", 1, rank);
  const Ints dilations = list("dilations", 1, rank);
  const Ints pads = list("padding", 0, 2 * rank);
  Ints gaps = list("base_dilations", 1, rank);
  if (!kind || !b.ok()) return c.Fail(Unsupported("its body combines nothing"));
  for (int64_t& gap : gaps) --gap;
  const Expr start = AsScalar(c[1]);
  Expr x = Pad(Dilated(c[0], gaps, start), Reshape(IntsConstant(b, pads), {rank, 2}),
               op::PadMode::kConstant, start);
  for (int axis = 0; axis < rank; ++axis) {
    const auto tap = [&, whole = x](int64_t index) {
      const int64_t after = (size[axis] - 1 - index) * dilations[axis];
      return Slice(whole, axis, index * dilations[axis], after == 0 ? kToTheEnd : -after,
                   strides[axis]);
    };
    x = tap(0);
    for (int64_t index = 1; index < size[axis] && b.ok(); ++index) x = Binary(*kind, x, tap(index));
  }
  return Binary(*kind, x, start);
}

constexpr OpRule kStableHloRules[] = {
    {"DILATE",
     +[](const OpCall& c) {
       return Dilated(c.Raw(0), ConstantInts(c.Raw(1) - 1, "the dilations"), AsScalar(c.Raw(2)));
     }},
    {"STABLEHLO_ABS STABLEHLO_ADD STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG "
     "STABLEHLO_MAXIMUM STABLEHLO_MINIMUM "
     "STABLEHLO_MULTIPLY STABLEHLO_POWER STABLEHLO_RSQRT STABLEHLO_SUBTRACT STABLEHLO_TANH",
     +[](const OpCall& c) {
       const Elementwise& function = *FindElementwise(c.name().substr(c.name().find('_')));
       return function.unary != nullptr ? function.unary(c[0]) : function.binary(c[0], c[1]);
     }},
    {"STABLEHLO_AND", Mirror{"BitwiseAnd"}},
    {"STABLEHLO_OR", Mirror{"BitwiseOr"}},
    {"STABLEHLO_PAD", ImportStableHloPad, {210, "low:L high:L gaps:L"}},
    {"STABLEHLO_REDUCE_WINDOW",
     ImportReduceWindow,
     {213, "size:L strides:L base_dilations:L dilations:L padding:L body_graph:i"}},
    {"STABLEHLO_SCATTER",
     ImportScatter,
     {207, "- window_axes:L inserted_axes:L scattered_axes:L index_axis:l - body_graph:i"}},
};

}  // namespace

std::span<const OpRule> StableHloRules() { return kStableHloRules; }

}  // namespace infer::tflite
