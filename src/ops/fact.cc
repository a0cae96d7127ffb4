#include "ops/fact.h"

#include "base/errors.h"

namespace infer {

std::string ToString(const Fact& fact) {
  return fact.ranked ? Cat(fact.type, fact.shape) : Cat(fact.type, "[...]");
}

}  // namespace infer
