#include "kernels/native/product/macro_kernel.h"

#include <algorithm>

#include "kernels/interruption.h"

namespace infer {
namespace {

using simd::kGroup;
using simd::Prefetch;

class PrefetchList {
 public:
  void Add(const void* data, int64_t bytes) {
    if (data == nullptr || bytes <= 0) return;
    const auto* begin = static_cast<const char*>(data);
    prefetch_.runs[size_++] = {begin, begin + bytes};
    bytes_ += bytes;
  }

  // Spreads the list evenly over `steps`, since a burst holds up the loads of the product itself.
  // Null if there is nothing to do.
  const Prefetch* Over(int64_t steps) {
    // More lines at once would only wait for each other.
    constexpr int64_t kMostLines = 16;
    if (size_ == 0 || steps == 0) return nullptr;
    prefetch_.runs[size_] = {};
    const auto bytes = static_cast<int64_t>(static_cast<float>(bytes_) / static_cast<float>(steps));
    prefetch_.bytes_per_step = std::min(bytes + 1 + bytes / 16, 64 * kMostLines);
    return &prefetch_;
  }

 private:
  Prefetch prefetch_;
  int size_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace

int64_t MacroKernel::MostRows(int64_t depth, const Cpu& cpu) {
  return std::max<int64_t>(cpu.l2 * 2 / 5 / (std::max<int64_t>(depth, 1) * int64_t{sizeof(float)}),
                           24);
}

void MacroKernel::Run(const simd::Product& product, const Lookahead& ahead,
                      const Epilogue* epilogue) const {
  // Enough for the activation's routine to have several vectors under way.
  constexpr int64_t kActivatedColumns = 64;
  const int64_t column_cycles = product.rows * product.segment_count * product.depth / kGroup + 1;
  const bool fetches = ahead.streams || ahead.others[0].bytes > 0;
  if (product.rows == 1 || (!fetches && product.columns <= micro_kernels_->tile_groups * kGroup +
                                                               micro_kernels_->spare_columns)) {
    if (product.rows == 1) {
      micro_kernels_->multiply_row(product);
    } else {
      micro_kernels_->multiply(product, nullptr);
    }
    if (epilogue != nullptr)
      epilogue->Activate(product.c, product.rows, product.columns, product.c_stride);
    Interruption::Report(column_cycles * product.columns);
    return;
  }
  // 32-bit divisions, since this runs between products that may take only a microsecond.
  const auto groups = static_cast<uint32_t>(
      CeilDiv(std::max<int64_t>(product.columns - micro_kernels_->spare_columns, 1), kGroup));
  const auto widest = static_cast<uint32_t>(micro_kernels_->tile_groups);
  const uint32_t blocks = (groups + widest - 1) / widest;
  const uint32_t fewest = groups / blocks;
  const uint32_t wide_blocks = groups % blocks;
  const auto groups_in = [&](uint32_t block) {
    return int64_t{fewest} + (block < wide_blocks ? 1 : 0);
  };
  const int64_t tiles = static_cast<uint32_t>(product.rows + micro_kernels_->tile_rows - 1) /
                        static_cast<uint32_t>(micro_kernels_->tile_rows);
  const int64_t steps = tiles * product.segment_count * (product.depth / Prefetch::kStepDepth);

  simd::Product part = product;
  int64_t column = 0;
  int64_t activated = 0;
  for (uint32_t block = 0; block < blocks; ++block) {
    const bool last = block + 1 == blocks;
    const std::byte* after = part.b.At(0, groups_in(block)).data;
    PrefetchList list;
    if (const std::byte* next = last ? ahead.next_b : after; ahead.streams && next != nullptr) {
      for (int64_t group = 0; group < groups_in(last ? 0 : block + 1); ++group) {
        list.Add(next + group * product.b.group_bytes,
                 product.segment_count * product.depth * product.b.step_bytes);
      }
    }
    for (const auto& [data, count] : ahead.others) {
      if (count == 0) continue;
      const int64_t piece = CeilDiv(count, blocks);
      list.Add(data + block * piece, std::min(piece, count - block * piece));
    }
    part.columns = last ? product.columns - column : groups_in(block) * kGroup;
    micro_kernels_->multiply(part, list.Over(steps));
    Interruption::Report(column_cycles * part.columns);
    column += part.columns;
    if (epilogue != nullptr && (last || column - activated >= kActivatedColumns)) {
      epilogue->Activate(product.c + activated, product.rows, column - activated, product.c_stride);
      activated = column;
    }
    part.b.data = after;
    part.c += part.columns;
    part.epilogue.Advance(part.columns);
  }
}

}  // namespace infer
