#ifndef INFER_SRC_IMPORT_KERAS_OPS_JSON_VALUES_H_
#define INFER_SRC_IMPORT_KERAS_OPS_JSON_VALUES_H_

#include <optional>

#include "graph/expr.h"
#include "import/kit/json.h"

// Python's values, as Keras writes them. Each function gives nothing for a value of another kind.

namespace infer::keras {

// A number or a bool, alone or in an array that holds nothing else.
const Json* ScalarIn(const Json& value);
// The same, if it is whole.
std::optional<int64_t> IntegerIn(const Json& value);
// A list of whole numbers, or a single one. None is an empty list, and within one is kUnknownDim.
std::optional<Ints> IntegersIn(const Json& value);
// From "float32", or a policy, whose type to compute in it gives.
std::optional<ElementType> TypeIn(const Json& value);
// A number, or lists of them within each other. Anything else fails the builder.
Expr ConstantIn(Builder& builder, const Json& value, ElementType type);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_OPS_JSON_VALUES_H_
