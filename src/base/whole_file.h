#ifndef INFER_SRC_BASE_WHOLE_FILE_H_
#define INFER_SRC_BASE_WHOLE_FILE_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace infer {

// Both work on pipes too, and their errors name the path. A write that fails leaves a file as it
// was.
absl::StatusOr<std::string> ReadWholeFile(const std::string& path);
absl::Status WriteWholeFile(const std::string& path, std::string_view bytes);

}  // namespace infer

#endif  // INFER_SRC_BASE_WHOLE_FILE_H_
