#ifndef INFER_KERNELS_ROW_KERNEL_H_
#define INFER_KERNELS_ROW_KERNEL_H_

#include <cstdint>

#include "kernels/kernel.h"
#include "ops/convolution/window.h"

namespace infer {

struct Interval {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t size() const { return end - begin; }
};

// Part `index` of [0, total), cut into `parts` that differ by at most one.
constexpr Interval Share(int64_t total, int64_t parts, int64_t index) {
  if (parts == 1) return {0, total};
  const int64_t size = total / parts;
  const int64_t longer = total % parts;
  const auto start = [&](int64_t i) { return i * size + (i < longer ? i : longer); };
  return {start(index), start(index + 1)};
}

// The rows that a window reads for the rows `out`, both counted through the whole batch.
Interval RowsUnder(const op::WindowAxis& axis, Interval out);

// Some rows of a result, and where to find the rows of the first operand that they need.
struct Band {
  Interval rows;
  const float* in = nullptr;  // Row `in_first`.
  int64_t in_first = 0;
  float* out = nullptr;  // Row `rows.begin`.
  // If not zero, input row r is at index (r - in_first) % ring. Only for a kernel that
  // `reads_ring`.
  int64_t ring = 0;
  float padding = 0;  // What a convolution finds around the input.
};

// An f32 kernel whose first phase can be run a few rows at a time, so that a chain of them never
// stores a whole intermediate tensor. A row is one line of one image, or one row of a matrix. The
// bits of a result do not depend on how its rows are grouped.
class RowKernel : public Kernel {
 public:
  struct Rows {
    int64_t in_count = 0;   // Zero if it needs its whole operand, and so can only start a chain.
    int64_t out_count = 0;  // Zero if it cannot be in a chain.
    int64_t in_size = 0;    // Elements from one row to the next.
    int64_t out_size = 0;
    int64_t efficient_count = 1;  // With fewer rows in a band it slows down.
    int64_t weight_bytes = 0;     // What every band reads.
    bool reads_ring = false;
    bool aligns = false;          // Align may widen a band.
    bool converts = false;        // It only changes a type, so it is worth chaining however small.
    bool rounds_to_bf16 = false;  // It starts by doing that to its operand.
  };
  const Rows& rows() const { return rows_; }

  virtual Interval InputRows(Interval out) const { return out; }
  // Widens `out` to the tiles that it computes whole. Only such bands are asked for.
  virtual Interval Align(Interval out) const { return out; }
  virtual void ComputeRows(const Call& call, const Band& band) const = 0;
  void ComputeOwnRows(const Call& call, Interval rows) const {
    ComputeRows(call, BandOf(call, rows));
  }

  // Within a chain, a stage that `rounds_to_bf16` can leave that to the stage before. WriteBf16
  // returns whether it will, and then halves `out_size`.
  virtual bool WriteBf16() { return false; }
  virtual void ReadBf16() {}

  // By default each chunk is one band.
  absl::Status Run(const Call& call, int phase, int64_t chunk) override;

 protected:
  // These rows of the call's own first operand and result.
  Band BandOf(const Call& call, Interval rows) const {
    return {rows, call.in(0), 0, call.out() + rows.begin * rows_.out_size};
  }

  Rows rows_;
};

}  // namespace infer

#endif  // INFER_KERNELS_ROW_KERNEL_H_
