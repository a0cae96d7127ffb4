#ifndef INFER_KERNELS_REFERENCE_PRODUCT_H_
#define INFER_KERNELS_REFERENCE_PRODUCT_H_

#include <cstdint>
#include <string_view>

#include "kernels/kernel.h"
#include "kernels/kernel_function.h"
#include "ops/elementwise/elementwise.h"

namespace infer::reference {

// A batch of matrix products, with the bias, residual and activation of a MatMul or Conv. `W` is
// double, or uint64_t for every integer type.
template <typename W>
struct Product {
  // Widens the terms [first, first + count) of one row of the left side or column of the right.
  using Reader = KernelFunction<void(const Call& call, int64_t batch, int64_t line, int64_t first,
                                     int64_t count, W* values)>;

  int64_t batches;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  bool grouped;  // The batches lie side by side in each row of the result, and in the bias.
  op::Activation activation;
  Reader left;
  Reader right;
};

template <typename W>
MadeKernel ProductKernel(const KernelRequest& request, std::string_view name, Product<W> product);

}  // namespace infer::reference

#endif  // INFER_KERNELS_REFERENCE_PRODUCT_H_
