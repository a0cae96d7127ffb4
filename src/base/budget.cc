#include "base/budget.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/nesting.h"
#include "base/sizes.h"
#include "base/strings.h"

namespace infer {

absl::Status Budget::CheckBytes(uint64_t bytes) const {
  if (std::cmp_less_equal(bytes, limits_.max_memory_bytes - bytes_)) return absl::OkStatus();
  return Exhausted("the model asks for ", bytes, " bytes on top of ", bytes_,
                   ", and Limits::max_memory_bytes is ", limits_.max_memory_bytes);
}

absl::Status Budget::ChargeBytes(uint64_t bytes) {
  INFER_RETURN_IF_ERROR(CheckBytes(bytes));
  bytes_ += static_cast<int64_t>(bytes);
  return absl::OkStatus();
}

absl::Status Budget::ChargeNodes(int64_t nodes) {
  if (nodes < 0 || nodes > limits_.max_nodes - nodes_) {
    return Exhausted("the model has more nodes than Limits::max_nodes, ", limits_.max_nodes);
  }
  nodes_ += nodes;
  return absl::OkStatus();
}

absl::Status Budget::CheckRank(int64_t rank) const {
  if (rank <= limits_.max_rank) return absl::OkStatus();
  return Exhausted("a tensor has rank ", rank, ", and Limits::max_rank is ", limits_.max_rank);
}

absl::Status Budget::CheckNesting(int64_t depth) const {
  const int deepest = std::min(limits_.max_nesting, kDeepestNesting);
  if (depth <= deepest) return absl::OkStatus();
  return Exhausted("subgraphs or functions nest deeper than Limits::max_nesting, ", deepest);
}

absl::StatusOr<Tensor> Budget::Allocate(ElementType type, const Shape& shape) {
  INFER_RETURN_IF_ERROR(CheckRank(shape.rank()));
  INFER_ASSIGN_OR_RETURN(const int64_t count, CheckedCount(shape));
  INFER_RETURN_IF_ERROR(ChargeBytes(count * SizeOf(type)));
  return Tensor::Allocate(type, shape);
}

absl::StatusOr<Tensor> Budget::OwnStrings(const Tensor& views) {
  INFER_RETURN_IF_ERROR(ChargeBytes(BlockBytes(views.values<std::string_view>()) - views.bytes()));
  return Tensor::Copy(views.view());
}

}  // namespace infer
