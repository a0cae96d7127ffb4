#ifndef INFER_SRC_SERVER_API_WARM_UP_H_
#define INFER_SRC_SERVER_API_WARM_UP_H_

#include <string_view>

#include "absl/status/status.h"
#include "server/models/version.h"
#include "server/settings.h"

namespace infer::server {

// Runs the requests in a version's assets.extra/tf_serving_warmup_requests, if it has that file.
absl::Status WarmUp(const Version& version, const Settings& settings);

// The same for the bytes of such a file: a TFRecord of PredictionLogs.
absl::Status ReplayRecords(std::string_view records, const Version& version,
                           const Settings& settings);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_API_WARM_UP_H_
