// Runs a SmallNetwork: every layer on one band of rows, and then on the next.

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/interruption.h"
#include "kernels/lowered_ops.h"
#include "kernels/native/factories.h"
#include "kernels/native/partition.h"
#include "kernels/native/product/macro_kernel.h"
#include "kernels/native/small/network_code.h"
#include "kernels/row_kernel.h"

namespace infer {
namespace {

// Finds the places of one band.
class BandMemory {
 public:
  BandMemory(const Call& call, const NetworkCode& code)
      : scratch_(call.scratch),
        tables_{call.inputs, call.outputs, &scratch_,
                reinterpret_cast<const void* const*>(code.constants.data()), &kNull} {}

  void MoveTo(int64_t row) { row_ = row; }
  int64_t row() const { return row_; }

  float* operator[](const NetworkCode::Place& place) const {
    return static_cast<float*>(const_cast<void*>(tables_[place.memory][place.index])) +
           (place.offset + row_ * place.advance);
  }

 private:
  static constexpr const void* kNull = nullptr;

  const void* scratch_;
  const void* const* tables_[NetworkCode::Place::kNowhere + 1];
  int64_t row_ = 0;
};

class NetworkKernel final : public Kernel {
 public:
  NetworkKernel(const KernelRequest& request, const lowered::SmallNetwork& network)
      : code_(network.code),
        rows_(network.rows.value()),
        bands_(CeilDiv(rows_, code_->band_rows)),
        band_cycles_(static_cast<int64_t>(code_->cycles) * code_->band_rows),
        gemm_(request.cpu.isa) {
    const auto rows = static_cast<double>(rows_);
    traits_ = {.name = "network",
               .scratch_bytes = code_->scratch_size * sizeof(float),
               .flops = 2 * rows * code_->multiplies,
               .cycles = rows * code_->cycles};
    if (!code_->is_sequential()) traits_.chunks = {ChunksFor(traits_.cycles, bands_, request.cpu)};
  }

  absl::Status Run(const Call& call, int /*phase*/, int64_t chunk) override {
    for (const auto& [operand, result, size] : code_->histories) {
      if (call.in(operand) != call.out(result)) [[unlikely]]
        std::copy_n(call.in(operand), size, call.out(result));
    }
    BandMemory memory(call, *code_);
    if (rows_ <= kFewRows) {
      for (int64_t row = 0; row < rows_; ++row) {
        memory.MoveTo(row);
        RunLayers</*kOneRow=*/true>(memory, 1);
      }
      return absl::OkStatus();
    }
    const Interval own = Share(bands_, traits_.chunks[0], chunk);
    for (int64_t band = own.begin; band < own.end; ++band) {
      memory.MoveTo(band * code_->band_rows);
      RunLayers</*kOneRow=*/false>(memory, std::min(code_->band_rows, rows_ - memory.row()));
      Interruption::Report(band_cycles_);
    }
    return absl::OkStatus();
  }

 private:
  using Layer = NetworkCode::Layer;

  // A tile with no more would wait on its own sums.
  static constexpr int64_t kFewRows = 2;

  template <bool kOneRow>
  void RunLayers(const BandMemory& memory, int64_t rows) const {
    for (const Layer& layer : code_->layers) {
      const float* in = memory[layer.in];
      float* out = memory[layer.out];
      if (layer.kind == Layer::Kind::kProduct) {
        kOneRow ? layer.compute_row(layer.row, in, memory[layer.other], out, 0)
                : Multiply(layer, in, memory[layer.other], rows, out);
      } else if (layer.kind == Layer::Kind::kCopy) {
        CopyRows(layer, in, rows, out);
      } else if (layer.kind == Layer::Kind::kCell) {
        WalkCell(code_->cells[layer.detail], memory, in, rows, out);
      } else if (layer.kind == Layer::Kind::kUnary) {
        layer.unary(layer.row.activation, in, out, rows * layer.width, 1, 0);
      } else {
        Combine(layer, in, memory[layer.other], rows, out);
      }
    }
  }

  static void CopyRows(const Layer& layer, const float* in, int64_t rows, float* out) {
    if (rows * layer.width == 1) {
      *out = *in;
    } else if (layer.in.pitch == layer.width) {
      std::copy_n(in, rows * layer.width, out);
    } else {
      for (int64_t row = 0; row < rows; ++row)
        std::copy_n(in + row * layer.in.pitch, layer.width, out + row * layer.width);
    }
  }

  static void WalkCell(const NetworkCode::Cell& cell, const BandMemory& memory, const float* in,
                       int64_t rows, float* out) {
    simd::CellWalk walk = {rows, in, out};
    for (int i = 0; i < 2; ++i) {
      walk.last[i] = memory[cell.last[i]];
      walk.first[i] = memory.row() == 0 ? memory[cell.first[i]] : walk.last[i];
    }
    cell.routine(cell.layer, walk);
  }

  void Multiply(const Layer& layer, const float* in, const float* residual, int64_t rows,
                float* out) const {
    simd::Product product = code_->products[layer.detail];
    product.rows = rows;
    product.a = in;
    product.c = out;
    product.epilogue.residual = residual;
    if (layer.narrow != nullptr && rows >= simd::kNarrowRows) {
      layer.narrow(product);
    } else {
      gemm_.Run(product);
    }
    if (layer.unary != nullptr)
      layer.unary(layer.row.activation, out, out, rows * layer.width, 1, 0);
  }

  static void Combine(const Layer& layer, const float* a, const float* b, int64_t rows,
                      float* out) {
    const bool dense = layer.in.pitch == layer.width && layer.other.pitch == layer.width;
    layer.binary({a, layer.in.pitch, false}, {b, layer.other.pitch, false}, out,
                 dense ? rows * layer.width : layer.width, dense ? 1 : rows);
  }

  std::shared_ptr<const NetworkCode> code_;
  int64_t rows_;
  int64_t bands_;
  int64_t band_cycles_;
  MacroKernel gemm_;
};

}  // namespace

MadeKernel MakeSmallNetwork(const KernelRequest& request) {
  return request.New<NetworkKernel>(request, *request.op.As<lowered::SmallNetwork>());
}

}  // namespace infer
