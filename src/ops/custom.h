#ifndef INFER_SRC_OPS_CUSTOM_H_
#define INFER_SRC_OPS_CUSTOM_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "infer/custom_op.h"
#include "ops/op.h"

namespace infer::op {

// (x...): an op that the caller registered.
struct Custom {
  static constexpr std::string_view kName = "Custom";
  static constexpr Arity kArity = {0, Arity::kMany};
  static constexpr bool kImpure = true;

  std::shared_ptr<const CustomOp> definition;
  Attributes attributes;

  Inferred Infer(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_CUSTOM_H_
