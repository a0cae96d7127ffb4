// Sequences and optionals, which are resolved while importing.

#include <algorithm>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/list.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/shape_ops.h"
#include "import/onnx/ops/site.h"

namespace infer::onnx {
namespace {

// A position among `count` items. An insertion may also be at the end.
int64_t PositionIn(const Site& site, int input, int64_t count, bool inserts = false) {
  const int64_t last = inserts ? count : count - 1;
  const Ints given =
      site.Optional(input) ? ConstantInts(site.In(input), "the position") : Ints{last};
  if (given.size() == 1 && given[0] >= -count && given[0] <= last) {
    return given[0] < 0 ? given[0] + count : given[0];
  }
  site.Fail(Invalid("there is no position ", given, " in a sequence of ", count));
  return 0;
}

Expr JoinItems(const Site& site, const Exprs& items, int64_t axis, bool new_axis) {
  if (items.empty()) return site.Fail(Invalid("the sequence is empty"));
  return new_axis ? Stack(items, axis) : Concat(items, axis);
}

// Whether the node's sequence must be taken as a list, with its position in `input`.
bool NeedsList(const Site& site, int input) {
  const Value sequence = site.AnyIn(0);
  return sequence.form == Value::Form::kList ||
         (sequence.is_sequence() && site.Optional(input) && !site.In(input).fact().value);
}

List ListIn(const Site& site) { return List::Of(site.builder(), site.AnyIn(0)); }

Expr ImportConcatFromSequence(Site& site) {
  const int64_t axis = site.Axis("axis");
  if (site.AnyIn(0).form != Value::Form::kList)
    return JoinItems(site, site.SequenceIn(0), axis, site.Flag("new_axis"));
  return site.Flag("new_axis") ? ListIn(site).Stacked(axis) : ListIn(site).Joined(axis);
}

Expr ImportSequenceLength(Site& site) {
  if (site.AnyIn(0).form == Value::Form::kList) return AsScalar(ListIn(site).Length());
  return IntConstant(site.builder(), std::ssize(site.SequenceIn(0)));
}

Expr ImportSequenceEmpty(Site& site) {
  Value empty = Value::Sequence({});
  empty.item_type = site.Type("dtype", ElementType::kF32);
  return site.Set(0, empty);
}

Expr ImportSequenceAt(Site& site) {
  if (site.AnyIn(0).form == Value::Form::kList) return ListIn(site).At(site.In(1));
  const Exprs& items = site.SequenceIn(0);
  const auto like_first = [&](Expr item) {
    return item.fact().is_static() && item.fact().shape == items[0].fact().shape;
  };
  // Items of one shape can be chosen among at run time.
  if (!site.In(1).fact().value && std::ranges::all_of(items, like_first)) {
    return Gather(JoinItems(site, items, 0, true), AsScalar(site.In(1)));
  }
  if (NeedsList(site, 1)) return ListIn(site).At(site.In(1));
  const int64_t position = PositionIn(site, 1, std::ssize(items));
  return site.ok() ? items[position] : Expr();
}

Expr ImportSequenceInsert(Site& site) {
  if (NeedsList(site, 2)) {
    const List list = ListIn(site);
    return site.Set(
        0, (site.Optional(2) ? list.Inserted(site.In(1), site.In(2)) : list.Appended(site.In(1)))
               .ToValue());
  }
  Exprs items = site.SequenceIn(0);
  items.insert(items.begin() + PositionIn(site, 2, std::ssize(items), true), site.In(1));
  return site.Set(0, Value::Sequence(std::move(items)));
}

Expr ImportSequenceErase(Site& site) {
  if (NeedsList(site, 1))
    return site.Set(0, ListIn(site)
                           .Erased(site.Optional(1) ? site.In(1) : IntConstant(site.builder(), -1))
                           .ToValue());
  Exprs items = site.SequenceIn(0);
  const int64_t position = PositionIn(site, 1, std::ssize(items));
  if (!site.ok()) return {};
  const ElementType type = items[0].type();
  items.erase(items.begin() + position);
  Value rest = Value::Sequence(std::move(items));
  rest.item_type = type;
  return site.Set(0, rest);
}

Expr ImportSplitToSequence(Site& site) {
  const Expr x = site.In(0);
  const Expr split = site.Optional(1);
  const int64_t axis = site.Axis("axis", 0);
  const bool keeps_axis = site.Flag("keepdims", true) || split;
  if (split && RankOf(split) > 0) {
    return site.Set(0,
                    Value::Sequence(SplitBySizes(site, x, axis, split, site.KnownDim(split, 0))));
  }
  const Ints size = split ? ConstantInts(split, "the size of the parts") : Ints{1};
  if (const int front = site.AxisOf(x, axis);
      site.ok() && size == Ints{1} && x.fact().dim(front) == kUnknownDim)
    return site.Set(0, List::OfSlices(x, front, keeps_axis).ToValue());
  const int64_t length = site.KnownDim(x, axis);
  if (!site.ok() || size[0] < 1)
    return site.Fail(Invalid("the size of the parts must be positive"));
  const int64_t step = std::min(size[0], length);
  Exprs items;
  for (int64_t start = 0; site.ok() && start < length; start += step) {
    const Expr part = Slice(x, axis, start, start + step);
    items.push_back(keeps_axis ? part : Squeeze(part, {axis}));
  }
  return site.Set(0, Value::Sequence(std::move(items)));
}

Expr ImportSequenceMap(Site& site) {
  const GraphProto& body = site.Body("body");
  const size_t count = site.SequenceIn(0).size();
  Values operands;
  for (int i = 0; i < site.input_count(); ++i) {
    const Value& operand = operands.emplace_back(site.AnyIn(i));
    if (operand.parts != nullptr && site.SequenceIn(i).size() != count) {
      return site.Fail(
          Invalid("the sequences have ", count, " and ", operand.parts->size(), " items"));
    }
  }
  std::vector<Exprs> results(body.outputs.size());
  for (size_t item = 0; site.ok() && item < count; ++item) {
    Values inputs;
    for (const Value& input : operands) {
      inputs.push_back(input.parts != nullptr ? (*input.parts)[item] : input);
    }
    const Values mapped = Scope(site.scope(), site.builder()).Translate(body, inputs);
    for (size_t i = 0; i < results.size(); ++i) {
      if (!mapped[i].tensor) return site.Fail(Invalid("the body's outputs must be tensors"));
      results[i].push_back(mapped[i].tensor);
    }
  }
  Values outputs;
  for (Exprs& items : results) outputs.push_back(Value::Sequence(std::move(items)));
  return site.SetAll(outputs);
}

bool HoldsElement(const Site& site) {
  return site.AnyIn(0).tensor || site.AnyIn(0).parts != nullptr;
}

constexpr OpEntry kSequenceOps[] = {
    {"ConcatFromSequence", ImportConcatFromSequence},
    {"Optional", [](Site& site) { return site.Set(0, site.AnyIn(0)); }},
    {"OptionalGetElement",
     [](Site& site) { return HoldsElement(site) ? site.Set(0, site.AnyIn(0)) : site.In(0); }},
    {"OptionalHasElement",
     [](Site& site) {
       return ScalarConstant(site.builder(), ElementType::kBool, HoldsElement(site) ? 1 : 0);
     }},
    {"SequenceAt", ImportSequenceAt},
    {"SequenceConstruct", [](Site& site) { return site.Set(0, Value::Sequence(site.AllIn())); }},
    {"SequenceEmpty", ImportSequenceEmpty},
    {"SequenceErase", ImportSequenceErase},
    {"SequenceInsert", ImportSequenceInsert},
    {"SequenceLength", ImportSequenceLength},
    {"SequenceMap", ImportSequenceMap},
    {"SplitToSequence", ImportSplitToSequence},
};

}  // namespace

OpEntries SequenceOps() { return kSequenceOps; }

}  // namespace infer::onnx
