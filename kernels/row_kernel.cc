#include "kernels/row_kernel.h"

#include <algorithm>

namespace infer {

Interval RowsUnder(const op::WindowAxis& axis, Interval out) {
  const auto position = [&](int64_t row, int64_t offset) {
    const int64_t within = row % axis.out * axis.stride - axis.pad_begin + offset;
    return row / axis.out * axis.in + std::clamp<int64_t>(within, 0, axis.in);
  };
  return {position(out.begin, 0), position(out.end - 1, axis.extent())};
}

absl::Status RowKernel::Run(const Call& call, int /*phase*/, int64_t chunk) {
  ComputeOwnRows(call, Share(rows_.out_count, traits_.chunks[0], chunk));
  return absl::OkStatus();
}

}  // namespace infer
