#include "import/keras/ops/op_call.h"

#include <algorithm>

#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "import/kit/known_ints.h"
#include "import/kit/name_list.h"

namespace infer::keras {
namespace {

// In a list that is an op's first argument, Keras 2 wraps each number as ["_CONSTANT_VALUE", -1,
// n].
bool HoldsWrappedNumbers(const Json& list) {
  return list.is_array() && (list.at(0).is_string() || HoldsWrappedNumbers(list.at(0)));
}

// What tf.convert_to_tensor makes of Python's numbers.
ElementType LiteralType(const Json& written) {
  if (const std::optional<ElementType> type = TypeIn(written["config"]["dtype"])) return *type;
  const Json& value = Unwrapped(written);
  if (value.at(0).is_string()) return LiteralType(value.at(2));
  if (value.is_bool()) return ElementType::kBool;
  if (value.is_integer()) {
    return std::in_range<int32_t>(value.integer()) ? ElementType::kI32 : ElementType::kI64;
  }
  ElementType type = value.size() > 0 ? ElementType::kBool : ElementType::kF32;
  for (const Json& item : value.items()) type = std::max(type, LiteralType(item));
  return type;
}

// The axes 0, 1, ... but for those listed.
Ints AxesBesides(int rank, const Ints& axes) {
  Ints rest;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(axes, axis) == 0) rest.push_back(axis);
  }
  return rest;
}

}  // namespace

OpCall::OpCall(const LayerCall& call, std::string_view name, Argument first, Arguments& unread)
    : call_(call), name_(name), given_(unread), unread_(&unread) {
  given_[""] = std::move(first);
}

Argument OpCall::Find(Parameter parameter) const {
  if (unread_ != nullptr && parameter.position == 0) return given_.at("");
  Argument argument;
  for (const std::string_view name : WordsOf(parameter.names)) {
    if (!argument.empty()) break;
    if (unread_ == nullptr) {
      argument = call_.ArgumentAt(parameter.position, name);
    } else if (const auto found = given_.find(name); found != given_.end()) {
      argument = found->second;
      argument.name = name;
      unread_->erase(name);
    }
  }
  return argument;
}

Expr OpCall::Operand(const Argument& argument) const {
  if (argument.is_tensor) return call_.ValueOf(argument).x;
  if (argument.empty()) return {builder(), kNoValue};
  if (argument.Tensors().empty()) return Operand(argument, LiteralType(*argument.written));
  return Operand(argument, call_.ValueOf(argument).x.type());
}

Expr OpCall::Operand(const Argument& argument, ElementType type) const {
  if (argument.empty()) return {builder(), kNoValue};
  if (argument.is_tensor) return Cast(call_.ValueOf(argument).x, type);
  if (argument.items.empty() ||
      (argument.Tensors().empty() && !HoldsWrappedNumbers(*argument.json))) {
    // A real goes into an integer only by a cast.
    const ElementType own = LiteralType(*argument.written);
    const bool direct = IsFloat(type) || (IsInteger(type) && !IsFloat(own));
    return Cast(ConstantIn(builder(), *argument.json, direct ? type : own), type);
  }
  Exprs entries;
  for (const Argument& item : argument.items) entries.push_back(Operand(item, type));
  return Stack(entries, 0);
}

Expr OpCall::Needed(Parameter parameter) const {
  const Argument argument = Find(parameter);
  if (!argument.empty()) return Operand(argument);
  return Refuse(Invalid("it lacks the argument '", WordsOf(parameter.names)[0], "'"));
}

Expr OpCall::Indices(Parameter parameter) const {
  const Expr given = Needed(parameter);
  if (!IsInteger(given.type()) && !(given.fact().is_static() && given.fact().count() == 0)) {
    return Refuse(WrongKind(Part::kArgument, Find(parameter).name, "integers"));
  }
  return FoldKnownInts(IndexVector(given));
}

Expr OpCall::real_x() const {
  const Expr given = x();
  return Cast(given, types().Real(given.type()));
}

Exprs OpCall::Promoted(const std::vector<Argument>& arguments, Promotion promotion) const {
  const bool weak = promotion == Promotion::kWeak || promotion == Promotion::kWeakReal;
  std::vector<OperandType> kinds;
  std::optional<ElementType> of_tensors;
  for (const Argument& argument : arguments) {
    if (argument.empty()) Refuse(Invalid("it lacks an operand"));
    const Expr tensor = call_.ValueOf(argument).x;
    if (tensor && !keras3() && of_tensors.value_or(tensor.type()) != tensor.type()) {
      Refuse(Invalid("its operands are of ", *of_tensors, " and of ", tensor.type()));
    }
    if (tensor) of_tensors = tensor.type();
    kinds.push_back({tensor ? tensor.type() : LiteralType(*argument.written),
                     weak && argument.written->is_number()});
  }
  if (kinds.empty()) return {Refuse(Invalid("it has no operands"))};
  ElementType type = keras3() || !of_tensors ? types().Promoted(kinds) : *of_tensors;
  if (keras3() && (promotion == Promotion::kStrongReal || promotion == Promotion::kWeakReal)) {
    type = types().Real(type);
  }
  Exprs operands;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const bool direct = kinds[i].weak || !keras3();
    operands.push_back(direct ? Operand(arguments[i], type) : Cast(Operand(arguments[i]), type));
  }
  return operands;
}

std::pair<Expr, Expr> OpCall::Pair(Promotion promotion) const {
  const Exprs both = Promoted({Find({0, "x1 x a"}), Find({1, "x2 y x b other"})}, promotion);
  return {both[0], both[1]};
}

std::vector<Argument> OpCall::Entries(Parameter parameter) const {
  const Argument list = Find(parameter);
  if (!list.items.empty()) return list.items;
  Refuse(WrongKind(Part::kArgument, list.name, "a list of tensors"));
  return {list};
}

int64_t OpCall::Integer(Parameter parameter, int64_t usual) const {
  const Argument argument = Find(parameter);
  const int64_t value = call_.Integer(argument, usual);
  if (std::in_range<int32_t>(value)) return value;
  Refuse(Invalid("its ", argument.name, " cannot be ", value));
  return usual;
}

Ints OpCall::Integers(Parameter parameter) const {
  const Argument argument = Find(parameter);
  const Ints values = call_.Integers(argument);
  if (std::ranges::all_of(values, std::in_range<int32_t, int64_t>)) return values;
  Refuse(Invalid("its ", argument.name, " cannot be ", values));
  return {};
}

bool OpCall::Flag(Parameter parameter, bool usual) const {
  return call_.Flag(Find(parameter), usual);
}

double OpCall::Number(Parameter parameter, double usual) const {
  return call_.Number(Find(parameter), usual);
}

std::string_view OpCall::Text(Parameter parameter, std::string_view usual) const {
  return call_.Text(Find(parameter), usual);
}

ElementType OpCall::Type(Parameter parameter, ElementType usual) const {
  return call_.Type(Find(parameter), usual);
}

int64_t AxisOf(Expr x, int64_t axis) {
  const int rank = RankOf(x);
  if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  x.builder().Fail(Invalid(ToString(x.fact()), " has no axis ", axis));
  return 0;
}

Ints AxesOf(Expr x, const Ints& axes) {
  Ints wrapped;
  for (const int64_t axis : axes) wrapped.push_back(AxisOf(x, axis));
  return wrapped;
}

Ints ListedAxes(const OpCall& call, Expr x, Parameter parameter) {
  return call.Has(parameter) ? AxesOf(x, call.Integers(parameter)) : IdentityPermutation(RankOf(x));
}

int64_t AxisOrFlatten(const OpCall& call, Expr& x) {
  if (call.keras3() && !call.Has("axis")) x = Flattened(x);
  return AxisOf(x, call.Integer("axis dimension", 0));
}

Expr MoveAxes(Expr x, const Ints& from, const Ints& to) {
  const Ints sources = AxesOf(x, from);
  const Ints targets = AxesOf(x, to);
  const int rank = RankOf(x);
  const Ints rest = AxesBesides(rank, sources);
  const Ints free = AxesBesides(rank, targets);
  if (!x.builder().ok() || sources.size() != targets.size() || rest.size() != free.size() ||
      rest.rank() + sources.rank() != rank) {
    return Refuse(x.builder(), Invalid("cannot move the axes ", from, " to ", to));
  }
  Ints perm = Ints::Filled(rank, 0);
  for (int i = 0; i < sources.rank(); ++i) perm[targets[i]] = sources[i];
  for (int i = 0; i < rest.rank(); ++i) perm[free[i]] = rest[i];
  return Transpose(x, perm);
}

Expr Flattened(Expr x) { return Reshape(x, Shape{-1}); }

}  // namespace infer::keras
