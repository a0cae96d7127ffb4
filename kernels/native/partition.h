#ifndef INFER_KERNELS_NATIVE_PARTITION_H_
#define INFER_KERNELS_NATIVE_PARTITION_H_

#include <cstdint>
#include "platform/cpu.h"

// How native kernels cut their work into chunks. No sum is ever split by these cuts, so they may
// follow the thread count without changing a bit of any result. Costs are in cycles.

namespace infer {

// For `units` equal pieces of work that together cost `cycles`.
int64_t ChunksFor(double cycles, int64_t units, const Cpu& cpu);

// The same for reading weights once. A chunk is long, so that each of its streams is too.
int64_t ChunksForStreams(double cycles, int64_t panels, const Cpu& cpu);

// A matrix product, whose rows may be whole lines of an image or Winograd tiles, and whose columns
// come in groups.
struct ProductWork {
  int64_t rows = 1;
  int64_t most_rows = 1;  // In one chunk, for the caches' sake.
  int64_t groups = 1;
  int64_t tile_groups = 1;
  double cycles = 0;        // For one row and one group.
  double row_cycles = 0;    // What every chunk pays for each of its rows.
  double group_cycles = 0;  // What every chunk pays for each of its groups.
};

// Chunk i has row block i / column_blocks and column block i % column_blocks.
struct Partition {
  int64_t row_blocks = 1;
  int64_t column_blocks = 1;
  int64_t chunks() const { return row_blocks * column_blocks; }
};

Partition ChoosePartition(const ProductWork& work, const Cpu& cpu);

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_PARTITION_H_
