#ifndef INFER_PLAN_SLIDING_STATE_H_
#define INFER_PLAN_SLIDING_STATE_H_

#include <optional>
#include <span>
#include <vector>

#include "plan/program.h"
#include "platform/cpu.h"

namespace infer {

// Carried state whose next version is itself with more rows, less some of its first: the history of
// a causal convolution, a stack of frames, a decoder's cache.
struct SlidingState {
  Update ports;  // The program's input and output.
  // The state is kept transposed by this, so that its rows lie along `axis` with only 1s before.
  Ints perm;
  int axis = 0;
  // The first row that stays, as a Slice counts it; or the program's output that has that number.
  int64_t start = 0;
  int start_output = -1;
};

// A program that takes those states as they are kept, and gives them with the new rows appended.
// Dropping the first rows is left to the caller, for whom that is a sum of pointers.
struct SlidingProgram {
  Program program;
  std::vector<SlidingState> states;
};

// Nothing if none of the carried ports slides.
absl::StatusOr<std::optional<SlidingProgram>> FindSlidingState(const Program& program,
                                                               std::span<const Update> carried);

// Writes the transposition of a dense tensor, with no allocation.
void CopyTransposed(const void* in, ElementType type, const Shape& shape, const Ints& perm, Isa isa,
                    void* out);

}  // namespace infer

#endif  // INFER_PLAN_SLIDING_STATE_H_
