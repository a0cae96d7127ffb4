#ifndef INFER_KERNELS_NATIVE_CONVOLUTION_DIRECT_CONV_H_
#define INFER_KERNELS_NATIVE_CONVOLUTION_DIRECT_CONV_H_

#include <memory>
#include <vector>

#include "kernels/native/convolution/patches.h"
#include "kernels/native/partition.h"
#include "kernels/native/product/macro_kernel.h"

namespace infer {

// Any convolution or dense layer, as a product of its patches and its weights in panels. A subclass
// for int8 and bf16 counts its input channels in dwords, and converts on the way in and out.
class DirectConv : public LinearKernel {
 public:
  // Without `weights`, a first phase packs the operand into the workspace.
  DirectConv(const KernelRequest& request, const Linear& shape,
             std::shared_ptr<const PanelMatrix> weights, const MacroKernel& gemm);

  // False for a window that is nearly all padding or holes, which is left to the reference kernel.
  static bool Takes(const Linear& shape, const Cpu& cpu);

  absl::Status Run(const Call& call, int phase, int64_t chunk) override;
  void ComputeRows(const Call& call, const Band& band) const override;

 protected:
  // Where a product starts in the result.
  struct Corner {
    int64_t pixel;
    int64_t column;
    int64_t within_band;  // Elements from the band's first.
  };

  // The band as the tiles are to read it. With `prepared`, the scratch is as the last call for the
  // same band left it.
  virtual Band Stage(const Call& /*call*/, const Band& band, bool /*prepared*/) const {
    return band;
  }
  // Sets where the product's sums go, multiplies, and finishes them.
  virtual void Produce(const Call& call, const Band& band, const Corner& corner,
                       simd::Product& product, const Lookahead& ahead) const;
  // One block of the depth, which starts at row `first` of the panels at `start`.
  virtual void MultiplyBlock(const Call& /*call*/, const simd::Product& product,
                             const RightSide& /*start*/, int64_t /*first*/, const Lookahead& ahead,
                             const Epilogue* epilogue) const {
    gemm_.Run(product, ahead, epilogue);
  }
  const MacroKernel& gemm() const { return gemm_; }
  void MultiplyBlocks(const Call& call, const simd::Product& whole, const Lookahead& after,
                      const Epilogue* epilogue) const;

  // A product's whole depth is summed in registers.
  bool has_one_block() const { return blocks_.size() == 1; }

  int64_t most_rows_;    // In one band.
  int64_t most_pixels_;  // In one product.
  int64_t most_panels_;
  // Of one element of the operand, and of the residual or else the result.
  int64_t in_bytes_ = sizeof(float);
  int64_t out_bytes_ = sizeof(float);

 private:
  // Some whole segments, or a piece of one.
  struct DepthBlock {
    int64_t first_segment;
    int64_t segments;
    Interval within;
  };

  static std::pmr::vector<DepthBlock> SplitDepth(int64_t segments, int64_t depth,
                                                 std::pmr::memory_resource* memory);
  int64_t AllPanels() const;
  int64_t PanelSize() const { return shape_.weights.rows() * simd::kGroup; }
  void Pack(const Call& call, Interval panels) const;
  void LookBeyond(const Call& call, const Band& band, Lookahead& ahead) const;
  void Compute(const Call& call, const Band& band, Interval panels, bool prepared,
               bool whole_tensors) const;

  std::shared_ptr<const PanelMatrix> weights_;
  MacroKernel gemm_;
  Partition partition_;
  bool streams_;
  Patches patches_;
  std::pmr::vector<DepthBlock> blocks_;
};

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_CONVOLUTION_DIRECT_CONV_H_
