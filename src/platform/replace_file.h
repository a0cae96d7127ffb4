#ifndef INFER_PLATFORM_REPLACE_FILE_H_
#define INFER_PLATFORM_REPLACE_FILE_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace infer {

// Writes a new file beside `path` and renames it, so that a reader finds the old content or the
// new, never a part. Refuses to replace anything but a regular file.
absl::Status ReplaceFile(const std::string& path, std::string_view content);

}  // namespace infer

#endif  // INFER_PLATFORM_REPLACE_FILE_H_
