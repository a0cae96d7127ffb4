#include "import/keras/hdf5/btrees.h"

#include <bit>
#include <vector>

namespace infer::keras::hdf5 {
namespace {

constexpr std::string_view kBtree = "a B-tree";

struct PendingNode {
  uint64_t address;
  uint64_t level;
  uint64_t records = 0;
};

}  // namespace

uint64_t BytesFor(uint64_t limit) { return (std::bit_width(limit | 1) - 1) / 8 + 1; }

void WalkBtree1(Image& image, uint64_t address, uint64_t key_size,
                absl::FunctionRef<void(Cursor, uint64_t)> visit) {
  for (std::vector<PendingNode> pending = {{address, kUndefined}}; !pending.empty();) {
    const PendingNode next = pending.back();
    pending.pop_back();
    Cursor node = image.At(next.address, kBtree);
    node.Check(node.Take(4) == "TREE");
    node.Skip(1);
    const uint64_t level = node.Number(1);
    node.Check(next.level == kUndefined || level == next.level);
    const uint64_t count = node.Number(2);
    node.Skip(2 * image.address_size());  // Its siblings.
    for (uint64_t i = 0; i < count; ++i) {
      const Cursor key = image.Over(node.Take(key_size), kBtree);
      const uint64_t child = node.Address();
      level == 0 ? visit(key, child) : pending.push_back({child, level - 1});
    }
  }
}

void WalkBtree2(Image& image, uint64_t address, absl::FunctionRef<void(Cursor)> visit) {
  constexpr uint64_t kOverhead = 10;  // A node's signature, version, type and checksum.
  Cursor header = image.At(address, kBtree);
  header.Expect("BTHD", 0);
  header.Skip(1);
  const uint64_t node_size = header.Number(4);
  const uint64_t record_size = header.Number(2);
  const uint64_t depth = header.Number(2);
  header.Skip(2);
  const uint64_t root = header.Address();
  const uint64_t root_records = header.Number(2);
  header.Length();
  header.VerifyChecksum();
  header.Check(record_size > 0 && node_size > kOverhead + record_size && depth < 64);
  if (root_records == 0) return;

  // A pointer counts its child's records, and those of all below it, in as few bytes as can do.
  uint64_t most_below = (node_size - kOverhead) / record_size;
  const uint64_t count_size = BytesFor(most_below);
  std::vector<uint64_t> total_sizes = {0};
  while (total_sizes.size() < depth) {
    const uint64_t pointer = image.address_size() + count_size + total_sizes.back();
    const uint64_t most = (node_size - kOverhead - pointer) / (record_size + pointer);
    most_below = (most + 1) * most_below + most;
    total_sizes.push_back(BytesFor(most_below));
  }

  for (std::vector<PendingNode> pending = {{root, depth, root_records}}; !pending.empty();) {
    const auto [at, level, records] = pending.back();
    pending.pop_back();
    Cursor node = image.At(at, kBtree);
    node.Expect(level == 0 ? "BTLF" : "BTIN", 0);
    node.Skip(1);
    for (uint64_t i = 0; i < records; ++i) visit(image.Over(node.Take(record_size), kBtree));
    for (uint64_t i = 0; level > 0 && i <= records; ++i) {
      pending.push_back({node.Address(), level - 1, node.Number(count_size)});
      node.Skip(total_sizes[level - 1]);
    }
    node.VerifyChecksum();
  }
}

}  // namespace infer::keras::hdf5
