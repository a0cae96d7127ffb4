#ifndef INFER_TESTS_KERNELS_RANDOM_LAYERS_H_
#define INFER_TESTS_KERNELS_RANDOM_LAYERS_H_

#include "ops/elementwise/elementwise.h"
#include "tests/kernels/kernel_check.h"

namespace infer::test {

op::Activation AnyActivation(Random& random);

// Adds a bias and a residual, or not. Returns false if the op's rule refuses the case.
bool AddEpilogue(KernelCase& node, Random& random);

struct ConvRange {
  int rank;
  int64_t size;
  int64_t window;
  int64_t stride;
  int64_t dilation;
  int64_t groups;
  int64_t in;  // For each group.
  int64_t out;
};

// Sizes are drawn up to those in `most`, but for the rank and the groups.
KernelCase AnyConv(Random& random, const ConvRange& most);

}  // namespace infer::test

#endif  // INFER_TESTS_KERNELS_RANDOM_LAYERS_H_
