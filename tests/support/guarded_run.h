#ifndef INFER_TESTS_SUPPORT_GUARDED_RUN_H_
#define INFER_TESTS_SUPPORT_GUARDED_RUN_H_

#include <span>
#include <vector>

#include "kernels/kernel.h"
#include "tests/support/guarded_buffer.h"

namespace infer::test {

struct GuardedRun {
  GuardedBuffer::Side side = GuardedBuffer::Side::kEnd;
  // The first result takes this operand's place, if the kernel offers that.
  int place = -1;
  // Otherwise the chunks run last to first, and none continues another.
  bool in_order = false;
};

// Runs a kernel with every buffer next to a guard page. An empty operand is left out. Fails if the
// kernel allocates without saying so.
absl::StatusOr<std::vector<Tensor>> RunGuarded(Kernel& kernel, std::span<const Tensor> operands,
                                               Facts out, const GuardedRun& how);

bool SameBytes(const Tensor& a, const Tensor& b);

}  // namespace infer::test

#endif  // INFER_TESTS_SUPPORT_GUARDED_RUN_H_
