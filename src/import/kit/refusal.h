#ifndef INFER_SRC_IMPORT_KIT_REFUSAL_H_
#define INFER_SRC_IMPORT_KIT_REFUSAL_H_

#include <cstddef>
#include <string_view>

#include "graph/expr.h"

// How a translation gives up, and goes on harmlessly after that.

namespace infer {

// Fails the builder, and gives a value that may still be used in expressions.
Expr Refuse(Builder& builder, const absl::Status& error);
// These two fail the builder, and give 0 or nothing, unless the answer is known at load.
int RankOf(Expr x);
Ints ConstantInts(Expr x, std::string_view what);

ValueIds IdsOf(const Exprs& values);
// Exactly `count` values, which after an error stand for nothing.
Exprs ExprsOf(Builder& builder, const ValueIds& ids, size_t count);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_REFUSAL_H_
