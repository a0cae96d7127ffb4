#ifndef INFER_SRC_IMPORT_TENSORFLOW_SCOPE_H_
#define INFER_SRC_IMPORT_TENSORFLOW_SCOPE_H_

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string>
#include <vector>

#include "graph/expr.h"

// Branches and loops, which both versions of TensorFlow's control flow come down to.
namespace infer::tf {

class Resources;

// Where nodes are being added, and what the variables that change hold at this point.
struct Scope {
  // The value of the variable if `x` is the handle of one that changes, and otherwise x.
  Expr Read(Expr x) const;
  // Fails the builder unless the handle is a variable's.
  void Write(Expr handle, Expr value);
  // Whether `x` would be mistaken for a value, if it stopped being a constant.
  bool IsHandle(Expr x) const;

  Builder& builder;
  Resources& resources;
  Exprs memory;  // By slot. Each may belong to a builder around this one.
};

struct ChoiceRules {
  std::vector<bool> lists;  // By result. It may be short.
  // If this names the condition, a branch that is unsupported fails only the runs that take it.
  std::string flag;
};

// `make` gives a branch's results, which may be values of any builder around its own.
Exprs Choose(Scope& scope, Expr condition, const ChoiceRules& rules,
             absl::FunctionRef<Exprs(bool truth, Scope& inner)> make);

struct LoopRules {
  enum class Role : uint8_t {
    kFixed,  // The body hands it back unchanged, so a constant stays one.
    kCarried,
    kList,
  };

  std::vector<Role> roles;  // By value.
  bool writes = false;
  absl::FunctionRef<Expr(Scope& scope, const Exprs& values)> condition;  // A bool.
  absl::FunctionRef<Exprs(Scope& scope, const Exprs& values)> body;
};

// The values once the condition is false.
Exprs Repeat(Scope& scope, Exprs values, const LoopRules& rules);

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_SCOPE_H_
