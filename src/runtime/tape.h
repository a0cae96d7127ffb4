#ifndef INFER_RUNTIME_TAPE_H_
#define INFER_RUNTIME_TAPE_H_

#include <algorithm>
#include <cstdint>

#include "plan/sliding_state.h"
#include "runtime/destination.h"

namespace infer {

// The memory of one SlidingState. A Run writes its rows after the state, which therefore outlives a
// failure; and only once it has succeeded does the state's start move on.
class Tape {
 public:
  Tape(SlidingState slide, ElementType type, Isa isa);

  const SlidingState& slide() const { return slide_; }
  bool slides() const { return slide_.start != 0 || slide_.start_output >= 0; }
  // Where the program writes the state with its new rows, and its `start_output`.
  Destination& destination() { return destination_; }
  Destination& start_destination() { return start_destination_; }

  // As the program takes it.
  TensorRef state() const { return {type_, &shape_, destination_.data()}; }
  Shape Kept(const Shape& declared) const;
  // The declared shape of so many rows of `kept`.
  Shape Declared(const Shape& kept, int64_t rows) const;
  int64_t RowsOf(const Shape& kept) const { return kept[slide_.axis]; }
  // Of the `rows` that the program gave, those that the next state has.
  static int64_t RowsFrom(int64_t start, int64_t rows) {
    return start < 0 ? std::min(rows, -std::max(start, -kMaxElements))
                     : rows - std::min(start, rows);
  }

  // These two take and give the layout that the model declares.
  absl::Status Load(const Shape& declared, const void* data, MemoryAccount& account);
  void Store(void* data) const;

  // The state is to be the last `rows` of `all_rows`. It gives the bytes to add to its start.
  int64_t Keep(int64_t rows, int64_t all_rows) {
    shape_[slide_.axis] = rows;
    return (all_rows - rows) * row_bytes_;
  }

  bool HasLayoutOf(const Tape& other) const {
    return slide_.perm == other.slide_.perm && slide_.axis == other.slide_.axis;
  }
  // Takes the state of such a tape, with no allocation.
  void TakeOver(MemoryAccount& account, Tape& old, MemoryAccount& old_account);

 private:
  SlidingState slide_;
  Ints inverse_;
  ElementType type_;
  Isa isa_;
  Shape shape_;
  int64_t row_bytes_ = 0;
  Destination destination_;
  Destination start_destination_;
};

}  // namespace infer

#endif  // INFER_RUNTIME_TAPE_H_
