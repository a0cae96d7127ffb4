#ifndef INFER_SRC_IMPORT_KERAS_OPS_OP_CALL_H_
#define INFER_SRC_IMPORT_KERAS_OPS_OP_CALL_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "import/keras/ops/layer_call.h"
#include "import/keras/ops/type_promotion.h"

// The functions that a Functional model applies between its layers: keras.ops in Keras 3, and tf.*
// in Keras 2.

namespace infer::keras {

// Where to look for an argument. The two versions name some differently, so it may have several
// names. Keras 2 saves all but the first by name.
struct Parameter {
  Parameter(const char* names) : names(names) {}
  Parameter(size_t position, std::string_view names) : position(position), names(names) {}

  size_t position = SIZE_MAX;
  std::string_view names;
};

// How Keras 3 finds the type in which an op takes its operands. In Keras 2 the tensors all have one
// type, which the constants take.
enum class Promotion : uint8_t {
  kStrong,  // A Python number is an i32 or an f32.
  kWeak,    // It takes a tensor's type where it can.
  kStrongReal,
  kWeakReal,
};

// An op while it is translated. As LayerCall, it checks each argument's kind and notes the read.
class OpCall {
 public:
  using Arguments = std::map<std::string_view, Argument>;

  // `name` is the op's in the tables.
  OpCall(const LayerCall& call, std::string_view name) : call_(call), name_(name) {}
  // For TensorFlow's own node, all of whose arguments are here. Each goes as it is read.
  OpCall(const LayerCall& call, std::string_view name, Argument first, Arguments& unread);

  const LayerCall& layer() const { return call_; }
  Builder& builder() const { return call_.builder(); }
  std::string_view name() const { return name_; }
  bool keras3() const { return call_.type().starts_with("ops."); }
  TypeRules types() const { return {call_.translation().Since(3, 16)}; }
  Expr Refuse(const absl::Status& error) const { return call_.Refuse(error); }

  Argument Find(Parameter parameter) const;
  bool Has(Parameter parameter) const { return !Find(parameter).empty(); }

  // A tensor, a constant or a list of them, in its own type. Left out for None.
  Expr Operand(const Argument& argument) const;
  Expr Operand(Parameter parameter) const { return Operand(Find(parameter)); }
  // The same in a given type, which a constant takes without a detour.
  Expr Operand(const Argument& argument, ElementType type) const;
  Expr Operand(Parameter parameter, ElementType type) const {
    return Operand(Find(parameter), type);
  }
  // These two fail the builder if it is left out. The second gives an i64 vector.
  Expr Needed(Parameter parameter) const;
  Expr Indices(Parameter parameter) const;
  // The first operand. The second makes reals of integers, as Keras 3 does.
  Expr x() const { return Needed({0, "x"}); }
  Expr real_x() const;

  Exprs Promoted(const std::vector<Argument>& arguments, Promotion promotion) const;
  // The first two operands.
  std::pair<Expr, Expr> Pair(Promotion promotion) const;
  // The entries of a list, of which there is at least one.
  std::vector<Argument> Entries(Parameter parameter) const;

  // Integers are within 32 bits, so that arithmetic on them cannot overflow.
  int64_t Integer(Parameter parameter, int64_t usual) const;
  Ints Integers(Parameter parameter) const;
  bool Flag(Parameter parameter, bool usual = false) const;
  double Number(Parameter parameter, double usual) const;
  std::string_view Text(Parameter parameter, std::string_view usual = "") const;
  ElementType Type(Parameter parameter, ElementType usual) const;

 private:
  const LayerCall& call_;
  std::string_view name_;
  Arguments given_;
  Arguments* unread_ = nullptr;
};

// Counted from the front. An axis that x lacks fails the builder.
int64_t AxisOf(Expr x, int64_t axis);
Ints AxesOf(Expr x, const Ints& axes);
// The axes that the argument lists, or all of x's for None.
Ints ListedAxes(const OpCall& call, Expr x, Parameter parameter = "axis");
// The axis that the argument "axis" names. For None, Keras 3 makes x a vector, and TensorFlow takes
// the first.
int64_t AxisOrFlatten(const OpCall& call, Expr& x);
// As NumPy's moveaxis.
Expr MoveAxes(Expr x, const Ints& from, const Ints& to);
Expr Flattened(Expr x);

// Spaces separate the names. Keras 3's are those of classes, with a capital. TensorFlow's are those
// of functions, without the modules compat.v1, math, nn and the like.
struct OpRule {
  using One = Expr (*)(const OpCall& call);
  using Many = Exprs (*)(const OpCall& call);

  constexpr OpRule(std::string_view names, One one) : names(names), one(one) {}
  constexpr OpRule(std::string_view names, Many many) : names(names), many(many) {}

  Exprs Translate(const OpCall& call) const { return one ? Exprs{one(call)} : many(call); }

  std::string_view names;
  One one = nullptr;
  Many many = nullptr;
};

std::span<const OpRule> ActivationOps();
std::span<const OpRule> ChoiceOps();
std::span<const OpRule> ColorOps();
std::span<const OpRule> ElementwiseOps();
std::span<const OpRule> ImageOps();
std::span<const OpRule> IndexingOps();
std::span<const OpRule> NetworkOps();
std::span<const OpRule> OrderOps();
std::span<const OpRule> ProductOps();
std::span<const OpRule> ReductionOps();
std::span<const OpRule> SegmentOps();
std::span<const OpRule> SeriesOps();
std::span<const OpRule> ShapeOps();
std::span<const OpRule> SubscriptOps();
// Null if there is none.
const OpRule* FindOpRule(std::string_view name);

// For a TensorFlowOpLayer, in which TensorFlow 2.0 to 2.3 saved a node of a graph.
bool IsKnownNode(std::string_view op);
Exprs TranslateNode(const LayerCall& call, std::string_view op);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_OPS_OP_CALL_H_
