#ifndef INFER_SRC_IMPORT_KIT_ELEMENTWISE_H_
#define INFER_SRC_IMPORT_KIT_ELEMENTWISE_H_

#include <string>
#include <string_view>

#include "graph/expr.h"

namespace infer {

// An element-wise op without attributes. It has one of the two functions.
struct Elementwise {
  std::string_view names;
  Expr (*unary)(Expr x) = nullptr;
  Expr (*binary)(Expr a, Expr b) = nullptr;
};

// In lower case and without underscores, where TensorFlow and Keras mostly agree.
std::string FoldedName(std::string_view name);

// By TensorFlow's name for it or by Keras's, folded or not. Null if there is none.
const Elementwise* FindElementwise(std::string_view name);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_ELEMENTWISE_H_
