#include "kernels/native/partition.h"

#include <algorithm>

#include "base/sizes.h"
#include "kernels/native/simd/streams.h"

namespace infer {
namespace {

constexpr double kChunkCycles = 500;
// A Run stops between chunks. Waiting for memory may make one several times as long.
constexpr double kLongestChunkCycles = 2e6;

double CyclesOf(const ProductWork& work, const Partition& partition, const Cpu& cpu) {
  const auto rows = static_cast<double>(CeilDiv(work.rows, partition.row_blocks));
  const int64_t groups = CeilDiv(work.groups, partition.column_blocks);
  // A skinny tile loads more for each multiplication.
  const double skinniness =
      groups >= work.tile_groups ? 1 : 1 + 0.25 / static_cast<double>(groups * groups);
  const double chunk =
      static_cast<double>(groups) * (rows * work.cycles * skinniness + work.group_cycles) +
      rows * work.row_cycles + kChunkCycles;
  return static_cast<double>(CeilDiv(partition.chunks(), cpu.cores)) * chunk +
         (partition.chunks() > 1 ? cpu.sharing_cycles : 0);
}

}  // namespace

int64_t ChunksFor(double cycles, int64_t units, const Cpu& cpu) {
  const int threads = cpu.cores;
  const double fewest = std::min(cycles / kLongestChunkCycles, static_cast<double>(units));
  if (threads == 1 || cycles < 3 * cpu.sharing_cycles)
    return std::max<int64_t>(static_cast<int64_t>(fewest), 1);
  // A few for each thread, so that one that is late or slow can be relieved.
  const auto chunks =
      static_cast<int64_t>(std::max(std::min(cycles / cpu.sharing_cycles, 4.0 * threads), fewest));
  return std::min(chunks > threads ? chunks / threads * threads : chunks, units);
}

int64_t ChunksForStreams(double cycles, int64_t panels, const Cpu& cpu) {
  constexpr double kLongCycles = 1e5;
  const int64_t most = ChunksFor(cycles, CeilDiv(panels, simd::kStreamsAtOnce), cpu);
  return std::min(
      most,
      std::max<int64_t>(static_cast<int64_t>(cycles / kLongCycles) / cpu.cores, 1) * cpu.cores);
}

Partition ChoosePartition(const ProductWork& work, const Cpu& cpu) {
  const int threads = cpu.cores;
  const int64_t fewest = CeilDiv(work.rows, work.most_rows);
  Partition best = {fewest, 1};
  double least = CyclesOf(work, best, cpu);
  for (int64_t columns = 1;
       threads > 1 && columns <= std::min<int64_t>(work.groups, 2 * int64_t{threads}); ++columns) {
    const int64_t filling = RoundUp(fewest * columns, threads);
    for (const int64_t rows : {fewest, filling / columns, CeilDiv(filling, columns)}) {
      const Partition partition = {std::min(rows, work.rows), columns};
      if (const double cycles = CyclesOf(work, partition, cpu); cycles < least) {
        best = partition;
        least = cycles;
      }
    }
  }
  return best;
}

}  // namespace infer
