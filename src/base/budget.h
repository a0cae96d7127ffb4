#ifndef INFER_SRC_BASE_BUDGET_H_
#define INFER_SRC_BASE_BUDGET_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "infer/limits.h"
#include "infer/tensor.h"

namespace infer {

// Counts what one load has used of its Limits. Charge before allocating.
class Budget {
 public:
  explicit Budget(const Limits& limits = {}) : limits_(limits) {}

  const Limits& limits() const { return limits_; }

  absl::Status ChargeBytes(uint64_t bytes);
  // For memory that is given back at once.
  absl::Status CheckBytes(uint64_t bytes) const;
  absl::Status ChargeNodes(int64_t nodes);
  absl::Status CheckRank(int64_t rank) const;
  absl::Status CheckNesting(int64_t depth) const;

  // Tensor::Allocate, with the rank checked and the bytes charged.
  absl::StatusOr<Tensor> Allocate(ElementType type, const Shape& shape);
  // A copy of a tensor of strings that owns their bytes, which are charged.
  absl::StatusOr<Tensor> OwnStrings(const Tensor& views);

 private:
  Limits limits_;
  int64_t bytes_ = 0;
  int64_t nodes_ = 0;
};

}  // namespace infer

#endif  // INFER_SRC_BASE_BUDGET_H_
