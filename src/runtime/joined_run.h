#ifndef INFER_SRC_RUNTIME_JOINED_RUN_H_
#define INFER_SRC_RUNTIME_JOINED_RUN_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "infer/session.h"

// Running several requests as one, joined along axis 0. A request is a view of each input.

namespace infer {

using RequestViews = std::span<const TensorView>;

// Fails unless every input and output has a free axis 0, and made-up rows leave each other alone.
// False if such rows could not show that.
absl::StatusOr<bool> CheckJoinable(Session& session);

// For two results of one request.
bool DifferBeyondRounding(const Tensor& a, const Tensor& b);

// Checks the request against what the model declares, and gives its rows.
absl::StatusOr<int64_t> CheckRequest(const Model& model, RequestViews request);

// For requests that passed CheckRequest.
bool CanJoin(RequestViews a, RequestViews b);

// Each request's rows of each output.
absl::StatusOr<std::vector<std::vector<Tensor>>> RunJoined(Session& session,
                                                           std::span<const RequestViews> requests,
                                                           const RunOptions& options);

}  // namespace infer

#endif  // INFER_SRC_RUNTIME_JOINED_RUN_H_
