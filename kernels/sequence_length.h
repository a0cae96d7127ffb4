#ifndef INFER_KERNELS_SEQUENCE_LENGTH_H_
#define INFER_KERNELS_SEQUENCE_LENGTH_H_

#include <cstdint>

#include "base/elements.h"
#include "base/errors.h"

namespace infer {

// How many of its `steps` a Recurrent takes for one sequence. `lengths` may be null.
inline absl::StatusOr<int64_t> SequenceLength(ElementType type, const void* lengths,
                                              int64_t sequence, int64_t steps) {
  const int64_t length = lengths != nullptr ? LoadInteger(type, lengths, sequence) : steps;
  if (length >= 0 && length <= steps) return length;
  return Invalid("a sequence length of ", length, " is out of range for ", steps, " steps");
}

}  // namespace infer

#endif  // INFER_KERNELS_SEQUENCE_LENGTH_H_
