#ifndef INFER_KERNELS_COPY_H_
#define INFER_KERNELS_COPY_H_

#include <cstdint>
#include <memory>

#include "kernels/kernel.h"

namespace infer {

// Copies `rows` dense rows of `row_bytes` to rows that lie `pitch_bytes` apart: one part of a
// Concat, or with one row a whole tensor.
std::unique_ptr<Kernel> MakeCopyKernel(
    int64_t rows, int64_t row_bytes, int64_t pitch_bytes,
    std::pmr::memory_resource* memory = std::pmr::new_delete_resource());

}  // namespace infer

#endif  // INFER_KERNELS_COPY_H_
