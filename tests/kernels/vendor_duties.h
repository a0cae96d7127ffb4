// The cases that a vendor must take, told from the node alone. It may take others too, and must
// then get them right.

#ifndef INFER_TESTS_KERNELS_VENDOR_DUTIES_H_
#define INFER_TESTS_KERNELS_VENDOR_DUTIES_H_

#include "tests/kernels/kernel_check.h"

namespace infer::test {

// A product with a constant matrix and bias.
bool ConstantDense(Backend vendor, const KernelCase& node);

// A convolution by constants with no window wholly in the padding; for XNNPACK, in one or two axes.
// Without AVX2, oneDNN may decline one in groups that has a residual.
bool OrdinaryConv(Backend vendor, const KernelCase& node);

// A pool with no dilation and no window that passes the padding. XNNPACK's windows also have
// several elements and no gaps between them, its averages count no padding, and its maxima are of
// at most nine values.
bool OrdinaryPool(Backend vendor, const KernelCase& node);

// For oneDNN, an OrdinaryConv of one group: in int8 with i8 weights around zero and a scaled
// result, or in bf16 with no padding. What else it has fit code for depends on its version.
bool OrdinaryLowPrecisionProduct(Backend vendor, const KernelCase& node);

// Only for XNNPACK.
bool Elu(Backend vendor, const KernelCase& node);

}  // namespace infer::test

#endif  // INFER_TESTS_KERNELS_VENDOR_DUTIES_H_
