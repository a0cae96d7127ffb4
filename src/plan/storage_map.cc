#include "plan/storage_map.h"

#include <algorithm>

#include "plan/plan.h"

namespace infer {

StorageMap::StorageMap(const Graph& graph) : graph_(graph), blocks_(graph.values.size()) {
  static_assert(kArena == Plan::kArenaSlot);
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    positions_.push_back({id});
    if (graph.values[id].is_known()) blocks_[id].slot = kConstant;
  }
  int slot = Plan::kFirstInputSlot;
  for (const ValueId id : graph.inputs) blocks_[id].slot = slot++;
}

void StorageMap::Alias(ValueId view, ValueId source, int64_t offset) {
  positions_[view] = {positions_[source].block, positions_[source].offset + offset};
}

bool StorageMap::IsFree(ValueId id) const {
  const ValueId block = positions_[id].block;
  return blocks_[block].slot == kArena && blocks_[block].parent.block == kNoValue &&
         SameBytes(id, block);
}

void StorageMap::PlaceInSlot(ValueId id, int slot) { blocks_[positions_[id].block].slot = slot; }

void StorageMap::PlaceInside(ValueId part, ValueId whole, int64_t offset) {
  blocks_[positions_[part].block].parent = {whole, offset};
}

StorageMap::Position StorageMap::Root(ValueId id) const {
  const Position start = positions_[id];
  Position root = {start.block};
  while (blocks_[root.block].parent.block != kNoValue) {
    root = {blocks_[root.block].parent.block, root.offset + blocks_[root.block].parent.offset};
  }
  for (Position at = {start.block, root.offset}; at.block != root.block;) {
    const Position parent = std::exchange(blocks_[at.block].parent, {root.block, at.offset});
    at = {parent.block, at.offset - parent.offset};
  }
  return {root.block, root.offset + start.offset};
}

void StorageMap::Touch(ValueId id, int step) {
  Block& block = blocks_[Root(id).block];
  if (block.first < 0) block.first = step;
  block.last = step;
}

bool StorageMap::CanGivePlace(ValueId operand, ValueId result, int step) const {
  const ValueId old_block = Root(operand).block;
  return blocks_[result].first == step && blocks_[old_block].slot == kArena &&
         blocks_[old_block].last == step && SameBytes(operand, result) &&
         SameBytes(old_block, result);
}

bool StorageMap::TryInPlace(ValueId result, ValueId operand, int step) {
  if (!IsFree(result) || !CanGivePlace(operand, result, step)) return false;
  const ValueId old_block = Root(operand).block;
  blocks_[result].parent = {old_block};
  blocks_[old_block].last = blocks_[result].last;
  return true;
}

bool StorageMap::TryInSlot(ValueId result, ValueId operand, int step) {
  if (blocks_[result].slot == kArena || !CanGivePlace(operand, result, step)) return false;
  blocks_[Root(operand).block].parent = {result};
  return true;
}

bool StorageMap::SameBytes(ValueId a, ValueId b) const {
  const Fact& x = graph_.values[a];
  const Fact& y = graph_.values[b];
  if (x.open == nullptr && y.open == nullptr) return x.bytes() == y.bytes();
  return SizeOf(x.type) == SizeOf(y.type) && x.dims().Product().Is(y.dims().Product());
}

ValueIds StorageMap::NumberBuffers() {
  ValueIds buffers;
  for (ValueId id = 0; id < std::ssize(blocks_); ++id) {
    Block& block = blocks_[id];
    if (block.slot != kArena || block.parent.block != kNoValue || block.first < 0) continue;
    block.buffer = static_cast<int>(buffers.size());
    buffers.push_back(id);
  }
  return buffers;
}

StorageMap::Address StorageMap::AddressOf(ValueId id) const {
  const Position root = Root(id);
  const Block& block = blocks_[root.block];
  return {block.slot, root.block, root.offset, block.buffer};
}

}  // namespace infer
