#ifndef INFER_SRC_IMPORT_KIT_LOOPS_H_
#define INFER_SRC_IMPORT_KIT_LOOPS_H_

#include "absl/functional/function_ref.h"
#include "graph/expr.h"

namespace infer {

// One trip of a loop, in the body's own builder.
struct Trip {
  Builder& builder;
  Expr index;  // An i64 scalar.
  Expr condition;
  Exprs carried;

  // A value of the graph around the loop.
  Expr Outer(Expr value) const { return {builder, builder.Capture(value.id())}; }
};

// `body` returns the next condition, the next carried values and then this trip's rows. It is
// called again for as long as the carried values come out less well known than they went in. The
// results are the last carried values and the stacked rows, or `result_count` missing values after
// an error. `most_trips` and `condition` may be missing.
Exprs BuildLoop(Builder& builder, Expr most_trips, Expr condition, const Exprs& carried,
                size_t result_count, absl::FunctionRef<Exprs(const Trip&)> body);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_LOOPS_H_
