#ifndef INFER_KERNELS_RESIZE_TAPS_H_
#define INFER_KERNELS_RESIZE_TAPS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "kernels/regions.h"
#include "ops/sampling/resize.h"

namespace infer {

class RangeKernel;

// Keys' cubic convolution weight for a sample at this distance.
double CubicWeight(double distance, double a);

// Which inputs along one axis make each output of a Resize.
class ResizeTaps {
 public:
  // An output outside the region of interest has this for its first index.
  static constexpr int64_t kOutside = -1;

  struct Tap {
    int64_t index;
    double weight;
  };

  using List = absl::InlinedVector<ResizeTaps, 3>;

  // The axes that change, in the order to resize them. Those that shrink go first, so that no
  // tensor on the way is larger than both ends, and the inner ones meet the fewest rows.
  static absl::StatusOr<op::ResizeAxes> ChangedAxes(const op::Resize& op, Facts in);
  static absl::StatusOr<List> Of(const op::Resize& op, Facts in);

  ResizeTaps(op::Resize op, const op::ResizeAxis& axis);

  const op::ResizeAxis& axis() const { return axis_; }
  int64_t count() const { return count_; }  // For each output.

  // Adds a phase that lists every output's taps; one whose weight is 0 is to be skipped. A file
  // sets the list's size, so it lies in the workspace, where the memory limit covers it.
  Region<Tap> AddTable(RangeKernel& kernel) const;

 private:
  void Fill(int64_t output, Tap* taps) const;
  float Unscaled(float at) const;
  float Centre(int64_t output) const;
  float Nearest(float centre) const;
  double Weight(double distance) const;

  op::Resize op_;
  op::ResizeAxis axis_;
  float step_;      // From one output to the next, in inputs.
  double stretch_;  // Of the filter; above 1 only to antialias.
  double radius_;
  int64_t count_;
};

}  // namespace infer

#endif  // INFER_KERNELS_RESIZE_TAPS_H_
