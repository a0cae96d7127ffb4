#ifndef INFER_SRC_SERVER_LOG_H_
#define INFER_SRC_SERVER_LOG_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "base/errors.h"

namespace infer::server {

bool IsUtf8(std::string_view text);

// Text that may come from users, made fit for a log, a header or a reply: one line of UTF-8, and
// short enough for gRPC's trailers.
std::string Legible(std::string_view text);
std::string MessageOf(const absl::Status& status);

void WriteLogLine(std::string_view text);

// To the standard error, after the time. Any thread may call it.
template <typename... Parts>
void Log(const Parts&... parts) {
  WriteLogLine(Cat(parts...));
}

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_LOG_H_
