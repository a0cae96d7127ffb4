// Inline ops that reshape, reorder, join, split, repeat and pad.

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/op_call.h"
#include "import/keras/ops/windows.h"
#include "import/kit/known_ints.h"
#include "import/kit/name_list.h"
#include "ops/checks.h"
#include "ops/elementwise/bit_cast.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "ops/reduction/reduction.h"

namespace infer::keras {
namespace {

Expr SqueezeOp(const OpCall& c) {
  const Ints axes = c.Integers("axis squeeze_dims");
  return axes.empty() ? Emit(c.builder(), op::Squeeze{}, {c.x()}) : Squeeze(c.x(), axes);
}

Expr TransposeOp(const OpCall& c) {
  // No type here is complex.
  c.Flag("conjugate");
  if (c.name().starts_with("linalg.")) return MoveAxes(c.x(), {-1}, {-2});
  const Ints perm = c.Integers("axes perm");
  return Emit(c.builder(), op::Transpose{perm.empty() ? perm : AxesOf(c.x(), perm)}, {c.x()});
}

Expr SwapAxesOp(const OpCall& c) {
  const Ints axes = AxesOf(c.x(), {c.Integer("axis1", 0), c.Integer("axis2", 0)});
  return axes[0] == axes[1] ? c.x() : MoveAxes(c.x(), axes, {axes[1], axes[0]});
}

// Keras 3 leaves tensors of one type as they are.
Exprs JoinedParts(const OpCall& c) {
  const std::vector<Argument> entries = c.Entries({0, "xs"});
  Exprs parts;
  for (const Argument& entry : entries) parts.push_back(c.Operand(entry));
  const auto alike = [&](Expr part) { return part && part.type() == parts[0].type(); };
  return std::ranges::all_of(parts, alike) ? parts : c.Promoted(entries, Promotion::kWeak);
}

Expr DepthStackOp(const OpCall& c) {
  Exprs parts = JoinedParts(c);
  for (Expr& part : parts) {
    if (RankOf(part) < 2) part = Reshape(part, Shape{1, -1});
    if (RankOf(part) == 2) part = Unsqueeze(part, {2});
  }
  return Concat(parts, 2);
}

Expr AppendOp(const OpCall& c) {
  const auto [a, b] = c.Pair(Promotion::kStrong);
  return c.Has("axis") ? Concat({a, b}, c.Integer("axis", 0))
                       : Concat({Flattened(a), Flattened(b)}, 0);
}

// Between each end and the next, beginning at zero.
Exprs SlicesUpTo(Expr x, int64_t axis, const Exprs& ends) {
  Exprs parts;
  Expr begin = IntsConstant(x.builder(), {0});
  for (const Expr end : ends) parts.push_back(Slice(x, axis, std::exchange(begin, end), end));
  return parts;
}

Exprs SplitOp(const OpCall& c) {
  const Expr x = c.x();
  const std::string_view name = c.name();
  int64_t axis = c.Integer("axis", 0);
  if (name == "Dsplit") axis = 2;
  if (name == "Hsplit") axis = RankOf(x) == 1 ? 0 : 1;
  const Parameter how = "indices_or_sections num_or_size_splits";
  // TensorFlow's count of parts, for sizes that do not show theirs.
  c.Integer("num", 0);
  const Expr length = DimOf(x, AxisOf(x, axis));
  Exprs ends;
  if (c.Find(how).json->is_number()) {
    const int64_t count = c.Integer(how, 0);
    if (name != "ArraySplit" || count < 1) return SplitEvenly(x, axis, count);
    const Expr parts = IntConstant(c.builder(), count);
    for (double i = 1; std::ssize(ends) < count && c.builder().ok(); ++i) {
      ends.push_back(length / parts * i + Min(Mod(length, parts), i));
    }
    return SlicesUpTo(x, axis, ends);
  }
  Expr places = c.Indices(how);
  if (c.keras3()) {
    places = Concat({places, length}, 0);
  } else {
    const Expr rest = length - Reduce(op::ReduceKind::kSum, Max(places, 0), {0}, true);
    places = Emit(c.builder(), op::CumSum{},
                  {Select(Less(places, 0), rest, places), IntConstant(c.builder(), 0)});
  }
  for (int64_t i = 0; i < places.fact().dim(0) && c.builder().ok(); ++i) {
    ends.push_back(Slice(places, 0, i, i + 1));
  }
  return SlicesUpTo(x, axis, ends);
}

Exprs UnstackOp(const OpCall& c) {
  const int64_t axis = AxisOf(c.x(), c.Integer("axis", 0));
  return Unstack(c.x(), axis, c.Has("num") ? c.Integer("num", 0) : c.x().fact().dim(axis));
}

Expr TileOp(const OpCall& c) {
  Expr x = c.x();
  Expr counts = c.Indices("repeats multiples");
  const int64_t missing = c.keras3() ? RankOf(x) - counts.fact().dim(0) : 0;
  if (missing > 0)
    counts = Concat({IntsConstant(c.builder(), Ints::Filled(missing, 1)), counts}, 0);
  for (int64_t i = missing; i < 0 && c.builder().ok(); ++i) x = Unsqueeze(x, {0});
  return Emit(c.builder(), op::Tile{}, {x, counts});
}

Expr RepeatOp(const OpCall& c) {
  const Expr x = c.Has("axis") ? c.x() : Flattened(c.x());
  const int64_t axis = AxisOf(x, c.Integer("axis", 0));
  const Expr counts = c.Indices("repeats");
  if (counts.fact().dim(0) == 1) {
    const Expr before = DimsOf(x, 0, axis);
    const Expr shape = JoinDims(c.builder(), {before, DimOf(x, axis), counts, DimsAfter(x, axis)});
    const Expr copies = Expand(Unsqueeze(x, {axis + 1}), shape);
    return ReshapeKnowing(copies, Concat({before, DimOf(x, axis) * counts, DimsAfter(x, axis)}, 0));
  }
  const Expr ends = Emit(c.builder(), op::CumSum{}, {counts, IntConstant(c.builder(), 0)});
  const Expr places = Unsqueeze(Iota(Slice(ends, 0, -1, kToTheEnd)), {1});
  const Expr passed = Cast(LessOrEqual(ends, places), ElementType::kI64);
  return Gather(x, Reduce(op::ReduceKind::kSum, passed, {1}, false), axis);
}

Expr RollOp(const OpCall& c) {
  const bool flat = !c.Has("axis");
  Expr x = flat ? Flattened(c.x()) : c.x();
  const Ints axes = flat ? Ints{0} : AxesOf(x, c.Integers("axis"));
  const Expr shifts = Expand(c.Indices("shift"), IntsConstant(c.builder(), {axes.size()}));
  for (int i = 0; i < axes.rank() && c.builder().ok(); ++i) {
    const Expr length = DimOf(x, axes[i]);
    const Expr cut = length - Mod(Slice(shifts, 0, i, i + 1), Max(length, 1));
    const Exprs parts = SlicesUpTo(x, axes[i], {cut, length});
    x = Concat({parts[1], parts[0]}, axes[i]);
  }
  return flat ? Reshape(x, ShapeOf(c.x())) : x;
}

Expr FlipOp(const OpCall& c) {
  Expr x = c.x();
  for (const int64_t axis : ListedAxes(c, x)) x = Reverse(x, axis);
  return x;
}

Expr QuarterTurnsOp(const OpCall& c) {
  const Expr x = c.x();
  const Ints axes = AxesOf(x, c.Has("axes") ? c.Integers("axes")
                              : c.keras3()  ? Ints{0, 1}
                                            : Ints{-3, -2});
  if (axes.size() != 2) return c.Refuse(Invalid("it cannot turn in the axes ", axes));
  const int64_t turns = c.Integer("k", 1) & 3;
  if (turns == 0) return x;
  if (turns == 2) return Reverse(Reverse(x, axes[0]), axes[1]);
  return MoveAxes(Reverse(x, axes[turns == 1 ? 1 : 0]), axes, {axes[1], axes[0]});
}

Expr PadOp(const OpCall& c) {
  const std::string mode = absl::AsciiStrToLower(std::string(c.Text("mode", "constant")));
  if (!IsOneOf(mode, "constant reflect symmetric")) {
    return c.Refuse(Unsupported("the mode '", mode, "'"));
  }
  const Expr x = c.x();
  const Expr given = Cast(c.Needed("pad_width paddings"), ElementType::kI64);
  const Expr pads = Expand(given, IntsConstant(c.builder(), {RankOf(x), 2}));
  const Expr value = c.Operand({1, "constant_values"}, x.type());
  if (mode == "constant") return Pad(x, pads, op::PadMode::kConstant, value);
  return Pad(x, pads, mode == "reflect" ? op::PadMode::kReflect : op::PadMode::kSymmetric);
}

Expr SizeType(const OpCall& c, Expr sizes) {
  return FoldKnownInts(Cast(sizes, c.Type("out_type", ElementType::kI32)));
}

Expr ReinterpretOp(const OpCall& c) {
  const ElementType type = c.Type("dtype type", c.x().type());
  if (SizeOf(type) != SizeOf(c.x().type()))
    return c.Refuse(Unsupported("a view of ", c.x().type(), " as ", type));
  return Emit(c.builder(), op::BitCast{type}, {c.x()});
}

Expr EnsureShapeOp(const OpCall& c) {
  c.builder().Fail(op::CheckShape(c.x().fact(), c.Integers("shape"), "the input"));
  return c.x();
}

Expr ColumnStackOp(const OpCall& c) {
  Exprs parts = JoinedParts(c);
  for (Expr& part : parts) part = RankOf(part) < 2 ? Reshape(part, Shape{-1, 1}) : part;
  return Concat(parts, 1);
}

// One side of a pattern such as "b (h w) c": the names in each axis.
std::vector<std::vector<std::string>> PatternAxes(std::string_view side) {
  std::vector<std::vector<std::string>> axes;
  bool grouped = false;
  bool in_name = false;
  for (const char letter : side) {
    const bool was_in_name = std::exchange(in_name, absl::ascii_isalnum(letter) || letter == '_');
    if (letter == '(' || (in_name && !was_in_name && !grouped)) axes.emplace_back();
    if (letter == '(' || letter == ')') grouped = letter == '(';
    if (in_name && !was_in_name) axes.back().emplace_back();
    if (in_name) axes.back().back() += letter;
  }
  return axes;
}

Expr RearrangeOp(const OpCall& c) {
  Builder& b = c.builder();
  const std::string_view pattern = c.Text({1, "pattern"});
  const size_t arrow = pattern.find("->");
  const auto from = PatternAxes(pattern.substr(0, arrow));
  if (arrow == pattern.npos || std::ssize(from) != RankOf(c.x())) {
    return c.Refuse(Invalid("the pattern '", pattern, "' does not fit ", ToString(c.x().fact())));
  }
  std::map<std::string_view, int64_t> places;
  Exprs parts = {IntsConstant(b, {})};
  for (int axis = 0; axis < std::ssize(from); ++axis) {
    Expr rest = DimOf(c.x(), axis);
    for (const std::string& name : from[axis]) {
      if (c.Has(name.c_str()) && from[axis].size() > 1) rest = rest / c.Indices(name.c_str());
    }
    for (const std::string& name : from[axis]) {
      places[name] = std::ssize(parts) - 1;
      parts.push_back(c.Has(name.c_str()) ? c.Indices(name.c_str()) : rest);
    }
  }
  Ints perm;
  Exprs merged = {parts[0]};
  for (const std::vector<std::string>& names : PatternAxes(pattern.substr(arrow + 2))) {
    merged.push_back(IntsConstant(b, {1}));
    for (const std::string& name : names) {
      if (!places.contains(name)) return c.Refuse(Invalid("the pattern has no axis '", name, "'"));
      perm.push_back(places[name]);
      merged.back() = merged.back() * parts[perm.back() + 1];
    }
  }
  return ReshapeKnowing(Transpose(ReshapeKnowing(c.x(), Concat(parts, 0)), perm),
                        Concat(merged, 0));
}

constexpr OpRule kShapeOps[] = {
    {"Append", AppendOp},
    {"ArraySplit Dsplit Hsplit Split Vsplit split", SplitOp},
    {"BroadcastTo broadcast_to", [](const OpCall& c) { return Expand(c.x(), c.Indices("shape")); }},
    {"Concatenate Vstack concat",
     [](const OpCall& c) { return Concat(JoinedParts(c), c.Integer("axis", 0)); }},
    {"Dstack", DepthStackOp},
    {"ExpandDims expand_dims",
     [](const OpCall& c) { return Unsqueeze(c.x(), c.Integers("axis dim")); }},
    {"ExtractSequences",
     [](const OpCall& c) {
       return Frames(c.x(), AxisOf(c.x(), -1), c.Integer("sequence_length", 0),
                     c.Integer("sequence_stride", 0));
     }},
    {"Flip reverse", FlipOp},
    {"Fliplr", [](const OpCall& c) { return Reverse(c.x(), 1); }},
    {"Flipud", [](const OpCall& c) { return Reverse(c.x(), 0); }},
    {"Hstack",
     [](const OpCall& c) {
       const Exprs parts = JoinedParts(c);
       return Concat(parts, RankOf(parts[0]) == 1 ? 0 : 1);
     }},
    {"Moveaxis",
     [](const OpCall& c) {
       return MoveAxes(c.x(), c.Integers("source"), c.Integers("destination"));
     }},
    {"Ndim rank",
     [](const OpCall& c) { return SizeType(c, IntConstant(c.builder(), RankOf(c.x()))); }},
    {"Pad pad", PadOp},
    {"Ravel", [](const OpCall& c) { return Flattened(c.x()); }},
    {"Repeat repeat", RepeatOp},
    {"Reshape reshape",
     [](const OpCall& c) { return ReshapeKnowing(c.x(), c.Indices("newshape shape")); }},
    {"Roll roll", RollOp},
    {"Rot90 image.rot90", QuarterTurnsOp},
    {"Size size", [](const OpCall& c) { return SizeType(c, AsScalar(CountOf(c.x()))); }},
    {"Squeeze squeeze", SqueezeOp},
    {"Stack parallel_stack stack",
     [](const OpCall& c) { return Stack(JoinedParts(c), c.Integer("axis", 0)); }},
    {"Swapaxes", SwapAxesOp},
    {"Tile tile", TileOp},
    {"Transpose linalg.adjoint linalg.matrix_transpose transpose", TransposeOp},
    {"Unstack unstack", UnstackOp},
    {"shape", [](const OpCall& c) { return SizeType(c, ShapeOf(c.x())); }},
    {"View bitcast", ReinterpretOp},
    {"ensure_shape", EnsureShapeOp},
    {"ColumnStack", ColumnStackOp},
    {"Rearrange", RearrangeOp},
};

}  // namespace

std::span<const OpRule> ShapeOps() { return kShapeOps; }

}  // namespace infer::keras
