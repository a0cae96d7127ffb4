#ifndef INFER_SRC_IMPORT_TFJS_MANIFEST_H_
#define INFER_SRC_IMPORT_TFJS_MANIFEST_H_

#include <functional>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "import/kit/json.h"

namespace infer::tfjs {

using Weights = std::map<std::string, Tensor, std::less<>>;

// Reads and dequantises the numeric weights that a weightsManifest lists, from shards in `folder`.
absl::StatusOr<Weights> ReadManifest(const Json& manifest, const std::string& folder,
                                     Budget& budget);

}  // namespace infer::tfjs

#endif  // INFER_SRC_IMPORT_TFJS_MANIFEST_H_
