#ifndef INFER_KERNELS_NATIVE_PRODUCT_MACRO_KERNEL_H_
#define INFER_KERNELS_NATIVE_PRODUCT_MACRO_KERNEL_H_

#include <cstdint>

#include "kernels/native/product/epilogue.h"
#include "kernels/native/product/gemm_simd.h"

namespace infer {

// What to fetch from memory during a product, so that the next one does not wait for it.
struct Lookahead {
  struct Stretch {
    const char* data = nullptr;
    int64_t bytes = 0;
  };

  // The right side is not in the cache: each block of its columns is fetched during the one before.
  bool streams = false;
  // If so, where the next product's right side starts. It is taken to be shaped like this one's.
  const std::byte* next_b = nullptr;
  Stretch others[2] = {};
};

// Takes a product of any width through the tiles of one instruction set.
class MacroKernel {
 public:
  explicit MacroKernel(Isa isa) : micro_kernels_(&simd::F32MicroKernelsFor(isa)) {}
  explicit MacroKernel(const simd::MicroKernels& micro_kernels) : micro_kernels_(&micro_kernels) {}

  const simd::MicroKernels& micro_kernels() const { return *micro_kernels_; }

  // The most depth in one product. A block of its right side then takes 32 KiB for each group.
  static constexpr int64_t kMostDepth = 512;
  // The most rows of that depth, whose left side is read again for every block of columns.
  static int64_t MostRows(int64_t depth, const Cpu& cpu);

  // `epilogue`, if not null, activates each block of columns as soon as it is done.
  void Run(const simd::Product& product, const Lookahead& ahead = {},
           const Epilogue* epilogue = nullptr) const;

 private:
  const simd::MicroKernels* micro_kernels_;
};

// A product's depth may be taken in several blocks. This adapts `product`, whose epilogue is the
// whole epilogue, to one of them. The residual goes in with the first, since the result may replace
// it.
inline void AdaptToDepthBlock(simd::Product& product, bool first, bool last) {
  product.accumulates = !first;
  if (!first) product.epilogue.residual = nullptr;
  if (!last)
    product.epilogue = {product.epilogue.bias, product.epilogue.residual,
                        product.epilogue.residual_stride};
}

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_PRODUCT_MACRO_KERNEL_H_
