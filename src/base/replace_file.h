#ifndef INFER_PLATFORM_REPLACE_FILE_H_
#define INFER_PLATFORM_REPLACE_FILE_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace infer {

// Writes a new file beside `path` and renames it, so that a reader finds the old content or the
// new, never a part. A link is followed, and the old file's permissions are kept. Refuses to
// replace anything but a regular file.
absl::Status ReplaceFile(const std::string& path, std::string_view content);

// Whether it is a pipe, a device or a name for an open descriptor, which can only be written to.
bool IsStream(const std::string& path);

// Whether two paths lead to one file, or would once it is made.
bool IsSameFile(const std::string& first, const std::string& second);

}  // namespace infer

#endif  // INFER_PLATFORM_REPLACE_FILE_H_
