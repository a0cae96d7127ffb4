#ifndef INFER_KERNELS_NATIVE_SMALL_ASSEMBLER_H_
#define INFER_KERNELS_NATIVE_SMALL_ASSEMBLER_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kernels/kernel.h"
#include "kernels/native/small/network_code.h"

namespace infer {

// Writes the code of a SmallNetwork, layer by layer.
class NetworkAssembler {
 public:
  // Some rows and columns of a matrix that has a row for each of the network's, or more.
  struct Rows {
    int matrix = -1;  // None, for a residual that is left out.
    int64_t width = 0;
    int64_t first_row = 0;
    int64_t first_column = 0;
  };
  static constexpr int kNone = -1;

  // Whether a Conv, MatMul or Recurrent can be a layer, and gains from it. `in` may be open.
  static bool Takes(const Op& op, Facts in, bool one_row, const WeightStore& store, const Cpu& cpu);

  NetworkAssembler(const Cpu& cpu, bool one_row) : cpu_(cpu), one_row_(one_row) {}

  Rows Operand(int index, int64_t width);
  // One value, or one for each column, for every row.
  Rows Constant(std::span<const float> values, int64_t width);
  bool IsDense(const Rows& rows) const { return matrices_[rows.matrix].place.pitch == rows.width; }

  // The requests' facts may be open.
  absl::StatusOr<Rows> Linear(const KernelRequest& request, const Rows& in, const Rows& residual);
  // The states before and after are operands and results, or kNone.
  absl::StatusOr<Rows> Cell(const KernelRequest& request, const Rows& in, const int (&first)[2],
                            const int (&last)[2]);
  Rows Unary(const op::Activation& function, const Rows& in);
  Rows Binary(op::BinaryKind kind, const Rows& a, const Rows& b);
  // Gives the result that is `size` elements of the operand `history`, and then `rows`.
  Rows Append(int history, int64_t size, const Rows& rows, int result);
  void Output(const Rows& rows, int result);

  std::shared_ptr<const NetworkCode> Finish() &&;

 private:
  using Place = NetworkCode::Place;
  using Kind = NetworkCode::Layer::Kind;

  struct Matrix {
    Place place;
    int last_use = 0;
  };
  struct Draft {
    NetworkCode::Layer layer;
    Rows in;
    Rows other;
    Rows out;
  };

  Rows NewMatrix(const Place& place, int64_t width);
  Rows NewScratch(int64_t width);
  Draft& Add(Kind kind, const Rows& in, const Rows& other, const Rows& out);
  void Store(const Rows& rows, int result, int64_t offset);
  absl::StatusOr<const float*> PaddedCopy(const KernelRequest& request, int operand, int64_t first,
                                          int64_t count);
  Rows Multiply(std::shared_ptr<const PanelMatrix> weights, const float* bias, int64_t dilation,
                const op::Activation& activation, const Rows& in, const Rows& residual);
  void PlaceScratch();
  Place PlaceOf(const Rows& rows) const;

  const Cpu& cpu_;
  bool one_row_;
  std::shared_ptr<NetworkCode> code_ = std::make_shared<NetworkCode>();
  std::vector<Matrix> matrices_;
  std::vector<Draft> drafts_;
};

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_SMALL_ASSEMBLER_H_
