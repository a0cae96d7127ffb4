#ifndef INFER_SRC_IMPORT_KIT_TENSORFLOW_OPS_H_
#define INFER_SRC_IMPORT_KIT_TENSORFLOW_OPS_H_

// How a format that embeds or mirrors TensorFlow's ops has them translated.
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/expr.h"

namespace infer {

struct TensorFlowOp {
  struct Complex64 {};  // As a type. Such a number travels as the u64 with its bits.
  using Attribute = std::variant<bool, int64_t, float, std::string, Ints, std::vector<float>,
                                 ElementType, Complex64>;
  using Attributes = std::map<std::string, Attribute, std::less<>>;

  std::string_view name;
  Attributes attributes;
  std::string_view node_def;  // Serialised. If it is given, it has the attributes.
  uint64_t number = 0;        // Tells apart random ops that have no seed.
};

struct TensorFlowOps {
  bool (*has)(std::string_view name);
  // Errors stick in the builder. Ops with functions, variables or tables are refused.
  Exprs (*translate)(const TensorFlowOp& op, const Exprs& inputs, Builder& builder);
  // A loop must know the rank of a list's items, which a new one learns from a later state of it.
  bool (*list_lacks_rank)(Expr list);
  Expr (*list_ready_for)(Expr list, const Fact& later);
};

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_TENSORFLOW_OPS_H_
