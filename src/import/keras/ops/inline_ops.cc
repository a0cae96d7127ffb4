// The functions that a Functional model applies between its layers: keras.ops in Keras 3, and tf.*
// in Keras 2. Their names are folded, and so mostly agree.

#include <algorithm>

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/layer_call.h"
#include "import/kit/elementwise.h"
#include "import/kit/idioms.h"
#include "import/kit/known_ints.h"
#include "import/kit/name_list.h"
#include "import/kit/subscript.h"
#include "ops/reshape.h"

namespace infer::keras {
namespace {

std::string InlineOpName(std::string_view type) {
  return FoldedName(type.substr(type.rfind('.') + 1));
}

// The two versions name some arguments differently.
Argument NamedArgument(const LayerCall& c, size_t position, std::string_view names) {
  Argument argument;
  for (const std::string_view name : WordsOf(names)) {
    if (!argument.is_tensor && argument.json->is_null()) argument = c.ArgumentAt(position, name);
  }
  return argument;
}

// A plain number takes the type `like`, unless only a real can hold it.
Expr Operand(const LayerCall& c, const Argument& argument, ElementType like) {
  if (argument.is_tensor) return c.ValueOf(argument).x;
  if (!argument.Tensors().empty()) {
    Exprs entries;
    for (const Argument& item : argument.items)
      entries.push_back(Cast(Operand(c, item, like), like));
    return Stack(entries, 0);
  }
  const Json& value = *argument.json;
  const bool real = value.is_number() && value.number() != static_cast<double>(value.integer());
  return ConstantIn(c.builder(), value, real && !IsFloat(like) ? ElementType::kF32 : like);
}

// Both in the wider of their types.
std::pair<Expr, Expr> OperandPair(const LayerCall& c, const Argument& a, const Argument& b) {
  const ElementType like = c.ValueOf(a.is_tensor ? a : b).x.type();
  const Expr left = Operand(c, a, like);
  const Expr right = Operand(c, b, like);
  const ElementType type = std::max(left.type(), right.type());
  return {Cast(left, type), Cast(right, type)};
}

std::pair<Expr, Expr> BothOperands(const LayerCall& c) {
  return OperandPair(c, NamedArgument(c, 0, "x1 x a"), NamedArgument(c, 1, "x2 y b"));
}

Expr IndexOperand(const LayerCall& c, std::string_view names) {
  return IndexVector(Operand(c, NamedArgument(c, 1, names), ElementType::kI64));
}

Ints InlineAxes(const LayerCall& c, size_t position = 1) {
  return IntsIn(*c.ArgumentAt(position, "axis").json);
}

int64_t InlineAxis(const LayerCall& c, int64_t usual, size_t position = 1) {
  const Ints axes = InlineAxes(c, position);
  return axes.empty() ? usual : axes[0];
}

bool InlineFlag(const LayerCall& c, std::string_view name) {
  return c.Keyword(name).json->integer() != 0;
}

float InlineNumber(const LayerCall& c, std::string_view names, float usual) {
  const Json& value = *NamedArgument(c, 1, names).json;
  return value.is_number() ? static_cast<float>(value.number()) : usual;
}

Expr ElementwiseOp(const LayerCall& c) {
  const Elementwise& function = *FindElementwise(InlineOpName(c.type()));
  if (InlineFlag(c, "decimals")) return c.Refuse(Unsupported("rounding to decimals"));
  if (function.unary != nullptr) return function.unary(c.input().x);
  const auto [a, b] = BothOperands(c);
  return function.binary(a, b);
}

Expr ReducedAxes(const LayerCall& c) {
  const Ints axes = InlineAxes(c);
  if (!axes.empty()) return IntsConstant(c.builder(), axes);
  return Iota(ShapeOf(ShapeOf(c.input().x)));
}

template <op::ReduceKind kKind>
Expr ReduceOp(const LayerCall& c) {
  if (!c.Keyword("initial").json->is_null()) return c.Refuse(Unsupported("the option initial"));
  Expr x = c.input().x;
  if (x.type() == ElementType::kBool) x = Cast(x, ElementType::kI32);
  if (kKind == op::ReduceKind::kMean && c.translation().keras3 && !IsFloat(x.type())) x = c.x();
  return ReduceOver(kKind, x, ReducedAxes(c), InlineFlag(c, "keepdims"));
}

template <bool kAny>
Expr AnyOrAllOp(const LayerCall& c) {
  return ReduceBools(kAny, c.input().x, ReducedAxes(c), InlineFlag(c, "keepdims"));
}

Expr InlineType(const LayerCall& c, Expr x) {
  const Json& name = *NamedArgument(c, SIZE_MAX, "dtype").json;
  const std::optional<ElementType> type = TypeIn(name);
  if (!type && !name.is_null()) return c.Refuse(Unsupported("the type '", name.text(), "'"));
  return Cast(x, type.value_or(x.type()));
}

Exprs ListedTensors(const LayerCall& c) {
  const Argument list = c.ArgumentAt(0, "values");
  Exprs parts = {c.input().x};
  if (!list.items.empty()) parts.clear();
  for (const Argument& item : list.items) parts.push_back(Operand(c, item, c.input().x.type()));
  return parts;
}

Expr GetItemOp(const LayerCall& c) {
  using Kind = Subscript::Kind;
  const Argument key = NamedArgument(c, 1, "key slice_spec");
  if (!key.Tensors().empty()) return c.Refuse(Unsupported("a tensor in a subscript"));
  const auto bound = [&](const Json& value) {
    return value.is_null() ? Expr() : IntsConstant(c.builder(), {value.integer()});
  };
  std::vector<Subscript> subscripts;
  for (const Json& entry : key.json->is_array() ? key.json->items() : std::span(key.json, 1)) {
    const Json& range = entry["config"].Or(entry);
    if (entry.is_number()) {
      subscripts.push_back({Kind::kIndex, bound(entry)});
    } else if (range.has("stop")) {
      const int64_t step = range["step"].is_null() ? 1 : range["step"].integer();
      subscripts.push_back({Kind::kRange, bound(range["start"]), bound(range["stop"]), step});
    } else if (entry.is_null() || entry["class_name"].text() == "__ellipsis__") {
      subscripts.push_back({entry.is_null() ? Kind::kNewAxis : Kind::kEllipsis});
    } else {
      return c.Refuse(Unsupported("a list in a subscript"));
    }
  }
  return Subscripted(c.input().x, subscripts);
}

Values SplitOp(const LayerCall& c) {
  const Json& how = *NamedArgument(c, 1, "indices_or_sections num_or_size_splits").json;
  if (!how.is_number()) return {{c.Refuse(Unsupported("a split into unequal parts"))}};
  Values parts;
  for (const Expr part : SplitEvenly(c.input().x, InlineAxis(c, 0, 2), how.integer())) {
    parts.push_back({part});
  }
  return parts;
}

Expr PadOp(const LayerCall& c) {
  const std::string mode = FoldedName(c.Keyword("mode").json->text());
  if (!mode.empty() && !IsOneOf(mode, "constant reflect symmetric")) {
    return c.Refuse(Unsupported("the mode '", mode, "'"));
  }
  const Expr x = c.input().x;
  const Expr given =
      Operand(c, NamedArgument(c, SIZE_MAX, "pad_width paddings"), ElementType::kI64);
  const Expr pads = Expand(given, IntsConstant(c.builder(), {RankOf(x), 2}));
  if (mode == "reflect") return Pad(x, pads, op::PadMode::kReflect);
  if (mode == "symmetric") return Pad(x, pads, op::PadMode::kSymmetric);
  const Argument value = c.ArgumentAt(1, "constant_values");
  const bool has_value = value.is_tensor || !value.json->is_null();
  return Pad(x, pads, op::PadMode::kConstant, has_value ? Operand(c, value, x.type()) : Expr());
}

constexpr LayerRule kInlineElementwise = {"", ElementwiseOp};

constexpr LayerRule kInlineOps[] = {
    {"all reduceall", AnyOrAllOp<false>},
    {"any reduceany", AnyOrAllOp<true>},
    {"broadcastto",
     [](const LayerCall& c) { return Expand(c.input().x, IndexOperand(c, "shape")); }},
    {"cast converttotensor identity stopgradient",
     [](const LayerCall& c) { return InlineType(c, c.input().x); }},
    {"clip clipbyvalue",
     [](const LayerCall& c) {
       const Expr x = c.input().x;
       const Expr low = Operand(c, NamedArgument(c, 1, "x_min clip_value_min"), x.type());
       return Min(Max(x, low), Operand(c, NamedArgument(c, 2, "x_max clip_value_max"), x.type()));
     }},
    {"concat concatenate",
     [](const LayerCall& c) { return Concat(ListedTensors(c), InlineAxis(c, 0)); }},
    {"elu",
     [](const LayerCall& c) {
       return Unary(op::UnaryKind::kElu, c.input().x, InlineNumber(c, "alpha", 1));
     }},
    {"expanddims", [](const LayerCall& c) { return Unsqueeze(c.input().x, InlineAxes(c)); }},
    {"gelu",
     [](const LayerCall& c) {
       const bool approximate = InlineFlag(c, "approximate");
       return Unary(approximate ? op::UnaryKind::kGeluTanh : op::UnaryKind::kGelu, c.input().x);
     }},
    {"getitem", GetItemOp},
    {"hardsigmoid",
     [](const LayerCall& c) {
       return Unary(op::UnaryKind::kHardSigmoid, c.input().x, 1.0F / 6, 0.5F);
     }},
    {"hardsilu",
     [](const LayerCall& c) {
       return Unary(op::UnaryKind::kHardSwish, c.input().x, 1.0F / 6, 0.5F);
     }},
    {"leakyrelu",
     [](const LayerCall& c) {
       return Unary(op::UnaryKind::kLeakyRelu, c.input().x,
                    InlineNumber(c, "negative_slope alpha", 0.2F));
     }},
    {"logsoftmax",
     [](const LayerCall& c) { return Softmax(c.input().x, InlineAxis(c, -1), true); }},
    {"matmul",
     [](const LayerCall& c) {
       const auto [a, b] = BothOperands(c);
       return MatMul(a, b, InlineFlag(c, "transpose_a") || InlineFlag(c, "adjoint_a"),
                     InlineFlag(c, "transpose_b") || InlineFlag(c, "adjoint_b"));
     }},
    {"max amax reducemax", ReduceOp<op::ReduceKind::kMax>},
    {"mean reducemean", ReduceOp<op::ReduceKind::kMean>},
    {"min amin reducemin", ReduceOp<op::ReduceKind::kMin>},
    {"oneslike",
     [](const LayerCall& c) {
       return InlineType(c, FilledLike(c.input().x, c.input().x.type(), 1));
     }},
    {"pad", PadOp},
    {"prod reduceprod", ReduceOp<op::ReduceKind::kProduct>},
    {"reshape",
     [](const LayerCall& c) {
       return ReshapeKnowing(c.input().x, IndexOperand(c, "newshape shape"));
     }},
    {"shape", [](const LayerCall& c) { return Cast(ShapeOf(c.input().x), ElementType::kI32); }},
    {"softmax", [](const LayerCall& c) { return Softmax(c.input().x, InlineAxis(c, -1)); }},
    {"split", SplitOp},
    {"squeeze",
     [](const LayerCall& c) {
       const Ints axes = InlineAxes(c);
       return axes.empty() ? Emit(c.builder(), op::Squeeze{}, {c.input().x})
                           : Squeeze(c.input().x, axes);
     }},
    {"stack", [](const LayerCall& c) { return Stack(ListedTensors(c), InlineAxis(c, 0)); }},
    {"sum reducesum", ReduceOp<op::ReduceKind::kSum>},
    {"transpose",
     [](const LayerCall& c) {
       return Emit(c.builder(), op::Transpose{IntsIn(*NamedArgument(c, 1, "axes perm").json)},
                   {c.input().x});
     }},
    {"where",
     [](const LayerCall& c) {
       const auto [a, b] = OperandPair(c, NamedArgument(c, 1, "x1 x"), NamedArgument(c, 2, "x2 y"));
       return Select(Cast(c.input().x, ElementType::kBool), a, b);
     }},
    {"zeroslike",
     [](const LayerCall& c) {
       return InlineType(c, FilledLike(c.input().x, c.input().x.type(), 0));
     }},
};

}  // namespace

const LayerRule* FindInlineOp(std::string_view type) {
  const std::string name = InlineOpName(type);
  for (const LayerRule& rule : kInlineOps) {
    if (IsOneOf(name, rule.names)) return &rule;
  }
  return FindElementwise(name) != nullptr ? &kInlineElementwise : nullptr;
}

}  // namespace infer::keras
