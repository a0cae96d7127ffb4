// Inline ops that take a part of a tensor: x[...] and its relatives.

#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/op_call.h"
#include "import/kit/known_ints.h"
#include "import/kit/subscript.h"
#include "ops/movement/movement.h"

namespace infer::keras {
namespace {

using Entry = Subscript::Kind;

// The argument within a dictionary.
Argument Member(const Argument& dictionary, std::string_view key) {
  for (size_t i = 0; i < dictionary.items.size(); ++i) {
    if (dictionary.json->items()[i].key() == key) return dictionary.items[i];
  }
  return {};
}

Expr SubscriptBound(const OpCall& c, const Argument& argument) {
  const Expr bound = c.Operand(argument);
  if (!bound) return bound;
  if (!IsInteger(bound.type()) || bound.fact().rank() != 0) {
    return c.Refuse(Unsupported("a subscript of ", ToString(bound.fact())));
  }
  return FoldKnownInts(AsSize(bound));
}

Subscript SubscriptFrom(const OpCall& c, const Argument& entry) {
  if (entry.empty()) return {Entry::kNewAxis};
  if (entry.is_tensor || !entry.json->is_object()) return {Entry::kIndex, SubscriptBound(c, entry)};
  if ((*entry.json)["class_name"].text() == "__ellipsis__") return {Entry::kEllipsis};
  const Argument range = entry.json->has("config") ? Member(entry, "config") : entry;
  if (!range.json->has("stop")) c.Refuse(Unsupported("a subscript of an unknown kind"));
  Argument step = Member(range, "step");
  step.name = "step";
  return {Entry::kRange, SubscriptBound(c, Member(range, "start")),
          SubscriptBound(c, Member(range, "stop")), c.layer().Integer(step, 1)};
}

Expr MaskedOut(Expr x, Expr mask, int64_t axis) {
  const int64_t after = axis + RankOf(mask);
  const Expr rows = ReshapeTo(x, {DimsOf(x, 0, axis), CountOf(x, axis, after), DimsOf(x, after)});
  return Gather(rows, Squeeze(FindNonZero(Flattened(mask)), {1}), axis);
}

Expr GetItemOp(const OpCall& c) {
  const Argument key = c.Find({1, "key slice_spec"});
  if (key.is_tensor && c.Operand(key).type() == ElementType::kBool) {
    return MaskedOut(c.x(), c.Operand(key), 0);
  }
  std::vector<Subscript> subscripts;
  for (const Argument& entry : key.json->is_array() ? key.items : std::vector{key}) {
    subscripts.push_back(SubscriptFrom(c, entry));
  }
  return FoldKnownInts(Subscripted(c.x(), subscripts));
}

Expr StridedSliceOp(const OpCall& c) {
  const Expr begin = c.Indices("begin");
  const Expr end = c.Indices("end");
  const Ints steps = c.Integers("strides");
  // The masks have a bit for each entry.
  const int64_t count = begin.fact().dim(0);
  if (count < 0 || count > 32 || (!steps.empty() && steps.rank() != count)) {
    return c.Refuse(Invalid("its begin is ", ToString(begin.fact()), " and its strides ", steps));
  }
  const int64_t open_begin = c.Integer("begin_mask", 0);
  const int64_t open_end = c.Integer("end_mask", 0);
  const std::pair<int64_t, Entry> kinds[] = {{c.Integer("shrink_axis_mask", 0), Entry::kIndex},
                                             {c.Integer("new_axis_mask", 0), Entry::kNewAxis},
                                             {c.Integer("ellipsis_mask", 0), Entry::kEllipsis}};
  std::vector<Subscript> subscripts(count);
  for (int64_t i = 0; i < count; ++i) {
    const auto set = [i](int64_t mask) { return (mask >> i & 1) != 0; };
    Subscript& entry = subscripts[i];
    for (const auto& [mask, kind] : kinds) entry.kind = set(mask) ? kind : entry.kind;
    if (entry.kind == Entry::kIndex || !set(open_begin)) entry.begin = Slice(begin, 0, i, i + 1);
    if (!set(open_end)) entry.end = Slice(end, 0, i, i + 1);
    if (!steps.empty()) entry.step = steps[i];
  }
  return FoldKnownInts(Subscripted(c.x(), subscripts));
}

Expr SliceOp(const OpCall& c) {
  const Expr begin = c.Indices({1, "start_indices begin"});
  const Expr size = c.Indices("shape size");
  const Expr end = Select(Less(size, 0), IntConstant(c.builder(), kToTheEnd), begin + size);
  return Emit(c.builder(), op::Slice{}, {c.x(), begin, end});
}

// A block that would stick out is moved inside.
Expr SliceUpdateOp(const OpCall& c) {
  const Expr x = c.x();
  const Expr block = c.Operand({2, "updates"}, x.type());
  const Expr room = ShapeOf(x) - ShapeOf(block);
  const Expr before = Max(Min(c.Indices({1, "start_indices"}), room), 0);
  const Expr pads = Stack({before, room - before}, 1);
  return Select(Pad(FilledLike(block, ElementType::kBool, 1), pads), Pad(block, pads), x);
}

constexpr OpRule kSubscriptOps[] = {
    {"GetItem getitem", GetItemOp},
    {"Slice slice", SliceOp},
    {"SliceUpdate", SliceUpdateOp},
    {"boolean_mask",
     [](const OpCall& c) {
       return MaskedOut(c.x(), c.Needed("mask"), AxisOf(c.x(), c.Integer("axis", 0)));
     }},
    {"strided_slice", StridedSliceOp},
};

}  // namespace

std::span<const OpRule> SubscriptOps() { return kSubscriptOps; }

}  // namespace infer::keras
