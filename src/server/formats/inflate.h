#ifndef INFER_SRC_SERVER_FORMATS_INFLATE_H_
#define INFER_SRC_SERVER_FORMATS_INFLATE_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"

namespace infer::server {

absl::Status RequestTooLarge(int64_t most_bytes);

// Replaces data that gzip or zlib packed with what it holds.
absl::Status Inflate(std::string& data, int64_t most_bytes);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_FORMATS_INFLATE_H_
