#ifndef INFER_SRC_PLAN_STORAGE_MAP_H_
#define INFER_SRC_PLAN_STORAGE_MAP_H_

#include <cstdint>
#include <vector>

#include "graph/graph.h"
#include "plan/arena_planner.h"

namespace infer {

// Decides where each value of a sized graph lives. A value is a range of a block; a block is a
// constant, one of the plan's slots, a part of another block, or a buffer in the arena.
class StorageMap {
 public:
  struct Address {
    int slot;          // Plan's numbering, or kConstant.
    ValueId constant;  // With kConstant, the value whose elements `offset` counts from.
    int64_t offset;
    int buffer;  // In the arena, the one that `offset` counts from.
  };
  static constexpr int kConstant = -1;

  explicit StorageMap(const Graph& graph);

  // `view` is the bytes of `source` from `offset` on.
  void Alias(ValueId view, ValueId source, int64_t offset);
  // Whether the value is all of a block that is not yet placed.
  bool IsFree(ValueId id) const;
  // For a free value.
  void PlaceInSlot(ValueId id, int slot);
  void PlaceInside(ValueId part, ValueId whole, int64_t offset);

  // Call these once every value is aliased or placed, in the order of the steps.
  void Touch(ValueId id, int step);
  // Lets `result` take the bytes of `operand` if nothing reads those after `step`.
  bool TryInPlace(ValueId result, ValueId operand, int step);
  // The same for a result that is all of an output's slot, into which the operand then moves.
  bool TryInSlot(ValueId result, ValueId operand, int step);
  int LastTouch(ValueId id) const { return blocks_[Root(id).block].last; }
  bool ShareBlock(ValueId a, ValueId b) const { return Root(a).block == Root(b).block; }

  // Numbers the arena's buffers, and gives the value that each is as large as. They are then in the
  // addresses.
  ValueIds NumberBuffers();
  Lifetime LifetimeOf(ValueId buffer, int64_t bytes) const {
    return {bytes, blocks_[buffer].first, blocks_[buffer].last};
  }
  Address AddressOf(ValueId id) const;

 private:
  struct Position {
    ValueId block;  // A block goes by the value that it was made for.
    int64_t offset = 0;
  };
  static constexpr int kArena = 0;
  struct Block {
    Position parent = {kNoValue};
    int slot = kArena;
    int first = -1;
    int last = -1;
    int buffer = -1;
  };

  Position Root(ValueId id) const;
  bool CanGivePlace(ValueId operand, ValueId result, int step) const;
  bool SameBytes(ValueId a, ValueId b) const;

  const Graph& graph_;
  mutable std::vector<Block> blocks_;  // Root shortens the chains of parents.
  std::vector<Position> positions_;
};

}  // namespace infer

#endif  // INFER_SRC_PLAN_STORAGE_MAP_H_
