// Runs the overlap checker on real plans. A buffer's address is the one that its step is called
// with, and its lifetime follows from the steps that read it, by way of the graph. Nothing comes
// from the planner's own records.

#ifndef INFER_TESTS_SUPPORT_PLAN_AUDIT_H_
#define INFER_TESTS_SUPPORT_PLAN_AUDIT_H_

#include <vector>

#include "infer/model.h"
#include "infer/session_options.h"
#include "plan/lowering.h"

namespace infer::test {

// What the audited plans held, so that a test can tell that it met each kind of placement.
struct PlanCensus {
  int plans = 0;
  int views = 0;  // Operands that are a view of another value.
  int in_place = 0;
  int concat_slices = 0;   // Written into a Concat as one run of bytes.
  int concat_columns = 0;  // Written into a Concat with gaps between the rows.
  int chains = 0;
  int workspaces = 0;
  int scratches = 0;
};

// Runs the plan that Lower made of `graph`, which is spent afterwards, and gives its outputs. Fails
// if two buffers overlap while both are in use, if a step reads other bytes than those written for
// its operand, or if it writes outside its results, workspace and scratch.
absl::StatusOr<std::vector<Tensor>> AuditPlan(const Graph& graph, Plan& plan,
                                              const std::vector<StepValues>& values, int threads,
                                              const std::vector<Tensor>& inputs,
                                              PlanCensus& census);

// The same for each plan that the inputs lead through, up to the first Loop.
absl::Status AuditPlans(const Model& model, const SessionOptions& options,
                        const std::vector<Tensor>& inputs, PlanCensus& census);

}  // namespace infer::test

#endif  // INFER_TESTS_SUPPORT_PLAN_AUDIT_H_
