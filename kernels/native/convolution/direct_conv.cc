#include "kernels/native/convolution/direct_conv.h"

#include <algorithm>
#include <utility>

#include "base/buffer.h"
#include "base/errors.h"
#include "kernels/native/factories.h"

namespace infer {
namespace {

using simd::kGroup;

int64_t PanelsIn(const PlainLayout& weights) { return CeilDiv(weights.columns, kGroup); }
int64_t PanelBytes(const PlainLayout& weights) {
  return weights.rows() * kGroup * int64_t{sizeof(float)};
}
bool StaysInCache(const PlainLayout& weights, const Cpu& cpu) {
  return weights.groups * PanelsIn(weights) * PanelBytes(weights) <= cpu.l2 / 4;
}

// The most output pixels to take through all the weights at once.
int64_t MostPixels(const Linear& shape, const Cpu& cpu) {
  const int64_t most =
      MacroKernel::MostRows(std::min(shape.weights.rows(), MacroKernel::kMostDepth), cpu);
  // Cached weights need no amortising, so the activations can stream in small blocks.
  constexpr int64_t kStreamedPixels = 192;
  return StaysInCache(shape.weights, cpu) ? std::min(most, kStreamedPixels) : most;
}

int64_t MostBandRows(const Linear& shape, const Cpu& cpu) {
  return std::clamp<int64_t>(MostPixels(shape, cpu) / shape.width.out, 1, shape.out_rows());
}

ProductWork WorkOf(const Linear& shape, const MacroKernel& gemm, const Cpu& cpu) {
  const auto width = static_cast<double>(shape.width.out);
  const PlainLayout& weights = shape.weights;
  // Fetching overlaps with computing, so only half of it is counted.
  return {
      .rows = shape.out_rows(),
      .most_rows = MostBandRows(shape, cpu),
      .groups = weights.groups * PanelsIn(weights),
      .tile_groups = gemm.micro_kernels().tile_groups,
      .cycles = width * static_cast<double>(weights.rows() * kGroup) * cpu.cycles_per_multiply(),
      .row_cycles = width * static_cast<double>(shape.in_channels() * sizeof(float)) /
                    (2 * cpu.memory_bytes_per_cycle),
      .group_cycles = static_cast<double>(PanelBytes(weights)) /
                      (StaysInCache(weights, cpu) ? cpu.cache_bytes_per_cycle
                                                  : 2 * cpu.memory_bytes_per_cycle)};
}

}  // namespace

std::pmr::vector<DirectConv::DepthBlock> DirectConv::SplitDepth(int64_t segments, int64_t depth,
                                                                std::pmr::memory_resource* memory) {
  // A little too deep is better than two shallow blocks.
  const int64_t most = MacroKernel::kMostDepth * 5 / 4;
  std::pmr::vector<DepthBlock> blocks(memory);
  if (depth <= most) {
    const int64_t count = CeilDiv(segments, most / depth);
    for (int64_t i = 0; i < count; ++i)
      blocks.push_back(
          {Share(segments, count, i).begin, Share(segments, count, i).size(), {0, depth}});
    return blocks;
  }
  const int64_t piece = RoundUp(CeilDiv(depth, CeilDiv(depth, MacroKernel::kMostDepth)), 16);
  blocks.reserve(segments * CeilDiv(depth, piece));
  for (int64_t segment = 0; segment < segments; ++segment) {
    for (int64_t k = 0; k < depth; k += piece)
      blocks.push_back({segment, 1, {k, std::min(k + piece, depth)}});
  }
  return blocks;
}

DirectConv::DirectConv(const KernelRequest& request, const Linear& shape,
                       std::shared_ptr<const PanelMatrix> weights, const MacroKernel& gemm)
    : LinearKernel(request, shape, shape.is_pointwise() ? "dense" : "conv"),
      most_rows_(MostBandRows(shape, request.cpu)),
      most_pixels_(MostPixels(shape, request.cpu)),
      most_panels_(AllPanels()),
      weights_(std::move(weights)),
      gemm_(gemm),
      partition_(ChoosePartition(WorkOf(shape, gemm, request.cpu), request.cpu)),
      streams_(!StaysInCache(shape.weights, request.cpu)),
      patches_(shape, most_rows_, request.memory()),
      blocks_(
          SplitDepth(std::ssize(patches_.segments()), patches_.segment_depth(), request.memory())) {
  traits_.chunks = {partition_.chunks()};
  traits_.scratch_bytes =
      RoundUp(static_cast<int64_t>(Patches::ScratchBytes(shape, most_rows_)), kBufferAlignment);
  rows_.efficient_count = CeilDiv(24, shape.width.out);
  if (weights_ == nullptr) {
    traits_.workspace_bytes = AllPanels() * PanelBytes(shape.weights);
    traits_.chunks = {
        ChunksFor(static_cast<double>(traits_.workspace_bytes) / 4, AllPanels(), request.cpu),
        partition_.chunks()};
    rows_.out_count = 0;
  }
}

bool DirectConv::Takes(const Linear& shape, const Cpu& cpu) {
  constexpr double kMostScratch = 1 << 30;
  return Patches::ScratchBytes(shape, MostBandRows(shape, cpu)) <= kMostScratch;
}

absl::Status DirectConv::Run(const Call& call, int phase, int64_t chunk) {
  if (weights_ == nullptr && phase == 0) {
    Pack(call, Share(AllPanels(), traits_.chunks[0], chunk));
    return absl::OkStatus();
  }
  const int64_t column_block = chunk % partition_.column_blocks;
  const Band band = BandOf(
      call, Share(shape_.out_rows(), partition_.row_blocks, chunk / partition_.column_blocks));
  Compute(call, band, Share(AllPanels(), partition_.column_blocks, column_block),
          call.continues && column_block > 0, true);
  return absl::OkStatus();
}

void DirectConv::ComputeRows(const Call& call, const Band& band) const {
  const int64_t parts = CeilDiv(band.rows.size(), most_rows_);
  for (int64_t i = 0; i < parts; ++i) {
    const Interval rows = Share(band.rows.size(), parts, i);
    Compute(call,
            {{band.rows.begin + rows.begin, band.rows.begin + rows.end},
             band.in,
             band.in_first,
             band.out + rows.begin * rows_.out_size},
            {0, AllPanels()}, false, false);
  }
}

int64_t DirectConv::AllPanels() const { return shape_.weights.groups * PanelsIn(shape_.weights); }

void DirectConv::Pack(const Call& call, Interval panels) const {
  const int64_t each = PanelsIn(shape_.weights);
  for (int64_t i = panels.begin; i < panels.end; ++i) {
    PanelMatrix::PackPanel(shape_.weights, call.in(1), i / each, i % each, kGroup,
                           reinterpret_cast<float*>(call.workspace) + i * PanelSize());
  }
}

// The rows of the operand and of the residual or result that the next band will want.
void DirectConv::LookBeyond(const Call& call, const Band& band, Lookahead& ahead) const {
  const Interval next = {band.rows.end,
                         std::min(band.rows.end + band.rows.size(), shape_.out_rows())};
  if (next.size() == 0 || !shape_.is_planar()) return;
  const int64_t first = std::max(InputRows(band.rows).end, InputRows(next).begin);
  const auto stretch = [](const void* data, int64_t row_bytes, Interval rows) {
    return Lookahead::Stretch{static_cast<const char*>(data) + rows.begin * row_bytes,
                              rows.size() * row_bytes};
  };
  ahead.others[0] = stretch(call.in(0), rows_.in_size * in_bytes_, {first, InputRows(next).end});
  const float* residual = call.in(Epilogue::kResidual);
  if (residual != nullptr || pitch_ == shape_.out_channels()) {
    ahead.others[1] = stretch(residual != nullptr ? residual : call.out(),
                              shape_.width.out * shape_.out_channels() * out_bytes_, next);
  }
}

void DirectConv::Compute(const Call& call, const Band& band, Interval panels, bool prepared,
                         bool whole_tensors) const {
  const Patches::View view = patches_.Prepare(Stage(call, band, prepared), call.scratch, prepared);
  const RightSide weights =
      weights_ ? weights_->SideFrom(0, 0)
               : RightSide::OfFloats(reinterpret_cast<const float*>(call.workspace), kGroup,
                                     PanelSize());
  const int64_t each = PanelsIn(shape_.weights);
  const int64_t pixels = band.rows.size() * shape_.width.out;
  const int64_t parts = CeilDiv(pixels, most_pixels_);
  Lookahead ahead = {.streams = streams_};
  if (whole_tensors && !streams_ && parts == 1) LookBeyond(call, band, ahead);

  for (int64_t part = 0; part < parts; ++part) {
    const Interval rows = Share(pixels, parts, part);
    for (int64_t panel = panels.begin; panel < panels.end;) {
      const int64_t group = panel / each;
      const int64_t end = std::min({panels.end, (group + 1) * each, panel + most_panels_});
      const int64_t within = (panel - group * each) * kGroup;
      const int64_t column = group * shape_.weights.columns + within;
      simd::Product product = {
          .rows = rows.size(),
          .columns = std::min((end - panel) * kGroup, shape_.weights.columns - within),
          .a = view.data + group * shape_.weights.channels,
          .a_stride = shape_.in_channels(),
          .b = weights.At(0, panel)};
      if (view.offsets != nullptr) {
        product.a_rows = view.offsets + rows.begin;
      } else {
        product.a += rows.begin * product.a_stride;
      }
      const bool more = band.rows.end < shape_.out_rows() || part + 1 < parts;
      ahead.next_b = end < panels.end ? weights.At(0, end).data
                     : more           ? weights.At(0, panels.begin).data
                                      : nullptr;
      Produce(
          call, band,
          {band.rows.begin * shape_.width.out + rows.begin, column, rows.begin * pitch_ + column},
          product, ahead);
      ahead = {.streams = streams_};
      panel = end;
    }
  }
}

void DirectConv::MultiplyBlocks(const Call& call, const simd::Product& whole,
                                const Lookahead& after, const Epilogue* epilogue) const {
  // A step of codes holds several rows, and only MultiplyBlock can find them.
  const int64_t step = weights_ && weights_->packing().is_compact() ? 0 : 1;
  int64_t first = 0;
  for (const DepthBlock& block : blocks_) {
    const bool last = &block == &blocks_.back();
    simd::Product product = whole;
    product.depth = block.within.size();
    product.a += block.within.begin;
    product.segments = &patches_.segments()[block.first_segment];
    product.segment_count = block.segments;
    const int64_t end = first + block.segments * product.depth;
    product.b = whole.b.At(first * step, 0);
    AdaptToDepthBlock(product, &block == &blocks_.front(), last);
    MultiplyBlock(call, product, whole.b, std::exchange(first, end),
                  last ? after : Lookahead{streams_, whole.b.At(end * step, 0).data},
                  last ? epilogue : nullptr);
  }
}

void DirectConv::Produce(const Call& call, const Band& band, const Corner& corner,
                         simd::Product& product, const Lookahead& ahead) const {
  product.c = band.out + corner.within_band;
  product.c_stride = pitch_;
  product.epilogue = epilogue_.TileAt(call, corner.pixel, corner.column);
  MultiplyBlocks(call, product, ahead, &epilogue_);
}

MadeKernel MakeDirectConv(const KernelRequest& request, const Linear& shape) {
  if (!DirectConv::Takes(shape, request.cpu)) return nullptr;
  std::shared_ptr<const PanelMatrix> weights;
  if (request.in[1].is_constant()) {
    INFER_ASSIGN_OR_RETURN(weights, PanelsOf(request, shape.weights));
  }
  return request.New<DirectConv>(request, shape, std::move(weights), MacroKernel(request.cpu.isa));
}

}  // namespace infer
