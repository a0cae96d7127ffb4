#ifndef INFER_SRC_OPS_OP_H_
#define INFER_SRC_OPS_OP_H_

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ops/fact.h"
#include "ops/fields.h"

namespace infer {

using Inferred = absl::StatusOr<std::vector<Fact>>;

// The shapes of an op's results. The last stands for all that follow.
using OpenShapes = absl::InlinedVector<Dims, 1>;

// How many operands an op takes. The first `required` are present whenever Infer is called.
struct Arity {
  static constexpr int kMany = 1 << 30;
  int required;
  int most = required;
};

// An op is a struct of attributes with:
//
//   kName    Its name in messages and printed graphs.
//   kArity
//   INFER_FIELDS, if it has any and is not impure.
//   Infer    Checks attributes, types and shapes, and gives the outputs' facts. It must accept
//            unknown dimensions and ranks, and say as much as it can. Given static operands and
//            the values of its shape operands it gives static shapes, and has then checked all that
//            its kernels rely on, apart from index values. It may set an output's value where that
//            costs nothing; the node then folds away.
//
// and, where they apply:
//
//   kShapeOperands  Bit i is set if the outputs' shapes depend on the values of operand i. Kernels
//                   find those values in the operand's Fact. This is the only way for a size to
//                   depend on data: an op such as NonZero gives a padded result and a count, and a
//                   Slice cuts the one by the other.
//   InferOpen       The shapes again, where some operand's size is open. Infer has passed the
//                   present sizes, so this makes, with Assume or Pin, each comparison that Infer's
//                   checks rest on. Without it, a graph gets a new plan for each set of shapes.
//   kImpure         Never folded or merged, since equal operands may give different results.
//   kTakesStrings   Without it, an operand or result of strings is refused.
template <typename T>
concept OpAttributes = requires(const T& op, Facts in) {
  { T::kName } -> std::convertible_to<std::string_view>;
  { T::kArity } -> std::convertible_to<Arity>;
  { op.Infer(in) } -> std::same_as<Inferred>;
} && (HasFields<T> || std::is_empty_v<T> || T::kImpure);

// Any op. Immutable and cheap to copy.
class Op {
 public:
  template <OpAttributes T>
  Op(T attributes) : kind_(&kKind<T>), attributes_(std::make_shared<T>(std::move(attributes))) {}

  // The attributes, or null if this is another op.
  template <OpAttributes T>
  const T* As() const {
    return kind_ == &kKind<T> ? static_cast<const T*>(attributes_.get()) : nullptr;
  }

  std::string_view name() const { return kind_->name; }
  bool impure() const { return kind_->impure; }
  bool IsShapeOperand(int index) const {
    return index < 32 && (kind_->shape_operands >> index & 1U) != 0;
  }

  // Its name and its fields: "Gather{axis=1}".
  friend std::string ToString(const Op& op);

  // Checks the arity, applies the op's rule, and checks that the sizes it gives cannot overflow.
  Inferred Infer(Facts in) const;

 private:
  struct Kind {
    std::string_view name;
    Arity arity;
    uint32_t shape_operands;
    bool impure;
    bool takes_strings;
    Inferred (*infer)(const void* attributes, Facts in);
    OpenShapes (*infer_open)(const void* attributes, Facts in);  // None without the rule.
    void (*append_fields)(const void* attributes, std::string& text);
  };

  template <typename T>
  static constexpr uint32_t ShapeOperandsOf() {
    if constexpr (requires { T::kShapeOperands; }) return T::kShapeOperands;
    return 0;
  }
  template <typename T>
  static Inferred InferOf(const void* attributes, Facts in) {
    return static_cast<const T*>(attributes)->Infer(in);
  }
  template <typename T>
  static OpenShapes InferOpenOf(const void* attributes, Facts in) {
    if constexpr (requires { &T::InferOpen; })
      return static_cast<const T*>(attributes)->InferOpen(in);
    return {};
  }
  template <typename T>
  static void AppendFieldsOf(const void* attributes, std::string& text) {
    if constexpr (HasFields<T>) AppendValue(text, *static_cast<const T*>(attributes));
  }
  template <typename T>
  static constexpr bool IsImpure() {
    if constexpr (requires { T::kImpure; }) return T::kImpure;
    return false;
  }
  template <typename T>
  static constexpr bool TakesStrings() {
    if constexpr (requires { T::kTakesStrings; }) return T::kTakesStrings;
    return false;
  }
  template <typename T>
  static constexpr Kind kKind = {T::kName,        T::kArity,         ShapeOperandsOf<T>(),
                                 IsImpure<T>(),   TakesStrings<T>(), &InferOf<T>,
                                 &InferOpenOf<T>, &AppendFieldsOf<T>};

  bool NeedsOpenRule(Facts in) const;
  Inferred ApplyRule(Facts in) const;
  Inferred ApplyRuleAtPresentSizes(Facts in) const;
  void NoteFailure(Facts in) const;
  Inferred ApplyOpenRule(Facts in) const;

  const Kind* kind_;
  std::shared_ptr<const void> attributes_;
};

}  // namespace infer

#endif  // INFER_SRC_OPS_OP_H_
