#include "ops/elementwise/bit_cast.h"

#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {

Inferred BitCast::Infer(Facts in) const {
  if (SizeOf(to) != SizeOf(in[0].type)) return Invalid(in[0].type, " and ", to, " differ in size");
  return One(in[0].Like(to));
}

}  // namespace infer::op
