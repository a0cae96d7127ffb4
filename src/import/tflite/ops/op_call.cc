#include "import/tflite/ops/op_call.h"

#include <algorithm>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "ops/elementwise/bit_cast.h"

namespace infer::tflite {
namespace {

absl::StatusOr<Options> OptionsOf(const FlatFile& file, const fb::Operator& op,
                                  const OptionsLayout& layout) {
  if (!file.IsCustom(op)) return ReadOptions(file, op, layout);
  INFER_ASSIGN_OR_RETURN(const std::string bytes, file.CustomOptionsOf(op));
  if (layout.fields == kRawOptions) return Options{{"custom_options", bytes}};
  INFER_ASSIGN_OR_RETURN(const Attributes attributes, ReadCustomOptions(bytes));
  Options options;
  for (const auto& [name, value] : attributes) {
    std::visit(
        [&, key = name]<typename T>(const T& given) {
          if constexpr (std::is_same_v<T, std::vector<int64_t>>)
            options[key] = Ints(given);
          else if constexpr (!std::is_same_v<T, Tensor> &&
                             !std::is_same_v<T, std::vector<std::string>>)
            options[key] = given;
        },
        value);
  }
  return options;
}

const fb::Blockwise* BlocksOf(const fb::Tensor* tensor) {
  return tensor != nullptr && tensor->quantization() != nullptr
             ? tensor->quantization()->details_as_Blockwise()
             : nullptr;
}

}  // namespace

OpCall::OpCall(Frame& frame, const fb::Operator& op, const OptionsLayout& layout)
    : frame_(frame),
      op_(op),
      name_(frame.environment().file.NameOf(op)),
      inputs_(ListOf(op.inputs())),
      outputs_(ListOf(op.outputs())) {
  absl::StatusOr<Options> options = OptionsOf(frame.environment().file, op, layout);
  Fail(options.status());
  if (options.ok()) options_ = *std::move(options);
  // Converters leave notes to themselves in a custom op's options.
  for (const auto& [option, value] : options_) {
    if (!option.starts_with('_')) record_.Expect(Part::kOption, option);
  }
  for (int i = 0; i < size(); ++i) {
    if (Has(i)) record_.ExpectOperand(i);
  }
}

ElementType OpCall::ResultType(int output) const {
  const absl::StatusOr<ElementType> type = output < result_count()
                                               ? ElementTypeFor(DeclaredResult(output)->type())
                                               : Invalid("it has no output ", output);
  Fail(type.status());
  return type.value_or(ElementType::kF32);
}

Grid OpCall::GridOf(const fb::Tensor* tensor, bool even_if_wide) const {
  absl::StatusOr<Grid> grid = tensor == nullptr ? Grid() : Grid::Of(*tensor, even_if_wide);
  Fail(grid.status());
  return std::move(grid).value_or(Grid());
}

Value OpCall::Whole(int input) const {
  if (!Has(input)) return {Fail(Invalid("it lacks input ", input))};
  record_.ReadOperand(input);
  return frame_.ValueOf(inputs_[input]);
}

Values OpCall::From(int first) const {
  Values values;
  for (int i = first; i < size(); ++i) values.push_back(Whole(i));
  return values;
}

Expr OpCall::Raw(int input) const {
  const Value value = Whole(input);
  return value.handle.empty()
             ? value.expr
             : Fail(Unsupported("its input ", input, " is the handle of '", value.handle, "'"));
}

std::string OpCall::Handle(int input) const {
  Value value = Whole(input);
  if (value.handle.empty()) Fail(Invalid("its input ", input, " is no variable or table"));
  return std::move(value.handle);
}

Expr OpCall::operator[](int input) const {
  const fb::Blockwise* blocks = BlocksOf(Declared(input));
  if (blocks == nullptr) return GridOf(Declared(input)).Reals(Raw(input));
  if (blocks->scales() < 0 ||
      std::max(blocks->scales(), blocks->zero_points()) >= frame_.tensor_count())
    return Fail(Invalid("the scales of its input ", input, " are in no tensor"));

  // Writers leave the field out, or give -1, where there are no zero points.
  const Expr zeros =
      blocks->zero_points() > 0 ? frame_.ValueOf(blocks->zero_points()).expr : Expr();
  return BlockReals(Raw(input), NarrowBitsOf(Declared(input)->type()), blocks->block_size(),
                    frame_.ValueOf(blocks->scales()).expr, zeros);
}

bool OpCall::HasBlocks(int weights) const { return BlocksOf(Declared(weights)) != nullptr; }

bool OpCall::IsHybrid(int weights) const {
  return Has(0) && Declared(0)->type() == 0 && !HasBlocks(weights) && GridOf(Declared(weights));
}

Expr OpCall::Weights(int input, const Ints& order) const {
  const auto ordered = [&](Expr x) { return order.empty() ? x : Transpose(x, order); };
  if (HasBlocks(input)) return ordered((*this)[input]);
  Grid grid = GridOf(Declared(input));
  Expr weights = ordered(Raw(input));
  // The first converter stored such weights, which are signed, as uint8.
  if (IsHybrid(input) && Declared(input)->type() == kUint8) {
    weights = Emit(builder(), op::BitCast{ElementType::kI8}, {weights});
    std::ranges::fill(grid.zeros, 0);
  }
  if (!order.empty()) grid.axis = std::ranges::find(order, grid.axis) - order.begin();
  return Widen(grid.Reals(weights));
}

Expr OpCall::Bias(int input, int x, int weights) const {
  if (!Has(input)) return {};
  const Expr bias = Raw(input);
  if (IsFloat(bias.type())) return Widen(bias);
  if (x < 0) return GridOf(Declared(input), true).Reals(bias);
  const Grid left = GridOf(Declared(x));
  const Grid right = GridOf(Declared(weights));
  if (!left || !right) return GridOf(Declared(input), true).Reals(bias);
  return Cast(bias, ElementType::kF32) * (right.ScalesIn(builder()) * left.scales[0]);
}

void OpCall::SetState(int input, Expr reals) const {
  const auto name = frame_.environment().state_names.find(Declared(input));
  if (name == frame_.environment().state_names.end()) return;  // The caller feeds it.
  const Expr old = Raw(input);
  frame_.memory()[name->second] =
      Reshape(GridOf(Declared(input)).Integers(reals, old.type()), ShapeOf(old));
}

const TensorFlowOp::Attribute* OpCall::Find(std::string_view option) const {
  const auto found = options_.find(option);
  if (found == options_.end()) return nullptr;
  record_.Read(Part::kOption, option);
  read_.insert(found->first);
  return &found->second;
}

template <typename T>
T OpCall::Get(std::string_view option, const std::optional<T>& usual,
              std::string_view wanted) const {
  const TensorFlowOp::Attribute* value = Find(option);
  if (value == nullptr && !usual) Fail(Invalid("it lacks the option '", option, "'"));
  if (value == nullptr) return usual.value_or(T());
  return std::visit(
      [&]<typename Given>(const Given& given) -> T {
        if constexpr (std::is_same_v<T, Given>) {
          return given;
        } else if constexpr (std::is_arithmetic_v<T> && std::is_integral_v<Given>) {
          return static_cast<T>(given);
        } else {
          Fail(WrongKind(Part::kOption, option, wanted));
          return T();
        }
      },
      *value);
}

int64_t OpCall::Int(std::string_view option, std::optional<int64_t> usual) const {
  return Get(option, usual, "an integer");
}
float OpCall::Real(std::string_view option, std::optional<float> usual) const {
  return Get(option, usual, "a number");
}
Ints OpCall::IntList(std::string_view option) const {
  return Get<Ints>(option, {}, "a list of integers");
}
std::string OpCall::Text(std::string_view option) const {
  return Get<std::string>(option, {}, "text");
}

Options OpCall::TakeOptions() const {
  Options rest;
  for (const auto& [option, value] : options_) {
    if (!read_.contains(option)) rest[option] = *Find(option);
  }
  return rest;
}

op::Activation OpCall::Activation() const {
  using enum op::UnaryKind;
  constexpr op::Activation kFunctions[] = {
      {}, op::Activation::Relu(), {kClamp, -1, 1}, {kClamp, 0, 6}, {kTanh}};
  const int64_t code = Int("activation");
  if (code < std::ssize(kFunctions)) return kFunctions[code];
  Fail(Unsupported("its fused activation ", code, " is not supported"));
  return {};
}

Expr OpCall::Activate(Expr x) const {
  const op::Activation function = Activation();
  if (function.is_identity()) return x;
  if (IsFloat(x.type()) || function.kind != op::UnaryKind::kClamp)
    return Unary(function.kind, x, function.alpha, function.beta);
  return std::isinf(function.beta) ? Max(x, function.alpha)
                                   : Min(Max(x, function.alpha), function.beta);
}

Exprs OpCall::AsTensorFlow(std::string_view name, const Exprs& operands, Options attributes) const {
  if (Has(0) && Declared(0)->type() == kComplex64 && name != "Cast")
    attributes["T"] = TensorFlowOp::Complex64();
  Exprs results = builder().ok()
                      ? frame_.environment().tensorflow.translate(
                            {name, std::move(attributes), {}, frame_.environment().ops_met},
                            operands, builder())
                      : Exprs();
  if (results.empty()) results.emplace_back(builder(), kNoValue);
  return results;
}

Values OpCall::Finish(Values results) const {
  if (std::ssize(results) < result_count())
    Fail(Invalid("it has ", result_count(), " outputs; expected ", results.size()));
  results.resize(result_count(), {Expr(builder(), kNoValue)});
  for (int i = 0; builder().ok() && i < result_count(); ++i) {
    Expr& result = results[i].expr;
    if (!results[i].handle.empty() || DeclaredResult(i)->type() == kVariant) continue;
    const ElementType type = ResultType(i);
    if (result.type() == type) continue;
    if (const Grid grid = GridOf(DeclaredResult(i)); grid && IsFloat(result.type())) {
      result = grid.Integers(Widen(result), type);
    } else if (IsFloat(type) == IsFloat(result.type())) {
      result = Cast(result, type);
    } else {
      Fail(Invalid("its output ", i, " is declared as ", type, ", with no scale, but it computes ",
                   result.type()));
    }
  }
  if (builder().ok()) Fail(record_.Check());
  return results;
}

}  // namespace infer::tflite
